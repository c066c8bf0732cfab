/* Convolution of a large tensor, one section at a time. */
#ifndef TU_OP_CONV_SLAB_H
#define TU_OP_CONV_SLAB_H

#include "op/conv/geometry.h"
#include "op/halo.h"

/* What the call's outputs need of the input, whose data need not be there. The bias may be NULL. */
bool tu_conv_halo(const tu_tensor *whole, const tu_tensor *filter, const tu_tensor *bias,
                  const tu_conv_options *options, tu_halo *halo);

/* How to cut up the call that has this halo. */
bool tu_conv_plan(const tu_tensor *whole, const tu_tensor *filter, const tu_conv_options *options,
                  const tu_halo *halo, tu_halo_plan *plan);

/* Narrows the geometry of the whole tensor to one slab or tile. */
void tu_conv_narrow(tu_conv_geometry *geometry, const tu_slab *slab, bool is_transposed);

#endif
