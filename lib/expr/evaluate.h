/* Walks a program's tree. */
#ifndef TU_EXPR_EVALUATE_H
#define TU_EXPR_EVALUATE_H

#include "core/record.h"
#include "expr/expr.h"
#include "expr/syntax.h"
#include "expr/value.h"

/* One run of a program. A name that is given numbers from the text is stored as f32, but for as
 * long as it has that tensor, the program still sees the numbers. */
typedef struct {
    const char *text;
    const tu_expr_env *env;
    tu_record *assigned;
    tu_record *numbers;
    const tu_syntax *statements;
} tu_evaluation;

/* What it creates belongs to the scope. */
bool tu_evaluation_start(tu_evaluation *run, const tu_expr *expr, const tu_expr_env *env);

/* An error points at the innermost part of the text that failed. */
tu_value *tu_evaluate(const tu_evaluation *run, const tu_syntax *node);

#endif
