/* The patch of input that a box of output reads. This is the one place where borders, strides,
 * dilation and layouts are dealt with: a kernel sees only a plain array. */
#ifndef TU_OP_CONV_PATCH_H
#define TU_OP_CONV_PATCH_H

#include "op/conv/box.h"

/* Cells of the input array along one axis: `count` of them from `source` on, `step` apart, or
 * zeros if `source` is negative. */
typedef struct {
    int64_t source;
    int64_t step;
    int64_t count;
} tu_cells;

/* What to gather along each axis. Start it zeroed; the scope owns its memory. */
typedef struct {
    tu_cells *cells[TU_CONV_AXES];
    int64_t pieces[TU_CONV_AXES];
    int64_t room[TU_CONV_AXES];
    int64_t count[TU_CONV_AXES];
} tu_patch;

/* Appends `count` coordinates of an axis, `step` apart. */
bool tu_patch_add(tu_patch *patch, const tu_conv_problem *problem, int axis, int64_t first,
                  int64_t step, int64_t count);

/* The patch of `count` consecutive coordinates from where a box's first output starts. Those that
 * the box does not read are zeros. */
bool tu_patch_of_tile(tu_patch *patch, const tu_conv_problem *problem, const tu_box *box,
                      const int64_t count[TU_CONV_AXES]);

/* The patch in which, on each axis, tap k of the box's output i is cell tap_at[axis][k] + i. */
bool tu_patch_of_box(tu_patch *patch, const tu_conv_problem *problem, const tu_box *box,
                     int64_t *tap_at[TU_CONV_AXES]);

void tu_patch_gather(const tu_patch *patch, const tu_conv_problem *problem, const tu_conv_view *to,
                     const tu_conv_view *from, int64_t channels);

/* In place of gathering: where each cell lies, in C order, or `zeros`. The scope owns the table. */
const char **tu_patch_places(const tu_patch *patch, const tu_conv_problem *problem,
                             const tu_conv_view *from, const char *zeros);

/* The adjoint of gathering: adds each cell of the patch to the one that it would come from. */
void tu_patch_add_back(const tu_patch *patch, const tu_conv_problem *problem,
                       const tu_conv_view *from, const tu_conv_view *to, int64_t channels);

#endif
