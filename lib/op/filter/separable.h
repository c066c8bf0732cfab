/* Filters that take one axis at a time. All three passes go over a tile while it is in the cache,
 * the slowest axis first, so that a thin slab repeats no work. */
#ifndef TU_OP_FILTER_SEPARABLE_H
#define TU_OP_FILTER_SEPARABLE_H

#include "op/filter/sweep.h"

typedef struct {
    /* Either each axis has weights in the working type, or NULL where nothing is to be done; */
    const void *weights[3];

    /* or the window is folded, in a time that hardly grows with its sides. */
    tu_row_fold *fold;

    double divisor; /* For the result, if it is above 1. */
} tu_separable;

tu_tensor *tu_filter_separably(tu_sweep *sweep, const tu_separable *passes);

#endif
