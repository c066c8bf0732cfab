/* Numbers to and from decimal text, in bulk and without loss: for CSV and JSON. */
#ifndef TU_SYNTAX_DECIMAL_H
#define TU_SYNTAX_DECIMAL_H

#include "core/array.h"
#include "core/tensor.h"
#include "core/text.h"

enum { TU_LONGEST_DECIMAL = 1100 }; /* In characters; the exact text of any double fits. */

typedef union {
    int64_t i64;
    uint64_t u64;
    double f64;
} tu_decimal_value;

typedef struct {
    tu_dtype dtype; /* i64; u64 for an integer that only it holds; else f64. */
    tu_decimal_value as;
} tu_decimal;

static inline double tu_decimal_real(tu_decimal number)
{
    if (number.dtype == TU_F64)
        return number.as.f64;
    return number.dtype == TU_U64 ? (double)number.as.u64 : (double)number.as.i64;
}

/* Reads the longest number that the text starts with, correctly rounded, and returns its length;
 * 0 if there is none. `mark` is the decimal mark. Words such as nan are not numbers here. */
size_t tu_decimal_scan(tu_bytes text, char mark, tu_decimal *number);

/* The same, but 0 too for what JSON lacks: +1, 01, .1 and 1. */
size_t tu_decimal_scan_strictly(tu_bytes text, tu_decimal *number);

/* Collects numbers in the first of i64, u64 and f64 that holds them all. A counted object. */
typedef struct {
    tu_object object;
    tu_dtype dtype;
    TU_ARRAY(tu_decimal_value) values;
} tu_decimals;

tu_decimals *tu_decimals_new(void);
bool tu_decimals_add(tu_decimals *all, tu_decimal number);

/* The shape must have as many elements as were added. */
tu_tensor *tu_decimals_tensor(const tu_decimals *all, const tu_shape *shape);

/* Appends an element of a real tensor so that reading it as i64, u64 or f64 gives its exact value.
 * A finite float always has a point or an exponent; the others are nan, inf and -inf. */
void tu_decimal_print(tu_text *text, const tu_tensor *tensor, int64_t index);

#endif
