/* Reductions that leave NaN out, otherwise as those of op/array/reduce.h. */
#ifndef TU_OP_ARRAY_NAN_H
#define TU_OP_ARRAY_NAN_H

#include "op/array/reduce.h"

/* These and the variance also take a stored tensor. Where there is nothing else, the sum is 0, the
 * product 1, and the others are NaN. */
tu_reduction tu_nan_sum, tu_nan_product, tu_nan_mean, tu_nan_least, tu_nan_greatest;

tu_tensor *tu_nan_variance(tu_term *x, unsigned axes, double lost, bool as_root);

/* As tu_find_extreme. It fails where there is only NaN. */
tu_tensor *tu_nan_find_extreme(tu_tensor *x, int axis, bool greatest);

/* x with these in the place of NaN, +Inf and -Inf. For the last two, NULL means the finite value
 * that is nearest. */
tu_term *tu_nan_to_number(tu_term *x, tu_term *nan, tu_term *above, tu_term *below);

#endif
