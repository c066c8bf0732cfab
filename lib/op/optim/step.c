/* One step. The gradients are read once to check them; parameters and state then pass through the
 * cache once. The work of all parameters is shared among the threads together. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/threads.h"
#include "kernel/cast.h"
#include "op/cast.h"
#include "op/optim/gradients.h"
#include "op/optim/optimizer.h"

/* Both count real numbers, of which a complex element has two. */
enum { NUMBERS_PER_TASK = 1 << 15, NUMBERS_PER_SPAN = 1 << 10 };

/* What the step does to one parameter. */
typedef struct {
    const tu_param_gradient *gradient;
    const tu_optim_loops *loops;
    tu_tensor *param;
    tu_tensor *w; /* What is moved: the parameter, or its master. */
    tu_tensor *slots[TU_OPTIM_SLOTS];
    tu_optim_terms terms;
    double sum; /* Of what the last pass measured. */
} update;

typedef struct {
    update *update;
    tu_range numbers;
    double sum;
} task;

typedef struct step step;
typedef bool span_action(const step *job, task *at, const tu_optim_span *span);

struct step {
    tu_optimizer *optimizer;
    update *updates;
    size_t count;
    task *tasks;
    span_action *action;
    bool is_over_params; /* The pass covers whole parameters, not the gradients' rows. */
};

static int64_t count_numbers(const tu_tensor *x)
{
    return x->count * (1 + tu_is_complex(x->dtype));
}

static void *number_at(const tu_tensor *x, int64_t index)
{
    return x ? (char *)x->data + (size_t)index * tu_dtype_size(tu_real_dtype(x->dtype)) : NULL;
}

static bool measure_gradient(const step *job, task *at, const tu_optim_span *span)
{
    (void)job;
    at->sum += at->update->loops->squares(span->gradient, span->count);
    return true;
}

static bool inspect_gradient(const step *job, task *at, const tu_optim_span *span)
{
    (void)job;
    at->sum += at->update->loops->are_finite(span->gradient, span->count) ? 0 : NAN;
    return true;
}

static bool measure_param(const step *job, task *at, const tu_optim_span *span)
{
    (void)job;
    at->sum += at->update->loops->squares(span->w, span->count);
    return true;
}

static bool measure_direction(const step *job, task *at, const tu_optim_span *span)
{
    (void)job;
    at->sum += at->update->loops->direction_squares(&at->update->terms, span);
    return true;
}

static bool round_master(const update *u, const tu_optim_span *span)
{
    void *rounded = number_at(u->param, (const float *)span->w - (const float *)u->w->data);
    return tu_cast_kernel()->direct(TU_F32, u->param->dtype)(span->w, rounded, span->count);
}

static bool move_param(const step *job, task *at, const tu_optim_span *span)
{
    const update *u = at->update;
    u->loops->update[job->optimizer->scheme.rule](&u->terms, span);
    return (u->loops->are_finite(span->w, span->count) &&
            (u->w == u->param || round_master(u, span))) ||
           tu_fail_fatal("%s is not finite in %s after step %" PRId64 "; try a lower --lr",
                         u->gradient->name, tu_dtype_name(u->param->dtype), job->optimizer->step);
}

static bool run_task(void *context, int64_t index)
{
    const step *job = context;
    task *at = &job->tasks[index];
    const update *u = at->update;
    const int64_t *rows = job->is_over_params ? NULL : u->gradient->rows;
    const int64_t width = rows ? count_numbers(u->w) / u->w->shape.dim[0] : 0;
    for (int64_t first = at->numbers.begin; first < at->numbers.end;) {
        int64_t count = tu_min(NUMBERS_PER_SPAN, at->numbers.end - first);
        int64_t place = first;
        if (rows) {
            count = tu_min(count, width - first % width);
            place = rows[first / width] * width + first % width;
        }
        tu_optim_span span = {.w = number_at(u->w, place), .count = count};
        span.gradient = job->is_over_params ? NULL : number_at(u->gradient->values, first);
        for (int slot = 0; slot < TU_OPTIM_SLOTS; slot++)
            span.slots[slot] = number_at(u->slots[slot], place);
        if (!job->action(job, at, &span))
            return false;
        first += count;
    }
    return true;
}

