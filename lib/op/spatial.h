/* For work on the spatial axes alone, whatever other axes a tensor has and wherever they lie. Both
 * ways are recorded on the tape, and give NULL for NULL. */
#ifndef TU_OP_SPATIAL_H
#define TU_OP_SPATIAL_H

#include "core/space.h"

enum { TU_MAX_SPATIAL = 3 };

/* The positions of a layout's d, h and w, in the order in which it has them. */
typedef struct {
    int count;
    int axis[TU_MAX_SPATIAL];
} tu_spatial_axes;

tu_spatial_axes tu_spatial_axes_of(const char *layout);

/* A space's layout for a tool that knows only n c d h w, each once, and works on so many spatial
 * axes, or on all for 0. Any other axis becomes `first_choice`, which is n or c, or else the other
 * of those. NULL, and no error, if that cannot be done. The scope owns it. */
const char *tu_plain_layout(const tu_space *space, int spatial_count, char first_choice);

/* The tensor as N,D,H,W: all other axes in the first, and 1 for each spatial axis that it lacks,
 * ahead of those that it has. */
tu_tensor *tu_gather_volumes(tu_tensor *x, const tu_spatial_axes *axes);

/* The way back, for a result whose spatial axes may have other lengths than those of `shape`. */
tu_tensor *tu_scatter_volumes(tu_tensor *volumes, const tu_spatial_axes *axes,
                              const tu_shape *shape);

#endif
