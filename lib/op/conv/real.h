/* The convolution itself, of real tensors that are in the problem's type and form. */
#ifndef TU_OP_CONV_REAL_H
#define TU_OP_CONV_REAL_H

#include "op/conv/geometry.h"

/* x has the geometry's input shape, the filter is arranged unless the problem has its strides, and
 * the bias is NULL or a vector. */
tu_tensor *tu_conv_real(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                        const tu_conv_geometry *geometry, const tu_conv_options *options);

/* The same for untracked operands on the CPU, without transposing, into memory that is there. */
bool tu_conv_real_into(tu_tensor *target, const tu_finisher *finisher, tu_tensor *const operands[3],
                       const tu_conv_geometry *geometry, const tu_conv_options *options);

/* As tu_conv_real, for complex tensors, as a real convolution with two channels for each. Nothing
 * is conjugated, except by the adjoint. */
tu_tensor *tu_conv_complex(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                           const tu_conv_geometry *geometry, const tu_conv_options *options);

#endif
