/* Oriented boxes around polygons. */
#ifndef TU_OP_MASK_RECTANGLE_H
#define TU_OP_MASK_RECTANGLE_H

#include "op/mask/outlines.h"

/* The four corners, clockwise in a picture, of the rectangle of least area around a polygon, which
 * must have a corner. */
bool tu_smallest_rectangle(const tu_polygon *polygon, double corners[8]);

#endif
