/* Most functions are followed by their trait, and by their parameters `axis` and `keepdims`. Those
 * that move elements have a rule each. */
#include "expr/space.h"

#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "expr/large.h"
#include "op/cast.h"
#include "op/layout.h"

/* A call that has been made, and so has good arguments. Its first has a space, unless the rule is
 * for several. */
typedef struct {
    tu_arguments call;
    const tu_space *space;
    const tu_shape *shape;
    const tu_shape *result;
} made_call;

typedef tu_space space_rule(const made_call *made);

static tu_space nothing(void)
{
    return tu_space_unknown(0);
}

/* NULL for what is no tensor, and for a list that nothing has stacked. */
static const tu_shape *shape_of(tu_value *value)
{
    return value->term || value->view ? tu_value_shape(value) : NULL;
}

static void hold_space(tu_value *value, const tu_space *space)
{
    tu_space *copy = tu_space_is_known(space) ? tu_alloc(1, sizeof *copy) : NULL;
    if (copy)
        *copy = *space;
    value->space = copy;
}

void tu_give_space(tu_value *value, const tu_space *space)
{
    const tu_shape *shape = shape_of(value);
    value->space = NULL;
    if (shape && shape->rank == space->rank)
        hold_space(value, space);
}

/* Elementwise work */

/* An operand has no say on the axes along which it is repeated. */
static tu_space broadcast(const tu_space *space, const tu_shape *shape, const tu_shape *result)
{
    tu_arrangement arrangement = tu_arrangement_of(result);
    const int added = result->rank - shape->rank;
    if (added < 0)
        return nothing();
    for (int axis = 0; axis < result->rank; axis++) {
        const bool is_own = axis >= added && (shape->dim[axis - added] == result->dim[axis] ||
                                              space->layout[axis - added] == 'c');
        arrangement.from[axis] = is_own ? axis - added : TU_NEW_AXIS;
    }
    tu_space spread = tu_space_arranged(space, &arrangement);
    const int last = result->rank - 1;
    if (last >= 0 && arrangement.from[last] == TU_NEW_AXIS && spread.layout[last] == 'c')
        spread.layout[last] = 'n';
    return spread;
}

static tu_space elementwise(const made_call *made)
{
    const size_t count = made->call.syntax->children.count;
    tu_space *spaces = tu_alloc(count, sizeof *spaces);
    size_t known = 0;
    for (size_t i = 0; spaces && i < count; i++) {
        tu_value *operand = made->call.values[i];
        const tu_shape *shape = operand->space ? shape_of(operand) : NULL;
        if (shape)
            spaces[known++] = broadcast(operand->space, shape, made->result);
    }
    return tu_space_agreed(spaces, known);
}

static tu_space repeated(const made_call *made)
{
    return broadcast(made->space, made->shape, made->result);
}

static tu_space unmoved(const made_call *made)
{
    return tu_shape_equal(made->shape, made->result) ? *made->space : nothing();
}

/* Work along axes */

static bool axes_in(const made_call *made, const char *parameter, int rank, unsigned *axes)
{
    const int place = tu_parameter_named(made->call.syntax, parameter);
    return place >= 0 && tu_argument_axes(&made->call, (size_t)place, rank, axes);
}

static tu_space along_each(const tu_space *space, unsigned axes, double step, double origin)
{
    tu_space result = *space;
    for (int axis = 0; axis < space->rank; axis++) {
        if (axes >> axis & 1)
            result = tu_space_along(&result, axis, step, origin);
    }
    return result;
}

/* Several results, as for a list of quantiles, lie on new first axes. */
static tu_space reduction(const made_call *made)
{
    const int keeps_at = tu_parameter_named(made->call.syntax, "keepdims");
    unsigned axes = 0;
    int64_t keeps = 0;
    if (!axes_in(made, "axis", made->shape->rank, &axes) ||
        !tu_argument_integer(&made->call, (size_t)keeps_at, &keeps))
        return nothing();
    tu_shape shape = tu_reduced_shape(made->shape, axes, keeps);
    tu_space space = keeps ? *made->space : tu_space_reduced(made->space, axes);
    for (int axis = 0; shape.rank < made->result->rank; axis++) {
        tu_shape_insert(&shape, axis, made->result->dim[axis]);
        space = tu_space_expanded(&space, 0);
    }
    return tu_shape_equal(&shape, made->result) ? space : nothing();
}

