/* The definition of a cast, one value at a time. Blocks that the kernels cannot settle come here,
 * so this is also where every error is worded. */
#ifndef TU_OP_CAST_VALUE_H
#define TU_OP_CAST_VALUE_H

#include "op/cast.h"

/* A cast with its options worked out for one tensor. */
typedef struct {
    const tu_cast_options *options;
    const tu_tensor *x;
    tu_tensor *y;
    double multiplier; /* A value v becomes (v * multiplier / divisor + shift - mean) / std. */
    double divisor;
    double shift;       /* An unsigned sound is silent in the middle of its range. */
    const double *mean; /* Both NULL, or both of `channels` values. */
    const double *std;
    int64_t channels;
    int64_t first_index; /* Of x, in the larger tensor. */
} tu_cast_job;

typedef struct {
    int digits;
    int least_exponent; /* Of a normal number, as frexp gives it. */
    double greatest;
} tu_float_format;

/* Indexed by the float types. */
extern const tu_float_format tu_float_formats[];

/* The least and greatest finite values of a real type. */
long double tu_dtype_least(tu_dtype dtype);
long double tu_dtype_greatest(tu_dtype dtype);

static inline bool tu_cast_scales(const tu_cast_job *job)
{
    return job->mean || job->shift != 0 || job->multiplier != job->divisor;
}

/* The draws in [0, 1) that settle the stochastic rounding of these elements. Imaginary parts, for
 * which `part` is 1, have their own. */
void tu_cast_draws(const tu_cast_job *job, int64_t first, int64_t count, int part, double *draws);

bool tu_cast_value(const tu_cast_job *job, int64_t index);

#endif
