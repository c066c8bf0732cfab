#include "op/conv/method.h"

#include <math.h>
#include <string.h>

#include "core/log.h"
#include "op/conv/fft.h"
#include "op/layout.h"

/* The direct ones come first: they win ties, and the others need not be weighed for little work. */
static const tu_conv_method *const methods[] = {
    &tu_direct_layer,   &tu_direct_depthwise, &tu_direct_planes, &tu_gemm_layer,
    &tu_winograd_layer, &tu_fft_layer,        &tu_fft_depthwise, &tu_fft_planes};

static const double little_work = 50000;

/* Direct sums are exact on whole numbers, which is worth a little time. */
static const double transform_handicap = 1.1;

static bool choose_among(const tu_conv_job *job, tu_conv_algorithm algorithm, tu_conv_run *run)
{
    double least = INFINITY;
    for (size_t i = 0; i < TU_COUNT(methods); i++) {
        const bool is_direct = methods[i]->algorithm == TU_CONV_DIRECT;
        if (algorithm == TU_CONV_AUTO ? !is_direct && least < little_work
                                      : methods[i]->algorithm != algorithm)
            continue;
        tu_conv_run trial = {job, &job->problem, tu_conv_loops_for(&job->problem), methods[i]};
        const double cost = methods[i]->cost(&trial) * (is_direct ? 1 : transform_handicap);
        if (cost < least) {
            least = cost;
            memcpy(run, &trial, sizeof trial);
        }
    }
    return isfinite(least) || tu_fail("the filter is too large for this algorithm");
}

bool tu_conv_choose(const tu_conv_job *job, tu_conv_run *run)
{
    return choose_among(job, job->algorithm, run);
}

static void explain(const tu_conv_run *run)
{
    const tu_shape tile = {3, {run->tile[1], run->tile[2], run->tile[3]}};
    const bool has_tile = run->tile[TU_CONV_WIDTH] > 0;
    tu_explain("%s%s%s, in %s with the %s kernels", run->method->name,
               has_tile ? ", in tiles of " : "", has_tile ? TU_SHAPE_TEXT(&tile) : "",
               tu_dtype_name(run->problem->dtype), tu_cpu_name(tu_cpu_level()));
}

bool tu_conv_forward(const tu_conv_job *job)
{
    TU_SCOPE;
    const tu_conv_problem *p = &job->problem;
    if (tu_conv_pixels(p) == 0 || job->filter->count == 0 || p->groups == 0) {
        const int64_t count[] = {p->axes[0].output, p->axes[1].output, p->axes[2].output,
                                 p->axes[3].output};
        tu_box_fill(p, &job->y, count, p->groups * p->out, job->bias);
        return true;
    }
    tu_conv_run run;
    if (!tu_conv_choose(job, &run))
        return false;
    if (tu_memo_note_choice(job->memo, run.method->name))
        explain(&run);
    if (!run.method->forward(&run))
        return false;
    if (!run.is_tainted)
        return true;
    if (!choose_among(job, TU_CONV_DIRECT, &run))
        return false;
    run.only_mends = true;
    return run.method->forward(&run);
}

static tu_tensor *gradient_by(const tu_conv_job *job, tu_conv_algorithm algorithm, bool *is_sound)
{
    const tu_conv_problem *p = &job->problem;
    tu_tensor *gradient =
        tu_tensor_zeros(p->dtype, TU_SHAPE(tu_conv_taps(p), p->in, p->groups * p->out));
    tu_conv_run run;
    *is_sound = true;
    if (!gradient || gradient->count == 0 || tu_conv_pixels(p) == 0)
        return gradient;
    if (!choose_among(job, algorithm, &run) || !run.method->filter_gradient(&run, gradient))
        return NULL;
    *is_sound = run.method->algorithm == TU_CONV_DIRECT ||
                run.loops->all_finite(gradient->data, gradient->count);
    return run.method->algorithm == TU_CONV_FFT ? tu_fft_normalised(&run, gradient) : gradient;
}

tu_tensor *tu_conv_filter_gradient(const tu_conv_job *job)
{
    TU_SCOPE;
    bool is_sound = true;
    tu_tensor *gradient = gradient_by(job, job->algorithm, &is_sound);
    if (!is_sound)
        gradient = gradient_by(job, TU_CONV_DIRECT, &is_sound);
    if (job->problem.shares_filter)
        gradient = tu_sum_to(gradient, TU_SHAPE(tu_conv_taps(&job->problem), 1, 1));
    return tu_escape(tu_reshape(gradient, &job->filter->shape));
}

tu_tensor *tu_conv_prepared(const tu_conv_run *run, tu_memo_maker *prepare, const void *context)
{
    const tu_conv_problem *p = run->problem;
    const tu_memo_key key = {run->method->name,
                             {p->groups, run->tile[1], run->tile[2], run->tile[3], run->fold}};
    return tu_memo_get(run->job->memo, run->job->filter, &key, prepare, context);
}

double tu_conv_preparation_cost(const tu_conv_problem *problem, double elements)
{
    /* What is kept for later slabs takes fresh pages. */
    const double cycles_per_byte = problem->uses > 1 ? 1.8 : 1.1;
    return elements * (double)tu_conv_bytes(problem, 1) * cycles_per_byte / (double)problem->uses;
}

double tu_conv_reads_per_output(const tu_conv_problem *problem)
{
    double reads = 1;
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        reads *= (double)tu_min(problem->axes[axis].stride, problem->axes[axis].window);
    return reads;
}

double tu_conv_copy_cost(const tu_conv_run *run, const tu_conv_view *view, int64_t channels)
{
    const double lanes = (double)run->loops->lanes;
    const int64_t pixel = view->stride[TU_CONV_WIDTH];
    if ((channels == 1 || view->channel == 1) &&
        (pixel == channels || channels >= run->loops->lanes))
        return 2 / lanes;
    if (pixel == 1 && channels >= run->loops->lanes)
        return (view->stride[2] < 4 * run->loops->lanes ? 9 : 6) / lanes;
    return pixel > 2 * run->loops->lanes ? 4.5 : 1.2;
}