/* The values along the axis are no longer where they were. */
static tu_space reordered(const made_call *made)
{
    unsigned axes = 0;
    return axes_in(made, "axis", made->shape->rank, &axes) ? along_each(made->space, axes, NAN, NAN)
                                                           : nothing();
}

static tu_space along_axis(const made_call *made)
{
    return tu_shape_equal(made->shape, made->result) ? *made->space : reordered(made);
}

/* A difference lies between its two values. */
static tu_space differences(const made_call *made)
{
    const int prepends_at = tu_parameter_named(made->call.syntax, "prepend");
    const int appends_at = tu_parameter_named(made->call.syntax, "append");
    const bool is_extended =
        (prepends_at >= 0 && !tu_argument_is_none(&made->call, (size_t)prepends_at)) ||
        (appends_at >= 0 && !tu_argument_is_none(&made->call, (size_t)appends_at));
    unsigned axes = 0;
    if (made->result->rank != made->shape->rank ||
        !axes_in(made, "axis", made->shape->rank, &axes) || axes == 0)
        return nothing();
    const int axis = __builtin_ctz(axes);
    const double lost = (double)(made->shape->dim[axis] - made->result->dim[axis]);
    return tu_space_along(made->space, axis, 1, is_extended ? NAN : lost / 2);
}

static tu_space rolled(const made_call *made)
{
    unsigned axes = 0;
    return axes_in(made, "axis", made->shape->rank, &axes) ? along_each(made->space, axes, 1, NAN)
                                                           : nothing();
}

/* The last axis is summed over; a matrix puts another in its place. */
static tu_space product(const made_call *made)
{
    const tu_shape *factor = shape_of(made->call.values[1]);
    if (!factor || factor->rank > 2 || made->shape->rank == 0)
        return nothing();
    const int last = made->shape->rank - 1;
    const tu_space space = tu_space_reduced(made->space, 1U << last);
    return factor->rank == 2 ? tu_space_expanded(&space, last) : space;
}

static tu_space with_last_axis(const made_call *made)
{
    return tu_space_expanded(made->space, made->space->rank);
}

/* Changes of shape */

static tu_space transposed(const made_call *made)
{
    tu_numbers axes;
    if (!tu_argument_axis_list(&made->call, 1, made->shape->rank, &axes))
        return nothing();
    tu_arrangement arrangement = tu_arrangement_of(made->result);
    for (int i = 0; i < axes.count; i++)
        arrangement.from[i] =
            tu_argument_is_none(&made->call, 1) ? axes.count - 1 - i : (int)axes.items[i];
    return tu_space_arranged(made->space, &arrangement);
}

static tu_space swapped(const made_call *made)
{
    int first = 0;
    int second = 0;
    if (!tu_argument_axis(&made->call, 1, made->shape->rank, &first) ||
        !tu_argument_axis(&made->call, 2, made->shape->rank, &second))
        return nothing();
    tu_arrangement arrangement = tu_arrangement_of(made->result);
    arrangement.from[first] = second;
    arrangement.from[second] = first;
    return tu_space_arranged(made->space, &arrangement);
}

static tu_space flipped(const made_call *made)
{
    unsigned axes = 0;
    if (!axes_in(made, "axis", made->shape->rank, &axes))
        return nothing();
    tu_space space = *made->space;
    for (int axis = 0; axis < space.rank; axis++) {
        if (axes >> axis & 1)
            space = tu_space_along(&space, axis, -1, (double)(made->shape->dim[axis] - 1));
    }
    return space;
}

static tu_space squeezed(const made_call *made)
{
    unsigned axes = 0;
    if (!axes_in(made, "axis", made->shape->rank, &axes))
        return nothing();
    for (int axis = 0; axis < made->shape->rank; axis++)
        axes &= ~((unsigned)(made->shape->dim[axis] != 1) << axis);
    return tu_space_reduced(made->space, axes);
}

