#include "expr/evaluate.h"

#include "core/arrangement.h"
#include "expr/functions.h"
#include "expr/large.h"
#include "expr/space.h"
#include "expr/timing.h"
#include "expr/tuple.h"
#include "op/array/index.h"
#include "op/cast.h"

static tu_value *look_up(const tu_evaluation *run, const tu_syntax *node)
{
    const tu_expr_env *env = run->env;
    const char *name = node->name;
    tu_tensor *assigned = tu_record_get(run->assigned, name);
    const tu_sparse *sparse = NULL;
    if (!env->assign && tu_has_sparse(run->assigned, name))
        return tu_value_of_sparse(tu_record_sparse(run->assigned, name));
    if (env->get_sparse && (env->assign || !assigned) &&
        !env->get_sparse(env->context, name, &sparse))
        return NULL;
    if (sparse)
        return tu_value_of_sparse(sparse);
    tu_tensor *found = assigned && !env->assign ? assigned : env->lookup(env->context, name);
    if (!found && node->tensor)
        return tu_value_of_term(tu_term_weak(node->tensor));
    tu_tensor *numbers = found == assigned ? tu_record_get(run->numbers, name) : NULL;
    return tu_value_of_term(numbers ? tu_term_weak(numbers) : tu_term_of(found));
}

static tu_tensor *narrow_numbers(void *state, tu_tensor *numbers)
{
    (void)state;
    const tu_dtype dtype = tu_is_complex(numbers->dtype) ? TU_C64 : TU_F32;
    return tu_is_stored(numbers) ? tu_stored_map(numbers, dtype, narrow_numbers, NULL)
                                 : tu_convert(numbers, dtype);
}

static tu_value *assign(const tu_evaluation *run, const tu_syntax *node, tu_value *value)
{
    const tu_expr_env *env = run->env;
    const char *name = node->name ? node->name : "x";
    if (value->sparse && (env->set_sparse || !env->assign))
        return (env->assign ? env->set_sparse(env->context, name, value->sparse)
                            : tu_record_set_sparse(run->assigned, name, value->sparse))
                   ? value
                   : NULL;
    tu_tensor *tensor = tu_value_tensor(value);
    if (!tu_remove_sparse(run->assigned, name))
        return NULL;
    if (tu_is_read_once(tensor) && tu_syntax_uses(run->statements, node, name) > 1)
        tensor = value->term->tensor = tu_as_stored(tu_seekable(tensor));
    if (!tensor)
        return NULL;
    const bool is_exact = tensor->shape.rank > 0 && tu_choice_index("spacing|affine", name) >= 0;
    tu_tensor *stored = value->is_weak && tu_is_inexact(tensor->dtype) && !is_exact
                            ? narrow_numbers(NULL, tensor)
                            : tensor;
    /* Only what may be looked up here is kept: anything else would hold its memory for nothing. */
    const bool is_kept = value->is_weak || !env->assign;
    if (!stored || (is_kept && !tu_record_set(run->assigned, name, stored)))
        return NULL;
    if (value->is_weak ? !tu_record_set(run->numbers, name, tensor)
                       : tu_record_get(run->numbers, name) && !tu_record_remove(run->numbers, name))
        return NULL;
    return !env->assign || env->assign(env->context, name, stored) ? value : NULL;
}

static bool as_subscript(tu_value *value, tu_subscript *subscript)
{
    if (value->kind == TU_VALUE_NONE || value->kind == TU_VALUE_ELLIPSIS) {
        subscript->kind =
            value->kind == TU_VALUE_NONE ? TU_SUBSCRIPT_NEW_AXIS : TU_SUBSCRIPT_ELLIPSIS;
        return true;
    }
    if (value->kind != TU_VALUE_SLICE) {
        *subscript = (tu_subscript){TU_SUBSCRIPT_TENSOR, tu_value_tensor(value)};
        return subscript->tensor;
    }
    tu_value *const *parts = value->items;
    *subscript = (tu_subscript){TU_SUBSCRIPT_SLICE, .step = 1};
    if (parts[2]->kind != TU_VALUE_NONE && !tu_value_integer(parts[2], &subscript->step))
        return false;
    subscript->stop = subscript->step < 0 ? -INT64_MAX : INT64_MAX;
    subscript->start = -subscript->stop;
    return (parts[0]->kind == TU_VALUE_NONE || tu_value_integer(parts[0], &subscript->start)) &&
           (parts[1]->kind == TU_VALUE_NONE || tu_value_integer(parts[1], &subscript->stop));
}

