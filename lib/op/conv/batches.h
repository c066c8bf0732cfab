/* An input may have several axes that number its samples, where a problem has one. */
#ifndef TU_OP_CONV_BATCHES_H
#define TU_OP_CONV_BATCHES_H

#include "op/conv/conv.h"

/* tu_conv for a layout with further batch axes, which it makes one meanwhile. */
tu_tensor *tu_conv_batches(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                           const tu_conv_options *options, const tu_slab *slab);

#endif
