/* Convolution on the GPU, recorded on the tape. */
#ifndef TU_OP_GPU_CONVOLVE_H
#define TU_OP_GPU_CONVOLVE_H

#include "op/conv/geometry.h"

/* As tu_conv_real, for tensors that are not empty. x may be on the GPU (core/deferred.h), and the
 * result stays there if there is room. So may the gradients. */
tu_tensor *tu_gpu_convolve(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                           const tu_conv_geometry *geometry, const tu_conv_options *options);

#endif
