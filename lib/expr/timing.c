/* Most functions need no rule of their own: a result keeps the time axis of the operands whose
 * time axis is as long as its own, and has lost it if there are none. */
#include "expr/timing.h"

#include <math.h>

#include "core/text.h"
#include "expr/builtins.h"

static const tu_timing lost = {TU_TIME_LOST};

static bool is_timed(const tu_value *value)
{
    bool found = value->timing.state != TU_TIME_ABSENT;
    for (size_t i = 0; !found && value->kind == TU_VALUE_LIST && i < value->count; i++)
        found = is_timed(value->items[i]);
    return found;
}

static bool calls(const tu_syntax *node, const char *functions)
{
    return node->kind == TU_SYNTAX_CALL && tu_choice_index(functions, node->name) >= 0;
}

/* A step along the time axis is not trusted where another axis may well be time. */
static tu_timing if_sure(tu_timing stepped, const tu_timing *timing, const tu_shape *shape)
{
    const int time = tu_time_axis(shape, timing->batch);
    const int first = tu_batch_rank(shape, timing->batch);
    if (timing->state != TU_TIME_KEPT || stepped.step == timing->step)
        return stepped;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis != time && shape->dim[axis] > (axis < first ? shape->dim[time] : TU_FEW_CHANNELS))
            return lost;
    }
    return stepped;
}

static int count_axes_of(const tu_shape *shape, int64_t length)
{
    int count = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        count += shape->dim[axis] == length;
    return count;
}

/* Whether a reshape only cuts the time axis into pieces, which are too long to be channels. */
static bool cuts_pieces(const tu_shape *shape, const tu_shape *result, const tu_shape *batch)
{
    const int time = tu_time_axis(shape, batch);
    if (result->rank != shape->rank + 1 || tu_time_axis(result, batch) != time + 1)
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis != time && shape->dim[axis] != result->dim[axis + (axis > time)])
            return false;
    }
    return result->dim[time + 1] > TU_MOST_CHANNELS;
}

/* What one operand makes of the result; absent if it is only broadcast, or its time axis is gone.
 */
static tu_timing through(const tu_syntax *node, tu_value *operand, const tu_shape *result)
{
    const tu_shape *shape = tu_value_shape(operand);
    tu_timing timing = operand->timing;
    const int64_t length = tu_time_length(shape, timing.batch);
    const int64_t new_length = tu_time_length(result, timing.batch);
    if (calls(node, "reshape") && cuts_pieces(shape, result, timing.batch))
        return timing.state == TU_TIME_KEPT ? timing : lost;
    const bool frames = calls(node, "sliding_window_view");
    const bool is_resized = (frames || calls(node, "pad|tile|concatenate|repeat|resize|diff")) &&
                            shape->rank + frames == result->rank &&
                            tu_time_axis(shape, timing.batch) == tu_time_axis(result, timing.batch);
    /* Of two axes that are as long, either may be the one that is gone. */
    if (!is_resized &&
        (length != new_length || count_axes_of(result, length) < count_axes_of(shape, length)))
        return (tu_timing){TU_TIME_ABSENT};
    if (calls(node, "repeat|resize") && new_length > 0)
        timing.step *= (double)length / (double)new_length;
    if (frames && timing.state == TU_TIME_KEPT)
        timing.state = TU_TIME_FRAMED;
    else if (timing.state == TU_TIME_FRAMED && result->rank < shape->rank)
        timing.state = TU_TIME_KEPT;
    return if_sure(timing, &operand->timing, shape);
}

static void merge(tu_timing *all, const tu_syntax *node, const tu_value *operands,
                  const tu_shape *result)
{
    for (size_t i = 0; i < operands->count; i++) {
        tu_value *operand = operands->items[i];
        if (operand->kind == TU_VALUE_LIST)
            merge(all, node, operand, result);
        if (operand->timing.state == TU_TIME_ABSENT)
            continue;
        const tu_timing own = through(node, operand, result);
        if (all->state == TU_TIME_ABSENT)
            *all = own;
        else if (own.state != TU_TIME_ABSENT && (own.state != all->state || own.step != all->step))
            *all = lost;
    }
}

