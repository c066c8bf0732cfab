/* Filters with few taps that lie far apart, such as along a line. */
#ifndef TU_KERNEL_STREAK_H
#define TU_KERNEL_STREAK_H

#include <stdint.h>

#include "kernel/family.h"

/* out[i] = the sum of weights[t] * in[i + offsets[t]]. */
typedef void tu_streak(const void *in, const int64_t *offsets, const double *weights, int64_t taps,
                       void *out, int64_t count);

typedef struct {
    tu_streak *f32;
    tu_streak *f64;
} tu_streak_kernels;

TU_KERNEL_FAMILY(streak)

#endif
