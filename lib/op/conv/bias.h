/* The gradient of a convolution's bias. */
#ifndef TU_OP_CONV_BIAS_H
#define TU_OP_CONV_BIAS_H

#include "op/conv/problem.h"

/* The sum of dy for each channel, in the bias's shape. Accepts NULL. */
tu_tensor *tu_conv_bias_gradient(const tu_axes *axes, tu_tensor *dy, const tu_shape *shape);

#endif
