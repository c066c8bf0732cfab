/* Between sRGB and CIE L*a*b* in bytes: L* times 2.55, and a* and b* plus 128. The fixed-point
 * precisions are OpenCV's, so that the bytes are the same. */
#ifndef TU_OP_IMAGE_LAB_H
#define TU_OP_IMAGE_LAB_H

#include "op/image/pixels.h"

/* From u8 H,W,3 to the planes 3,H,W, and back. Both give NULL for NULL. */
tu_tensor *tu_lab_from_rgb(const tu_tensor *rgb);
tu_tensor *tu_rgb_from_lab(const tu_tensor *lab);

#endif