static tu_value *view_of(tu_value *object, const tu_subscript *subscripts, size_t count)
{
    tu_view view;
    if (!tu_value_view(object, &view) || !tu_view_index(&view, subscripts, count))
        return NULL;
    tu_value *result = tu_value_of_view(&view);
    if (object->is_weak)
        result = tu_value_weakened(result);
    if (result && count == 1 && subscripts[0].kind == TU_SUBSCRIPT_SLICE)
        result->tuple = object->tuple;
    return result;
}

static tu_value *chosen_result(const tu_value *operands)
{
    const tu_value *results = operands->items[0];
    const int64_t count = (int64_t)results->count;
    int64_t index = 0;
    if (operands->count != 2 || !tu_value_integer(operands->items[1], &index) || index < -count ||
        index >= count)
        return tu_fail_usage_null("the subscript of %zu results is one number, from 0 to %zu",
                                  results->count, results->count - 1);
    return results->items[index < 0 ? index + count : index];
}

static tu_value *subscripted(const tu_syntax *node, const tu_value *operands)
{
    tu_value *object = operands->items[0];
    if (object->tuple == TU_SEVERAL_RESULTS)
        return chosen_result(operands);
    const bool unpacks = node->is_tuple && operands->items[1]->tuple == TU_WRITTEN_TUPLE;
    const tu_value *given =
        unpacks ? tu_value_list(operands->items[1])
                : &(tu_value){.items = operands->items + 1, .count = operands->count - 1};
    if (!given)
        return NULL;
    const size_t count = given->count;
    tu_subscript *subscripts = tu_alloc(count, sizeof *subscripts);
    if (!subscripts)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!as_subscript(given->items[i], &subscripts[i]))
            return NULL;
    }
    tu_value *result = NULL;
    if (tu_stored_value(object) && !tu_subscript_stored(object, subscripts, count, &result))
        return NULL;
    result = result ? result : view_of(object, subscripts, count);
    tu_follow_subscripts(object, given, subscripts, result);
    return result;
}

static uint64_t draws_before(const tu_syntax *node, const tu_syntax *draw)
{
    uint64_t count =
        node->function && node->function->trait == TU_DRAWS && node->span.end < draw->span.end;
    for (size_t i = 0; i < node->children.count; i++)
        count += draws_before(node->children.items[i], draw);
    return count;
}

static tu_random generator_for(const tu_evaluation *run, const tu_syntax *draw)
{
    return tu_random_fork(&run->env->random, run->env->counts_draws
                                                 ? draws_before(run->statements, draw)
                                                 : (uint64_t)(draw->span.end - run->text));
}

static tu_value *called(const tu_evaluation *run, const tu_syntax *node, const tu_value *operands)
{
    const tu_function *function = node->function;
    tu_arguments call = {node, operands->items, function->variant, run->env};
    tu_builtin *on_tuples = tu_tuple_operator(&call);
    if (on_tuples)
        return on_tuples(&call);
    if (function->trait == TU_DRAWS)
        call.random = generator_for(run, node);
    tu_value *result = NULL;
    if (!tu_call_on_stored(run->text, &call, &result))
        return NULL;
    result = result ? result : function->call(&call);
    const tu_value *values =
        function->trait == TU_MULTIPLIES ? operands : operands->items[function->trait == TU_PLACES];
    return function->trait < TU_CREATES && values->is_weak ? tu_value_weakened(result) : result;
}

/* `operands` is a list of the children's values. */
static tu_value *combine(const tu_evaluation *run, const tu_syntax *node, tu_value *operands)
{
    const bool takes_stored = node->kind == TU_SYNTAX_CALL || node->kind == TU_SYNTAX_ASSIGN;
    if (!takes_stored &&
        !tu_settle_values(operands->items, node->kind == TU_SYNTAX_INDEX, operands->count))
        return NULL;
    switch (node->kind) {
    case TU_SYNTAX_LITERAL:
        return tu_value_of_term(tu_term_weak(node->tensor));
    case TU_SYNTAX_NAME:
        return look_up(run, node);
    case TU_SYNTAX_INDEX:
        return subscripted(node, operands);
    case TU_SYNTAX_CALL:
        return called(run, node, operands);
    case TU_SYNTAX_ASSIGN:
        return assign(run, node, operands->items[0]);
    case TU_SYNTAX_NONE:
        operands->kind = TU_VALUE_NONE;
        return operands;
    case TU_SYNTAX_ELLIPSIS:
        operands->kind = TU_VALUE_ELLIPSIS;
        return operands;
    case TU_SYNTAX_SLICE:
        operands->kind = TU_VALUE_SLICE;
        return operands;
    default:
        operands->tuple = node->is_tuple ? TU_WRITTEN_TUPLE : TU_NO_TUPLE;
        return operands;
    }
}