static int64_t extent(const step *job, const update *u)
{
    return count_numbers(job->is_over_params ? u->w : u->gradient->values);
}

/* Gives every span to the action, and leaves each update's sum. */
static bool run_pass(step *job, span_action *action)
{
    TU_SCOPE;
    job->action = action;
    job->is_over_params = action == measure_param;
    int64_t count = 0;
    int64_t numbers = 0;
    for (size_t i = 0; i < job->count; i++) {
        numbers += extent(job, &job->updates[i]);
        count += tu_ceil_div(extent(job, &job->updates[i]), NUMBERS_PER_TASK);
    }
    task *next = job->tasks = tu_alloc((size_t)count, sizeof(task));
    if (!next)
        return false;
    for (update *u = job->updates; u < job->updates + job->count; u++) {
        u->sum = 0;
        for (int64_t first = 0, end = extent(job, u); first < end; first += NUMBERS_PER_TASK)
            *next++ = (task){u, {first, tu_min(first + NUMBERS_PER_TASK, end)}};
    }
    const bool is_small = numbers <= NUMBERS_PER_TASK;
    if (!is_small && !tu_parallel_for(count, run_task, job))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (is_small && !run_task(job, i))
            return false;
        job->tasks[i].update->sum += job->tasks[i].sum;
    }
    return true;
}

static bool check_finite(const tu_param_gradient *gradient)
{
    const tu_tensor *values = gradient->values;
    for (int64_t i = 0; i < values->count; i++) {
        if (isfinite(tu_real_at(values, i)) && isfinite(tu_imaginary_at(values, i)))
            continue;
        const int64_t width = gradient->rows ? values->count / values->shape.dim[0] : 1;
        const char *place = gradient->rows
                                ? tu_sprintf("row %" PRId64, gradient->rows[i / width])
                                : tu_sprintf("%s", tu_index_format(&values->shape, i).text);
        return place && tu_fail("the gradient of %s is not finite: it is %s at %s", gradient->name,
                                tu_number_at(values, i).text, place);
    }
    return tu_fail("the gradient of %s is too large for its norm to be taken", gradient->name);
}

/* Checks the gradients, and gives the factor that clips them, as PyTorch's clip_grad_norm_. */
static bool find_clip(step *job, double *clip)
{
    const double limit = job->optimizer->settings.clip_norm;
    if (!run_pass(job, limit > 0 ? measure_gradient : inspect_gradient))
        return false;
    double sum = 0;
    for (size_t i = 0; i < job->count; i++) {
        sum += job->updates[i].sum;
        if (!isfinite(sum))
            return check_finite(job->updates[i].gradient);
    }
    *clip = limit > 0 ? fmin(1, limit / (sqrt(sum) + 1e-6)) : 1;
    return true;
}

static tu_tensor *writable(tu_tensor *x)
{
    return tu_tensor_is_reusable(x) ? x : tu_tensor_copy(x);
}

static tu_tensor *fresh_slot(const tu_tensor *w, double value)
{
    tu_tensor *slot = tu_tensor_zeros(tu_compute_dtype(w->dtype), &w->shape);
    for (int64_t i = 0; slot && value != 0 && i < count_numbers(slot); i++) {
        if (tu_real_dtype(slot->dtype) == TU_F32)
            ((float *)slot->data)[i] = (float)value;
        else
            ((double *)slot->data)[i] = value;
    }
    return slot;
}

