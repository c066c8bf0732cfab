#include "core/tape.h"

#include <stdlib.h>
#include <string.h>

#include "core/array.h"
#include "core/deferred.h"
#include "core/threads.h"

typedef struct tu_step {
    tu_object object;
    const char *name;
    tu_backward_function *backward;
    uint64_t serial; /* Later steps have higher ones. */
    bool is_variable;
    bool is_listed;
    bool takes_deferred;
    size_t input_count;
    tu_tensor **inputs;       /* Untracked views. */
    struct tu_step **sources; /* The inputs' origins. */
    void *saved;
    tu_tensor *output; /* Untracked too, or the step and its output would keep each other alive. */
    tu_tensor *gradient;
    struct tu_step *next_orphan;
} step;

typedef TU_ARRAY(step *) step_list;

static void drop_tensors(step *done)
{
    for (size_t i = 0; i < done->input_count; i++) {
        tu_release(done->inputs[i]);
        done->inputs[i] = NULL;
    }
    tu_release(done->output);
    tu_release(done->gradient);
    done->output = NULL;
    done->gradient = NULL;
}

/* Sources that nothing else holds are added to the list, with their one reference. */
static void drop_sources(step *dead, step **orphans)
{
    drop_tensors(dead);
    for (size_t i = 0; i < dead->input_count; i++) {
        step *source = dead->sources[i];
        if (source && !tu_is_shared(source)) {
            source->next_orphan = *orphans;
            *orphans = source;
        } else {
            tu_release(source);
        }
    }
    dead->input_count = 0;
}

/* A chain of steps may be longer than the stack is deep, so it is freed without recursion. */
static void destroy(void *object)
{
    step *orphans = NULL;
    drop_sources(object, &orphans);
    while (orphans) {
        step *orphan = orphans;
        orphans = orphan->next_orphan;
        drop_sources(orphan, &orphans);
        tu_release(orphan);
    }
}

/* One allocation holds the step, its two lists and its saved data. */
static step *new_step(const tu_operation *operation)
{
    static atomic_ullong serials;
    const size_t list_size = operation->input_count * sizeof(void *);
    const size_t saved_offset = (size_t)tu_round_up((int64_t)(sizeof(step) + 2 * list_size), 16);
    step *fresh = tu_object_new(saved_offset + operation->saved_size, destroy);
    if (!fresh)
        return NULL;
    fresh->name = operation->name;
    fresh->backward = operation->backward;
    fresh->takes_deferred = operation->takes_deferred;
    fresh->serial = serials++;
    fresh->input_count = operation->input_count;
    fresh->inputs = (tu_tensor **)(fresh + 1);
    fresh->sources = (step **)(fresh->inputs + operation->input_count);
    fresh->saved = (char *)fresh + saved_offset;
    if (operation->saved_size > 0)
        memcpy(fresh->saved, operation->saved, operation->saved_size);
    return fresh;
}

static tu_tensor *view_with_origin(const tu_tensor *tensor, step *origin)
{
    tu_tensor *view = tu_tensor_view(tensor, 0, &tensor->shape);
    if (view)
        view->origin = tu_retain(origin);
    return view;
}

tu_tensor *tu_tape_variable(const tu_tensor *tensor)
{
    step *origin = tensor ? new_step(&(tu_operation){.name = "variable"}) : NULL;
    if (!origin)
        return NULL;
    origin->is_variable = true;
    return view_with_origin(tensor, origin);
}

tu_tensor *tu_tape_detach(tu_tensor *tensor)
{
    return tu_is_tracked(tensor) ? view_with_origin(tensor, NULL) : tensor;
}

static bool is_worth_recording(const tu_tensor *output, const tu_operation *operation)
{
    const bool passes_floats_on = !operation->backward || tu_is_inexact(output->dtype);
    for (size_t i = 0; i < operation->input_count; i++) {
        const tu_tensor *input = operation->inputs[i];
        if (tu_is_tracked(input) && (passes_floats_on || !tu_is_inexact(input->dtype)))
            return true;
    }
    return false;
}

