#include "op/conv/method.h"

#include <math.h>
#include <string.h>

#include "core/hash.h"
#include "core/log.h"
#include "op/conv/doubt.h"
#include "op/conv/fft.h"
#include "op/conv/mend.h"
#include "op/conv/small_gradient.h"
#include "op/layout.h"

/* The direct ones come first: they win ties, and the others need not be weighed for little work. */
const tu_conv_method *const tu_conv_methods[TU_CONV_METHODS] = {
    &tu_direct_layer,   &tu_direct_depthwise, &tu_direct_planes,  &tu_direct_rows,
    &tu_separable_rows, &tu_gemm_layer,       &tu_winograd_layer, &tu_fft_layer,
    &tu_fft_depthwise,  &tu_fft_planes};

static const double little_work = 50000;

/* Direct sums never need mending, which is worth a little time. */
static const double transform_handicap = 1.1;

bool tu_conv_choose(const tu_conv_job *job, tu_conv_algorithm algorithm, bool is_gradient,
                    tu_conv_run *run)
{
    double least = INFINITY;
    for (size_t i = 0; i < TU_CONV_METHODS; i++) {
        const tu_conv_method *method = tu_conv_methods[i];
        const bool is_direct = method->algorithm == TU_CONV_DIRECT;
        const bool may_gain = least >= little_work && tu_conv_taps(&job->problem) > 1;
        const bool is_allowed =
            algorithm == TU_CONV_AUTO ? is_direct || may_gain : method->algorithm == algorithm;
        if (!is_allowed || (is_gradient && !method->filter_gradient))
            continue;
        tu_conv_run trial = {job, &job->problem, tu_conv_loops_for(&job->problem), method,
                             is_gradient};
        trial.cycles = method->cost(&trial) * (is_direct ? 1 : transform_handicap);
        if (trial.cycles < least) {
            least = trial.cycles;
            memcpy(run, &trial, sizeof trial);
        }
    }
    return isfinite(least) || tu_fail("the filter is too large for this algorithm");
}

/* Part of the error follows the largest output, and part adds up at random over the tile. The
 * weights were measured, as was each method's noise. */
const double *tu_conv_gains(const tu_tensor *filter, int64_t columns)
{
    const double *taps = filter->data;
    double *gains = tu_alloc(2 * (size_t)columns, sizeof *gains);
    for (int64_t i = 0; gains && i < filter->count; i += columns) {
        for (int64_t column = 0; column < columns; column++) {
            gains[column] += fabs(taps[i + column]);
            gains[columns + column] += taps[i + column] * taps[i + column];
        }
    }
    for (int64_t column = 0; gains && column < columns; column++)
        gains[column] += 3 * sqrt(gains[columns + column]);
    return gains;
}

static void explain(const tu_conv_run *run)
{
    const tu_shape tile = {3, {run->tile[1], run->tile[2], run->tile[3]}};
    const bool has_tile = run->tile[TU_CONV_WIDTH] > 0;
    tu_explain("%s%s%s, in %s with the %s kernels", run->method->name,
               has_tile ? ", in tiles of " : "", has_tile ? TU_SHAPE_TEXT(&tile) : "",
               tu_dtype_name(run->problem->dtype), tu_cpu_name(tu_cpu_level()));
}

static bool is_pointwise(const tu_conv_axis *axis)
{
    return axis->window == 1 && axis->stride == 1 && axis->start == axis->present.begin &&
           axis->output == axis->present.end - axis->present.begin;
}

/* Where the filter is one pixel high and wide, a plane is one long row, which fills its vectors. */
static tu_conv_job with_rows_joined(const tu_conv_job *job)
{
    tu_conv_job joined = *job;
    tu_conv_axis *axes = joined.problem.axes;
    const int64_t width = axes[3].output;
    const int64_t pixels = axes[2].output * width;
    if (is_pointwise(&axes[2]) && is_pointwise(&axes[3]) &&
        job->x.stride[2] == width * job->x.stride[3] &&
        job->y.stride[2] == width * job->y.stride[3]) {
        axes[2] = (tu_conv_axis){1, 1, 1, 0, 1, 1, {0, 1}, {0, 1}};
        axes[3] = (tu_conv_axis){1, 1, 1, 0, pixels, pixels, {0, pixels}, {0, pixels}};
    }
    return joined;
}

bool tu_conv_finish_box(const tu_conv_run *run, const tu_box *box)
{
    const tu_finisher *finisher = run->job->finisher;
    if (!finisher || !run->finishes_boxes || run->epilogue)
        return true;
    const int64_t *stride = run->job->y.stride;
    const bool has_whole_rows = box->count[3] == run->problem->axes[3].output;
    const int64_t runs[] = {box->count[0], box->count[1], has_whole_rows ? 1 : box->count[2]};
    const int64_t length = box->count[2] / runs[2] * box->count[3] * stride[3];
    TU_EACH_ROW (n, d, h, runs) {
        const int64_t first = (box->first[0] + n) * stride[0] + (box->first[1] + d) * stride[1] +
                              (box->first[2] + h) * stride[2] + box->first[3] * stride[3];
        if (!finisher->finish(finisher->context, (tu_range){first, first + length}))
            return false;
    }
    return true;
}

