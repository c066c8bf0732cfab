/* Oriented boxes: four corners, as x, y, x, y and so on, in order around the box either way. */
#ifndef TU_OP_BOX_ORIENTED_H
#define TU_OP_BOX_ORIENTED_H

#include "core/record.h"

enum { TU_ORIENTED_WIDTH = 8 };

/* Areas are exact for any quadrilateral whose sides do not cross. One with NaN meets nothing. */
double tu_oriented_area(const double corners[8]);
double tu_oriented_intersection(const double a[8], const double b[8]);

/* It is 0 where the union is empty. */
double tu_oriented_iou(const double a[8], const double b[8]);

/* ProbIoU (Llerena et al. 2021): one less the Hellinger distance between Gaussians that have the
 * boxes' means and covariances. It is above `least` only for boxes whose reaches meet. */
double tu_probiou(const double a[8], const double b[8]);
void tu_probiou_reach(const double corners[8], double least, double box[4]);

/* The corners of x0, y0, x1, y1, and the smallest such box around corners. */
void tu_corners_of_box(const double box[4], double corners[8]);
void tu_oriented_bounds(const double corners[8], double box[4]);

/* Resizing squeezes a rectangle, but its diagonals still halve each other. */
bool tu_is_nearly_parallelogram(const double corners[8]);

/* Whether the outlines of a record's `boxes` are oriented boxes. A YOLO task in dataset_attributes
 * tells; else they are if all have four corners, and most are nearly parallelograms. If so,
 * `corners` is as from tu_corners_of_objects, and else NULL. */
bool tu_find_oriented(const tu_record *record, tu_tensor **corners);

/* f64, with the axes of `boxes` but 8 along the last: each object's four corners, else the
 * smallest rectangle around its polygons, else the corners of its box. */
tu_tensor *tu_corners_of_objects(const tu_record *record);

/* Whether a tensor lists corners, as N,4,2 or N,8; and those, or plain boxes, as N,8. */
bool tu_lists_corners(const tu_tensor *tensor);
tu_tensor *tu_as_corners(tu_tensor *tensor);

#endif
