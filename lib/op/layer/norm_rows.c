/* Each row stays in the cache from its mean to its result, so the gradient takes the mean anew. */
#include "core/threads.h"
#include "kernel/layer.h"
#include "op/cast.h"
#include "op/layer/norm_method.h"
#include "op/layout.h"

enum { ELEMENTS_PER_TASK = 1 << 15, MOST_SHARES = 64 };

typedef struct {
    const tu_norm_problem *problem;
    const tu_tensor *x;
    const tu_tensor *weight;
    const tu_tensor *bias;
    tu_tensor *out;
    const tu_tensor *dy;
    int64_t share;        /* Rows in a task. */
    tu_tensor *totals[2]; /* Each task's part of the gradients of weight and bias, or NULL. */
} row_job;

static void *row_of(const row_job *job, const tu_tensor *tensor, int64_t row)
{
    return (char *)tensor->data + (size_t)(row * job->problem->members) * tensor->item_size;
}

static tu_norm_rows rows_in(const row_job *job, tu_range range)
{
    return (tu_norm_rows){
        range.end - range.begin, job->problem->members, row_of(job, job->x, range.begin),
        job->weight->data,       job->bias->data,       job->problem->epsilon,
        job->problem->centres};
}

static bool normalise(void *context, tu_range range)
{
    const row_job *job = context;
    const tu_norm_rows rows = rows_in(job, range);
    tu_layer_functions_for(job->x->dtype)
        ->normalise_rows(&rows, row_of(job, job->out, range.begin));
    return true;
}

static bool differentiate(void *context, tu_range range)
{
    const row_job *job = context;
    const tu_norm_rows rows = rows_in(job, range);
    double *totals[2] = {0};
    for (int i = 0; job->totals[0] && i < 2; i++)
        totals[i] = row_of(job, job->totals[i], range.begin / job->share);
    tu_layer_functions_for(job->x->dtype)
        ->row_gradients(&rows, row_of(job, job->dy, range.begin),
                        row_of(job, job->out, range.begin), totals[0], totals[1]);
    return true;
}

static bool rows_backward(const tu_backward *step, tu_tensor **dx)
{
    const tu_norm_problem *problem = step->saved;
    tu_tensor *const *in = step->inputs;
    row_job job = {problem, in[0], in[1], in[2], tu_tensor_like(in[0], &in[0]->shape), step->dy};
    job.share = tu_max(tu_ceil_div(ELEMENTS_PER_TASK, problem->members),
                       tu_ceil_div(problem->samples, MOST_SHARES));
    const int64_t shares = tu_ceil_div(problem->samples, job.share);
    for (int i = 0; (step->wanted[1] || step->wanted[2]) && i < 2; i++) {
        job.totals[i] = tu_tensor_zeros(TU_F64, TU_SHAPE(shares, problem->members));
        if (!job.totals[i])
            return false;
    }
    if (!job.out || !tu_parallel_ranges(problem->samples, job.share, differentiate, &job))
        return false;
    dx[0] = step->wanted[0] ? job.out : NULL;
    for (int i = 1; i <= 2; i++) {
        if (step->wanted[i] &&
            !(dx[i] = tu_convert(tu_sum_to(job.totals[i - 1], &in[i]->shape), in[i]->dtype)))
            return false;
    }
    return true;
}

tu_tensor *tu_normalise_rows(const tu_norm_problem *problem, tu_tensor *x, tu_tensor *weight,
                             tu_tensor *bias)
{
    row_job job = {problem, x, weight, bias, tu_tensor_like(x, &x->shape)};
    if (!job.out ||
        !tu_parallel_ranges(problem->samples, tu_ceil_div(ELEMENTS_PER_TASK, problem->members),
                            normalise, &job))
        return NULL;
    return tu_tape_record(job.out, &(tu_operation){"normalisation", rows_backward,
                                                   TU_INPUTS(x, weight, bias), TU_SAVED(*problem)});
}
