/* Operations that rearrange elements, recorded on the tape. Each gives NULL for NULL. The first
 * three also take a stored tensor, and may give one. */
#ifndef TU_OP_LAYOUT_H
#define TU_OP_LAYOUT_H

#include "core/tensor.h"

/* Fails unless the shape has as many elements. */
tu_tensor *tu_reshape(tu_tensor *x, const tu_shape *shape);

/* Axis i of the result is x's axis order[i]; `order` must be a permutation. */
tu_tensor *tu_permute(tu_tensor *x, const int *order);

/* Reverses each axis i for which bit i of `axes` is set. */
tu_tensor *tu_flip(tu_tensor *x, unsigned axes);

tu_tensor *tu_broadcast_to(tu_tensor *x, const tu_shape *shape);

/* The adjoint of broadcasting: sums f32, f64, c64 or c128 down to a shape that broadcasts to
 * x's own. */
tu_tensor *tu_sum_to(tu_tensor *x, const tu_shape *shape);

#endif