static tu_value *value_of(const tu_evaluation *run, const tu_syntax *node, tu_value *operands)
{
    tu_value *value = combine(run, node, operands);
    if (value && value->sparse)
        return value;
    if (value && run->env->timing)
        tu_follow_time(run->env, node, operands, value);
    if (value && run->env->get_space && !tu_follow_space(run->env, node, operands, value))
        value = NULL;
    return value ? value : tu_blame_span(run->text, node->span);
}

/* It is computed, and outlasts the field that it may have come from, as in a, b = b, a. */
static tu_value *held_item(const tu_evaluation *run, const tu_syntax *target, tu_value *whole,
                           size_t index)
{
    tu_value *operands[] = {whole, tu_value_of_term(tu_term_integer((int64_t)index))};
    tu_value *item = whole->kind == TU_VALUE_LIST ? whole->items[index]
                     : operands[1]
                         ? value_of(run, &(tu_syntax){TU_SYNTAX_INDEX, target->span},
                                    &(tu_value){TU_VALUE_LIST, .items = operands, .count = 2})
                         : NULL;
    tu_tensor *tensor = tu_value_tensor(item);
    return tensor && tu_adopt(tu_retain(tensor)) ? item : tu_blame_span(run->text, target->span);
}

/* An environment may note what each assignment has read. Reading the one before hands that on. */
static bool assign_each(const tu_evaluation *run, tu_syntax *const *targets, tu_value **items,
                        size_t count)
{
    const tu_expr_env *env = run->env;
    const char *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!items[i])
            continue;
        if ((previous && env->assign && !env->lookup(env->context, previous)) ||
            !value_of(run, targets[i], &(tu_value){TU_VALUE_LIST, .items = items + i, .count = 1}))
            return false;
        previous = targets[i]->name;
    }
    return true;
}

static tu_value *unpack(const tu_evaluation *run, const tu_syntax *node)
{
    tu_value *whole = tu_evaluate(run, node->children.items[0]);
    if (!whole)
        return NULL;
    tu_syntax *const *targets = node->children.items + 1;
    const size_t wanted = node->children.count - 1;
    size_t rest_at = 0;
    while (rest_at < wanted && targets[rest_at]->kind != TU_SYNTAX_ELLIPSIS)
        rest_at++;
    const tu_shape *shape =
        whole->kind == TU_VALUE_LIST ? TU_SHAPE((int64_t)whole->count) : tu_value_shape(whole);
    tu_value **items = tu_alloc(wanted, sizeof(tu_value *));
    if (!shape || !items || !tu_settle_values(&whole, 0, 1))
        return tu_blame_span(run->text, node->span);
    const size_t count = shape->rank > 0 ? (size_t)shape->dim[0] : 1;
    if (shape->rank == 0 || (rest_at < wanted ? count + 1 < wanted : count != wanted)) {
        tu_error_set(TU_ERROR_DATA, "cannot unpack %zu into %zu", count, wanted);
        return tu_blame_span(run->text, node->span);
    }
    for (size_t i = 0; i < wanted; i++) {
        if (targets[i]->kind == TU_SYNTAX_ASSIGN &&
            !(items[i] = held_item(run, targets[i], whole, i < rest_at ? i : count + i - wanted)))
            return NULL;
    }
    return assign_each(run, targets, items, wanted) ? whole : NULL;
}

tu_value *tu_evaluate(const tu_evaluation *run, const tu_syntax *node)
{
    if (node->kind == TU_SYNTAX_UNPACK)
        return unpack(run, node);
    const size_t count = node->children.count;
    tu_value *operands = tu_alloc(1, sizeof *operands + count * sizeof(tu_value *));
    if (!operands)
        return NULL;
    *operands =
        (tu_value){TU_VALUE_LIST, true, .items = (tu_value **)(operands + 1), .count = count};
    for (size_t i = 0; i < count; i++) {
        operands->items[i] = tu_evaluate(run, node->children.items[i]);
        if (!operands->items[i])
            return NULL;
        operands->is_weak &= operands->items[i]->is_weak;
    }
    return value_of(run, node, operands);
}

bool tu_evaluation_start(tu_evaluation *run, const tu_expr *expr, const tu_expr_env *env)
{
    *run = (tu_evaluation){expr->text, env, tu_record_new(), tu_record_new(), expr->statements};
    return run->assigned && run->numbers;
}
