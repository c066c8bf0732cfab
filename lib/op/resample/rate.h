/* Band-limited changes of a signal's rate. The first samples of both fall at the same time, and
 * there is silence beyond the ends. */
#ifndef TU_OP_RESAMPLE_RATE_H
#define TU_OP_RESAMPLE_RATE_H

#include "core/section.h"
#include "core/tensor.h"

typedef struct {
    int axis;
    double from; /* The rates; in lowest terms, if both are whole. */
    double to;
    int64_t old_length;
    int64_t length;
} tu_rate_change;

bool tu_plan_rate_change(const tu_shape *shape, int axis, double from, double to,
                         tu_rate_change *change);

/* What becomes of so many samples, up to the old length. */
int64_t tu_rate_change_length(const tu_rate_change *change, int64_t count);

/* The old samples, at least one, on which these new ones depend. */
tu_range tu_rate_change_reads(const tu_rate_change *change, tu_range outputs);

/* Recorded on the tape. The result has x's tu_result_dtype. The slab may be NULL. */
tu_tensor *tu_change_rate(tu_tensor *x, const tu_rate_change *change, const tu_slab *slab);

#endif
