/* Values at any points between the cells of signals, pictures or volumes, recorded on the tape. */
#ifndef TU_OP_RESAMPLE_GRID_SAMPLE_H
#define TU_OP_RESAMPLE_GRID_SAMPLE_H

#include "core/tensor.h"
#include "op/resample/interpolation.h"

typedef enum { TU_OUTSIDE_ZEROS, TU_OUTSIDE_BORDER, TU_OUTSIDE_REFLECTION } tu_grid_padding;

#define TU_GRID_PADDINGS "zeros|border|reflection"

typedef enum {
    TU_GRID_EDGES,   /* -1 and 1 are the outer edges of the first and last cells, */
    TU_GRID_CORNERS, /* or their centres. */
    TU_GRID_CELLS,   /* 0, 1, 2... are the centres of the cells. */
} tu_grid_units;

typedef struct {
    tu_interpolation mode;
    tu_grid_padding padding;
    tu_grid_units units;
} tu_grid_options;

/* x is N,...,C, with as many axes between as a point has coordinates. The grid is
 * N,...,coordinates, with the last axis's first. The result has the grid's shape but for its C, and
 * x's tu_result_dtype. A point at NaN gives NaN. Gives NULL for NULL. */
tu_tensor *tu_grid_sample(tu_tensor *x, tu_tensor *grid, const tu_grid_options *options);

#endif