static tu_tensor *kept(tu_tensor *tensor, bool is_unread)
{
    return tu_retain(tensor && is_unread ? tu_tensor_without_data(tensor) : tu_tape_detach(tensor));
}

tu_tensor *tu_tape_record(tu_tensor *output, const tu_operation *operation)
{
    if (!output || !is_worth_recording(output, operation))
        return output;
    step *made = new_step(operation);
    if (!made)
        return NULL;
    for (size_t i = 0; i < operation->input_count; i++) {
        tu_tensor *input = operation->inputs[i];
        made->inputs[i] = kept(input, i < 64 && operation->unread_inputs >> i & 1);
        if (input && !made->inputs[i])
            return NULL;
        made->sources[i] = input ? tu_retain(input->origin) : NULL;
    }
    made->output = kept(output, operation->is_output_unread);
    return made->output ? view_with_origin(output, made) : NULL;
}

typedef struct {
    tu_tensor *sum;
    const tu_tensor *a;
    const tu_tensor *b;
} addition;

static bool add_range(void *context, tu_range range)
{
    const addition *job = context;
    if (tu_real_dtype(job->sum->dtype) == TU_F32) {
        const float *a = job->a->data;
        const float *b = job->b->data;
        for (int64_t i = range.begin; i < range.end; i++)
            ((float *)job->sum->data)[i] = a[i] + b[i];
    } else {
        const double *a = job->a->data;
        const double *b = job->b->data;
        for (int64_t i = range.begin; i < range.end; i++)
            ((double *)job->sum->data)[i] = a[i] + b[i];
    }
    return true;
}

static bool fetch_tensors(step *current)
{
    for (size_t i = 0; i < current->input_count; i++) {
        if (!tu_settle_held(&current->inputs[i]))
            return false;
    }
    return tu_settle_held(&current->output) && tu_settle_held(&current->gradient);
}

static bool accumulate(step *target, tu_tensor *gradient)
{
    if (target->gradient &&
        !(tu_settle_held(&target->gradient) && (gradient = tu_settled(gradient))))
        return false;
    tu_tensor *old = target->gradient;
    if (old) {
        tu_tensor *sum = tu_tensor_is_reusable(old) ? old : tu_tensor_like(old, &old->shape);
        if (!sum)
            return false;
        addition job = {sum, old, gradient};
        tu_parallel_ranges(sum->count * (1 + tu_is_complex(sum->dtype)), 1 << 16, add_range, &job);
        gradient = sum;
    }
    target->gradient = tu_retain(gradient);
    tu_release(old);
    return true;
}

static bool hand_back(const step *from, size_t index, tu_tensor *gradient)
{
    const tu_tensor *input = from->inputs[index];
    if (tu_is_inexact(input->dtype) && (gradient->dtype != tu_compute_dtype(input->dtype) ||
                                        !tu_shape_equal(&gradient->shape, &input->shape)))
        return tu_fail_fatal("internal error: %s gave a gradient of %s %s for an input of %s %s",
                             from->name, tu_dtype_name(gradient->dtype),
                             TU_SHAPE_TEXT(&gradient->shape), tu_dtype_name(input->dtype),
                             TU_SHAPE_TEXT(&input->shape));
    return accumulate(from->sources[index], gradient);
}

bool tu_tape_refuse(const char *name)
{
    return tu_fail_usage("%s has no gradient, but lies between a variable and the result", name);
}

/* The step without a gradient that made a tracked integer. Later ones only hand its mark on. */
static const step *marking_step(const step *last)
{
    for (size_t i = 0; i < last->input_count;) {
        const bool is_marked = last->sources[i] && !tu_is_inexact(last->inputs[i]->dtype);
        last = is_marked ? last->sources[i] : last;
        i = is_marked ? 0 : i + 1;
    }
    return last;
}

