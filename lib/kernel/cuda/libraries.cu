/* The transforms by cuFFT, and the products by cuBLAS. */
#include "kernel/cuda/runtime.cuh"

#include <cublas_v2.h>
#include <cufft.h>

enum { MOST_PLANS = 256 };

struct plan {
    cufftType type;
    long long length;
    long long batch;
    cufftHandle handle;
    size_t work_size;
    uint64_t last_use; /* 0 for an empty entry. */
};

static const char *cause_of(cufftResult status)
{
    if (status == CUFFT_ALLOC_FAILED)
        return cause_of(cudaErrorMemoryAllocation);
    return status == CUFFT_SUCCESS ? NULL : cause("cuFFT gives error %d", (int)status);
}

static const char *cause_of(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_SUCCESS ? NULL
                                           : cause("cuBLAS: %s", cublasGetStatusString(status));
}

static cufftType type_of(const tu_cuda_transform *t)
{
    if (!t->is_real)
        return t->is_double ? CUFFT_Z2Z : CUFFT_C2C;
    if (t->is_inverse)
        return t->is_double ? CUFFT_Z2D : CUFFT_C2R;
    return t->is_double ? CUFFT_D2Z : CUFFT_R2C;
}

/* Working space comes from the pool at each use, so an idle plan holds next to nothing. */
static const char *make_plan(plan *p)
{
    TRY_CUDA(cufftCreate(&p->handle));
    TRY_CUDA(cufftSetAutoAllocation(p->handle, 0));
    TRY_CUDA(cufftMakePlanMany64(p->handle, 1, &p->length, &p->length, p->batch, 1, &p->length,
                                 p->batch, 1, p->type, p->batch, &p->work_size));
    return cause_of(cufftSetStream(p->handle, computations));
}

static const char *find_plan(const tu_cuda_transform *t, const plan **found)
{
    static plan plans[MOST_PLANS];
    static uint64_t uses;
    plan *oldest = plans;
    for (plan &p : plans) {
        if (p.last_use && p.type == type_of(t) && p.length == t->length && p.batch == t->batch) {
            p.last_use = ++uses;
            *found = &p;
            return NULL;
        }
        oldest = p.last_use < oldest->last_use ? &p : oldest;
    }
    if (oldest->last_use) {
        TRY_CUDA(cudaStreamSynchronize(computations));
        cufftDestroy(oldest->handle);
    }
    *oldest = plan{type_of(t), t->length, t->batch, 0, 0, 0};
    TRY(make_plan(oldest));
    oldest->last_use = ++uses;
    *found = oldest;
    return NULL;
}

static cufftResult execute(const plan *p, const tu_cuda_transform *t)
{
    const int direction = t->is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    switch (p->type) {
    case CUFFT_R2C:
        return cufftExecR2C(p->handle, (float *)t->from, (float2 *)t->to);
    case CUFFT_C2R:
        return cufftExecC2R(p->handle, (float2 *)t->from, (float *)t->to);
    case CUFFT_C2C:
        return cufftExecC2C(p->handle, (float2 *)t->from, (float2 *)t->to, direction);
    case CUFFT_D2Z:
        return cufftExecD2Z(p->handle, (double *)t->from, (double2 *)t->to);
    case CUFFT_Z2D:
        return cufftExecZ2D(p->handle, (double2 *)t->from, (double *)t->to);
    default:
        return cufftExecZ2Z(p->handle, (double2 *)t->from, (double2 *)t->to, direction);
    }
}

const char *tu_cuda_fft(const tu_cuda_transform *transform)
{
    const plan *p = NULL;
    TRY(find_plan(transform, &p));
    if (p->work_size == 0)
        return cause_of(execute(p, transform));
    void *work = NULL;
    TRY(tu_cuda_allocate(p->work_size, false, &work));
    cufftResult status = cufftSetWorkArea(p->handle, work);
    if (status == CUFFT_SUCCESS)
        status = execute(p, transform);
    tu_cuda_free(work);
    return cause_of(status);
}

static cublasOperation_t operation_on(const tu_cuda_matrices *m)
{
    return m->is_adjoint ? CUBLAS_OP_C : CUBLAS_OP_N;
}

static int pitch_of(const tu_cuda_matrices *m)
{
    return (int)(m->is_adjoint ? m->column_stride : m->row_stride);
}

template <typename complex> static complex *group_of(const tu_cuda_matrices *m, uint32_t group)
{
    return (complex *)m->data + group * m->group_stride;
}

/* cuBLAS keeps matrices by columns, so it sees each transposed, and the factors change places. */
template <typename complex, typename function>
static const char *multiply_groups(cublasHandle_t handle, function gemm, const tu_cuda_product *p)
{
    const complex one = {1, 0};
    const complex zero = {0, 0};
    for (uint32_t g = 0; g < p->groups.value; g++)
        TRY_CUDA(gemm(handle, operation_on(&p->right), operation_on(&p->left),
                      (int)p->columns.value, (int)p->rows.value, (int)p->depth, &one,
                      group_of<complex>(&p->right, g), pitch_of(&p->right),
                      p->right.frequency_stride, group_of<complex>(&p->left, g), pitch_of(&p->left),
                      p->left.frequency_stride, &zero, group_of<complex>(&p->result, g),
                      pitch_of(&p->result), p->result.frequency_stride, (int)p->frequencies));
    return NULL;
}

/* The default mode of cuBLAS keeps all bits of f32: it does not round to TF32. */
const char *multiply_by_cublas(const tu_cuda_product *product)
{
    static cublasHandle_t handle;
    if (!handle) {
        TRY_CUDA(cublasCreate(&handle));
        TRY_CUDA(cublasSetStream(handle, computations));
    }
    return product->is_double ? multiply_groups<double2>(handle, cublasZgemmStridedBatched, product)
                              : multiply_groups<float2>(handle, cublasCgemmStridedBatched, product);
}
