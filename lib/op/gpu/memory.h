/* Tensors on the GPU (core/deferred.h), and the copies there and back. */
#ifndef TU_OP_GPU_MEMORY_H
#define TU_OP_GPU_MEMORY_H

#include "core/deferred.h"
#include "op/gpu/device.h"

/* Views of them work as ever. */
extern const tu_deferral tu_on_gpu;

/* An uninitialised tensor that is not empty. */
tu_tensor *tu_gpu_tensor(tu_dtype dtype, const tu_shape *shape);

/* The tensor if it is there already, else a copy, which is not tracked. Accepts NULL. */
tu_tensor *tu_gpu_upload(tu_tensor *tensor);

/* Half of the memory is for the convolution at hand, and half for what is kept between them. */
static inline int64_t tu_gpu_working_memory(void)
{
    return tu_gpu_memory() / 2;
}

/* Whether so many more bytes may be kept, beside all that the GPU holds now. */
bool tu_gpu_can_keep(int64_t bytes);

#endif
