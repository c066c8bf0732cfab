/* Reductions, recorded on the tape. A set of axes has bit i for axis i, and each of them stays in
 * the result, 1 long. Each function gives NULL for NULL. */
#ifndef TU_OP_ARRAY_REDUCE_H
#define TU_OP_ARRAY_REDUCE_H

#include "op/array/term.h"

typedef tu_tensor *tu_reduction(tu_term *x, unsigned axes);

/* Tied minima or maxima share the gradient equally. */
tu_reduction tu_sum, tu_mean, tu_product_of, tu_least, tu_greatest, tu_any, tu_all, tu_logsumexp;

/* The sum of squared distances from the mean, over the count less `lost`; or its root. */
tu_tensor *tu_variance(tu_term *x, unsigned axes, double lost, bool as_root);

/* The norm of the elements taken as a vector, for any order, with 0 and both infinities. */
tu_tensor *tu_vector_norm(tu_term *x, unsigned axes, double order);

#endif
