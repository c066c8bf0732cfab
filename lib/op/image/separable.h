/* Filtering down the columns and then along the rows, one row of the result at a time. */
#ifndef TU_OP_IMAGE_SEPARABLE_H
#define TU_OP_IMAGE_SEPARABLE_H

#include "op/image/pixels.h"

/* A Gaussian cut off at four deviations, over the image mirrored about its edge pixels. `to` must
 * have the image's working type as its own. */
tu_tensor *tu_blur(tu_tensor *image, double sigma, tu_dtype to);

#endif
