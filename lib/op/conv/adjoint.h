/* The adjoint of a problem: transposed convolution, and the input's gradient. It is cut into
 * ordinary problems of stride 1, so every method serves it and no zeros are multiplied. */
#ifndef TU_OP_CONV_ADJOINT_H
#define TU_OP_CONV_ADJOINT_H

#include "op/conv/problem.h"

/* Reads the job's y, and fills its x: on each axis, the part that is `present`. y holds `output`
 * rows from the axis's `start` on. The bias, if any, is for x's channels. */
bool tu_conv_adjoint(const tu_conv_job *job);

#endif
