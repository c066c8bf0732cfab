#include "op/dist/family.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "kernel/random.h"
#include "op/cast.h"
#include "op/layout.h"

enum { VALUES_PER_TASK = 1 << 13 };

#define HUGE_WEIGHT 0x1p900

tu_tensor *tu_with_last_axis(tu_tensor *tensor)
{
    if (!tensor)
        return NULL;
    tu_shape shape = tensor->shape;
    return tu_shape_insert(&shape, shape.rank, 1) ? tu_reshape(tensor, &shape) : NULL;
}

tu_tensor *tu_without_last_axis(tu_tensor *tensor)
{
    if (!tensor)
        return NULL;
    tu_shape shape = tensor->shape;
    shape.rank--;
    return tu_reshape(tensor, &shape);
}

tu_tensor *tu_row_sums(tu_tensor *tensor)
{
    if (!tensor)
        return NULL;
    tu_shape shape = tensor->shape;
    shape.dim[shape.rank - 1] = 1;
    return tu_sum_to(tu_convert(tensor, TU_F64), &shape);
}

bool tu_check_categories(const tu_tensor *x, const tu_tensor *parameter)
{
    return (x->shape.rank > 0 && tu_last_size(x) == tu_last_size(parameter)) ||
           tu_fail("there are %" PRId64 " categories, which is not the last axis of the shape %s",
                   tu_last_size(parameter), TU_SHAPE_TEXT(&x->shape));
}

/* Each row's greatest value, untracked; it must be above `nothing`, which stands for no chance. */
static tu_tensor *row_tops(const tu_tensor *rows, double nothing)
{
    const int64_t width = tu_last_size(rows);
    tu_shape shape = rows->shape;
    shape.rank--;
    tu_tensor *tops = tu_tensor_new(TU_F64, &shape);
    for (int64_t row = 0; tops && row < tops->count; row++) {
        const double *values = (const double *)rows->data + row * width;
        double top = nothing;
        for (int64_t k = 0; k < width; k++)
            top = values[k] > top ? values[k] : top;
        if (top == nothing)
            return tu_fail_null("no category has any chance%s%s", shape.rank ? " in row " : "",
                                shape.rank ? tu_index_format(&shape, row).text : "");
        ((double *)tops->data)[row] = top;
    }
    return tu_with_last_axis(tops);
}

/* These take a logit and its row's top, which cancels out and so needs no slope. */
static double odds(const double *in, double *slopes)
{
    const double value = exp(in[0] - in[1]);
    if (slopes)
        slopes[0] = value;
    return value;
}

static double log_share(const double *in, double *slopes)
{
    if (slopes)
        slopes[0] = slopes[2] = 1;
    return (in[0] - in[1]) + in[2];
}

/* Of a value and a factor. */
static double logarithm_times(const double *in, double *slopes)
{
    if (slopes)
        slopes[0] = in[1] / in[0];
    return in[1] * log(in[0]);
}

/* Of a weight and its row's top. A power of two changes no share. */
static double shrunk(const double *in, double *slopes)
{
    const double factor = in[1] > HUGE_WEIGHT ? 1 / HUGE_WEIGHT : 1;
    if (slopes)
        slopes[0] = factor;
    return in[0] * factor;
}

/* The same shares, from weights whose sums cannot overflow. */
static tu_tensor *summable(tu_tensor *weights)
{
    tu_tensor *tops = row_tops(weights, 0);
    for (int64_t row = 0; tops && row < tops->count; row++) {
        if (((const double *)tops->data)[row] > HUGE_WEIGHT)
            return TU_WIDE(shrunk, weights, tops);
    }
    return tops ? weights : NULL;
}

tu_tensor *tu_category_probabilities(const tu_dist_call *call)
{
    tu_tensor *logits = call->parameters[TU_DIST_LOGITS];
    tu_tensor *weights = call->parameters[TU_DIST_PROBS];
    if (logits)
        weights = TU_WIDE(odds, logits, row_tops(logits, -INFINITY));
    else if (!(weights = summable(weights)))
        return NULL;
    return tu_formula_divide(weights, tu_row_sums(weights));
}

