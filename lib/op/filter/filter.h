/* Filters that give each cell a value from its neighbourhood, as scipy.ndimage has them. */
#ifndef TU_OP_FILTER_FILTER_H
#define TU_OP_FILTER_FILTER_H

#include "op/halo.h"

typedef enum {
    TU_LOCAL_GAUSSIAN,
    TU_LOCAL_MEAN,
    TU_LOCAL_MEDIAN,
    TU_LOCAL_PERCENTILE,
    TU_LOCAL_MIN,
    TU_LOCAL_MAX,
    TU_LOCAL_OPEN,
    TU_LOCAL_CLOSE,
    TU_LOCAL_TOPHAT,
} tu_local_kind;

enum { TU_HIGHEST_DERIVATIVE = 16 };

/* The lists have a value for each of the spatial axes. */
typedef struct {
    tu_local_kind kind;
    tu_spatial_axes axes;
    tu_border border;
    bool is_ball;                  /* Not for the Gaussian or the mean. */
    double extent[TU_MAX_SPATIAL]; /* In pixels: a sigma, a ball's radius, or a box's whole side. */
    int64_t order[TU_MAX_SPATIAL]; /* Of the Gaussian's derivative. */
    double percent;
} tu_local_filter;

static inline bool tu_local_is_linear(tu_local_kind kind)
{
    return kind == TU_LOCAL_GAUSSIAN || kind == TU_LOCAL_MEAN;
}

/* The linear ones give tu_result_dtype, and have a gradient; the others keep the type. A window
 * with a NaN gives NaN. The slab may be NULL. */
tu_tensor *tu_filter_locally(tu_tensor *x, const tu_local_filter *filter, const tu_slab *slab);

/* For an input that is too large to hold. These two need only its type and shape. */
bool tu_local_halo(const tu_tensor *x, const tu_local_filter *filter, tu_halo *halo);
bool tu_local_cuts(const tu_tensor *x, const tu_local_filter *filter, tu_cuts *cuts);

/* For a large input that has no cuts, and is not tracked. It and the result may be stored. */
tu_tensor *tu_filter_large(tu_tensor *x, const tu_local_filter *filter);

#endif
