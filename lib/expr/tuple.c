#include "expr/tuple.h"

#include <string.h>

#include "expr/builtins.h"
#include "op/array/reduce.h"

enum { LONGEST_REPETITION = 1 << 16 };

static tu_value *new_tuple(size_t count, bool is_weak)
{
    tu_value *tuple = tu_alloc(1, sizeof *tuple + count * sizeof(tu_value *));
    if (tuple)
        *tuple = (tu_value){TU_VALUE_LIST, is_weak, .items = (tu_value **)(tuple + 1),
                            .count = count, .tuple = TU_WRITTEN_TUPLE};
    return tuple;
}

static tu_value *joined(const tu_arguments *call)
{
    const tu_value *a = tu_value_list(call->values[0]);
    const tu_value *b = tu_value_list(call->values[1]);
    tu_value *both = a && b ? new_tuple(a->count + b->count, a->is_weak && b->is_weak) : NULL;
    for (size_t i = 0; both && i < both->count; i++)
        both->items[i] = i < a->count ? a->items[i] : b->items[i - a->count];
    return both;
}

static tu_value *repeated(const tu_arguments *call)
{
    const bool is_first = call->values[0]->tuple == TU_WRITTEN_TUPLE;
    const tu_value *once = tu_value_list(call->values[!is_first]);
    int64_t times = 0;
    if (!once || !tu_value_integer(call->values[is_first], &times))
        return NULL;
    if (once->count > 0 && times > LONGEST_REPETITION / (int64_t)once->count)
        return tu_fail_null("a repeated tuple has at most %d items; use tile", LONGEST_REPETITION);
    tu_value *all = new_tuple(once->count * (size_t)tu_max(times, 0), once->is_weak);
    for (size_t i = 0; all && once->count > 0 && i < all->count; i++)
        all->items[i] = once->items[i % once->count];
    return all;
}

static tu_value *compared(const tu_arguments *call)
{
    const bool asks_unequal = call->variant == TU_EW_NOT_EQUAL;
    const tu_shape *a = tu_value_shape(call->values[0]);
    const tu_shape *b = tu_value_shape(call->values[1]);
    if (!a || !b)
        return NULL;
    if (!tu_shape_equal(a, b))
        return tu_value_of_term(tu_term_weak(tu_tensor_from(TU_BOOL, TU_SCALAR, &asks_unequal)));
    tu_term *each = tu_value_term(tu_call_comparison(call));
    const tu_tensor *answer = (asks_unequal ? tu_any : tu_all)(each, ~0U);
    return tu_value_of_term(tu_term_weak(tu_tensor_view(answer, 0, TU_SCALAR)));
}

static bool repeats(const tu_value *tuple, const tu_value *times)
{
    return tuple->tuple == TU_WRITTEN_TUPLE && times->is_weak && times->term &&
           times->term->shape.rank == 0 &&
           (tu_is_integer(times->term->dtype) || times->term->dtype == TU_BOOL);
}

tu_builtin *tu_tuple_operator(const tu_arguments *call)
{
    if (!call->syntax->is_operator)
        return NULL;
    const char *name = call->syntax->name;
    const tu_value *a = call->values[0];
    const tu_value *b = call->values[1];
    if (strcmp(name, "multiply") == 0)
        return repeats(a, b) || repeats(b, a) ? repeated : NULL;
    if (a->tuple == TU_NO_TUPLE || b->tuple == TU_NO_TUPLE)
        return NULL;
    if (strcmp(name, "add") == 0)
        return a->tuple == TU_WRITTEN_TUPLE || b->tuple == TU_WRITTEN_TUPLE ? joined : NULL;
    return tu_choice_index("equal|not_equal", name) >= 0 ? compared : NULL;
}
