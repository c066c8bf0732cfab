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
