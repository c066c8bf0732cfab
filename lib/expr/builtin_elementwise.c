#include <math.h>

#include "core/tape.h"
#include "expr/builtins.h"
#include "op/array/nan.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/array/rules.h"
#include "op/array/text.h"
#include "op/cast.h"
#include "op/cast_value.h"

tu_value *tu_call_elementwise(const tu_arguments *call)
{
    tu_term *operands[TU_MOST_OPERANDS] = {0};
    for (int i = 0; i < tu_rules[call->variant].arity; i++)
        operands[i] = tu_value_term(call->values[i]);
    return tu_value_of_term(tu_term_apply((tu_elementwise)call->variant, operands));
}

/* Python's 10 ** -3 is a float. The text decides, since a type must not depend on the data. */
tu_value *tu_call_power(const tu_arguments *call)
{
    tu_term *base = tu_value_term(call->values[0]);
    const bool has_minus =
        call->syntax->children.items[1]->function == tu_function_named("negative");
    if (base && base->is_weak && tu_is_integer(base->dtype) && has_minus)
        base = tu_term_weak(tu_convert(tu_term_value(base), TU_F64));
    return tu_value_of_term(TU_APPLY(TU_EW_POWER, base, tu_value_term(call->values[1])));
}

tu_value *tu_call_comparison(const tu_arguments *call)
{
    tu_term *a = tu_value_term(call->values[0]);
    tu_term *b = tu_value_term(call->values[1]);
    if (a && b && (a->dtype == TU_TEXT) != (b->dtype == TU_TEXT))
        return tu_fail_null("cannot compare %s with %s", tu_dtype_name(a->dtype),
                            tu_dtype_name(b->dtype));
    if (a && b && a->dtype == TU_TEXT) {
        a = tu_term_of(tu_compare_text(tu_term_value(a), tu_term_value(b)));
        b = tu_term_integer(0);
    }
    return tu_value_of_term(TU_APPLY((tu_elementwise)call->variant, a, b));
}

static tu_term *inverted(tu_term *x)
{
    if (!x || x->dtype == TU_BOOL)
        return TU_APPLY(TU_EW_XOR, x,
                        tu_term_weak(tu_tensor_from(TU_BOOL, TU_SCALAR, &(bool){true})));
    if (!tu_is_integer(x->dtype) || x->dtype == TU_U64)
        return tu_fail_null("~ does not take %s", tu_dtype_name(x->dtype));
    const int64_t ones = tu_is_signed_integer(x->dtype) ? -1 : (int64_t)tu_dtype_greatest(x->dtype);
    return TU_APPLY(TU_EW_XOR, x, tu_term_integer(ones));
}

tu_value *tu_call_invert(const tu_arguments *call)
{
    return tu_value_of_term(inverted(tu_value_term(call->values[0])));
}

tu_value *tu_call_logical(const tu_arguments *call)
{
    tu_term *a = tu_term_truth(tu_value_term(call->values[0]));
    if (call->syntax->children.count == 1)
        return tu_value_of_term(inverted(a));
    tu_term *b = tu_term_truth(tu_value_term(call->values[1]));
    return tu_value_of_term(TU_APPLY((tu_elementwise)call->variant, a, b));
}

tu_value *tu_call_round(const tu_arguments *call)
{
    tu_term *x = tu_argument_term(call, 0);
    int64_t decimals = 0;
    if (!x || !tu_argument_integer(call, 1, &decimals))
        return NULL;
    if (decimals == 0 || (decimals > 0 && !tu_is_inexact(x->dtype)))
        return tu_value_of_term(TU_APPLY(TU_EW_ROUND, x));
    const bool is_whole = !tu_is_inexact(x->dtype);
    tu_term *rounded = TU_NOTATION(decimals > 0 ? "round(a * b) / b" : "round(a / b) * b",
                                   is_whole ? tu_term_cast(x, TU_F64) : x,
                                   tu_term_real(pow(10, fabs((double)decimals))));
    return tu_value_of_term(is_whole ? tu_term_cast(rounded, TU_I64) : rounded);
}

tu_value *tu_call_clip(const tu_arguments *call)
{
    const bool has_low = !tu_argument_is_none(call, 1);
    if (has_low == !tu_argument_is_none(call, 2))
        return has_low ? tu_call_elementwise(call) : call->values[0];
    tu_term *x = tu_argument_term(call, 0);
    tu_term *bound = tu_argument_term(call, has_low ? 1 : 2);
    /* At the bound itself, x has all of the gradient. */
    return tu_value_of_term(TU_NOTATION(has_low ? "where(less_equal(b, a), a, maximum(a, b))"
                                                : "where(less_equal(a, b), a, minimum(a, b))",
                                        x, bound));
}

tu_value *tu_call_nan_to_num(const tu_arguments *call)
{
    enum { X, COPY, FOR_NAN, FOR_ABOVE, FOR_BELOW, COUNT };
    tu_term *terms[COUNT] = {0};
    int64_t copies = 0;
    for (size_t i = 0; i < COUNT; i++) {
        if ((i < FOR_ABOVE || !tu_argument_is_none(call, i)) &&
            !(terms[i] = tu_argument_term(call, i)))
            return NULL;
    }
    if (terms[COPY]->dtype != TU_BOOL || !tu_argument_integer(call, COPY, &copies) || !copies)
        return tu_fail_usage_null("copy must be True; a value for NaN is given as nan=");
    return tu_value_of_term(
        tu_nan_to_number(terms[X], terms[FOR_NAN], terms[FOR_ABOVE], terms[FOR_BELOW]));
}

tu_value *tu_call_cast(const tu_arguments *call)
{
    tu_term *x = tu_argument_term(call, 0);
    tu_cast_options options = {.slab = call->env->slab};
    if (!x || !tu_argument_dtype(call, 1, &options.to))
        return NULL;
    /* A 16-bit float is rounded only once it is stored. */
    if (tu_is_float(options.to) && options.to != tu_work_dtype(options.to))
        return tu_value_of(tu_term_value_as(x, options.to));
    if (!tu_is_integer(options.to))
        return tu_value_of_term(tu_term_cast(x, options.to));
    return tu_value_of(tu_cast(tu_tape_detach(tu_term_value(x)), &options));
}

tu_value *tu_call_stop_gradient(const tu_arguments *call)
{
    tu_term *x = tu_argument_term(call, 0);
    return x && !x->is_tracked ? call->values[0] : tu_value_of(tu_tape_detach(tu_term_value(x)));
}

tu_value *tu_call_assert(const tu_arguments *call)
{
    tu_term *condition = tu_term_truth(tu_argument_term(call, 0));
    const tu_tensor *holds = tu_all(condition, ~0U);
    if (!holds || *(const uint8_t *)holds->data)
        return tu_value_of(tu_tensor_view(holds, 0, TU_SCALAR));
    const char *message =
        tu_argument_is_none(call, 1) ? "assertion failed" : tu_argument_text(call, 1);
    const tu_tensor *marks = tu_term_value(condition);
    if (!message || !marks)
        return NULL;
    if (marks->shape.rank == 0)
        return tu_fail_null("%s", message);
    int64_t first = 0;
    while (((const uint8_t *)marks->data)[first])
        first++;
    const tu_slab_place place = tu_place_in_whole(call->env->slab, &marks->shape);
    return tu_fail_null("%s, first at %s", message,
                        tu_index_format(&place.whole, place.first + first).text);
}
