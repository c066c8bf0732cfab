/* Pooling boxes of feature maps into grids of bins, as two-stage detectors do. x is N,H,W,C, and
 * the result is boxes,rows,columns,C in x's tu_result_dtype. It is recorded on the tape, with the
 * boxes as constants. Each function gives NULL for NULL. */
#ifndef TU_OP_RESAMPLE_REGIONS_H
#define TU_OP_RESAMPLE_REGIONS_H

#include "core/tensor.h"

typedef struct {
    tu_tensor *boxes; /* Rows of x0, y0, x1, y1. */
    tu_tensor *items; /* For each box, its place in the batch. */
    double scale;     /* From the boxes' units to cells. */
    int64_t rows;
    int64_t columns;
} tu_regions;

typedef struct {
    int64_t samples;     /* Along each side of a bin; 0 for one in each cell. */
    bool is_centred;     /* Cell i has its centre at i + 1/2. Else at i, and no side is below 1. */
    bool takes_greatest; /* The greatest weighted cell of any sample, for the samples' mean. */
} tu_alignment;

/* RoIAlign (He et al. 2017): each bin is made of bilinear samples. */
tu_tensor *tu_align_regions(tu_tensor *x, const tu_regions *regions, const tu_alignment *how);

/* RoIPool (Girshick 2015): each bin is the greatest of the whole cells that it meets, or 0. */
tu_tensor *tu_pool_regions(tu_tensor *x, const tu_regions *regions);

#endif