const tu_epilogue *tu_conv_epilogue(const tu_conv_job *job, bool can_add)
{
    const tu_epilogue *epilogue = job->finisher ? job->finisher->epilogue : NULL;
    if (!epilogue || (!epilogue->adds && !epilogue->offsets))
        return epilogue;
    const bool has_room =
        !job->bias && epilogue->channels == job->problem.groups * job->problem.out;
    return can_add && (has_room || !epilogue->offsets) ? epilogue : NULL;
}

static bool finish_all(const tu_conv_job *job)
{
    enum { ELEMENTS_PER_TASK = 1 << 15 };
    const tu_conv_problem *p = &job->problem;
    return !job->finisher ||
           tu_parallel_ranges(tu_conv_pixels(p) * p->groups * p->out, ELEMENTS_PER_TASK,
                              job->finisher->finish, job->finisher->context);
}

static bool mend(tu_conv_run *run)
{
    if (run->doubts && !tu_mend_outputs(run))
        return false;
    if (!run->is_tainted)
        return true;
    if (!tu_conv_choose(run->job, TU_CONV_DIRECT, false, run))
        return false;
    run->only_mends = true;
    return run->method->forward(run);
}

static tu_tensor *make_choice(const void *context)
{
    const tu_conv_job *job = context;
    tu_conv_run run;
    return tu_conv_choose(job, job->algorithm, false, &run)
               ? tu_tensor_from(TU_U8, TU_SHAPE(sizeof run), &run)
               : NULL;
}

/* Weighing every tile of every method takes as long as a small layer does. */
static bool recall_choice(const tu_conv_job *job, tu_conv_run *run)
{
    const tu_conv_problem *p = &job->problem;
    const tu_filter_strides s = tu_filter_strides_of(p);
    const tu_memo_key key = {"choice",
                             {(int64_t)tu_hash_bytes(0, p->axes, sizeof p->axes),
                              (int64_t)tu_hash_bytes(0, job->x.stride, sizeof job->x.stride),
                              (int64_t)tu_hash_bytes(0, job->y.stride, sizeof job->y.stride),
                              (int64_t)tu_hash_bytes(0, &s, sizeof s), job->x.channel,
                              job->y.channel, p->groups, p->in, p->out, p->uses, p->border,
                              job->algorithm}};
    const tu_tensor *choice = tu_memo_get(job->memo, job->filter, &key, make_choice, job);
    if (!choice)
        return false;
    memcpy(run, choice->data, sizeof *run);
    run->job = job;
    run->problem = p;
    return true;
}

static bool solve(const tu_conv_job *job)
{
    tu_conv_run run;
    if (!recall_choice(job, &run))
        return false;
    if (tu_memo_note_choice(job->memo, run.method->name))
        explain(&run);
    if ((run.method->noise > 0 && !tu_doubts_start(&run)) || !run.method->forward(&run))
        return false;
    const bool is_finished = job->finisher && (run.finishes_boxes || run.epilogue);
    if (is_finished && !run.is_tainted && !(run.doubts && run.doubts->list.count > 0))
        return true;
    /* Mending needs the sums as they were before they were finished. */
    tu_conv_job plain = *job;
    plain.finisher = NULL;
    run.job = &plain;
    return (is_finished ? solve(&plain) : mend(&run)) && finish_all(job);
}

/* A first call reads a mapped filter while another thread may be packing it to be kept. */
static bool solve_and_let_go(const tu_conv_job *job)
{
    const bool is_first_use =
        job->problem.uses > 1 && job->memo && !tu_memo_keeps(job->memo, job->filter);
    const bool ok = solve(job);
    if (is_first_use)
        tu_buffer_evict(job->filter->buffer, job->filter->data, tu_tensor_size(job->filter));
    return ok;
}

bool tu_conv_forward(const tu_conv_job *given)
{
    TU_SCOPE;
    const tu_conv_job job = with_rows_joined(given);
    const tu_conv_problem *p = &job.problem;
    if (tu_conv_pixels(p) > 0 && job.filter->count > 0 && p->groups > 0)
        return solve_and_let_go(&job);
    tu_box_fill(p, &job.y, tu_all_outputs(p).count, p->groups * p->out, job.bias);
    return finish_all(&job);
}

static tu_shape arranged_shape(const tu_conv_problem *p)
{
    return (tu_shape){3, {tu_conv_taps(p), p->in, p->groups * p->out}};
}

tu_tensor *tu_conv_run_gradient(tu_conv_run *run)
{
    const tu_shape shape = arranged_shape(run->problem);
    tu_tensor *gradient = tu_tensor_new(run->problem->dtype, &shape);
    if (!gradient || !run->method->filter_gradient(run, gradient))
        return NULL;
    return run->method->algorithm == TU_CONV_FFT ? tu_fft_normalised(run, gradient) : gradient;
}

