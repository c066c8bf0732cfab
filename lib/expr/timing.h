/* Follows the time axis of a sound through a program. */
#ifndef TU_EXPR_TIMING_H
#define TU_EXPR_TIMING_H

#include "expr/expr.h"
#include "expr/syntax.h"
#include "expr/value.h"

/* Sets the timing of a node's value, from the list of its children's values. */
void tu_follow_time(const tu_expr_env *env, const tu_syntax *node, const tu_value *operands,
                    tu_value *value);

#endif