static tu_space expanded(const made_call *made)
{
    unsigned axes = 0;
    if (!axes_in(made, "axis", made->result->rank, &axes))
        return nothing();
    tu_arrangement arrangement = tu_arrangement_of(made->result);
    for (int axis = 0, old = 0; axis < made->result->rank; axis++)
        arrangement.from[axis] = axes >> axis & 1 ? TU_NEW_AXIS : old++;
    return tu_space_arranged(made->space, &arrangement);
}

/* Only where it just adds or removes axes of length 1. */
static tu_space reshaped(const made_call *made)
{
    const tu_shape *shape = made->shape;
    tu_arrangement arrangement = tu_arrangement_of(made->result);
    int old = 0;
    for (int axis = 0; axis < made->result->rank; axis++) {
        const int64_t length = made->result->dim[axis];
        while (length != 1 && old < shape->rank && shape->dim[old] == 1)
            old++;
        const bool is_kept = old < shape->rank && shape->dim[old] == length;
        if (!is_kept && length != 1)
            return nothing();
        arrangement.from[axis] = is_kept ? old++ : TU_NEW_AXIS;
    }
    return tu_space_arranged(made->space, &arrangement);
}

static tu_space padded(const made_call *made)
{
    const tu_tensor *widths = tu_broadcast_to(
        tu_convert_exactly(tu_tape_detach(tu_argument_tensor(&made->call, 1)), TU_I64),
        TU_SHAPE(made->shape->rank, 2));
    tu_space space = widths ? *made->space : nothing();
    for (int64_t axis = 0; widths && axis < made->shape->rank; axis++)
        space = tu_space_along(&space, (int)axis, 1,
                               -(double)((const int64_t *)widths->data)[2 * axis]);
    return space;
}

static tu_space tiled(const made_call *made)
{
    tu_space space = *made->space;
    const int added = made->result->rank - space.rank;
    for (int axis = 0; axis < made->shape->rank; axis++) {
        if (made->shape->dim[axis] != made->result->dim[axis + added])
            space = tu_space_along(&space, axis, 1, NAN);
    }
    for (int i = 0; i < added; i++)
        space = tu_space_expanded(&space, 0);
    return space;
}

/* Each cell is cut into smaller ones. */
static tu_space subdivided(const made_call *made)
{
    const tu_shape *repeats = shape_of(made->call.values[1]);
    int axis = 0;
    if (!repeats || tu_argument_is_none(&made->call, 2) ||
        !tu_argument_axis(&made->call, 2, made->shape->rank, &axis))
        return nothing();
    const bool is_even =
        tu_shape_product(repeats, 0, repeats->rank) == 1 && made->result->dim[axis] > 0;
    const double step =
        is_even ? (double)made->shape->dim[axis] / (double)made->result->dim[axis] : NAN;
    return tu_space_along(made->space, axis, step, (step - 1) / 2);
}

/* As x[:, indices] or table[indices]. */
static tu_space taken(const made_call *made)
{
    tu_value *const *values = made->call.values;
    const tu_shape *table = shape_of(values[0]);
    int axis = 0;
    if (!table || (tu_argument_is_none(&made->call, 2)
                       ? table->rank != 1
                       : !tu_argument_axis(&made->call, 2, table->rank, &axis)))
        return nothing();
    if (!values[0]->space)
        return values[1]->space && axis == 0
                   ? tu_space_looked_up(values[1]->space, made->result->rank)
                   : nothing();
    int64_t position = 0;
    if (made->result->rank == table->rank)
        return tu_space_along(values[0]->space, axis, NAN, NAN);
    if (made->result->rank > table->rank || !tu_argument_integer(&made->call, 1, &position))
        return nothing();
    position += position < 0 ? table->dim[axis] : 0;
    const tu_space space = tu_space_along(values[0]->space, axis, 1, (double)position);
    return tu_space_reduced(&space, 1U << axis);
}

/* Joining */

