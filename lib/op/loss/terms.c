#include "op/loss/terms.h"

#include "core/element.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/cast.h"
#include "op/layout.h"

/* Blocks stay in the first-level cache. */
enum { BLOCK = 1024, TASK = 32 * BLOCK };

typedef union {
    float f32[BLOCK];
    double f64[BLOCK];
} block;

static void *element(const tu_tensor *tensor, int64_t index)
{
    return (char *)tensor->data + (size_t)index * tensor->item_size;
}

/* Terms of pairs of elements */

typedef struct {
    tu_loss_term term;
    bool is_total;
    double divisor;
} pairing;

typedef struct {
    pairing how;
    const tu_tensor *x;
    const tu_tensor *t;
    tu_tensor *y; /* The terms, or each task's sum of them in f64; going back, dy. */
    tu_tensor *dx;
    tu_tensor *dt;
} pair_job;

static bool compute_terms(void *context, tu_range range)
{
    const pair_job *job = context;
    tu_loss_functions_for(job->x->dtype)
        ->terms(&job->how.term, element(job->x, range.begin), element(job->t, range.begin),
                element(job->y, range.begin), range.end - range.begin);
    return true;
}

static bool sum_terms(void *context, tu_range range)
{
    const pair_job *job = context;
    const tu_loss_functions *kernels = tu_loss_functions_for(job->x->dtype);
    block terms;
    double sum = 0;
    for (int64_t at = range.begin; at < range.end; at += BLOCK) {
        const int64_t count = tu_min(BLOCK, range.end - at);
        kernels->terms(&job->how.term, element(job->x, at), element(job->t, at), &terms, count);
        sum += kernels->sum(&terms, count);
    }
    ((double *)job->y->data)[range.begin / TASK] = sum;
    return true;
}

static void fill(block *values, tu_dtype dtype, int64_t count, double value)
{
    for (int64_t i = 0; i < count; i++) {
        if (dtype == TU_F32)
            values->f32[i] = (float)value;
        else
            values->f64[i] = value;
    }
}

static bool differentiate_terms(void *context, tu_range range)
{
    const pair_job *job = context;
    const tu_loss_functions *kernels = tu_loss_functions_for(job->x->dtype);
    block shared_dy;
    block unwanted;
    if (job->how.is_total)
        fill(&shared_dy, job->x->dtype, tu_min(BLOCK, range.end - range.begin),
             tu_real_at(job->y, 0) / job->how.divisor);
    for (int64_t at = range.begin; at < range.end; at += BLOCK)
        kernels->gradients(&job->how.term, element(job->x, at), element(job->t, at),
                           job->how.is_total ? &shared_dy : element(job->y, at),
                           job->dx ? element(job->dx, at) : &unwanted,
                           job->dt ? element(job->dt, at) : &unwanted,
                           tu_min(BLOCK, range.end - at));
    return true;
}

static bool pairs_backward(const tu_backward *step, tu_tensor **dx)
{
    const tu_tensor *x = step->inputs[0];
    for (int i = 0; i < 2; i++) {
        if (step->wanted[i] && !(dx[i] = tu_tensor_like(x, &x->shape)))
            return false;
    }
    pair_job job = {*(const pairing *)step->saved, x, step->inputs[1], step->dy, dx[0], dx[1]};
    return tu_parallel_ranges(x->count, TASK, differentiate_terms, &job);
}

static tu_tensor *total(pair_job *job)
{
    job->y = tu_tensor_new(TU_F64, TU_SHAPE(tu_ceil_div(job->x->count, TASK)));
    if (!job->y || !tu_parallel_ranges(job->x->count, TASK, sum_terms, job))
        return NULL;
    const double sum = tu_loss_functions_for(TU_F64)->sum(job->y->data, job->y->count);
    return tu_convert(tu_tensor_from(TU_F64, TU_SCALAR, &(double){sum / job->how.divisor}),
                      job->x->dtype);
}

static tu_tensor *each(pair_job *job)
{
    job->y = tu_tensor_like(job->x, &job->x->shape);
    return job->y && tu_parallel_ranges(job->x->count, TASK, compute_terms, job) ? job->y : NULL;
}