static bool step_back(step *current)
{
    TU_SCOPE;
    if (!current->backward)
        return tu_tape_refuse(current->name);
    bool *wanted = tu_alloc(current->input_count, sizeof *wanted);
    tu_tensor **dx = tu_alloc(current->input_count, sizeof(tu_tensor *));
    if (!wanted || !dx || (!current->takes_deferred && !fetch_tensors(current)))
        return false;
    for (size_t i = 0; i < current->input_count; i++) {
        const step *source = current->sources[i];
        /* Only a step without a gradient makes tracked integers. */
        if (source && !tu_is_inexact(current->inputs[i]->dtype))
            return tu_tape_refuse(marking_step(source)->name);
        wanted[i] = source;
    }
    const tu_backward call = {current->inputs,      wanted,
                              current->input_count, current->output,
                              current->gradient,    current->saved};
    if (!current->backward(&call, dx))
        return tu_fail_in("the gradient of %s", current->name);
    for (size_t i = 0; i < current->input_count; i++) {
        if (current->sources[i] && dx[i] && !hand_back(current, i, dx[i]))
            return false;
    }
    drop_tensors(current);
    return true;
}

static int latest_first(const void *a, const void *b)
{
    const uint64_t first = (*(step *const *)a)->serial;
    const uint64_t second = (*(step *const *)b)->serial;
    return (first < second) - (first > second);
}

static bool list_steps(step *last, step_list *steps)
{
    if (!tu_array_push(steps, last))
        return false;
    for (size_t next = 0; next < steps->count; next++) {
        const step *current = steps->items[next];
        for (size_t i = 0; i < current->input_count; i++) {
            step *source = current->sources[i];
            if (!source || source->is_listed)
                continue;
            source->is_listed = true;
            if (!tu_array_push(steps, source))
                return false;
        }
    }
    for (size_t i = 0; i < steps->count; i++)
        steps->items[i]->is_listed = false;
    qsort(steps->items, steps->count, sizeof(step *), latest_first);
    return true;
}

bool tu_tape_survey(const tu_tensor *result, tu_dtype *narrowest)
{
    step_list steps = {0};
    TU_SCOPE;
    *narrowest = TU_F64;
    if (!tu_array_scoped(&steps) || (result->origin && !list_steps(result->origin, &steps)))
        return false;
    for (size_t i = 0; i < steps.count; i++) {
        const step *current = steps.items[i];
        if (current->is_variable)
            continue;
        if (!current->backward)
            return tu_tape_refuse(current->name);
        const tu_dtype real = tu_real_dtype(current->output->dtype);
        if (tu_dtype_size(real) < tu_dtype_size(*narrowest))
            *narrowest = real;
    }
    return true;
}

static bool run_backward(step *last, tu_tensor *dy)
{
    step_list steps = {0};
    TU_SCOPE;
    if (!tu_array_scoped(&steps) || !list_steps(last, &steps) || !accumulate(last, dy))
        return false;
    for (size_t i = 0; i < steps.count; i++) {
        step *current = steps.items[i];
        if (current->gradient && !current->is_variable && !step_back(current))
            return false;
    }
    return true;
}

bool tu_tape_gradients(const tu_tensor *result, tu_tensor *dy, tu_tensor *const *variables,
                       size_t count, tu_tensor **gradients)
{
    if (result->origin && !run_backward(result->origin, dy))
        return false;
    for (size_t i = 0; i < count; i++) {
        const tu_tensor *variable = variables[i];
        tu_tensor *found = variable->origin->gradient;
        gradients[i] = found ? tu_settled(tu_adopt(tu_retain(found)))
                             : tu_tensor_zeros(tu_compute_dtype(variable->dtype), &variable->shape);
        if (!gradients[i])
            return false;
    }
    return true;
}

bool tu_tape_has_reached(const tu_tensor *variable)
{
    return variable->origin->gradient;
}
