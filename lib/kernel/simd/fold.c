/* Plain loops, which the compiler vectorises. */
#include "kernel/fold.h"

#include <complex.h>
#include <math.h>

#include "kernel/simd/vector.h"

/* A long row is folded in this many independent strands, at every level alike. */
enum { STRANDS = 32 };

/* `value` is what becomes of the total a with the next value b. It may set *failed. */
#define FOLD(name, Total, Value, value)                                                            \
    TU_INLINE Total name(Total a, Total b, bool *failed)                                           \
    {                                                                                              \
        (void)failed;                                                                              \
        return (Total)(value);                                                                     \
    }                                                                                              \
    TU_INLINE void name##_into(Total *restrict totals, const Value *restrict values,               \
                               int64_t count, bool *failed)                                        \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++)                                                        \
            totals[i] = name(totals[i], values[i], failed);                                        \
    }                                                                                              \
    TU_INLINE Total name##_strands(const Value *values, int64_t count, bool *failed)               \
    {                                                                                              \
        Total strands[STRANDS];                                                                    \
        for (int i = 0; i < STRANDS; i++)                                                          \
            strands[i] = values[i];                                                                \
        for (int64_t i = STRANDS; i < count; i += STRANDS)                                         \
            name##_into(strands, values + i, STRANDS, failed);                                     \
        TU_UNROLL                                                                                  \
        for (int half = STRANDS / 2; half > 0; half /= 2) {                                        \
            for (int i = 0; i < half; i++)                                                         \
                strands[i] = name(strands[i], strands[i + half], failed);                          \
        }                                                                                          \
        return strands[0];                                                                         \
    }                                                                                              \
    static bool name##_each_row(void *totals, const void *values, int64_t rows, int64_t columns)   \
    {                                                                                              \
        bool failed = false;                                                                       \
        const int64_t whole = columns / STRANDS * STRANDS;                                         \
        for (int64_t r = 0; r < rows; r++) {                                                       \
            const Value *row = (const Value *)values + r * columns;                                \
            Total total = whole ? name##_strands(row, whole, &failed) : row[0];                    \
            for (int64_t i = whole ? whole : 1; i < columns; i++)                                  \
                total = name(total, row[i], &failed);                                              \
            ((Total *)totals)[r] = name(((Total *)totals)[r], total, &failed);                     \
        }                                                                                          \
        return !failed;                                                                            \
    }                                                                                              \
    static bool name##_each_column(void *totals, const void *values, int64_t rows,                 \
                                   int64_t columns)                                                \
    {                                                                                              \
        bool failed = false;                                                                       \
        for (int64_t r = 0; r < rows; r++)                                                         \
            name##_into(totals, (const Value *)values + r * columns, columns, &failed);            \
        return !failed;                                                                            \
    }

FOLD(sum_i64, int64_t, int64_t, (*failed |= __builtin_add_overflow(a, b, &a), a))
FOLD(sum_f32, double, float, a + b)
FOLD(sum_f64, double, double, a + b)
FOLD(sum_c64, double complex, float complex, a + b)
FOLD(sum_c128, double complex, double complex, a + b)
FOLD(product_i64, int64_t, int64_t, (*failed |= __builtin_mul_overflow(a, b, &a), a))
FOLD(product_f32, double, float, (a * b))
FOLD(product_f64, double, double, (a * b))
FOLD(product_c64, double complex, float complex, (a * b))
FOLD(product_c128, double complex, double complex, (a * b))
FOLD(min_bool, uint8_t, uint8_t, b < a ? b : a)
FOLD(min_i64, int64_t, int64_t, b < a ? b : a)
FOLD(min_f32, float, float, isnan(b) ? b : (b < a ? b : a))
FOLD(min_f64, double, double, isnan(b) ? b : (b < a ? b : a))
FOLD(max_bool, uint8_t, uint8_t, b > a ? b : a)
FOLD(max_i64, int64_t, int64_t, b > a ? b : a)
FOLD(max_f32, float, float, isnan(b) ? b : (b > a ? b : a))
FOLD(max_f64, double, double, isnan(b) ? b : (b > a ? b : a))

#define PAIR(dtype, name) [dtype] = {name##_each_row, name##_each_column}
#define ORDERED(name) PAIR(TU_I64, name##_i64), PAIR(TU_F32, name##_f32), PAIR(TU_F64, name##_f64)

TU_KERNEL_TABLE(fold) = {{
    [TU_FOLD_SUM] = {ORDERED(sum), PAIR(TU_C64, sum_c64), PAIR(TU_C128, sum_c128)},
    [TU_FOLD_PRODUCT] = {ORDERED(product), PAIR(TU_C64, product_c64), PAIR(TU_C128, product_c128)},
    [TU_FOLD_MIN] = {ORDERED(min), PAIR(TU_BOOL, min_bool)},
    [TU_FOLD_MAX] = {ORDERED(max), PAIR(TU_BOOL, max_bool)},
}};
