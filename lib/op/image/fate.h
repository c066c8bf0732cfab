/* What becomes of a box along a path. Its outline is moved, and cut at each frame, so the new box
 * encloses just what is still seen of the old one. */
#ifndef TU_OP_IMAGE_FATE_H
#define TU_OP_IMAGE_FATE_H

#include "op/image/path.h"

typedef struct {
    tu_bounds bounds;
    double visible; /* The part of it that is left; 0 if the new box is empty. */
    double growth;  /* The area of what is left, over the area that it had. */
} tu_box_fate;

/* With `is_round`, the object is taken to be the ellipse that the box holds. */
bool tu_trace_box(tu_bounds box, bool is_round, const tu_path *path, tu_box_fate *fate);

/* What is left of a box when a rectangle is laid over the image. */
tu_box_fate tu_cover_box(tu_bounds box, tu_bounds cover);

#endif
