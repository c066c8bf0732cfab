/* Convolution of a large tensor, some rows of its first axis at a time. */
#ifndef TU_OP_CONV_SLAB_H
#define TU_OP_CONV_SLAB_H

#include "op/conv/geometry.h"

/* Narrows the geometry of the whole tensor to one slab. */
void tu_conv_narrow(tu_conv_geometry *geometry, const tu_conv_slab *slab, bool is_transposed);

#endif
