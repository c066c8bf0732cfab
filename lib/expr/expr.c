#include "expr/expr.h"

#include <string.h>

#include "expr/builtins.h"
#include "expr/evaluate.h"
#include "expr/functions.h"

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

bool tu_syntax_mentions(const tu_syntax *node, tu_syntax_kind kind, const char *name)
{
    bool found = node->kind == kind && (!name || strcmp(node->name ? node->name : "x", name) == 0);
    for (size_t i = 0; !found && i < node->children.count; i++)
        found = tu_syntax_mentions(node->children.items[i], kind, name);
    return found;
}

static int count_reads(const tu_syntax *node, const char *name)
{
    if (node->function && node->function->call == tu_call_measure &&
        node->children.items[0]->kind == TU_SYNTAX_NAME)
        return 0;
    int count = node->kind == TU_SYNTAX_NAME && strcmp(node->name, name) == 0;
    for (size_t i = 0; i < node->children.count; i++)
        count += count_reads(node->children.items[i], name);
    return count;
}

int tu_syntax_uses(const tu_syntax *statements, const tu_syntax *assignment, const char *name)
{
    size_t next = 0;
    while (assignment && next < statements->children.count &&
           statements->children.items[next] != assignment)
        next++;
    int count = 0;
    for (next += assignment != NULL; next < statements->children.count; next++) {
        const tu_syntax *statement = statements->children.items[next];
        count += count_reads(statement, name);
        if (tu_syntax_mentions(statement, TU_SYNTAX_ASSIGN, name))
            return count;
    }
    return count + 1;
}

int tu_expr_uses(const tu_expr *expr, const char *name)
{
    return tu_syntax_uses(expr->statements, NULL, name);
}

bool tu_expr_reads(const tu_expr *expr, const char *name)
{
    return tu_syntax_mentions(expr->statements, TU_SYNTAX_NAME, name);
}

bool tu_expr_assigns(const tu_expr *expr, const char *name)
{
    return tu_syntax_mentions(expr->statements, TU_SYNTAX_ASSIGN, name);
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
