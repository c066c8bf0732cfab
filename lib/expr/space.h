/* Follows the space of core/space.h through a program. It looks at shapes, axes and subscripts, but
 * never at a value's elements, which may be stored. What it does not know has no space. */
#ifndef TU_EXPR_SPACE_H
#define TU_EXPR_SPACE_H

#include "expr/expr.h"
#include "expr/syntax.h"
#include "expr/value.h"
#include "op/array/index.h"

/* Sets the space of a node's value, from the list of its children's values. Subscripts and resize
 * have set their own. Of an assignment, it tells the environment. */
bool tu_follow_space(const tu_expr_env *env, const tu_syntax *node, const tu_value *operands,
                     tu_value *value);

/* Sets the space of object[given], which has been worked out. `given` is a list. */
void tu_follow_subscripts(tu_value *object, const tu_value *given, const tu_subscript *subscripts,
                          tu_value *result);

/* Gives a value a copy of the space, if that is known and has its rank. */
void tu_give_space(tu_value *value, const tu_space *space);

/* The space of table[indices] or take(table, indices), for a table without one. */
tu_space tu_space_looked_up(const tu_space *indices, int rank);

#endif
