/* Running totals along an axis. */
#include "onnx/registry.h"
#include "op/array/along.h"
#include "op/array/join.h"
#include "op/array/view.h"
#include "op/layout.h"

/* Each is its neutral element. */
enum { SUM = 0, PRODUCT = 1 };

/* The elements one place later on the axis, behind a neutral one. */
static tu_tensor *delayed(tu_tensor *x, int axis, int neutral)
{
    if (!x || x->count == 0)
        return x;
    tu_view earlier = tu_view_of(x);
    tu_view_narrow(&earlier, axis, 0, x->shape.dim[axis] - 1, 1);
    tu_padding paddings[TU_MAX_RANK] = {0};
    tu_tensor *first = tu_term_value_as(tu_term_integer(neutral), x->dtype);
    paddings[axis] = (tu_padding){TU_BORDER_ZERO, {1, 0}, {first, first}};
    return tu_pad(tu_view_tensor(&earlier), paddings);
}

static bool accumulate(tu_node_call *call)
{
    tu_tensor *x = call->in[0];
    int64_t given = 0;
    int axis = 0;
    if (!tu_int_input(call, 1, &given) || !tu_shape_axis(&x->shape, given, &axis) ||
        (!tu_is_integer(x->dtype) && !tu_need_floats(call, 0)))
        return false;
    const unsigned reversed = tu_int_attribute(call, "reverse", 0) ? 1U << axis : 0;
    x = tu_flip(x, reversed);
    if (tu_int_attribute(call, "exclusive", 0))
        x = delayed(x, axis, call->variant);
    tu_tensor *totals = call->variant == SUM ? tu_cumsum(x, axis) : tu_cumprod(x, axis);
    return tu_give(call, 0, tu_flip(tu_wrapped(totals, call->in[0]->dtype), reversed));
}

static bool accumulate_logarithms(tu_node_call *call)
{
    int axis = 0;
    return tu_axis_attribute(call, "axis", 0, &call->in[0]->shape, &axis) &&
           tu_give(call, 0, tu_logcumsumexp(call->in[0], axis));
}

const tu_operator tu_running_operators[] = {
    {"CumProd", accumulate, 2, 2, "exclusive|reverse", 0, PRODUCT},
    {"CumSum", accumulate, 2, 2, "exclusive|reverse", 0, SUM},
    {"LogCumSumExp", accumulate_logarithms, 1, 1, "axis"},
    {0},
};
