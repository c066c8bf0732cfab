#include "op/gpu/job.h"

#include "op/conv/memo.h"
#include "op/gpu/memory.h"

/* A border's copies of a cell are added up by the host, as pieces are. */
bool tu_gpu_job_fits(const tu_gpu_job *job, tu_gpu_plan *plan)
{
    return !(job->wanted[TU_CUDA_X] && job->problem.border != TU_BORDER_ZERO) &&
           tu_gpu_plan_for(&job->problem, job->views, job->is_trained, plan);
}

typedef struct {
    const tu_gpu_plan *plan;
    tu_tensor *filter;
} filter_request;

static tu_tensor *upload_filter(const void *context)
{
    const filter_request *request = context;
    return tu_gpu_upload(request->filter);
}

static tu_tensor *transform_filter(const void *context)
{
    const filter_request *request = context;
    return tu_gpu_spectra(request->plan, TU_CUDA_FILTER, request->filter);
}

/* Filters are remembered as long as that leaves room for results to stay too. */
static tu_tensor *remembered(const tu_gpu_job *job, const tu_memo_key *key, tu_memo_maker *make,
                             const filter_request *request)
{
    tu_tensor *source = job->given[TU_CUDA_FILTER];
    const int64_t size = tu_gpu_spectra_size(request->plan, TU_CUDA_FILTER);
    if (tu_gpu_can_keep(size + tu_gpu_memory() / 8) || tu_memo_has(job->memo, source, key))
        return tu_memo_get(job->memo, source, key, make, request);
    return make(request);
}

static bool prepare_filter(const tu_gpu_job *job, const tu_gpu_plan *plan,
                           tu_gpu_operands *operands)
{
    tu_memo_key key = {"filter's spectra", {job->problem.groups}};
    for (int axis = 0; axis < TU_CUDA_AXES; axis++) {
        key.numbers[1 + 2 * axis] = plan->tile.dim[axis];
        key.numbers[2 + 2 * axis] = plan->tilings[TU_CUDA_FILTER].axes[axis].pitch.value;
    }
    tu_tensor *filter = remembered(job, &(tu_memo_key){"filter on the GPU"}, upload_filter,
                                   &(filter_request){plan, job->given[TU_CUDA_FILTER]});
    operands->arrays[TU_CUDA_FILTER] = filter;
    operands->spectra[TU_CUDA_FILTER] =
        remembered(job, &key, transform_filter, &(filter_request){plan, filter});
    return operands->spectra[TU_CUDA_FILTER];
}

static bool prepare(const tu_gpu_job *job, const tu_gpu_plan *plan, tu_cuda_role role,
                    tu_gpu_operands *operands)
{
    if (role == TU_CUDA_FILTER)
        return operands->spectra[role] || prepare_filter(job, plan, operands);
    if (!operands->arrays[role])
        operands->arrays[role] = tu_gpu_upload(job->given[role]);
    if (!operands->spectra[role])
        operands->spectra[role] = tu_gpu_spectra(plan, role, operands->arrays[role]);
    return operands->arrays[role] && operands->spectra[role];
}

/* The filter's gradient comes first, and travels to the host while the input's is computed. */
bool tu_gpu_job_run(const tu_gpu_job *job, const tu_gpu_plan *plan, tu_gpu_operands *operands,
                    tu_tensor *results[TU_CUDA_ARRAYS])
{
    const tu_tensor *bias = tu_gpu_upload(job->bias);
    if (job->bias && !bias)
        return false;
    for (int target = TU_CUDA_FILTER; target >= 0; target--) {
        results[target] = NULL;
        if (!job->wanted[target])
            continue;
        for (int role = TU_CUDA_FILTER; role >= 0; role--) {
            if (role != target && !prepare(job, plan, (tu_cuda_role)role, operands))
                return false;
        }
        results[target] =
            tu_gpu_combine(plan, operands, (tu_cuda_role)target, &job->shapes[target], bias);
        if (!results[target] || (target == TU_CUDA_FILTER && !tu_begin_settling(results[target])))
            return false;
    }
    return true;
}
