/* The maximum or mean of sliding windows, recorded on the tape. */
#ifndef TU_OP_POOL_POOL_H
#define TU_OP_POOL_POOL_H

#include "op/halo.h"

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

/* The same for an x that is part of a larger input. A global window must lie inside it. */
tu_tensor *tu_pool_slab(tu_tensor *x, const tu_pool_options *options, const tu_slab *slab);

/* What the outputs need of the input, whose data need not be there. The axes that a global window
 * removes are the uncut ones. */
bool tu_pool_halo(const tu_tensor *whole, const tu_pool_options *options, tu_halo *halo);

/* For a large x, which may be stored, and for which that halo's plan has no slabs. The result may
 * be stored too, and nothing is recorded on the tape. */
tu_tensor *tu_pool_large(tu_tensor *x, const tu_pool_options *options);

#endif
