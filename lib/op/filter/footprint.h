/* The cells of a window. Here, as in all of this folder, the axes are always d, h and w: those that
 * a tensor lacks come first, with a length of 1. */
#ifndef TU_OP_FILTER_FOOTPRINT_H
#define TU_OP_FILTER_FOOTPRINT_H

#include "op/filter/filter.h"

enum { TU_D, TU_H, TU_W };

typedef struct {
    int64_t before[3]; /* How far it reaches from the cell that it is for. */
    int64_t after[3];

    /* A ball has the cells whose weighted squares of distance sum to at most 1. The weight is 0
     * where it has no reach. One that fills its box is no ball. */
    bool is_ball;
    double weights[3];
} tu_footprint;

/* For an input of this shape. It fails if the window is too large. */
bool tu_footprint_of(const tu_local_filter *filter, const tu_shape *whole, tu_footprint *footprint);

static inline int64_t tu_footprint_side(const tu_footprint *footprint, int axis)
{
    return footprint->before[axis] + 1 + footprint->after[axis];
}

static inline int64_t tu_footprint_reach(const tu_footprint *footprint, int axis)
{
    return tu_max(footprint->before[axis], footprint->after[axis]);
}

tu_footprint tu_footprint_mirrored(const tu_footprint *footprint);

/* The offsets along one axis of its cells that have these on the other two. It may be empty. */
tu_range tu_footprint_chord(const tu_footprint *footprint, int axis, const int64_t offsets[3]);

int64_t tu_footprint_count(const tu_footprint *footprint);

#endif
