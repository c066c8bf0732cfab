/* The maximum or mean of sliding windows, recorded on the tape. */
#ifndef TU_OP_POOL_POOL_H
#define TU_OP_POOL_POOL_H

#include "op/window.h"

typedef struct {
    bool is_mean;
    bool is_global;        /* One window covers all, and the spatial axes are removed. */
    const tu_axes *layout; /* NULL to guess. */
    int spatial_count;
    int64_t window[TU_MAX_SPATIAL];
    tu_window_spec spec; /* Without dilation. */
} tu_pool_options;

/* Padding never counts, and a window of padding alone is dropped. A maximum has x's type, and a
 * mean its tu_result_dtype. */
tu_tensor *tu_pool(tu_tensor *x, const tu_pool_options *options);

#endif
