/* Most functions are followed by their trait, and by their parameters `axis` and `keepdims`. Those
 * that move elements have a rule each, most of them in space_moves.c. */
#include "expr/space.h"

#include <math.h>
#include <string.h>

#include "expr/builtins.h"
#include "expr/large.h"
#include "expr/space_rules.h"

static void hold_space(tu_value *value, const tu_space *space)
{
    tu_space *copy = tu_space_is_known(space) ? tu_alloc(1, sizeof *copy) : NULL;
    if (copy)
        *copy = *space;
    value->space = copy;
}

void tu_give_space(tu_value *value, const tu_space *space)
{
    const tu_shape *shape = tu_known_shape(value);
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
        return tu_no_space();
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

static tu_space elementwise(const tu_made_call *made)
{
    const size_t count = made->call.syntax->children.count;
    tu_space *spaces = tu_alloc(count, sizeof *spaces);
    size_t known = 0;
    for (size_t i = 0; spaces && i < count; i++) {
        tu_value *operand = made->call.values[i];
        const tu_shape *shape = operand->space ? tu_known_shape(operand) : NULL;
        if (shape)
            spaces[known++] = broadcast(operand->space, shape, made->result);
    }
    return tu_space_agreed(spaces, known);
}

static tu_space repeated(const tu_made_call *made)
{
    return broadcast(made->space, made->shape, made->result);
}

static tu_space unmoved(const tu_made_call *made)
{
    return tu_shape_equal(made->shape, made->result) ? *made->space : tu_no_space();
}

/* Work along axes */

bool tu_made_axes(const tu_made_call *made, const char *parameter, int rank, unsigned *axes)
{
    const int place = tu_parameter_named(made->call.syntax, parameter);
    return place >= 0 && tu_argument_axes(&made->call, (size_t)place, rank, axes);
}

static bool moved_axes(const tu_made_call *made, unsigned *axes)
{
    const bool has_several = tu_parameter_named(made->call.syntax, "axes") >= 0;
    return tu_made_axes(made, has_several ? "axes" : "axis", made->shape->rank, axes);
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
static tu_space reduction(const tu_made_call *made)
{
    const int keeps_at = tu_parameter_named(made->call.syntax, "keepdims");
    unsigned axes = 0;
    int64_t keeps = 0;
    if (!tu_made_axes(made, "axis", made->shape->rank, &axes) ||
        !tu_argument_integer(&made->call, (size_t)keeps_at, &keeps))
        return tu_no_space();
    tu_shape shape = tu_reduced_shape(made->shape, axes, keeps);
    tu_space space = keeps ? *made->space : tu_space_reduced(made->space, axes);
    for (int axis = 0; shape.rank < made->result->rank; axis++) {
        tu_shape_insert(&shape, axis, made->result->dim[axis]);
        space = tu_space_expanded(&space, 0);
    }
    return tu_shape_equal(&shape, made->result) ? space : tu_no_space();
}

/* The values along the axis are no longer where they were. */
static tu_space reordered(const tu_made_call *made)
{
    unsigned axes = 0;
    return moved_axes(made, &axes) ? along_each(made->space, axes, NAN, NAN) : tu_no_space();
}

static tu_space along_axis(const tu_made_call *made)
{
    return tu_shape_equal(made->shape, made->result) ? *made->space : reordered(made);
}

/* A difference lies between its two values. */
static tu_space differences(const tu_made_call *made)
{
    const int prepends_at = tu_parameter_named(made->call.syntax, "prepend");
    const int appends_at = tu_parameter_named(made->call.syntax, "append");
    const bool is_extended =
        (prepends_at >= 0 && !tu_argument_is_none(&made->call, (size_t)prepends_at)) ||
        (appends_at >= 0 && !tu_argument_is_none(&made->call, (size_t)appends_at));
    unsigned axes = 0;
    if (made->result->rank != made->shape->rank ||
        !tu_made_axes(made, "axis", made->shape->rank, &axes) || axes == 0)
        return tu_no_space();
    const int axis = __builtin_ctz(axes);
    const double lost = (double)(made->shape->dim[axis] - made->result->dim[axis]);
    return tu_space_along(made->space, axis, 1, is_extended ? NAN : lost / 2);
}

static tu_space rolled(const tu_made_call *made)
{
    unsigned axes = 0;
    return moved_axes(made, &axes) ? along_each(made->space, axes, 1, NAN) : tu_no_space();
}

/* The last axis is summed over; a matrix puts another in its place. */
static tu_space product(const tu_made_call *made)
{
    const tu_shape *factor = tu_known_shape(made->call.values[1]);
    if (!factor || factor->rank > 2 || made->shape->rank == 0)
        return tu_no_space();
    const int last = made->shape->rank - 1;
    const tu_space space = tu_space_reduced(made->space, 1U << last);
    return factor->rank == 2 ? tu_space_expanded(&space, last) : space;
}

static tu_space with_last_axis(const tu_made_call *made)
{
    return tu_space_expanded(made->space, made->space->rank);
}

/* Calls */

static tu_space_rule rule_for(const tu_syntax *call)
{
    static const tu_space_rule rules[] = {
        {"zeros_like|ones_like|str|dropout|layer_norm|rms_norm|batch_norm|group_norm|interp",
         unmoved},
        {"sort|argsort|topk|argtopk|take_along_axis|" TU_TRANSFORMS, reordered},
        {"broadcast_to", repeated},
        {"diff", differences},
        {"matmul", product},
        {"one_hot", with_last_axis},
        {"roll|fftshift|ifftshift", rolled},
        {0},
    };
    static const tu_space_rule *const tables[] = {rules, tu_space_moves};
    for (size_t i = 0; i < TU_COUNT(tables); i++) {
        for (const tu_space_rule *rule = tables[i]; rule->functions; rule++) {
            if (tu_choice_index(rule->functions, call->name) >= 0)
                return *rule;
        }
    }
    const tu_trait trait = call->function->trait;
    if (trait == TU_ELEMENTWISE)
        return (tu_space_rule){.follow = elementwise, .is_for_several = true};
    /* A signature that ends in "..." has no names for the rest. */
    if (call->children.count != call->parameters->children.count || trait == TU_CREATES)
        return (tu_space_rule){0};
    if (tu_parameter_named(call, "keepdims") >= 0)
        return (tu_space_rule){.follow = reduction};
    return (tu_space_rule){.follow = trait == TU_ALONG ? along_axis : NULL};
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
    const tu_space_rule rule = has_space(operands) ? rule_for(node) : (tu_space_rule){0};
    if (!rule.follow)
        return tu_no_space();
    tu_value *first = operands->items[0];
    const tu_made_call made = {{node, operands->items, node->function->variant},
                               first->space,
                               tu_known_shape(first),
                               tu_known_shape(value)};
    return made.result && (rule.is_for_several || (made.space && made.shape)) ? rule.follow(&made)
                                                                              : tu_no_space();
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
        const tu_space items = tu_space_of_items(operands, -1);
        const tu_space space = tu_space_expanded(&items, 0);
        hold_space(value, &space);
    } else if (node->kind == TU_SYNTAX_CALL && strcmp(node->name, "resize") != 0) {
        const tu_space space = of_call(node, operands, value);
        tu_give_space(value, &space);
    }
    return true;
}
