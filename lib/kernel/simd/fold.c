/* Plain loops, which the compiler vectorises. */
#include "kernel/fold.h"

#include <complex.h>
#include <math.h>

#include "core/util.h"
#include "kernel/simd/vector.h"

/* A long row is folded in this many independent strands, at every level alike. What is left of
 * the rows, which is all of short ones, is taken a column at a time. */
enum { STRANDS = 32 };

/* Narrow rows are taken several as one: a power of two, with under twice STRANDS values. */
static int64_t rows_together(int64_t rows, int64_t columns)
{
    int64_t group = 1;
    while (group * columns < STRANDS && 4 * group <= rows)
        group *= 2;
    return group;
}

/* `value` is what becomes of the total a with the next value b. It may set *failed. */
#define FOLD(name, Total, Value, value)                                                            \
    TU_INLINE Total name(Total a, Total b, bool *failed)                                           \
    {                                                                                              \
        (void)failed;                                                                              \
        return (Total)(value);                                                                     \
    }                                                                                              \
    TU_INLINE void name##_into(Total *restrict totals, const Value *restrict values, int64_t step, \
                               int64_t count, bool *failed)                                        \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++)                                                        \
            totals[i] = name(totals[i], values[i * step], failed);                                 \
    }                                                                                              \
    /* Folds `count` values, which are whole turns of `width` strands, down to `least` strands. */ \
    TU_INLINE void name##_strands(Total *restrict strands, int64_t width, int64_t least,           \
                                  const Value *restrict values, int64_t count, bool *failed)       \
    {                                                                                              \
        for (int64_t i = 0; i < width; i++)                                                        \
            strands[i] = values[i];                                                                \
        for (int64_t i = width; i < count; i += width)                                             \
            name##_into(strands, values + i, 1, width, failed);                                    \
        _Pragma("GCC unroll 5") for (int64_t half = width / 2; half >= least; half /= 2)           \
        {                                                                                          \
            for (int64_t i = 0; i < half; i++)                                                     \
                strands[i] = name(strands[i], strands[i + half], failed);                          \
        }                                                                                          \
    }                                                                                              \
    static bool name##_each_row(void *totals, const void *values, int64_t rows, int64_t columns)   \
    {                                                                                              \
        bool failed = false;                                                                       \
        const int64_t whole = columns / STRANDS * STRANDS;                                         \
        for (int64_t r = 0; whole > 0 && r < rows; r++) {                                          \
            Total strands[STRANDS];                                                                \
            name##_strands(strands, STRANDS, 1, (const Value *)values + r * columns, whole,        \
                           &failed);                                                               \
            ((Total *)totals)[r] = name(((Total *)totals)[r], strands[0], &failed);                \
        }                                                                                          \
        for (int64_t i = whole; i < columns; i++)                                                  \
            name##_into(totals, (const Value *)values + i, columns, rows, &failed);                \
        return !failed;                                                                            \
    }                                                                                              \
    static bool name##_each_column(void *totals, const void *values, int64_t rows,                 \
                                   int64_t columns)                                                \
    {                                                                                              \
        bool failed = false;                                                                       \
        const int64_t group = rows_together(rows, columns);                                        \
        const int64_t whole = group > 1 ? rows / group * group : 0;                                \
        Total strands[2 * STRANDS] = {0};                                                          \
        if (whole > 0)                                                                             \
            name##_strands(strands, group *columns, columns, values, whole *columns, &failed);     \
        for (int64_t i = 0; whole > 0 && i < columns; i++)                                         \
            ((Total *)totals)[i] = name(((Total *)totals)[i], strands[i], &failed);                \
        for (int64_t r = whole; r < rows; r++)                                                     \
            name##_into(totals, (const Value *)values + r * columns, 1, columns, &failed);         \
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
FOLD(min_f32, float, float, (b < a) | isnan(b) ? b : a)
FOLD(min_f64, double, double, (b < a) | isnan(b) ? b : a)
FOLD(max_bool, uint8_t, uint8_t, b > a ? b : a)
FOLD(max_i64, int64_t, int64_t, b > a ? b : a)
FOLD(max_f32, float, float, (b > a) | isnan(b) ? b : a)
FOLD(max_f64, double, double, (b > a) | isnan(b) ? b : a)

/* No branch depends on the place of the match, except one in a long line. */
#define FIND(name, T, matches)                                                                     \
    TU_INLINE bool name##_matches(T value, T extreme)                                              \
    {                                                                                              \
        return (matches);                                                                          \
    }                                                                                              \
    TU_INLINE int64_t name##_in_line(const T *values, int64_t count, T extreme)                    \
    {                                                                                              \
        int64_t first = 0;                                                                         \
        for (; first + STRANDS < count; first += STRANDS) {                                        \
            int any = 0;                                                                           \
            for (int i = 0; i < STRANDS; i++)                                                      \
                any |= name##_matches(values[first + i], extreme);                                 \
            if (any)                                                                               \
                break;                                                                             \
        }                                                                                          \
        uint64_t marks = (uint64_t)1 << (tu_min(STRANDS, count - first) - 1);                      \
        for (int i = 0; i < tu_min(STRANDS, count - first); i++)                                   \
            marks |= (uint64_t)name##_matches(values[first + i], extreme) << i;                    \
        return first + __builtin_ctzll(marks);                                                     \
    }                                                                                              \
    static void name(int64_t *found, const void *extremes, const void *values, int64_t planes,     \
                     int64_t rows, int64_t columns)                                                \
    {                                                                                              \
        for (int64_t p = 0; p < planes; p++, found += columns) {                                   \
            const T *plane = (const T *)values + p * rows * columns;                               \
            const T *wanted = (const T *)extremes + p * columns;                                   \
            if (columns == 1)                                                                      \
                *found = name##_in_line(plane, rows, *wanted);                                     \
            for (int64_t r = rows - 1; columns > 1 && r >= 0; r--) {                               \
                for (int64_t i = 0; i < columns; i++)                                              \
                    found[i] = name##_matches(plane[r * columns + i], wanted[i]) ? r : found[i];   \
            }                                                                                      \
        }                                                                                          \
    }

FIND(find_bool, uint8_t, !value == !extreme)
FIND(find_i64, int64_t, value == extreme)
FIND(find_f32, float, (value == extreme) | (isnan(value) != 0))
FIND(find_f64, double, (value == extreme) | (isnan(value) != 0))

#define PAIR(dtype, name) [dtype] = {name##_each_row, name##_each_column}
#define ORDERED(name) PAIR(TU_I64, name##_i64), PAIR(TU_F32, name##_f32), PAIR(TU_F64, name##_f64)

TU_KERNEL_TABLE(fold) = {
    {
        [TU_FOLD_SUM] = {ORDERED(sum), PAIR(TU_C64, sum_c64), PAIR(TU_C128, sum_c128)},
        [TU_FOLD_PRODUCT] = {ORDERED(product), PAIR(TU_C64, product_c64),
                             PAIR(TU_C128, product_c128)},
        [TU_FOLD_MIN] = {ORDERED(min), PAIR(TU_BOOL, min_bool)},
        [TU_FOLD_MAX] = {ORDERED(max), PAIR(TU_BOOL, max_bool)},
    },
    {[TU_BOOL] = find_bool, [TU_I64] = find_i64, [TU_F32] = find_f32, [TU_F64] = find_f64},
};
