/* Where a model's tensors lie: in its own file, or in others below its folder. */
#ifndef TU_FORMAT_ONNX_STORE_H
#define TU_FORMAT_ONNX_STORE_H

#include "core/record.h"

/* A counted object, for one thread. */
typedef struct tu_onnx_store {
    tu_object object;
    tu_buffer *model;
    const char *path;    /* Of the model, or NULL. */
    tu_record *external; /* The files that have been mapped, by their names in the model. */
    TU_ARRAY(tu_tensor *) kept;
    int64_t packed; /* The bytes of all those files. */
    int64_t unpacked;
} tu_onnx_store;

tu_onnx_store *tu_onnx_store_new(const tu_tensor *bytes, const char *path);

/* Keeps a tensor for as long as the store lasts. Accepts NULL. */
tu_tensor *tu_onnx_keep(tu_onnx_store *store, tu_tensor *tensor);

/* Counts a tensor that may be far larger than in the file; many must not take all memory either. */
bool tu_onnx_may_unpack(tu_onnx_store *store, int64_t size);

/* Finds the `size` bytes of a TensorProto whose data is external, and the buffer that has them. */
bool tu_onnx_find_external(tu_onnx_store *store, tu_bytes tensor, size_t size, tu_buffer **buffer,
                           tu_bytes *data);

/* Whether the path leads to a file in which such data has been found. */
bool tu_onnx_is_data_file(const tu_onnx_store *store, const char *path);

#endif
