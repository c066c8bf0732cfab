/* What an expression gives, and the forms in which functions take their arguments. Values belong
 * to the scope. A function that returns a pointer gives NULL for NULL. */
#ifndef TU_EXPR_VALUE_H
#define TU_EXPR_VALUE_H

#include "expr/expr.h"
#include "expr/syntax.h"
#include "op/array/term.h"
#include "op/array/view.h"

typedef enum {
    TU_VALUE_TERM,
    TU_VALUE_VIEW,
    TU_VALUE_LIST,
    TU_VALUE_SLICE,
    TU_VALUE_NONE,
    TU_VALUE_ELLIPSIS,
} tu_value_kind;

typedef struct tu_value {
    tu_value_kind kind;
    bool is_weak;
    tu_term *term; /* A view or a list also has one, once it has been asked for. */
    tu_view *view;
    struct tu_value **items;
    size_t count;
} tu_value;

tu_value *tu_value_of_term(tu_term *term);
tu_value *tu_value_of(tu_tensor *tensor);
tu_value *tu_value_of_view(const tu_view *view);

/* The same elements, as if they were numbers in the text. */
tu_value *tu_value_weakened(tu_value *value);

/* A list is stacked. */
tu_term *tu_value_term(tu_value *value);
tu_tensor *tu_value_tensor(tu_value *value);
bool tu_value_view(tu_value *value, tu_view *view);

/* Its shape, without computing its elements. */
const tu_shape *tu_value_shape(tu_value *value);

/* One whole number. */
bool tu_value_integer(tu_value *value, int64_t *integer);

typedef struct {
    tu_tensor **items;
    size_t count;
} tu_parts;

/* A list's items, or a tensor's rows: at least one, and all in the type that they meet in. */
bool tu_value_parts(tu_value *value, tu_parts *parts);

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
