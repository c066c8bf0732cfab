/* The device, its memory, and copies to and from it. */
#include "kernel/cuda/runtime.cuh"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

cudaStream_t computations;
static cudaStream_t uploads;
static cudaStream_t downloads;
static cudaEvent_t computed;
static cudaMemPool_t pool;

const char *cause(const char *format, ...)
{
    static char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

static const char *find_device(tu_cuda_device *device)
{
    int driver = 0;
    int count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return "NVIDIA's driver (libcuda.so.1) is not installed";
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
        return cause("NVIDIA's driver is for CUDA %d.%d, and this build needs one for %d.0",
                     driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    TRY_CUDA(status);
    cudaDeviceProp properties;
    TRY_CUDA(cudaGetDeviceProperties(&properties, 0));
    snprintf(device->name, sizeof device->name, "%s", properties.name);
    device->memory = properties.totalGlobalMem;
    int has_pools = 0;
    TRY_CUDA(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, 0));
    if (!has_pools)
        return cause("%s has no CUDA memory pools; use --device cpu", device->name);
    return NULL;
}

/* The pool keeps all that it has had, and never makes an upload wait for a computation's block. */
static const char *open_pool(void)
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    uint64_t all = UINT64_MAX;
    int never = 0;
    TRY_CUDA(cudaMemPoolCreate(&pool, &properties));
    TRY_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all));
    return cause_of(
        cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &never));
}

const char *tu_cuda_start(const char *version, tu_cuda_device *device)
{
    if (strcmp(version, PACKAGE_VERSION) != 0)
        return cause("the CUDA module is of version %s, not %s", PACKAGE_VERSION, version);
    TRY(find_device(device));
    TRY_CUDA(cudaStreamCreateWithFlags(&computations, cudaStreamNonBlocking));
    TRY_CUDA(cudaStreamCreateWithFlags(&uploads, cudaStreamNonBlocking));
    TRY_CUDA(cudaStreamCreateWithFlags(&downloads, cudaStreamNonBlocking));
    TRY_CUDA(cudaEventCreateWithFlags(&computed, cudaEventDisableTiming));
    return open_pool();
}

const char *tu_cuda_allocate(size_t size, bool is_for_upload, void **data)
{
    const cudaStream_t stream = is_for_upload ? uploads : computations;
    const cudaError_t status = cudaMallocFromPoolAsync(data, size, pool, stream);
    if (status != cudaErrorMemoryAllocation)
        return cause_of(status);
    /* Blocks that queued work still holds may be enough. */
    cudaGetLastError();
    TRY_CUDA(cudaDeviceSynchronize());
    TRY_CUDA(cudaMemPoolTrimTo(pool, 0));
    return cause_of(cudaMallocFromPoolAsync(data, size, pool, stream));
}

void tu_cuda_free(void *data)
{
    cudaFreeAsync(data, computations);
}

const char *tu_cuda_stage_new(size_t size, tu_cuda_stage *stage)
{
    cudaEvent_t event;
    TRY_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    stage->event = event;
    return cause_of(cudaHostAlloc(&stage->data, size, cudaHostAllocDefault));
}

const char *tu_cuda_upload(const tu_cuda_stage *stage, void *to, size_t size)
{
    TRY_CUDA(cudaMemcpyAsync(to, stage->data, size, cudaMemcpyHostToDevice, uploads));
    TRY_CUDA(cudaEventRecord((cudaEvent_t)stage->event, uploads));
    return cause_of(cudaStreamWaitEvent(computations, (cudaEvent_t)stage->event));
}

const char *tu_cuda_download(const tu_cuda_stage *stage, const void *from, size_t size)
{
    TRY_CUDA(cudaEventRecord(computed, computations));
    TRY_CUDA(cudaStreamWaitEvent(downloads, computed));
    TRY_CUDA(cudaMemcpyAsync(stage->data, from, size, cudaMemcpyDeviceToHost, downloads));
    return cause_of(cudaEventRecord((cudaEvent_t)stage->event, downloads));
}

const char *tu_cuda_wait(const tu_cuda_stage *stage)
{
    return cause_of(cudaEventSynchronize((cudaEvent_t)stage->event));
}
