/* From any outline to the single polygon that some formats need. The scope owns what is made. */
#ifndef TU_OP_MASK_TRACE_H
#define TU_OP_MASK_TRACE_H

#include "op/mask/outlines.h"

/* One polygon that is filled with the outline's pixels in a picture of this size, and lies within
 * it. Masks are traced along the edges of their pixels, and pieces and holes are joined by bridges
 * of no area. It has no corner if nothing is left. */
bool tu_single_polygon(const tu_outline *outline, int64_t height, int64_t width,
                       tu_polygon *single);

#endif
