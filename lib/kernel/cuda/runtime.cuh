/* What the files of the module share. */
#ifndef TU_KERNEL_CUDA_RUNTIME_CUH
#define TU_KERNEL_CUDA_RUNTIME_CUH

#include <cuda_runtime.h>

#include "kernel/cuda/module.h"

#pragma GCC visibility push(hidden)

/* All computations are queued here. */
extern cudaStream_t computations;

/* Words a cause, in a buffer that the next one replaces. */
const char *cause(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline const char *cause_of(cudaError_t status)
{
    return status == cudaSuccess ? NULL : cudaGetErrorString(status);
}

const char *multiply_by_cublas(const tu_cuda_product *product);

#pragma GCC visibility pop

/* Returns the cause, if there is one. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (const char *failure = (call))                                                          \
            return failure;                                                                        \
    } while (0)

#define TRY_CUDA(call) TRY(cause_of(call))

#endif
