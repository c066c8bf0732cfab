/* Views: a tensor's elements chosen by strides. They cost nothing until they are copied out, so
 * of a million overlapping windows, only those that a slice keeps take any room. */
#ifndef TU_OP_ARRAY_VIEW_H
#define TU_OP_ARRAY_VIEW_H

#include "core/tensor.h"

typedef struct {
    tu_tensor *base;
    tu_shape shape;
    int64_t offset; /* In bytes, as the strides are. */
    int64_t strides[TU_MAX_RANK];
} tu_view;

tu_view tu_view_of(tu_tensor *tensor);

/* Keeps `count` positions of an axis, `step` apart. They must exist. */
void tu_view_narrow(tu_view *view, int axis, int64_t first, int64_t count, int64_t step);

/* Adds an axis of length 1, and removes one. */
bool tu_view_insert_axis(tu_view *view, int axis);
void tu_view_remove_axis(tu_view *view, int axis);

/* The axis comes to count the windows of this length, and a new last one runs within each. */
bool tu_view_slide(tu_view *view, int axis, int64_t length);

/* The elements as a tensor, recorded on the tape. Contiguous ones are not copied. */
tu_tensor *tu_view_tensor(const tu_view *view);

#endif
