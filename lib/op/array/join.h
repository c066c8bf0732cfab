/* Larger tensors from smaller ones, recorded on the tape. They take text too, and give NULL for
 * NULL. Parts have one type, and there is at least one. */
#ifndef TU_OP_ARRAY_JOIN_H
#define TU_OP_ARRAY_JOIN_H

#include "core/tensor.h"
#include "kernel/border.h"

/* The axis must exist in the first part; for stacking, in the result. */
tu_tensor *tu_concatenate(tu_tensor *const *parts, size_t count, int axis);
tu_tensor *tu_stack(tu_tensor *const *parts, size_t count, int axis);

/* Repeats the whole of an axis, or each of its elements. */
tu_tensor *tu_repeat(tu_tensor *x, int axis, int64_t times, bool each);

/* Repeats the whole of each of the last `count` axes. */
tu_tensor *tu_tile(tu_tensor *x, const int64_t *times, int count);

/* np.pad's names for the borders, in their order. Here TU_BORDER_ZERO holds any constants. */
#define TU_PAD_MODES "constant|edge|reflect|symmetric|wrap"

typedef struct {
    tu_border mode;
    int64_t widths[2];       /* Before and after. */
    tu_tensor *constants[2]; /* Scalars of x's type. */
} tu_padding;

/* There is a padding for each axis. */
tu_tensor *tu_pad(tu_tensor *x, const tu_padding *paddings);

#endif
