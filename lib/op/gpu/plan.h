/* How a convolution is cut into tiles on the GPU. */
#ifndef TU_OP_GPU_PLAN_H
#define TU_OP_GPU_PLAN_H

#include "kernel/cuda/module.h"
#include "op/conv/problem.h"

/* All that the kernels need to know, but for the addresses. Arrays go by tu_cuda_role. */
typedef struct {
    tu_dtype dtype;
    tu_shape tile;
    int64_t frequencies;
    int64_t rows;  /* Of x's and y's matrices: the tiles of the whole batch. */
    int64_t depth; /* A group's input channels, times the phases of the strides. */
    int64_t interleaved[TU_CUDA_ARRAYS]; /* How many tiles of one channel each has. */
    tu_cuda_array arrays[TU_CUDA_ARRAYS];
    tu_cuda_tiling tilings[TU_CUDA_ARRAYS];
    tu_cuda_window windows[TU_CUDA_AXES];
} tu_gpu_plan;

/* Chooses the tile that is fastest by a model, among those that fit the GPU; false, with no error,
 * if none does. Of the views of x and y, only the strides count. Nothing may be empty, and each
 * group has a filter of its own. A filter that is trained is transformed at every call. */
bool tu_gpu_plan_for(const tu_conv_problem *problem, const tu_conv_view views[2], bool is_trained,
                     tu_gpu_plan *plan);

/* A filter's strides: over the taps, then the input channels; the view's channels are all groups'
 * outputs. `first` is the offset of the first tap. */
tu_conv_view tu_gpu_filter_view(const tu_conv_problem *problem, int64_t *first);

/* The value is from 1 to 2^31 - 1. */
tu_divisor tu_divisor_of(int64_t value);

#endif
