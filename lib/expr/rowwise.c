/* Whether a program may be run on slabs of x. */
#include <string.h>

#include "expr/evaluate.h"
#include "expr/large.h"

enum { LARGEST_SLAB_FACTOR = 1 << 16 };

typedef struct {
    tu_evaluation run;
    int rank;
    int leading_axes;
    const tu_syntax *statement;
    bool is_x_weak; /* Before that statement. */
} slab_check;

static bool reads_x(const tu_syntax *node)
{
    return tu_syntax_mentions(node, TU_SYNTAX_NAME, "x");
}

/* NULL if it depends on x. */
static tu_value *constant(const slab_check *check, const tu_syntax *node)
{
    return reads_x(node) ? NULL : tu_evaluate(&check->run, node);
}

static bool is_constant_integer(const slab_check *check, const tu_syntax *node, int64_t *integer)
{
    TU_SCOPE;
    tu_value *value = constant(check, node);
    return value && value->kind != TU_VALUE_NONE && tu_value_integer(value, integer);
}

/* A reduction must keep its one axis, or x's rows would end up on another axis when they meet the
 * result. So must no other argument add one. */
static bool stays_within_rows(const slab_check *check, const tu_syntax *call)
{
    const int axis_at = tu_parameter_named(call, "axis");
    const int keeps_at = tu_parameter_named(call, "keepdims");
    int64_t axis = 0;
    int64_t keeps = 1;
    for (size_t i = 1; i < call->children.count; i++) {
        TU_SCOPE;
        tu_value *value = constant(check, call->children.items[i]);
        const tu_shape *shape =
            value && value->kind != TU_VALUE_NONE ? tu_value_shape(value) : TU_SCALAR;
        if (!value || !shape || ((int)i != axis_at && shape->rank > 0))
            return false;
    }
    if (axis_at < 0 || !is_constant_integer(check, call->children.items[axis_at], &axis) ||
        (keeps_at >= 0 && !is_constant_integer(check, call->children.items[keeps_at], &keeps)))
        return false;
    axis += axis < 0 ? check->rank : 0;
    return keeps && axis >= check->leading_axes && axis < check->rank;
}

/* It is computed and copied again for each slab, so it must be small. */
static bool is_small_matrix(const slab_check *check, const tu_syntax *node)
{
    TU_SCOPE;
    tu_value *value = constant(check, node);
    const tu_shape *shape = value ? tu_value_shape(value) : NULL;
    return shape && shape->rank == 2 && tu_shape_product(shape, 0, 2) <= LARGEST_SLAB_FACTOR;
}

static bool calls(const tu_syntax *node, const char *functions)
{
    return node->kind == TU_SYNTAX_CALL && tu_choice_index(functions, node->name) >= 0;
}

/* Whether it gives only numbers from the text, among which x may have chosen. */
static bool is_weak(const slab_check *check, const tu_syntax *node)
{
    if (!reads_x(node)) {
        TU_SCOPE;
        const tu_value *value = constant(check, node);
        return value && value->is_weak;
    }
    if (node->kind == TU_SYNTAX_CALL && node->function->trait == TU_ALONG)
        return is_weak(check, node->children.items[0]);
    bool weak = node->kind == TU_SYNTAX_NAME ? check->is_x_weak : !calls(node, "cast|astype");
    for (size_t i = calls(node, "where"); weak && i < node->children.count; i++)
        weak = is_weak(check, node->children.items[i]);
    return weak;
}

/* It has not, where x chooses the numbers that the type follows. */
static bool has_steady_type(const slab_check *check, const tu_syntax *node)
{
    if (!tu_type_follows_numbers(node))
        return true;
    bool has_chosen = false;
    bool has_tensor = false;
    for (size_t i = calls(node, "where"); i < node->children.count; i++) {
        const bool weak = is_weak(check, node->children.items[i]);
        has_chosen |= weak && reads_x(node->children.items[i]);
        has_tensor |= !weak;
    }
    return !has_chosen || !has_tensor;
}

/* What does not come from x must be the same for every row of it. */
static bool is_rowwise(const slab_check *check, const tu_syntax *node)
{
    if (!reads_x(node)) {
        TU_SCOPE;
        tu_value *value = tu_syntax_mentions(node, TU_SYNTAX_ASSIGN, NULL)
                              ? NULL
                              : tu_evaluate(&check->run, node);
        if (!value || value->kind == TU_VALUE_NONE)
            return value;
        const tu_shape *shape = tu_value_shape(value);
        return shape && shape->rank <= check->rank &&
               tu_shape_product(shape, 0, check->leading_axes - check->rank + shape->rank) == 1;
    }
    const tu_trait trait = node->kind == TU_SYNTAX_CALL ? node->function->trait : TU_PLAIN;
    if (trait == TU_ALONG)
        return stays_within_rows(check, node) && is_rowwise(check, node->children.items[0]);
    if (trait == TU_MULTIPLIES)
        return check->rank > check->leading_axes &&
               is_small_matrix(check, node->children.items[1]) &&
               is_rowwise(check, node->children.items[0]);
    /* A check gives one value for all rows, so it must be a statement of its own. */
    bool ok = node->kind == TU_SYNTAX_NAME || (trait == TU_CHECKS && node == check->statement) ||
              (trait == TU_ELEMENTWISE && has_steady_type(check, node));
    if (node->kind == TU_SYNTAX_ASSIGN)
        ok = !node->name || strcmp(node->name, "x") == 0;
    for (size_t i = 0; ok && i < node->children.count; i++)
        ok = is_rowwise(check, node->children.items[i]);
    return ok;
}

bool tu_expr_is_rowwise(const tu_expr *expr, const tu_expr_env *env, const tu_shape *shape,
                        int leading_axes)
{
    TU_SCOPE;
    slab_check check = {.rank = shape->rank, .leading_axes = leading_axes};
    bool ok = !tu_expr_draws(expr) && tu_evaluation_start(&check.run, expr, env);
    for (size_t i = 0; ok && i < expr->statements->children.count; i++) {
        check.statement = expr->statements->children.items[i];
        ok = is_rowwise(&check, check.statement);
        if (ok && check.statement->kind == TU_SYNTAX_ASSIGN)
            check.is_x_weak = is_weak(&check, check.statement->children.items[0]);
    }
    return ok;
}
