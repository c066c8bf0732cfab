#include "expr/expr.h"

#include <string.h>

#include "expr/evaluate.h"
#include "expr/functions.h"

enum { LARGEST_SLAB_FACTOR = 1 << 16 };

const tu_expr *tu_expr_compile(const char *text)
{
    tu_expr *expr = tu_alloc(1, sizeof *expr);
    if (!expr)
        return NULL;
    expr->text = tu_sprintf("%s", text);
    expr->statements = expr->text ? tu_parse_program(expr->text) : NULL;
    return expr->statements ? expr : NULL;
}

static bool run_statements(const tu_expr *expr, const tu_expr_env *env, tu_tensor **last)
{
    tu_evaluation run;
    if (!tu_evaluation_start(&run, expr, env))
        return false;
    const size_t count = expr->statements->children.count;
    for (size_t i = 0; i < count; i++) {
        TU_SCOPE;
        tu_value *value = tu_evaluate(&run, expr->statements->children.items[i]);
        if (!value)
            return false;
        if (last && i + 1 == count)
            *last = tu_escape(tu_value_tensor(value));
    }
    return true;
}

bool tu_expr_run(const tu_expr *expr, const tu_expr_env *env)
{
    return run_statements(expr, env, NULL);
}

tu_tensor *tu_expr_evaluate(const tu_expr *expr, const tu_expr_env *env)
{
    tu_tensor *last = NULL;
    return run_statements(expr, env, &last) ? last : NULL;
}

/* Whether the tree has a name or an assignment with this name, or with any. */
static bool mentions(const tu_syntax *node, tu_syntax_kind kind, const char *name)
{
    bool found = node->kind == kind && (!name || strcmp(node->name ? node->name : "x", name) == 0);
    for (size_t i = 0; !found && i < node->children.count; i++)
        found = mentions(node->children.items[i], kind, name);
    return found;
}

bool tu_expr_reads(const tu_expr *expr, const char *name)
{
    return mentions(expr->statements, TU_SYNTAX_NAME, name);
}

bool tu_expr_assigns(const tu_expr *expr, const char *name)
{
    return mentions(expr->statements, TU_SYNTAX_ASSIGN, name);
}

static const tu_syntax *only_child(const tu_syntax *node)
{
    return node && node->children.count == 1 ? node->children.items[0] : NULL;
}

bool tu_expr_only_applies(const tu_expr *expr, const char *function)
{
    const tu_syntax *call = only_child(only_child(expr->statements));
    const tu_syntax *operand = only_child(call);
    return operand && operand->kind == TU_SYNTAX_NAME && call->kind == TU_SYNTAX_CALL &&
           call->function == tu_function_named(function) && tu_expr_reads(expr, "x") &&
           tu_expr_assigns(expr, "x");
}

static bool draws(const tu_syntax *node)
{
    bool found = node->function && node->function->trait == TU_DRAWS;
    for (size_t i = 0; !found && i < node->children.count; i++)
        found = draws(node->children.items[i]);
    return found;
}

bool tu_expr_draws(const tu_expr *expr)
{
    return draws(expr->statements);
}

/* Of an x whose first axis may stand for several. */
typedef struct {
    tu_evaluation run;
    int rank;
    bool is_folded;
} slab_check;

static bool is_constant_integer(const slab_check *check, const tu_syntax *node, int64_t *integer)
{
    TU_SCOPE;
    tu_value *value = mentions(node, TU_SYNTAX_NAME, "x") ? NULL : tu_evaluate(&check->run, node);
    return value && value->kind != TU_VALUE_NONE && tu_value_integer(value, integer);
}

/* Its arguments start with x and one axis. A reduction must keep that, or x's rows would end up on
 * another axis when they meet the result. */
static bool stays_within_rows(const slab_check *check, const tu_syntax *call)
{
    const size_t last = call->children.count - 1;
    int64_t axis = 0;
    int64_t keeps = 1;
    for (size_t i = 1; i <= last; i++) {
        if (mentions(call->children.items[i], TU_SYNTAX_NAME, "x"))
            return false;
    }
    if (!is_constant_integer(check, call->children.items[1], &axis) ||
        (strcmp(tu_parameter_name(call, last), "keepdims") == 0 &&
         !is_constant_integer(check, call->children.items[last], &keeps)))
        return false;
    return keeps &&
           (axis < 0 ? axis > -check->rank : axis > 0 && axis < check->rank && !check->is_folded);
}

/* It is computed and copied again for each slab, so it must be small. */
static bool is_small_matrix(const slab_check *check, const tu_syntax *node)
{
    TU_SCOPE;
    tu_value *value = mentions(node, TU_SYNTAX_NAME, "x") ? NULL : tu_evaluate(&check->run, node);
    const tu_shape *shape = value ? tu_value_shape(value) : NULL;
    return shape && shape->rank == 2 && tu_shape_product(shape, 0, 2) <= LARGEST_SLAB_FACTOR;
}

/* What does not come from x must be the same for every row of it. */
static bool is_rowwise(const slab_check *check, const tu_syntax *node)
{
    if (!mentions(node, TU_SYNTAX_NAME, "x")) {
        TU_SCOPE;
        tu_value *value = node->kind == TU_SYNTAX_ASSIGN ? NULL : tu_evaluate(&check->run, node);
        if (!value || value->kind == TU_VALUE_NONE)
            return value;
        const tu_shape *shape = tu_value_shape(value);
        return shape &&
               (shape->rank < check->rank || (shape->rank == check->rank && shape->dim[0] == 1));
    }
    const tu_trait trait = node->kind == TU_SYNTAX_CALL ? node->function->trait : TU_PLAIN;
    if (trait == TU_ALONG)
        return stays_within_rows(check, node) && is_rowwise(check, node->children.items[0]);
    if (trait == TU_MULTIPLIES)
        return check->rank > 1 && is_small_matrix(check, node->children.items[1]) &&
               is_rowwise(check, node->children.items[0]);
    bool ok = node->kind == TU_SYNTAX_NAME || trait == TU_ELEMENTWISE || trait == TU_CHECKS;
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
    slab_check check = {.rank = shape->rank - leading_axes + 1, .is_folded = leading_axes > 1};
    bool ok = !tu_expr_draws(expr) && tu_evaluation_start(&check.run, expr, env);
    for (size_t i = 0; ok && i < expr->statements->children.count; i++)
        ok = is_rowwise(&check, expr->statements->children.items[i]);
    return ok;
}
