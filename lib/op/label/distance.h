#ifndef TU_OP_LABEL_DISTANCE_H
#define TU_OP_LABEL_DISTANCE_H

#include "op/spatial.h"

/* The sides of a pixel along D, H and W of volumes (op/spatial.h). */
typedef struct {
    int rank; /* So many of the last are real; the others are 1. */
    double side[TU_MAX_SPATIAL];
    bool has_spacing; /* Else all are 1. */
} tu_pixel;

/* Fails if only some of the spatial axes have a spacing. */
bool tu_pixel_of(const tu_space *space, const tu_shape *shape, tu_pixel *pixel);

/* The least and the greatest side, along the axes on which the volumes have neighbours. */
void tu_pixel_extremes(const tu_pixel *pixel, const tu_shape *volumes, double *least, double *most);

/* As f32, the Euclidean distance from each pixel to the nearest zero of its volume; Inf if that has
 * none. It gives NULL for NULL. */
tu_tensor *tu_distances(const tu_tensor *volumes, const tu_pixel *pixel);

#endif
