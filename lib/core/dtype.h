/* Element types. */
#ifndef TU_CORE_DTYPE_H
#define TU_CORE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    TU_BOOL,
    TU_U8,
    TU_U16,
    TU_U32,
    TU_U64,
    TU_I8,
    TU_I16,
    TU_I32,
    TU_I64,
    TU_F16,
    TU_BF16,
    TU_F32,
    TU_F64,
    TU_C64,
    TU_C128,
    TU_TEXT, /* UTF-8 of a fixed width, padded with zero bytes. */
} tu_dtype;

/* Bytes per element; 1 for text, whose width is the tensor's. */
size_t tu_dtype_size(tu_dtype dtype);

const char *tu_dtype_name(tu_dtype dtype);

/* Takes our name or NumPy's for a numeric type; any other is a usage error. */
bool tu_dtype_parse(const char *name, tu_dtype *dtype);

/* Bool is not counted as an integer, nor a complex type as a float. */
static inline bool tu_is_integer(tu_dtype dtype)
{
    return dtype >= TU_U8 && dtype <= TU_I64;
}

static inline bool tu_is_signed_integer(tu_dtype dtype)
{
    return dtype >= TU_I8 && dtype <= TU_I64;
}

static inline bool tu_is_float(tu_dtype dtype)
{
    return dtype >= TU_F16 && dtype <= TU_F64;
}

static inline bool tu_is_complex(tu_dtype dtype)
{
    return dtype == TU_C64 || dtype == TU_C128;
}

static inline bool tu_is_inexact(tu_dtype dtype)
{
    return tu_is_float(dtype) || tu_is_complex(dtype);
}

/* The type of a complex number's parts; any other type itself. */
tu_dtype tu_real_dtype(tu_dtype dtype);

/* What arithmetic on this input is done in: f64 for f64 and integers of 32 bits or more, a
 * complex type itself, else f32. */
tu_dtype tu_compute_dtype(tu_dtype input);

/* What that arithmetic gives: floats keep their type, others come out as computed. */
tu_dtype tu_result_dtype(tu_dtype input);

#endif
