/* Launches the threads of threads.inc. */
#include "kernel/cuda/runtime.cuh"

#include <math.h>

#include "kernel/cuda/indices.h"

#define REAL float
#define TYPED(name) name##_f32
#include "kernel/cuda/threads.inc"
#undef REAL
#undef TYPED

#define REAL double
#define TYPED(name) name##_f64
#include "kernel/cuda/threads.inc"

enum { BLOCK = 256, MOST_MENDING_BLOCKS = 512 };

/* The number of the last tu_cuda_collect whose sums were not all finite. */
static __device__ uint64_t last_tainted;

static __device__ uint32_t this_thread()
{
    return blockIdx.x * BLOCK + threadIdx.x;
}

template <bool is_double, uint32_t lanes>
static __global__ void spread(const tu_cuda_tiling tiling, uint32_t count)
{
    if (this_thread() < count)
        is_double ? spread_f64(&tiling, this_thread(), lanes)
                  : spread_f32(&tiling, this_thread(), lanes);
}

template <bool is_double, uint32_t lanes>
static __global__ void collect(const tu_cuda_sums sums, uint32_t count, uint64_t call)
{
    if (this_thread() < count && !(is_double ? collect_f64(&sums, this_thread(), lanes)
                                             : collect_f32(&sums, this_thread(), lanes)))
        last_tainted = call;
}

/* As a rule it has nothing to do, so it has few blocks. The host need not wait to find out. */
template <bool is_double>
static __global__ void mend(const tu_cuda_sums sums, uint32_t count, uint64_t call)
{
    if (last_tainted != call)
        return;
    for (uint32_t thread = this_thread(); thread < count; thread += gridDim.x * BLOCK)
        is_double ? mend_f64(&sums, thread) : mend_f32(&sums, thread);
}

template <typename unit>
static __global__ void transpose(const tu_cuda_exchange exchange, uint32_t count)
{
    if (this_thread() < count)
        ((unit *)exchange.to)[this_thread()] =
            ((const unit *)exchange.from)[transposed_from(&exchange, this_thread())];
}

template <bool is_double>
static __global__ void multiply(const tu_cuda_product product, uint32_t count)
{
    if (this_thread() < count)
        is_double ? multiply_f64(&product, this_thread()) : multiply_f32(&product, this_thread());
}

template <typename kernel, typename... arguments>
static const char *launch(kernel function, uint32_t threads, arguments... values)
{
    function<<<(threads + BLOCK - 1) / BLOCK, BLOCK, 0, computations>>>(values...);
    return cause_of(cudaGetLastError());
}

#define FOR_TILING(kernel, tiling)                                                                 \
    ((tiling)->array.is_double ? ((tiling)->lanes == 4 ? kernel<true, 4> : kernel<true, 1>)        \
                               : ((tiling)->lanes == 4 ? kernel<false, 4> : kernel<false, 1>))

const char *tu_cuda_spread(const tu_cuda_tiling *tiling)
{
    const uint32_t count = tiling->count / tiling->lanes;
    return launch(FOR_TILING(spread, tiling), count, *tiling, count);
}

const char *tu_cuda_collect(const tu_cuda_sums *sums)
{
    static uint64_t call;
    const uint32_t cells = cells_in(&sums->tiling.array);
    const uint32_t count = cells / sums->tiling.lanes;
    TRY(launch(FOR_TILING(collect, &sums->tiling), count, *sums, count, ++call));
    return launch(sums->tiling.array.is_double ? mend<true> : mend<false>,
                  min(cells, (uint32_t)MOST_MENDING_BLOCKS * BLOCK), *sums, cells, call);
}

const char *tu_cuda_transpose(const tu_cuda_exchange *exchange)
{
    const uint32_t count = exchange->rows.value * exchange->columns * exchange->run.value;
    return launch(exchange->unit == sizeof(uint4) ? transpose<uint4> : transpose<uint2>, count,
                  *exchange, count);
}

const char *tu_cuda_multiply(const tu_cuda_product *product)
{
    if (!product->is_small)
        return multiply_by_cublas(product);
    const uint32_t count =
        product->frequencies * product->groups.value * product->rows.value * product->columns.value;
    return launch(product->is_double ? multiply<true> : multiply<false>, count, *product, count);
}
