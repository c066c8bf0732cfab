/* Random variates. Each takes as many draws from the generator as it needs. */
#ifndef TU_OP_DIST_VARIATES_H
#define TU_OP_DIST_VARIATES_H

#include "core/random.h"

/* The logarithm of a gamma variate of scale 1; for a small shape the variate itself underflows. */
double tu_random_log_gamma(tu_random *random, double shape);

/* The successes in a whole number of trials. The cost grows with that number's logarithm. */
double tu_random_binomial(tu_random *random, double trials, double chance);

#endif
