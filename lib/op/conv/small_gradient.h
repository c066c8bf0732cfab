/* The gradient of a large filter under a small input. Moving it costs as much as computing it, so
 * each piece goes from the cache straight to its place. */
#ifndef TU_OP_CONV_SMALL_GRADIENT_H
#define TU_OP_CONV_SMALL_GRADIENT_H

#include "op/conv/method.h"

bool tu_has_small_gradient(const tu_conv_run *run);

/* In the shape and the strides of the job's filter. */
tu_tensor *tu_small_gradient(const tu_conv_run *run);

#endif
