/* A smooth random displacement of a frame: a cubic B-spline over a grid of random shifts. */
#ifndef TU_OP_IMAGE_ELASTIC_H
#define TU_OP_IMAGE_ELASTIC_H

#include "core/random.h"
#include "op/image/pixels.h"

/* With shifts of at most this part of the spacing, the spline cannot fold (Choi and Lee, 2000). */
#define TU_ELASTIC_LIMIT 0.4

typedef struct {
    double x;
    double y;
} tu_point;

typedef struct tu_elastic tu_elastic;

/* Knots `spacing` pixels apart, each shifted by up to `amount` along each axis. The scope owns
 * it. */
const tu_elastic *tu_elastic_new(tu_size frame, double amount, double spacing, tu_random *random);

/* Where a point of the displaced frame came from, and where an original point goes. */
tu_point tu_elastic_back(const tu_elastic *elastic, tu_point point);
tu_point tu_elastic_forward(const tu_elastic *elastic, tu_point point);

/* No point moves further along an axis. */
double tu_elastic_reach(const tu_elastic *elastic);

/* The distance between knots, in pixels. */
double tu_elastic_spacing(const tu_elastic *elastic);

#endif
