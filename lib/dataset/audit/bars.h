/* The bars of one colour that pad a picture to a shape. They would make all such pictures alike,
 * and each unlike its own original. */
#ifndef TU_DATASET_AUDIT_BARS_H
#define TU_DATASET_AUDIT_BARS_H

#include "op/image/pixels.h"

/* The part of an H,W,C picture that lies between any bars. */
tu_region tu_region_within_bars(const tu_tensor *picture);

#endif
