/* Elementwise operations on contiguous blocks of bool, i64, f32, f64, c64 or c128. */
#ifndef TU_KERNEL_ELEMENTWISE_H
#define TU_KERNEL_ELEMENTWISE_H

#include <stdint.h>

#include "core/dtype.h"
#include "kernel/family.h"

typedef enum {
    TU_EW_CAST, /* It has no kernel: converting its operand is all that it does. */
    TU_EW_NEGATIVE,
    TU_EW_ABS,
    TU_EW_SIGN,
    TU_EW_SQRT,
    TU_EW_SQUARE,
    TU_EW_EXP,
    TU_EW_EXPM1,
    TU_EW_LOG,
    TU_EW_LOG1P,
    TU_EW_LOG2,
    TU_EW_LOG10,
    TU_EW_SIN,
    TU_EW_COS,
    TU_EW_TAN,
    TU_EW_TANH,
    TU_EW_ARCSIN,
    TU_EW_ARCCOS,
    TU_EW_ARCTAN,
    TU_EW_SINH,
    TU_EW_COSH,
    TU_EW_ARCSINH,
    TU_EW_ARCCOSH,
    TU_EW_ARCTANH,
    TU_EW_SINC,
    TU_EW_FLOOR,
    TU_EW_CEIL,
    TU_EW_ROUND,
    TU_EW_ISNAN,
    TU_EW_ISINF,
    TU_EW_ISFINITE,
    TU_EW_REAL,
    TU_EW_IMAG,
    TU_EW_CONJ,
    TU_EW_ANGLE,
    TU_EW_RELU,
    TU_EW_GELU,
    TU_EW_SILU,
    TU_EW_HARDSWISH,
    TU_EW_SIGMOID,
    TU_EW_SOFTPLUS,
    TU_EW_ERF,
    TU_EW_ERFC,
    TU_EW_NDTR,
    TU_EW_DENSITY,
    TU_EW_LGAMMA,
    TU_EW_DIGAMMA,
    TU_EW_TRIGAMMA,
    TU_EW_ADD,
    TU_EW_SUBTRACT,
    TU_EW_MULTIPLY,
    TU_EW_DIVIDE,
    TU_EW_FLOOR_DIVIDE,
    TU_EW_MOD,
    TU_EW_POWER,
    TU_EW_ARCTAN2,
    TU_EW_MINIMUM,
    TU_EW_MAXIMUM,
    TU_EW_LESS,
    TU_EW_LESS_EQUAL,
    TU_EW_GREATER,
    TU_EW_GREATER_EQUAL,
    TU_EW_EQUAL,
    TU_EW_NOT_EQUAL,
    TU_EW_AND,
    TU_EW_OR,
    TU_EW_XOR,
    TU_EW_COMPLEX,
    TU_EW_LEAKY_RELU,
    TU_EW_GATE,  /* The second operand, but 0 where the first is at most 0. */
    TU_EW_WHERE, /* Its first operand is bool. */
    TU_EW_CLIP,
    TU_EW_COUNT,
} tu_elementwise;

/* `in` has three entries, of which it reads those it needs. The output overlaps no operand.
 * False if an integer result overflows or is undefined. */
typedef bool tu_map_kernel(void *out, const void *const *in, int64_t count);

/* By operation and operand type; NULL where there is none. */
typedef tu_map_kernel *tu_map_table[TU_EW_COUNT][TU_TEXT];

typedef struct {
    tu_map_table map;

    /* From bool or an integer type, false for a u64 that does not fit; and back, truncating. */
    bool (*to_i64)(tu_dtype from, const void *in, int64_t *out, int64_t count);
    void (*from_i64)(tu_dtype to, const int64_t *in, void *out, int64_t count);

    /* Writes `count` copies of an element. */
    void (*fill)(void *out, const void *element, size_t size, int64_t count);

    /* The same for each of `elements` in turn. */
    void (*repeat)(void *out, const void *in, size_t size, int64_t count, int64_t elements);
} tu_elementwise_kernels;

TU_KERNEL_FAMILY(elementwise)

/* Those that go one value at a time, mostly through the C library. */
extern const tu_map_table tu_scalar_maps;

static inline tu_map_kernel *tu_map_kernel_for(tu_elementwise op, tu_dtype dtype)
{
    tu_map_kernel *vectorised = tu_elementwise_kernel()->map[op][dtype];
    return vectorised ? vectorised : tu_scalar_maps[op][dtype];
}

#endif
