/* The GPU: its module (kernel/cuda/module.h), loaded on first use, and how much it may hold. */
#ifndef TU_OP_GPU_DEVICE_H
#define TU_OP_GPU_DEVICE_H

#include "core/library.h"
#include "core/tensor.h"
#include "kernel/cuda/module.h"

#define TU_CUDA_FUNCTIONS(X)                                                                       \
    X(tu_cuda_start)                                                                               \
    X(tu_cuda_allocate)                                                                            \
    X(tu_cuda_free)                                                                                \
    X(tu_cuda_stage_new)                                                                           \
    X(tu_cuda_upload)                                                                              \
    X(tu_cuda_download)                                                                            \
    X(tu_cuda_wait)                                                                                \
    X(tu_cuda_spread)                                                                              \
    X(tu_cuda_fft)                                                                                 \
    X(tu_cuda_transpose)                                                                           \
    X(tu_cuda_multiply)                                                                            \
    X(tu_cuda_collect)

typedef struct {
    TU_CUDA_FUNCTIONS(TU_LIBRARY_POINTER)
} tu_cuda_functions;

/* Starts the GPU, once, or says what is missing. All else in this folder needs that. */
bool tu_gpu_open(void);

const char *tu_gpu_name(void);

/* The bytes that may be used: most of the GPU's memory, or TU_GPU_MEMORY. It does not depend on
 * what is free, so neither do the tiles and the last bits of a result. */
int64_t tu_gpu_memory(void);

/* Gives this thread the GPU until the block ends, with `cuda` as the module's functions. Such
 * blocks may nest. */
#define TU_WITH_GPU(cuda)                                                                          \
    const tu_cuda_functions *const cuda __attribute__((cleanup(tu_gpu_leave), unused)) =           \
        tu_gpu_enter()
const tu_cuda_functions *tu_gpu_enter(void);
void tu_gpu_leave(const tu_cuda_functions *const *cuda);

/* Makes an error of what a function of the module returned, if that is not NULL. */
bool tu_gpu_check(const char *cause);

#endif
