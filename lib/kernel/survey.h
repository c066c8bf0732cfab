/* Reductions over a block of doubles that is small enough to stay in the first cache. */
#ifndef TU_KERNEL_SURVEY_H
#define TU_KERNEL_SURVEY_H

#include <stdint.h>

#include "kernel/family.h"

typedef struct {
    double min;
    double max;
    double sum; /* Not finite if any value is not; then the other members mean nothing. */
} tu_extent;

typedef struct {
    /* Of one value or more. */
    tu_extent (*extent)(const double *values, int64_t count);

    /* The sum of the squared distances from `centre`. */
    double (*scatter)(const double *values, int64_t count, double centre);

    /* Whether every |a - b| is at most atol + rtol |b|. A NaN or an Inf makes it false. */
    bool (*are_close)(const double *a, const double *b, int64_t count, double atol, double rtol);
} tu_survey_kernels;

TU_KERNEL_FAMILY(survey)

#endif