static bool prepare_update(const tu_optimizer *optimizer, const tu_param_gradient *gradient,
                           update *u)
{
    const tu_optim_state *state = &optimizer->states[gradient->param];
    const bool is_single = tu_real_dtype(gradient->values->dtype) == TU_F32;
    u->gradient = gradient;
    u->loops = is_single ? &tu_optim_kernel()->f32 : &tu_optim_kernel()->f64;
    u->w = u->param = writable(optimizer->params->fields.items[gradient->param].tensor);
    if (u->param && tu_needs_master(u->param))
        u->w = state->master ? writable(state->master) : tu_convert(u->param, TU_F32);
    for (int slot = 0; u->w && slot < TU_OPTIM_SLOTS && optimizer->scheme.slots[slot]; slot++) {
        u->slots[slot] =
            state->slots[slot]
                ? writable(state->slots[slot])
                : fresh_slot(u->w, slot == 0 ? optimizer->settings.initial_accumulator : 0);
        if (!u->slots[slot])
            return false;
    }
    return u->w;
}

static tu_optim_occasion occasion_for(const step *job, const update *u, double lr, double clip)
{
    const tu_optim_state *state = &job->optimizer->states[u->gradient->param];
    return (tu_optim_occasion){lr, clip, state->decays, state->updates + 1, 1};
}

static bool find_trusts(step *job, double clip, double *trusts)
{
    const tu_optim_settings *settings = &job->optimizer->settings;
    if (!run_pass(job, measure_param))
        return false;
    for (size_t i = 0; i < job->count; i++) {
        update *u = &job->updates[i];
        const tu_optim_occasion now = occasion_for(job, u, 0, clip);
        trusts[i] = u->sum;
        u->terms = tu_lars_probe(settings, &now);
    }
    if (!run_pass(job, measure_direction))
        return false;
    for (size_t i = 0; i < job->count; i++) {
        const update *u = &job->updates[i];
        const bool adapts = job->optimizer->states[u->gradient->param].adapts;
        trusts[i] = adapts && trusts[i] > 0 && u->sum > 0
                        ? settings->eta * sqrt(trusts[i]) / sqrt(u->sum)
                        : 1;
    }
    return true;
}

static bool choose_terms(step *job, double lr)
{
    const tu_optim_settings *settings = &job->optimizer->settings;
    double clip = 1;
    double *trusts = tu_alloc(job->count, sizeof *trusts);
    if (!trusts || !find_clip(job, &clip) ||
        (settings->algorithm == TU_LARS && !find_trusts(job, clip, trusts)))
        return false;
    for (size_t i = 0; i < job->count; i++) {
        tu_optim_occasion now = occasion_for(job, &job->updates[i], lr, clip);
        now.trust = trusts[i];
        job->updates[i].terms = tu_optim_terms_of(settings, &now);
    }
    return true;
}

static void replace(tu_tensor **holder, tu_tensor *tensor)
{
    tu_tensor *old = *holder;
    *holder = tu_retain(tensor);
    tu_release(old);
}

bool tu_optimizer_step(tu_optimizer *optimizer, const tu_record *gradients, const tu_record *frozen,
                       double lr)
{
    TU_SCOPE;
    tu_param_gradients found;
    if (!tu_match_gradients(optimizer->params, frozen, gradients, &found))
        return false;
    step job = {optimizer, tu_alloc(found.count, sizeof(update)), found.count};
    for (size_t i = 0; job.updates && i < job.count; i++) {
        if (!prepare_update(optimizer, &found.items[i], &job.updates[i]))
            return false;
    }
    if (!job.updates || !choose_terms(&job, lr))
        return false;
    optimizer->step++;
    for (const update *u = job.updates; u < job.updates + job.count; u++) {
        tu_optim_state *state = &optimizer->states[u->gradient->param];
        state->updates++;
        replace(&optimizer->params->fields.items[u->gradient->param].tensor, u->param);
        replace(&state->master, u->w == u->param ? NULL : u->w);
        for (int slot = 0; slot < TU_OPTIM_SLOTS; slot++)
            replace(&state->slots[slot], u->slots[slot]);
    }
    optimizer->has_diverged = !run_pass(&job, move_param);
    return !optimizer->has_diverged;
}
