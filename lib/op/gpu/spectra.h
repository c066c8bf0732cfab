/* The steps of a convolution on the GPU: into the frequency domain, the products, and back. They
 * only queue work. All tensors are on the GPU, and go by tu_cuda_role. */
#ifndef TU_OP_GPU_SPECTRA_H
#define TU_OP_GPU_SPECTRA_H

#include "op/gpu/plan.h"

typedef struct {
    tu_tensor *arrays[TU_CUDA_ARRAYS];
    tu_tensor *spectra[TU_CUDA_ARRAYS];
} tu_gpu_operands;

/* The bytes of an array's spectra. */
int64_t tu_gpu_spectra_size(const tu_gpu_plan *plan, tu_cuda_role role);

/* The spectra of an array's tiles. Accepts NULL. */
tu_tensor *tu_gpu_spectra(const tu_gpu_plan *plan, tu_cuda_role role, const tu_tensor *array);

/* The target, from the two other operands. The bias may be NULL. */
tu_tensor *tu_gpu_combine(const tu_gpu_plan *plan, const tu_gpu_operands *operands,
                          tu_cuda_role target, const tu_shape *shape, const tu_tensor *bias);

#endif
