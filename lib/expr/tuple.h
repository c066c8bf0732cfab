/* The operators that mean another thing for Python's tuples than for arrays. */
#ifndef TU_EXPR_TUPLE_H
#define TU_EXPR_TUPLE_H

#include "expr/functions.h"

/* What joins, repeats or compares this call's tuples; NULL, and no error, for any other call. */
tu_builtin *tu_tuple_operator(const tu_arguments *call);

#endif
