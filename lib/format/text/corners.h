/* The first and last few elements along each axis, by which a terminal shows a large tensor. */
#ifndef TU_FORMAT_TEXT_CORNERS_H
#define TU_FORMAT_TEXT_CORNERS_H

#include "core/section.h"
#include "core/tensor.h"

typedef struct {
    tu_shape whole;
    tu_tensor *values; /* An axis that is shorter than the whole's lacks its middle. */
} tu_corners;

/* With room for those of a tensor, which may be stored. The scope owns it. */
bool tu_corners_start(tu_corners *corners, const tu_tensor *tensor);

/* Takes those that a slab of the tensor has. */
void tu_corners_gather(const tu_corners *corners, const tu_tensor *slab, const tu_section *section);

#endif