static tu_tensor *pair(pairing how, tu_tensor *x, tu_tensor *t)
{
    tu_shape shape;
    if (!x || !t || !tu_shape_broadcast(&x->shape, &t->shape, &shape) ||
        !(x = tu_broadcast_to(x, &shape)) || !(t = tu_broadcast_to(t, &shape)))
        return NULL;
    pair_job job = {how, x, t};
    return tu_tape_record(how.is_total ? total(&job) : each(&job),
                          &(tu_operation){"tloss", pairs_backward, TU_INPUTS(x, t), TU_SAVED(how)});
}

tu_tensor *tu_terms(const tu_loss_term *term, tu_tensor *x, tu_tensor *t)
{
    return pair((pairing){*term, false, 1}, x, t);
}

tu_tensor *tu_terms_total(const tu_loss_term *term, tu_tensor *x, tu_tensor *t, double divisor)
{
    return pair((pairing){*term, true, divisor}, x, t);
}

tu_tensor *tu_weigh(tu_tensor *x, tu_tensor *weights)
{
    return tu_terms(&(tu_loss_term){TU_TERM_PRODUCT}, x, weights);
}

/* Terms of rows */

typedef struct {
    const tu_tensor *logits;
    const tu_tensor *target;
    double smoothing;
    tu_tensor *y; /* The terms; going back, dy. */
    tu_tensor *dx;
    tu_tensor *dt;
} row_job;

static int64_t class_count(const tu_tensor *logits)
{
    return logits->shape.dim[logits->shape.rank - 1];
}

static bool process_rows(void *context, tu_range range)
{
    const row_job *job = context;
    const tu_loss_functions *kernels = tu_loss_functions_for(job->logits->dtype);
    const int64_t classes = class_count(job->logits);
    const int64_t group = tu_max(1, BLOCK / classes);
    const bool has_labels = job->target->dtype == TU_I64;
    const tu_tensor *room = tu_tensor_like(job->logits, TU_SHAPE(group, classes));
    block tops;
    for (int64_t row = range.begin; room && row < range.end; row += group) {
        const tu_softmax_rows rows = {
            .rows = tu_min(group, range.end - row),
            .classes = classes,
            .logits = element(job->logits, row * classes),
            .labels = has_labels ? element(job->target, row) : NULL,
            .probabilities = has_labels ? NULL : element(job->target, row * classes),
            .smoothing = job->smoothing,
            .powers = job->dx ? element(job->dx, row * classes) : room->data,
            .tops = &tops};
        if (job->dx)
            kernels->cross_entropy_gradients(&rows, element(job->y, row),
                                             job->dt ? element(job->dt, row * classes) : NULL);
        else
            kernels->cross_entropy(&rows, element(job->y, row));
    }
    return room;
}

static bool run_rows(row_job *job)
{
    return tu_parallel_ranges(job->y->count, tu_max(1, TASK / class_count(job->logits)),
                              process_rows, job);
}

static bool cross_entropy_backward(const tu_backward *step, tu_tensor **dx)
{
    const tu_tensor *logits = step->inputs[0];
    dx[0] = tu_tensor_like(logits, &logits->shape);
    if (!dx[0] || (step->wanted[1] && !(dx[1] = tu_tensor_like(logits, &logits->shape))))
        return false;
    return run_rows(
        &(row_job){logits, step->inputs[1], *(const double *)step->saved, step->dy, dx[0], dx[1]});
}

tu_tensor *tu_cross_entropy(tu_tensor *logits, tu_tensor *target, double smoothing)
{
    if (!logits || !target)
        return NULL;
    tu_shape rows = logits->shape;
    rows.rank--;
    row_job job = {logits, target, smoothing, tu_tensor_like(logits, &rows)};
    if (!job.y || !run_rows(&job))
        return NULL;
    return tu_tape_record(job.y, &(tu_operation){"tloss softmax-ce", cross_entropy_backward,
                                                 TU_INPUTS(logits, target), TU_SAVED(smoothing)});
}
