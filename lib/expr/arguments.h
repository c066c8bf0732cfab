/* The forms in which functions take their arguments. */
#ifndef TU_EXPR_ARGUMENTS_H
#define TU_EXPR_ARGUMENTS_H

#include "expr/expr.h"
#include "expr/syntax.h"
#include "expr/value.h"

/* One call of a function. */
typedef struct {
    const tu_syntax *syntax;
    tu_value **values; /* One for each parameter. */
    int variant;
    const tu_expr_env *env;
    tu_random random;
} tu_arguments;

typedef struct {
    int64_t items[TU_MAX_RANK];
    int count;
} tu_numbers;

static inline bool tu_argument_is_none(const tu_arguments *call, size_t index)
{
    return call->values[index]->kind == TU_VALUE_NONE;
}

/* These name the parameter in their errors. */
tu_term *tu_argument_term(const tu_arguments *call, size_t index);
tu_tensor *tu_argument_tensor(const tu_arguments *call, size_t index);
bool tu_argument_integer(const tu_arguments *call, size_t index, int64_t *integer);
bool tu_argument_real(const tu_arguments *call, size_t index, double *real);
const char *tu_argument_text(const tu_arguments *call, size_t index);
bool tu_argument_dtype(const tu_arguments *call, size_t index, tu_dtype *dtype);

/* The position of a word among choices such as "a|b". */
bool tu_argument_choice(const tu_arguments *call, size_t index, const char *choices, int *choice);

/* One whole number, or a list with no more than a tensor has axes. */
bool tu_argument_numbers(const tu_arguments *call, size_t index, tu_numbers *numbers);
bool tu_argument_shape(const tu_arguments *call, size_t index, tu_shape *shape);

/* Axes of a tensor of this rank, counted from 0: one; each in a list, where None means all; and
 * those as a set, with bit i for axis i. None may come twice. */
bool tu_argument_axis(const tu_arguments *call, size_t index, int rank, int *axis);
bool tu_argument_axis_list(const tu_arguments *call, size_t index, int rank, tu_numbers *axes);
bool tu_argument_axes(const tu_arguments *call, size_t index, int rank, unsigned *axes);

/* The first argument with the axis in argument `index`. If that is None, it is flattened. */
tu_tensor *tu_argument_along(const tu_arguments *call, size_t index, int *axis);

#endif
