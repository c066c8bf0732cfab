/* How much of an instance's mask is set, and where. */
#ifndef TU_OP_MASK_EXTENT_H
#define TU_OP_MASK_EXTENT_H

#include "format/image/image.h"

typedef struct {
    int64_t pixels;
    tu_region region; /* The smallest around them, if there are any. */
} tu_mask_extent;

/* For one of N,H,W. A float is set from 0.5 up; any other type, where it is not 0. */
bool tu_measure_mask(const tu_tensor *masks, int64_t row, tu_mask_extent *extent);

#endif
