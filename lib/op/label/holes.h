#ifndef TU_OP_LABEL_HOLES_H
#define TU_OP_LABEL_HOLES_H

#include "core/tensor.h"

/* For volumes N,D,H,W, of which the last `rank` axes are spatial: true but for the zeros that are
 * connected to the border, side by side. It gives NULL for NULL. */
tu_tensor *tu_fill_holes(const tu_tensor *volumes, int rank);

#endif
