/* The values of the commonest formulas, by the vector kernels and in double precision. The formulas
 * still give the gradients. Each function gives NULL for NULL, and records nothing on the tape. */
#ifndef TU_OP_DIST_BULK_H
#define TU_OP_DIST_BULK_H

#include "op/dist/dist.h"

/* `peak` is the logarithm of the density at the location. Without a df, the family is the normal
 * one; else no df is infinite. */
tu_tensor *tu_bulk_student_log_prob(const tu_dist_call *call, tu_tensor *x, tu_tensor *peak);
tu_tensor *tu_bulk_normal_cdf(const tu_dist_call *call, tu_tensor *x);

/* log-prob or cdf, as the call says. */
tu_tensor *tu_bulk_uniform(const tu_dist_call *call, tu_tensor *x, tu_tensor *low, tu_tensor *high);
tu_tensor *tu_bulk_bernoulli_log_prob(const tu_dist_call *call, tu_tensor *x);

#endif
