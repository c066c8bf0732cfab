/* What the rules of expr/space.h share. */
#ifndef TU_EXPR_SPACE_RULES_H
#define TU_EXPR_SPACE_RULES_H

#include "expr/arguments.h"

/* A call that has been made, and so has good arguments. */
typedef struct {
    tu_arguments call;
    const tu_space *space; /* Of its first argument, as the shape is. */
    const tu_shape *shape;
    const tu_shape *result;
} tu_made_call;

/* A table of them ends with one that has no functions. */
typedef struct {
    const char *functions;
    tu_space (*follow)(const tu_made_call *made);
    bool is_for_several; /* Then the first argument's space and shape may be NULL. */
} tu_space_rule;

extern const tu_space_rule tu_space_moves[];

static inline tu_space tu_no_space(void)
{
    return tu_space_unknown(0);
}

/* NULL for what is no tensor, and for a list that nothing has stacked. */
static inline const tu_shape *tu_known_shape(tu_value *value)
{
    return value->term || value->view ? tu_value_shape(value) : NULL;
}

/* The set of axes in the parameter of this name; false if there is none. */
bool tu_made_axes(const tu_made_call *made, const char *parameter, int rank, unsigned *axes);

/* What the items of a list agree on. Along the axis, unless that is -1, each must go on where the
 * last has ended. */
tu_space tu_space_of_items(const tu_value *list, int axis);

#endif
