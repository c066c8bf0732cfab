/* ONNX's element types and tensors. */
#ifndef TU_FORMAT_ONNX_TENSOR_H
#define TU_FORMAT_ONNX_TENSOR_H

#include "format/onnx/file.h"

/* A float of 8 bits or fewer. */
typedef struct {
    int exponent_bits;
    int fraction_bits;
    int bias;
    enum { TU_ALL_FINITE, TU_TOP_IS_NAN, TU_MINUS_ZERO_IS_NAN, TU_HAS_INFINITY } specials;
} tu_small_float;

typedef struct {
    const char *name; /* Ours, or for a narrow type one like ours. */
    tu_dtype dtype;   /* What holds it here. */
    int narrow_bits;  /* If that is wider, how many it has; else 0. */
    tu_small_float small_float;
} tu_onnx_type;

/* By ONNX's number; NULL and an error for one that is unknown. */
const tu_onnx_type *tu_onnx_type_numbered(int64_t number);

int tu_onnx_number_of(tu_dtype dtype);

/* The number in a message's field; 0 if there is none. */
int tu_onnx_type_in(tu_bytes message, uint64_t field);

float tu_small_float_value(const tu_small_float *kind, unsigned code);

/* Reads all of a checked message but its values. */
bool tu_onnx_describe(tu_bytes message, bool is_sparse, struct tu_onnx_store *store,
                      tu_onnx_tensor *tensor);

/* The values, which last as long as the file, and are mapped if they are aligned in it. It is for
 * one thread. An error names the tensor. */
tu_tensor *tu_onnx_load(tu_onnx_tensor *tensor);

/* The same, but floats may stay unaligned (core/unaligned.h). */
tu_tensor *tu_onnx_load_in_place(tu_onnx_tensor *tensor);

bool tu_onnx_is_external(const tu_onnx_tensor *tensor);

/* The bytes of a dense tensor whose data is raw or external, as a u8 vector. An error names it. */
tu_tensor *tu_onnx_raw_data(const tu_onnx_tensor *tensor);

/* A tensor whose bytes are the raw data for numbers of this type, which are in its dtype. Fails
 * for a value that a narrow type lacks. */
tu_tensor *tu_onnx_encode(tu_tensor *values, int type_number);

#endif
