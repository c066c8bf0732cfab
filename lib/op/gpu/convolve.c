#include "op/gpu/convolve.h"

#include "core/log.h"
#include "core/tape.h"
#include "op/conv/bias.h"
#include "op/conv/memo.h"
#include "op/gpu/job.h"
#include "op/gpu/memory.h"
#include "op/layout.h"

/* The inputs on the tape. The last four are on the GPU, if there was room to keep them. */
enum { INPUT, FILTER, BIAS, KEPT_INPUT, KEPT_FILTER, INPUT_SPECTRA, FILTER_SPECTRA };

typedef struct {
    tu_gpu_job job; /* Without its arrays. */
    tu_axes axes;
    tu_cuda_role source; /* The input's role, and the output's. */
    tu_cuda_role result;
} convolution;

static void explain(const tu_gpu_job *job, const tu_gpu_plan *plan)
{
    const char *choice = plan ? "fft" : "fft, in pieces that pass through the host";
    if (tu_memo_note_choice(job->memo, choice))
        tu_explain("%s%s%s, in %s on %s", choice, plan ? ", in tiles of " : "",
                   plan ? TU_SHAPE_TEXT(&plan->tile) : "", tu_dtype_name(job->problem.dtype),
                   tu_gpu_name());
}

/* Gives the wanted arrays, and leaves in `kept` what is worth keeping for the gradients. */
static bool run(const tu_gpu_job *job, tu_gpu_operands *kept, tu_tensor **results)
{
    TU_SCOPE;
    tu_gpu_plan plan;
    const bool fits = tu_gpu_job_fits(job, &plan);
    explain(job, fits ? &plan : NULL);
    if (fits ? !tu_gpu_job_run(job, &plan, kept, results) : !tu_gpu_job_run_in_pieces(job, results))
        return false;
    if (!job->is_trained || !tu_gpu_can_keep(tu_gpu_memory() / 4)) {
        kept->spectra[TU_CUDA_X] = NULL;
        kept->spectra[TU_CUDA_Y] = NULL;
    }
    if (!tu_gpu_can_keep(0))
        *kept = (tu_gpu_operands){0};
    for (int role = 0; role < TU_CUDA_ARRAYS; role++) {
        if (results[role] && !(results[role] = tu_escape(results[role])))
            return false;
        kept->arrays[role] = tu_escape(kept->arrays[role]);
        kept->spectra[role] = tu_escape(kept->spectra[role]);
    }
    return true;
}

/* Brings a result to the host if the GPU is too full to hold it. */
static tu_tensor *settle(tu_tensor *result)
{
    return tu_gpu_can_keep(0) ? result : tu_settled(result);
}

static bool backward(const tu_backward *step, tu_tensor **dx)
{
    TU_WITH_GPU(cuda);
    const convolution *c = step->saved;
    tu_tensor *const *inputs = step->inputs;
    tu_gpu_job job = c->job;
    job.given[c->source] = inputs[INPUT];
    job.given[c->result] = step->dy;
    job.given[TU_CUDA_FILTER] = inputs[FILTER];
    job.wanted[c->source] = step->wanted[INPUT];
    job.wanted[TU_CUDA_FILTER] = step->wanted[FILTER];
    tu_gpu_operands kept = {0};
    kept.arrays[c->source] = inputs[KEPT_INPUT];
    kept.arrays[TU_CUDA_FILTER] = inputs[KEPT_FILTER];
    kept.spectra[c->source] = inputs[INPUT_SPECTRA];
    kept.spectra[TU_CUDA_FILTER] = inputs[FILTER_SPECTRA];
    tu_tensor *results[TU_CUDA_ARRAYS];
    if (!run(&job, &kept, results) ||
        (step->wanted[INPUT] && !(dx[INPUT] = settle(results[c->source]))))
        return false;
    dx[FILTER] = results[TU_CUDA_FILTER];
    if (step->wanted[BIAS])
        dx[BIAS] = tu_conv_bias_gradient(&c->axes, tu_settled(step->dy), &inputs[BIAS]->shape);
    return !step->wanted[BIAS] || dx[BIAS];
}

typedef struct {
    tu_tensor *filter;
    int64_t groups;
} sharing;

static tu_tensor *copy_for_each_group(const void *context)
{
    const sharing *shared = context;
    return tu_broadcast_to(shared->filter, TU_SHAPE(shared->filter->count, 1, shared->groups));
}

static convolution convolution_of(const tu_conv_geometry *g, const tu_tensor *filter,
                                  const tu_conv_options *options)
{
    convolution c = {{g->problem},
                     g->axes,
                     options->transpose ? TU_CUDA_Y : TU_CUDA_X,
                     options->transpose ? TU_CUDA_X : TU_CUDA_Y};
    c.job.problem.shares_filter = false;
    c.job.shapes[c.source] = g->input;
    c.job.shapes[c.result] = g->output;
    c.job.shapes[TU_CUDA_FILTER] = filter->shape;
    c.job.views[c.source] = tu_conv_view_of(&g->axes, &g->input, NULL);
    c.job.views[c.result] = tu_conv_view_of(&g->axes, &g->output, NULL);
    c.job.is_trained = tu_is_tracked(filter);
    c.job.memo = c.job.is_trained ? NULL : options->memo;
    return c;
}

tu_tensor *tu_gpu_convolve(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                           const tu_conv_geometry *geometry, const tu_conv_options *options)
{
    TU_WITH_GPU(cuda);
    const int64_t groups = geometry->problem.groups;
    if (geometry->problem.shares_filter && groups > 1 &&
        !(filter = tu_memo_get(options->memo, filter, &(tu_memo_key){"shared", {groups}},
                               copy_for_each_group, &(sharing){filter, groups})))
        return NULL;
    const convolution c = convolution_of(geometry, filter, options);
    tu_gpu_job job = c.job;
    job.given[c.source] = x;
    job.given[TU_CUDA_FILTER] = filter;
    job.wanted[c.result] = true;
    job.bias = bias;
    tu_gpu_operands kept = {0};
    tu_tensor *results[TU_CUDA_ARRAYS];
    if (!run(&job, &kept, results))
        return NULL;
    return tu_tape_record(
        settle(results[c.result]),
        &(tu_operation){"tconv", backward,
                        TU_INPUTS(x, filter, bias, tu_is_deferred(x) ? NULL : kept.arrays[c.source],
                                  kept.arrays[TU_CUDA_FILTER], kept.spectra[c.source],
                                  kept.spectra[TU_CUDA_FILTER]),
                        TU_SAVED(c), .takes_deferred = true});
}
