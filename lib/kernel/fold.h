/* Folding a contiguous matrix of bool, i64, f32, f64, c64 or c128 into running totals. */
#ifndef TU_KERNEL_FOLD_H
#define TU_KERNEL_FOLD_H

#include <stdint.h>

#include "core/dtype.h"
#include "kernel/family.h"

typedef enum { TU_FOLD_SUM, TU_FOLD_PRODUCT, TU_FOLD_MIN, TU_FOLD_MAX, TU_FOLD_COUNT } tu_fold;

/* Sums and products are kept in double precision. */
static inline tu_dtype tu_fold_total_dtype(tu_fold fold, tu_dtype values)
{
    if (fold == TU_FOLD_MIN || fold == TU_FOLD_MAX || !tu_is_inexact(values))
        return values;
    return tu_is_complex(values) ? TU_C128 : TU_F64;
}

/* False if an integer overflows. A minimum or maximum is NaN if any value is. */
typedef bool tu_fold_function(void *totals, const void *values, int64_t rows, int64_t columns);

typedef struct {
    tu_fold_function *each_row;    /* One total for each row. */
    tu_fold_function *each_column; /* One for each column. */
} tu_fold_pair;

/* In each of `planes` matrices, finds for each column the first row that is NaN or equals the
 * column's extreme, which one must. */
typedef void tu_find_function(int64_t *found, const void *extremes, const void *values,
                              int64_t planes, int64_t rows, int64_t columns);

typedef struct {
    tu_fold_pair by[TU_FOLD_COUNT][TU_TEXT]; /* By the values' type; NULL where there is none. */
    tu_find_function *find[TU_TEXT];
} tu_fold_kernels;

TU_KERNEL_FAMILY(fold)

#endif
