/* Masks as weighted sums of a few coarse pictures, as in YOLACT (Bolya et al. 2019) and YOLO. */
#ifndef TU_OP_MASK_PROTOTYPES_H
#define TU_OP_MASK_PROTOTYPES_H

#include "core/tensor.h"
#include "op/mask/rle.h"

/* The pixels of a box where the sum, enlarged bilinearly to this size, is above 0. A pixel is in
 * the box if its top left corner is. The prototypes are f32, H,W,K and not empty, and there are K
 * weights. The time goes by the box's area. */
bool tu_mask_of_prototypes(const tu_tensor *prototypes, const float *weights, const double box[4],
                           int64_t height, int64_t width, tu_rle *mask);

#endif