/* How many axes the subscripts name; -1 unless each is a slice, a number, None or "...". */
static int count_named_axes(const tu_value *subscripts)
{
    int count = 0;
    for (size_t i = 0; i < subscripts->count; i++) {
        tu_value *subscript = subscripts->items[i];
        if (subscript->kind == TU_VALUE_NONE || subscript->kind == TU_VALUE_ELLIPSIS)
            continue;
        if (subscript->kind != TU_VALUE_SLICE) {
            const tu_term *term = tu_value_term(subscript);
            if (!term || term->shape.rank > 0 || term->dtype == TU_BOOL)
                return -1;
        }
        count++;
    }
    return count;
}

static double step_of(const tu_value *slice)
{
    int64_t step = 1;
    if (slice->items[2]->kind != TU_VALUE_NONE)
        tu_value_integer(slice->items[2], &step);
    return fabs((double)step);
}

static tu_timing sliced(tu_value *object, const tu_value *subscripts, int named,
                        const tu_shape *result)
{
    const tu_shape *shape = tu_value_shape(object);
    const tu_timing *timing = &object->timing;
    const int time = tu_time_axis(shape, timing->batch);
    double steps[TU_MAX_RANK];
    tu_unit_steps(steps);
    int place = time;
    for (int i = 0, axis = 0; (size_t)i < subscripts->count; i++) {
        const tu_value *subscript = subscripts->items[i];
        if (subscript->kind == TU_VALUE_NONE) {
            place += axis <= time;
        } else if (subscript->kind == TU_VALUE_ELLIPSIS) {
            axis += shape->rank - named;
        } else if (subscript->kind == TU_VALUE_SLICE) {
            steps[axis++] = step_of(subscript);
        } else {
            place -= axis < time;
            steps[axis] = axis != time;
            axis++;
        }
    }
    return place == tu_time_axis(result, timing->batch)
               ? if_sure(tu_timing_after(*timing, shape, steps), timing, shape)
               : lost;
}

static tu_timing derive(const tu_syntax *node, const tu_value *operands, tu_value *value)
{
    const tu_shape *shape = is_timed(operands) ? tu_value_shape(value) : NULL;
    tu_timing timing = {TU_TIME_ABSENT};
    if (!shape || shape->rank == 0 || calls(node, "shape"))
        return timing;
    if (node->kind == TU_SYNTAX_INDEX && operands->items[0]->timing.state != TU_TIME_ABSENT) {
        const tu_value subscripts = {.items = operands->items + 1, .count = operands->count - 1};
        const int named = count_named_axes(&subscripts);
        if (named >= 0)
            return sliced(operands->items[0], &subscripts, named, shape);
    }
    if (!calls(node, "sort|argsort|topk|argtopk|unique|" TU_TRANSFORMS))
        merge(&timing, node, operands, shape);
    return timing.state == TU_TIME_ABSENT ? lost : timing;
}

void tu_follow_time(const tu_expr_env *env, const tu_syntax *node, const tu_value *operands,
                    tu_value *value)
{
    if (value->tuple == TU_SEVERAL_RESULTS) {
        for (size_t i = 0; is_timed(operands) && i < value->count; i++)
            value->items[i]->timing = lost;
    } else if (node->kind == TU_SYNTAX_INDEX || node->kind == TU_SYNTAX_CALL) {
        value->timing = derive(node, operands, value);
    } else if (node->kind == TU_SYNTAX_NAME || node->kind == TU_SYNTAX_ASSIGN) {
        tu_timing *named = env->timing(env->context, node->name ? node->name : "x",
                                       node->kind == TU_SYNTAX_ASSIGN);
        if (named && node->kind == TU_SYNTAX_NAME)
            value->timing = *named;
        else if (named)
            *named = derive(node, operands, value);
    }
}
