/* Convolution by transforms, for operands of any range. Each is split into bands of magnitude, and
 * each product of two bands is taken in f64. What lies within its noise becomes zero, so a band
 * leaves no trace in the outputs that do not read it. */
#ifndef TU_OP_CONV_BANDS_H
#define TU_OP_CONV_BANDS_H

#include "op/conv/method.h"

/* A problem in f64 with one group, whose input is dense and needs no padding. */
typedef struct {
    tu_conv_problem problem;
    tu_dtype precision; /* That the result should have. */
    bool is_gradient;
    tu_tensor *x;
    tu_tensor *other; /* The arranged filter, or the output's gradient. */
    bool splits_other;
    double most_products; /* Beyond these, direct sums are cheaper. */
} tu_banded;

/* Estimated cycles for one product. It needs no operands. */
double tu_bands_cost(const tu_banded *work);

/* The outputs or the arranged gradient, dense and in f64. It may overwrite x. The result is empty
 * if direct sums are needed: for Inf, for very large whole numbers, and for too many bands. */
tu_tensor *tu_bands_solve(const tu_banded *work);

#endif