tu_tensor *tu_category_logarithms(const tu_dist_call *call)
{
    tu_tensor *logits = call->parameters[TU_DIST_LOGITS];
    if (!logits)
        return TU_WIDE(logarithm_times, tu_category_probabilities(call), tu_dist_number(1));
    tu_tensor *tops = row_tops(logits, -INFINITY);
    tu_tensor *sums = tu_row_sums(TU_WIDE(odds, logits, tops));
    return TU_WIDE(log_share, logits, tops, TU_WIDE(logarithm_times, sums, tu_dist_number(-1)));
}

typedef struct {
    const tu_dist_call *call;
    const tu_sampler *sampler;
    const tu_tensor *parameters[TU_DRAW_PARAMETERS]; /* Each has `batch` times `width` values. */
    int64_t batch;
    int64_t width;
    int64_t out_width;
    tu_tensor *out;
} sample_job;

static void find_parameters(const sample_job *job, int64_t member, const double **parameters)
{
    for (int k = 0; k < job->sampler->parameter_count; k++)
        parameters[k] = (const double *)job->parameters[k]->data + member * job->width;
}

static void draw_each(const sample_job *job, tu_range range, double *out)
{
    tu_draw draw = {.width = job->width, .dtype = job->out->dtype};
    int64_t member = range.begin % job->batch;
    for (int64_t i = range.begin; i < range.end; i++) {
        find_parameters(job, member, draw.parameters);
        draw.random = tu_random_fork(&job->call->random, (uint64_t)i);
        draw.out = out + (i - range.begin) * job->out_width;
        job->sampler->draw(&draw);
        member = member + 1 < job->batch ? member + 1 : 0;
    }
}

static void draw_together(const sample_job *job, tu_range range, double *out)
{
    tu_random_kernel()->first_draws(&job->call->random, (uint64_t)range.begin,
                                    job->sampler->transforms_normals, out, range.end - range.begin);
    tu_simple_draws draws = {out, .step = job->batch > 1, .dtype = job->out->dtype};
    for (int64_t i = range.begin; i < range.end; i += draws.count, draws.values += draws.count) {
        const int64_t member = i % job->batch;
        draws.count = draws.step ? tu_min(job->batch - member, range.end - i) : range.end - i;
        find_parameters(job, member, draws.parameters);
        job->sampler->transform(draws);
    }
}

static bool draw_range(void *context, tu_range range)
{
    const sample_job *job = context;
    tu_tensor *wide = tu_tensor_new(TU_F64, TU_SHAPE(range.end - range.begin, job->out_width));
    if (wide)
        (job->sampler->transform ? draw_together : draw_each)(job, range, wide->data);
    const tu_tensor *values = tu_convert(wide, job->out->dtype);
    if (values)
        memcpy((char *)job->out->data + (size_t)(range.begin * job->out_width) * values->item_size,
               values->data, tu_tensor_size(values));
    return values;
}

tu_tensor *tu_dist_sample(const tu_dist_call *call, const tu_sampler *sampler)
{
    tu_shape joint = {0};
    for (int k = 0; k < sampler->parameter_count; k++) {
        if (!sampler->parameters[k] ||
            !tu_shape_broadcast(&joint, &sampler->parameters[k]->shape, &joint))
            return NULL;
    }
    sample_job job = {call, sampler, .width = sampler->takes_rows ? joint.dim[joint.rank - 1] : 1};
    for (int k = 0; k < sampler->parameter_count; k++) {
        if (!(job.parameters[k] = tu_broadcast_to(tu_tape_detach(sampler->parameters[k]), &joint)))
            return NULL;
    }
    job.batch = tu_shape_product(&joint, 0, joint.rank - sampler->takes_rows);
    job.out_width = sampler->gives_rows ? job.width : 1;
    tu_shape shape = call->sample_shape;
    for (int axis = 0; axis < joint.rank - (sampler->takes_rows && !sampler->gives_rows); axis++) {
        if (!tu_shape_insert(&shape, shape.rank, joint.dim[axis]))
            return NULL;
    }
    job.out = tu_tensor_new(call->result_dtype, &shape);
    if (!job.out || job.batch == 0 || job.out_width == 0)
        return job.out;
    const int64_t grain = tu_ceil_div(VALUES_PER_TASK, job.out_width);
    const int64_t draws = job.out->count / job.out_width;
    return tu_parallel_ranges(draws, grain, draw_range, &job) ? job.out : NULL;
}
