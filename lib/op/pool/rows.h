/* Pooling of tensors whose spatial axes are neighbours, a row at a time. */
#ifndef TU_OP_POOL_ROWS_H
#define TU_OP_POOL_ROWS_H

#include "core/tensor.h"
#include "kernel/pool.h"

enum { TU_POOL_DEPTH, TU_POOL_HEIGHT, TU_POOL_WIDTH };

/* The input is [images][depth][height][width][channels]. An axis that it lacks has one pixel. */
typedef struct {
    bool is_mean;
    tu_pool_axis axes[3];
    int64_t channels;
} tu_pool_plan;

/* x is of a type that has kernels. The result has the given shape, and is recorded on the tape. */
tu_tensor *tu_pool_rows(tu_tensor *x, const tu_pool_plan *plan, const tu_shape *shape);

#endif
