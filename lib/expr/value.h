/* What an expression gives. Values belong to the scope. A function that returns a pointer gives
 * NULL for NULL. */
#ifndef TU_EXPR_VALUE_H
#define TU_EXPR_VALUE_H

#include "core/sound.h"
#include "core/space.h"
#include "op/array/term.h"
#include "op/array/view.h"
#include "op/sparse/sparse.h"

typedef enum {
    TU_VALUE_TERM,
    TU_VALUE_VIEW,
    TU_VALUE_LIST,
    TU_VALUE_SLICE,
    TU_VALUE_NONE,
    TU_VALUE_ELLIPSIS,
    TU_VALUE_SPARSE, /* Asking for its term or its shape fails, and names dense(). */
} tu_value_kind;

/* Whether Python would have a tuple here. */
typedef enum {
    TU_NO_TUPLE,
    TU_SHAPE_TUPLE,     /* A shape, or a slice of one. */
    TU_WRITTEN_TUPLE,   /* One in parentheses, or what was made of that. */
    TU_SEVERAL_RESULTS, /* A list that a function gave, which is never stacked unasked. */
} tu_tuple_kind;

typedef struct tu_value {
    tu_value_kind kind;
    bool is_weak;
    tu_term *term; /* A view or a list also has one, once it has been asked for. */
    tu_view *view;
    struct tu_value **items;
    size_t count;
    tu_tuple_kind tuple;
    tu_timing timing;
    const tu_space *space; /* NULL if it has none. */
    const tu_sparse *sparse;
} tu_value;

tu_value *tu_value_of_term(tu_term *term);
tu_value *tu_value_of(tu_tensor *tensor);
tu_value *tu_value_of_sparse(const tu_sparse *sparse);
tu_value *tu_value_of_view(const tu_view *view);

/* A function's results; NULL if one of them is. */
tu_value *tu_value_of_results(tu_tensor *const *results, size_t count);

/* The same elements, as if they were numbers in the text. */
tu_value *tu_value_weakened(tu_value *value);

/* A list is stacked. */
tu_term *tu_value_term(tu_value *value);
tu_tensor *tu_value_tensor(tu_value *value);
bool tu_value_view(tu_value *value, tu_view *view);

/* Its shape, without computing its elements. */
const tu_shape *tu_value_shape(tu_value *value);

/* One whole number; and one real one, which may not need a gradient. */
bool tu_value_integer(tu_value *value, int64_t *integer);
bool tu_value_real(tu_value *value, double *real);

/* A list itself, or a list of the rows of a tensor that has an axis. */
tu_value *tu_value_list(tu_value *value);

typedef struct {
    tu_tensor **items;
    size_t count;
} tu_tensors;

/* A list's items, or a tensor's rows: at least one, and all in the type that they meet in. */
bool tu_value_tensors(tu_value *value, tu_tensors *parts);

#endif
