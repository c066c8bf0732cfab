#include "op/gpu/spectra.h"

#include "op/gpu/memory.h"

/* Tiles on their way to or from their spectra, and as much room again for the next step. Each
 * axis is transformed while it is the slowest, and then goes behind the others. */
typedef struct {
    const tu_gpu_plan *plan;
    int64_t interleaved;
    bool is_inverse;
    tu_tensor *data;
    tu_tensor *spare;
} journey;

int64_t tu_gpu_spectra_size(const tu_gpu_plan *plan, tu_cuda_role role)
{
    return 2 * plan->frequencies * plan->interleaved[role] * (int64_t)tu_dtype_size(plan->dtype);
}

static bool set_out(journey *j, const tu_gpu_plan *plan, tu_cuda_role role, bool is_inverse)
{
    const tu_shape *shape = TU_SHAPE(plan->frequencies, plan->interleaved[role], 2);
    *j = (journey){plan, plan->interleaved[role], is_inverse, tu_gpu_tensor(plan->dtype, shape)};
    j->spare = j->data ? tu_gpu_tensor(plan->dtype, shape) : NULL;
    return j->spare;
}

static void change_places(journey *j)
{
    tu_tensor *const data = j->data;
    j->data = j->spare;
    j->spare = data;
}

/* The axes that are transformed. The first is the real one. */
static tu_shape lengths_of(const tu_gpu_plan *plan)
{
    tu_shape lengths = {0};
    for (int axis = 0; axis < TU_CUDA_AXES; axis++) {
        if (plan->tile.dim[axis] > 1)
            lengths.dim[lengths.rank++] = plan->tile.dim[axis];
    }
    return lengths;
}

static int64_t frequencies_along(const tu_shape *lengths, int axis)
{
    return axis == 0 ? lengths->dim[0] / 2 + 1 : lengths->dim[axis];
}

static bool transform(journey *j, const tu_shape *lengths, int axis)
{
    TU_WITH_GPU(cuda);
    const bool is_real = axis == 0;
    const tu_cuda_transform step = {.from = j->data->data,
                                    .to = is_real ? j->spare->data : j->data->data,
                                    .length = lengths->dim[axis],
                                    .batch = j->plan->frequencies /
                                             frequencies_along(lengths, axis) * j->interleaved,
                                    .is_double = j->plan->dtype == TU_F64,
                                    .is_real = is_real,
                                    .is_inverse = j->is_inverse};
    if (is_real)
        change_places(j);
    return tu_gpu_check(cuda->tu_cuda_fft(&step));
}

/* Moves an axis from the front to the back of the tile's axes; for the inverse, the other way. */
static bool rotate(journey *j, const tu_shape *lengths, int axis)
{
    TU_WITH_GPU(cuda);
    const int64_t along = frequencies_along(lengths, axis);
    const int64_t across = j->plan->frequencies / along;
    const int64_t bytes = 2 * j->interleaved * (int64_t)tu_dtype_size(j->plan->dtype);
    const uint32_t unit = bytes % 16 == 0 ? 16 : 8;
    const tu_cuda_exchange step = {.from = j->data->data,
                                   .to = j->spare->data,
                                   .rows = tu_divisor_of(j->is_inverse ? across : along),
                                   .columns = (uint32_t)(j->is_inverse ? along : across),
                                   .run = tu_divisor_of(bytes / unit),
                                   .unit = unit};
    change_places(j);
    return tu_gpu_check(cuda->tu_cuda_transpose(&step));
}

static bool travel(journey *j)
{
    const tu_shape lengths = lengths_of(j->plan);
    for (int i = 0; i < lengths.rank; i++) {
        const int axis = j->is_inverse ? lengths.rank - 1 - i : i;
        if ((i > 0 && !rotate(j, &lengths, j->is_inverse ? axis : axis - 1)) ||
            !transform(j, &lengths, axis))
            return false;
    }
    return true;
}

