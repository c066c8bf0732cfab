/* The Gaussian and the mean. */
#ifndef TU_OP_FILTER_LINEAR_H
#define TU_OP_FILTER_LINEAR_H

#include "op/filter/sweep.h"

/* In tu_compute_dtype. */
tu_tensor *tu_filter_linearly(const tu_excerpt *excerpt, const tu_local_filter *filter,
                              const tu_footprint *footprint);

/* The gradient of the whole input, from that of the output. */
tu_tensor *tu_linear_adjoint(tu_tensor *dy, const tu_local_filter *filter,
                             const tu_footprint *footprint);

#endif
