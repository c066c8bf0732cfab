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

enum { TU_GAPS_STEP = 8 };

typedef struct {
    int64_t count;
    double largest; /* Inf for a NaN beside a number. */
    bool overflows; /* Two finite values are further apart than any double. */
} tu_gaps;

typedef struct {
    /* Of one value or more. */
    tu_extent (*extent)(const double *values, int64_t count);

    /* The sum of the squared distances from `centre`. */
    double (*scatter)(const double *values, int64_t count, double centre);

    /* Sets each gap to |a - b| if that is above atol + rtol |b|, else to 0, and sums up the former.
     * Two NaNs agree, and an Inf only with itself. The count is a multiple of TU_GAPS_STEP. */
    tu_gaps (*gaps)(const double *a, const double *b, double *gaps, int64_t count, double atol,
                    double rtol);
} tu_survey_kernels;

TU_KERNEL_FAMILY(survey)

#endif
