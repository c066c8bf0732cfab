/* Values that are stored tensors (core/stored.h), so that a program need not hold them. Subscripts
 * and changes of shape read nothing; other work on a huge one is done slab by slab where it can be.
 */
#ifndef TU_EXPR_LARGE_H
#define TU_EXPR_LARGE_H

#include "expr/functions.h"
#include "op/array/index.h"

/* NULL unless it is one. */
tu_tensor *tu_stored_value(const tu_value *value);

/* Reads each of the values from the `first` on that is stored. */
bool tu_settle_values(tu_value *const *values, size_t first, size_t count);

/* object[subscripts], where the object is stored. `result` stays NULL if it had to be settled. */
bool tu_subscript_stored(tu_value *object, const tu_subscript *subscripts, size_t count,
                         tu_value **result);

/* Makes a call in slabs, or leaves `result` NULL and the arguments fit for the function. */
bool tu_call_on_stored(const char *text, const tu_arguments *call, tu_value **result);

/* The parts of that. Each leaves `result` NULL if it does not apply. */
bool tu_call_in_slabs(const char *text, const tu_arguments *call, unsigned whole_axes,
                      tu_value **result);
bool tu_call_with_tally(const tu_arguments *call, unsigned axes, tu_value **result);

/* The place of a call's parameter; -1 if it has none of that name. */
int tu_parameter_named(const tu_syntax *call, const char *name);

/* The shape of a reduction's result, where `keeps` is its keepdims. */
tu_shape tu_reduced_shape(const tu_shape *shape, unsigned axes, bool keeps);

/* Whether the function keeps a tensor's integer type only if that holds the numbers that it meets.
 * One slab might then get another type than the next. */
bool tu_type_follows_numbers(const tu_syntax *call);

#endif
