/* Changing the lengths of any axes, recorded on the tape. */
#ifndef TU_OP_RESAMPLE_RESIZE_H
#define TU_OP_RESAMPLE_RESIZE_H

#include "core/tensor.h"
#include "op/resample/interpolation.h"

typedef enum { TU_HALF_DOWN, TU_HALF_UP, TU_ALWAYS_DOWN, TU_ALWAYS_UP } tu_nearest_rounding;

/* Position i of the result shows the input at origin + step * i. */
typedef struct {
    int64_t length;
    double origin;
    double step;
    double width; /* Above 1, it widens the filter, against aliasing. */
    tu_nearest_rounding rounding;
} tu_resize_axis;

/* Each position stands for a cell, and the first cells of both begin together. */
static inline tu_resize_axis tu_resize_by_cells(int64_t length, double step)
{
    return (tu_resize_axis){length, (step - 1) / 2, step, 1};
}

/* The first positions of both meet, and so do the last. */
static inline tu_resize_axis tu_resize_by_corners(int64_t length, int64_t old_length)
{
    const double step = length > 1 ? (double)(old_length - 1) / (double)(length - 1) : 0;
    return (tu_resize_axis){length, 0, step, 1};
}

typedef struct {
    tu_interpolation mode;
    double cubic;          /* The parameter of tu_cubic_weight. */
    bool excludes_outside; /* Taps beyond the ends are dropped; else the ends are repeated. */
    tu_tensor *fill;       /* If not NULL, the scalar that is shown beyond the ends. */
    unsigned resized;      /* Bit i is set if axes[i] counts. */
    tu_resize_axis axes[TU_MAX_RANK];
} tu_resizing;

/* Nearest keeps any type; else the result has x's tu_result_dtype. Gives NULL for NULL. */
tu_tensor *tu_resize(tu_tensor *x, const tu_resizing *how);

/* Each position becomes the mean of those whose cells meet its own, as in adaptive pooling. */
tu_tensor *tu_resize_by_means(tu_tensor *x, const tu_shape *shape);

#endif