static tu_cuda_tiling tiling_of(const journey *j, tu_cuda_role role, const tu_tensor *array)
{
    tu_cuda_tiling tiling = j->plan->tilings[role];
    tiling.array.data = array->data;
    tiling.tiles = j->data->data;
    if ((uintptr_t)array->data % 16 != 0)
        tiling.lanes = 1;
    return tiling;
}

tu_tensor *tu_gpu_spectra(const tu_gpu_plan *plan, tu_cuda_role role, const tu_tensor *array)
{
    TU_SCOPE;
    TU_WITH_GPU(cuda);
    journey j;
    if (!array || !set_out(&j, plan, role, false))
        return NULL;
    const tu_cuda_tiling tiling = tiling_of(&j, role, array);
    return tu_gpu_check(cuda->tu_cuda_spread(&tiling)) && travel(&j) ? tu_escape(j.data) : NULL;
}

static tu_cuda_matrices matrices_of(const tu_gpu_plan *plan, tu_cuda_role role,
                                    const tu_tensor *spectra, bool is_adjoint)
{
    const int64_t group_stride = plan->tilings[role].group_stride;
    const int64_t pitch = role == TU_CUDA_FILTER ? plan->arrays[role].channels.value
                                                 : group_stride * plan->arrays[role].groups.value;
    return (tu_cuda_matrices){spectra->data, is_adjoint ? 1 : pitch,  is_adjoint ? pitch : 1,
                              group_stride,  plan->interleaved[role], is_adjoint};
}

/* For each frequency and group: y = x w, or else x = y w*, or w = x* y. */
static bool multiply(const journey *j, tu_tensor *const *spectra, tu_cuda_role target)
{
    TU_WITH_GPU(cuda);
    const tu_gpu_plan *plan = j->plan;
    const int64_t in = plan->depth;
    const int64_t out = plan->arrays[TU_CUDA_Y].channels.value;
    const int64_t summed[] = {out, in, plan->rows};
    const tu_cuda_role left = target == TU_CUDA_X ? TU_CUDA_Y : TU_CUDA_X;
    const tu_cuda_role right = target == TU_CUDA_FILTER ? TU_CUDA_Y : TU_CUDA_FILTER;
    const tu_cuda_product product = {
        .left = matrices_of(plan, left, spectra[left], target == TU_CUDA_FILTER),
        .right = matrices_of(plan, right, spectra[right], target == TU_CUDA_X),
        .result = matrices_of(plan, target, j->data, false),
        .rows = tu_divisor_of(target == TU_CUDA_FILTER ? in : plan->rows),
        .columns = tu_divisor_of(target == TU_CUDA_X ? in : out),
        .groups = plan->arrays[target].groups,
        .frequencies = (uint32_t)plan->frequencies,
        .depth = (uint32_t)summed[target],
        .is_double = plan->dtype == TU_F64,
        .is_small = in * out <= 64 || tu_min(in, out) <= 2};
    return tu_gpu_check(cuda->tu_cuda_multiply(&product));
}

tu_tensor *tu_gpu_combine(const tu_gpu_plan *plan, const tu_gpu_operands *operands,
                          tu_cuda_role target, const tu_shape *shape, const tu_tensor *bias)
{
    TU_SCOPE;
    TU_WITH_GPU(cuda);
    journey j;
    tu_tensor *result = tu_gpu_tensor(plan->dtype, shape);
    if (!result || !set_out(&j, plan, target, true) || !multiply(&j, operands->spectra, target) ||
        !travel(&j))
        return NULL;
    tu_cuda_sums sums = {target, tiling_of(&j, target, result),
                         1 / (double)tu_shape_product(&plan->tile, 0, TU_CUDA_AXES),
                         bias ? bias->data : NULL};
    for (int role = 0; role < TU_CUDA_ARRAYS; role++) {
        sums.arrays[role] = plan->arrays[role];
        sums.arrays[role].data = role == (int)target ? result->data : operands->arrays[role]->data;
    }
    for (int axis = 0; axis < TU_CUDA_AXES; axis++)
        sums.windows[axis] = plan->windows[axis];
    return tu_gpu_check(cuda->tu_cuda_collect(&sums)) ? tu_escape(result) : NULL;
}
