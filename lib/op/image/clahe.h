/* Contrast-limited adaptive histogram equalisation, with the results of OpenCV. */
#ifndef TU_OP_IMAGE_CLAHE_H
#define TU_OP_IMAGE_CLAHE_H

#include "op/image/pixels.h"

/* For H,W,1 of u8 or u16, or the lightness of H,W,3 of u8; it must not be empty. No bin of a tile's
 * histogram may pass `limit` times their mean, unless that is 0. */
tu_tensor *tu_clahe(const tu_tensor *image, double limit, tu_size grid);

#endif
