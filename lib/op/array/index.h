/* NumPy's indexing and TensorFlow's, recorded on the tape. Each function gives NULL for NULL. */
#ifndef TU_OP_ARRAY_INDEX_H
#define TU_OP_ARRAY_INDEX_H

#include "op/array/take.h"
#include "op/array/view.h"

typedef enum {
    TU_SUBSCRIPT_SLICE,
    TU_SUBSCRIPT_NEW_AXIS,
    TU_SUBSCRIPT_ELLIPSIS,
    TU_SUBSCRIPT_TENSOR, /* Whole numbers, or a mask. */
} tu_subscript_kind;

typedef struct {
    tu_subscript_kind kind;
    tu_tensor *tensor;
    int64_t start; /* An end that is left open lies beyond the axis: at -INT64_MAX or INT64_MAX. */
    int64_t stop;
    int64_t step;
} tu_subscript;

/* Changes the view to view[subscripts]. */
bool tu_view_index(tu_view *view, const tu_subscript *subscripts, size_t count);

/* A row of coordinates for each element that is not zero. */
tu_tensor *tu_argwhere(tu_tensor *x);

tu_tensor *tu_take_along_axis(tu_tensor *x, tu_tensor *indices, int axis);

/* The flat position in a shape of each index, which replaces its own coordinate on the axis. */
tu_tensor *tu_positions_of_elements(tu_tensor *indices, const tu_shape *shape, int axis);

/* Flat positions in the first `*depth` axes of a shape. The indices have the first `shared` of
 * those too, and their last axis holds coordinates in the rest. */
tu_tensor *tu_positions_of_coordinates(tu_tensor *indices, const tu_shape *shape, int shared,
                                       tu_negative_index negative, int *depth);

/* The last axis of the indices holds coordinates in the first axes of x, or of the result. */
tu_tensor *tu_gather_nd(tu_tensor *x, tu_tensor *indices);
tu_tensor *tu_scatter_nd(tu_tensor *indices, tu_tensor *updates, const tu_shape *shape);

/* Row indices[i][j] of the result is parts[i][j]; the last to claim a row has it, and a row that
 * none claims is zero. The parts have one type. */
tu_tensor *tu_stitch(tu_tensor *const *indices, tu_tensor *const *parts, size_t count);

/* Over the last axis of the positions, the sum of the weights at each of `length` positions. */
tu_tensor *tu_bincount(tu_tensor *positions, tu_tensor *weights, int64_t length);

/* The same with weights of 1, in f32, for indices as tu_positions takes them. */
tu_tensor *tu_count_indices(tu_tensor *indices, int64_t length, const int64_t *ignored);

/* f32, with a new last axis that holds 1 at each position. */
tu_tensor *tu_one_hot(const tu_tensor *positions, int64_t length);

#endif
