/* A box that is turned about its centre, as CVAT and roLabelImg give it. In a record it is a
 * polygon of four corners, and the member that had the angle is null among the object's attributes.
 */
#ifndef TU_DATASET_TURNED_BOX_H
#define TU_DATASET_TURNED_BOX_H

#include "op/mask/outlines.h"

typedef struct {
    double box[4];  /* x, y, width and height before turning. */
    double degrees; /* Clockwise. */
} tu_turned_box;

/* Clockwise, from the one that was at the top left. The second turns about another point. */
void tu_turned_corners(const tu_turned_box *turned, double corners[8]);
void tu_corners_turned_about(const tu_turned_box *turned, double x, double y, double corners[8]);

/* Whether the outline is one rectangle; if so, which. It sets no error. */
bool tu_is_turned_box(const tu_outline *outline, tu_turned_box *turned);

#endif