/* What the items of a list agree on. Along an axis, each must go on where the last has ended. */
static tu_space of_items(const tu_value *list, int axis)
{
    tu_space *spaces = tu_alloc(list->count, sizeof *spaces);
    size_t known = 0;
    int64_t offset = 0;
    for (size_t i = 0; spaces && i < list->count; i++) {
        tu_value *item = list->items[i];
        const tu_shape *shape = axis < 0 ? NULL : shape_of(item);
        if (axis >= 0 && !shape)
            return nothing();
        if (item->space)
            spaces[known++] =
                shape ? tu_space_along(item->space, axis, 1, -(double)offset) : *item->space;
        offset += shape ? shape->dim[axis] : 0;
    }
    return tu_space_agreed(spaces, known);
}

static tu_space joined(const made_call *made)
{
    const tu_value *list = made->call.values[0];
    int axis = 0;
    if (list->kind != TU_VALUE_LIST || tu_argument_is_none(&made->call, 1) ||
        !tu_argument_axis(&made->call, 1, made->result->rank, &axis))
        return nothing();
    if (strcmp(made->call.syntax->name, "stack") != 0)
        return of_items(list, axis);
    const tu_space space = of_items(list, -1);
    return tu_space_is_known(&space) ? tu_space_expanded(&space, axis) : nothing();
}

/* Calls */

static space_rule *rule_for(const tu_syntax *call)
{
    static const struct {
        const char *functions;
        space_rule *rule;
    } rules[] = {
        {"zeros_like|ones_like|str|dropout|layer_norm|rms_norm|batch_norm|group_norm", unmoved},
        {"sort|argsort|topk|argtopk|take_along_axis", reordered},
        {"reshape|ravel|flatten", reshaped},
        {"concatenate|stack", joined},
        {"broadcast_to", repeated},
        {"diff", differences},
        {"expand_dims", expanded},
        {"flip", flipped},
        {"matmul", product},
        {"one_hot", with_last_axis},
        {"pad", padded},
        {"repeat", subdivided},
        {"roll", rolled},
        {"squeeze", squeezed},
        {"swapaxes", swapped},
        {"take", taken},
        {"tile", tiled},
        {"transpose", transposed},
    };
    for (size_t i = 0; i < TU_COUNT(rules); i++) {
        if (tu_choice_index(rules[i].functions, call->name) >= 0)
            return rules[i].rule;
    }
    const tu_trait trait = call->function->trait;
    if (trait == TU_ELEMENTWISE)
        return elementwise;
    /* A signature that ends in "..." has no names for the rest. */
    if (call->children.count != call->parameters->children.count || trait == TU_CREATES)
        return NULL;
    if (tu_parameter_named(call, "keepdims") >= 0)
        return reduction;
    return trait == TU_ALONG ? along_axis : NULL;
}

static bool has_space(const tu_value *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const tu_value *item = list->items[i];
        if (item->space || (item->kind == TU_VALUE_LIST && has_space(item)))
            return true;
    }
    return false;
}

static tu_space of_call(const tu_syntax *node, const tu_value *operands, tu_value *value)
{
    space_rule *rule = has_space(operands) ? rule_for(node) : NULL;
    if (!rule)
        return nothing();
    tu_value *first = operands->items[0];
    const made_call made = {{node, operands->items, node->function->variant},
                            first->space,
                            shape_of(first),
                            shape_of(value)};
    const bool is_for_several = rule == elementwise || rule == joined || rule == taken;
    return made.result && (is_for_several || (made.space && made.shape)) ? rule(&made) : nothing();
}

bool tu_follow_space(const tu_expr_env *env, const tu_syntax *node, const tu_value *operands,
                     tu_value *value)
{
    if (node->kind == TU_SYNTAX_ASSIGN)
        return env->set_space(env->context, node->name ? node->name : "x", value->space);
    if (node->kind == TU_SYNTAX_NAME) {
        tu_space space;
        if (!env->get_space(env->context, node->name, &space))
            return false;
        tu_give_space(value, &space);
    } else if (node->kind == TU_SYNTAX_LIST && has_space(operands)) {
        const tu_space items = of_items(operands, -1);
        const tu_space space = tu_space_expanded(&items, 0);
        hold_space(value, &space);
    } else if (node->kind == TU_SYNTAX_CALL && strcmp(node->name, "resize") != 0) {
        const tu_space space = of_call(node, operands, value);
        tu_give_space(value, &space);
    }
    return true;
}
