/* Choosing elements by position, and its adjoint; recorded on the tape. Each function gives NULL
 * for NULL. */
#ifndef TU_OP_ARRAY_TAKE_H
#define TU_OP_ARRAY_TAKE_H

#include "core/tensor.h"

enum { TU_NOWHERE = -1 };

typedef enum {
    TU_NEGATIVE_FROM_END,
    TU_NEGATIVE_FAILS,
    TU_NEGATIVE_NOWHERE,
} tu_negative_index;

/* Whole numbers of any type as i64 positions below `length`. One that is out of range is an
 * error; one that equals `*ignored`, which may be NULL, becomes TU_NOWHERE. */
tu_tensor *tu_positions(tu_tensor *indices, int64_t length, tu_negative_index negative,
                        const int64_t *ignored);

/* The positions 0, 1... along one axis of a tensor whose other axes are 1 long. */
tu_tensor *tu_positions_along(int rank, int axis, int64_t length);

/* Joins positions in each of `count` neighbouring axes, broadcast together, into flat ones. */
tu_tensor *tu_positions_flat(tu_tensor *const *positions, const int64_t *lengths, int count);

/* Replaces the axes from `begin` up to `end`, taken as one, with the positions' shape. TU_NOWHERE
 * gives zeros. It takes text too. */
tu_tensor *tu_take(tu_tensor *x, tu_tensor *positions, int begin, int end);

/* The adjoint of tu_take from a tensor of this shape: updates that meet are summed. */
tu_tensor *tu_scatter_add(tu_tensor *updates, tu_tensor *positions, const tu_shape *shape,
                          int begin, int end);

#endif
