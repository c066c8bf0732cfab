/* What becomes of a box or an outline along a path. It is moved, and cut at each frame, so the new
 * box encloses just what is still seen. */
#ifndef TU_OP_IMAGE_FATE_H
#define TU_OP_IMAGE_FATE_H

#include "op/image/resample.h"
#include "op/mask/outlines.h"

typedef struct {
    tu_bounds bounds;
    double visible; /* The part of it that is left; 0 if the new box is empty. */
    double growth;  /* The area of what is left, over the area that it had. */
} tu_box_fate;

/* With `is_round`, the object is taken to be the ellipse that the box holds. */
bool tu_trace_box(tu_bounds box, bool is_round, const tu_path *path, tu_box_fate *fate);

/* Moves a point, and tells whether it stayed in every frame. */
bool tu_trace_point(tu_point *point, const tu_path *path);

static inline bool tu_is_covered(tu_point point, tu_bounds cover)
{
    return point.x >= cover.low.x && point.x < cover.high.x && point.y >= cover.low.y &&
           point.y < cover.high.y;
}

/* What is left of a box when a rectangle is laid over the image. */
tu_box_fate tu_cover_box(tu_bounds box, tu_bounds cover);

/* Moves an object's outline, and corrects the fate of its box by it. The box stays the annotator's
 * where it is only flipped, shifted or stretched. The scope owns the new outline. */
bool tu_trace_outline(tu_outline *outline, const tu_path *path, const tu_run_sampler *sampler,
                      tu_box_fate *fate);

/* The same for a rectangle that is laid over the image. */
bool tu_hide_outline(tu_outline *outline, tu_bounds cover, tu_box_fate *fate);

/* Moves the corners of its polygons and cuts nothing; and rounds them, to keep JSON short. */
bool tu_move_corners(tu_outline *outline, const tu_move *move);
bool tu_round_corners(tu_outline *outline);

#endif
