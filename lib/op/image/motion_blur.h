/* The blur of a camera that moves in a straight line. */
#ifndef TU_OP_IMAGE_MOTION_BLUR_H
#define TU_OP_IMAGE_MOTION_BLUR_H

#include "op/image/pixels.h"

/* Each pixel of an image that is not empty becomes the mean along a line that is centred on it.
 * The angle is anticlockwise from the horizontal; `to` has the image's working type as its own. */
tu_tensor *tu_motion_blur(const tu_tensor *image, double length, double degrees, tu_dtype to);

#endif