/* The zeros that fill up a vector of pixels spread NaN and Inf. */
static bool may_have_spread(const tu_conv_run *run, const tu_tensor *gradient)
{
    return run->method != &tu_direct_layer && run->method != &tu_direct_depthwise &&
           !isfinite(run->loops->peak(&(tu_pixels){gradient->data, 1, 1}, gradient->count, 1));
}

static tu_tensor *restored(const tu_conv_job *job, tu_tensor *gradient)
{
    if (job->problem.shares_filter)
        gradient = tu_sum_to(gradient, TU_SHAPE(tu_conv_taps(&job->problem), 1, 1));
    return tu_filter_restored(job, gradient);
}

static tu_tensor *gradient_by(const tu_conv_job *job, tu_conv_algorithm algorithm)
{
    tu_conv_run run;
    if (!tu_conv_choose(job, algorithm, true, &run) ||
        (run.method->noise > 0 && !tu_doubts_start(&run)))
        return NULL;
    if (tu_has_small_gradient(&run))
        return tu_small_gradient(&run);
    tu_tensor *gradient = tu_conv_run_gradient(&run);
    if (!gradient || (run.doubts && !tu_mend_gradient(&run, gradient)))
        return NULL;
    if (run.doubts && run.is_tainted)
        return gradient_by(job, TU_CONV_DIRECT);
    if (!run.doubts && may_have_spread(&run, gradient)) {
        run.method = tu_conv_is_depthwise(run.problem) ? &tu_direct_depthwise : &tu_direct_layer;
        gradient = tu_conv_run_gradient(&run);
    }
    return restored(job, gradient);
}

tu_tensor *tu_conv_filter_gradient(const tu_conv_job *job)
{
    TU_SCOPE;
    const tu_conv_job joined = with_rows_joined(job);
    const tu_conv_problem *p = &job->problem;
    const tu_shape shape = arranged_shape(p);
    const bool is_empty =
        tu_conv_pixels(p) == 0 || p->in == 0 || shape.dim[0] == 0 || shape.dim[2] == 0;
    return tu_escape(is_empty ? restored(job, tu_tensor_zeros(p->dtype, &shape))
                              : gradient_by(&joined, job->algorithm));
}

tu_tensor *tu_conv_prepared(const tu_conv_run *run, tu_memo_maker *prepare, const void *context)
{
    const tu_conv_problem *p = run->problem;
    const tu_filter_strides s = tu_filter_strides_of(p);
    const tu_memo_key key = {run->method->name,
                             {p->groups, p->in, run->tile[1], run->tile[2], run->tile[3], run->fold,
                              p->axes[1].window, p->axes[2].window, p->axes[3].window, s.first,
                              s.tap[1], s.tap[2], s.tap[3], s.in, s.out,
                              (int64_t)(uintptr_t)prepare}};
    return tu_memo_get(run->job->memo, run->job->filter, &key, prepare, context);
}

double tu_conv_preparation_cost(const tu_conv_problem *problem, double elements)
{
    /* What is kept for later slabs takes fresh pages. */
    const double cycles_per_byte = problem->uses > 1 ? 2.5 : 1.1;
    return elements * (double)tu_conv_bytes(problem, 1) * cycles_per_byte / (double)problem->uses;
}

double tu_conv_reads_per_output(const tu_conv_problem *problem)
{
    double reads = 1;
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        reads *= (double)tu_min(problem->axes[axis].stride, problem->axes[axis].window);
    return reads;
}

double tu_conv_reads_per_box(const tu_conv_problem *problem, const tu_grid *grid)
{
    double reads = 1;
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &problem->axes[axis];
        const int64_t outputs = tu_min(grid->size[axis], along->output);
        reads *=
            fmin((double)tu_conv_span(along, outputs) / (double)outputs, (double)along->window);
    }
    return reads;
}

double tu_conv_vector_width(const tu_conv_run *run)
{
    return fmax(1, (double)tu_conv_bytes(run->problem, run->loops->lanes) / 32);
}

double tu_conv_vector_share(const tu_conv_run *run)
{
    return tu_conv_vector_width(run) / (double)run->loops->lanes;
}

double tu_conv_copy_cost(const tu_conv_run *run, const tu_conv_view *view, int64_t channels)
{
    const int64_t pixel = view->stride[TU_CONV_WIDTH];
    if ((channels == 1 || view->channel == 1) &&
        (pixel == channels || channels >= run->loops->lanes))
        return 2 * tu_conv_vector_share(run);
    if (pixel == 1 && channels >= run->loops->lanes)
        return (view->stride[2] < 4 * run->loops->lanes ? 9 : 6) * tu_conv_vector_share(run);
    return pixel > 2 * run->loops->lanes ? 4.5 : 1.2;
}
