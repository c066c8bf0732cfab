/* Operators without weights that rescale elements by others along some axes, as the input lies. */
#include <inttypes.h>

#include "onnx/registry.h"
#include "op/array/along.h"
#include "op/array/fold.h"
#include "op/array/join.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/array/take.h"
#include "op/array/view.h"

/* The input, in the type that it is computed in. */
static tu_term *floats_of(const tu_node_call *call)
{
    tu_tensor *x = call->inputs->tensor;
    return tu_need_floats(call, 0) ? tu_term_cast(tu_term_of(x), tu_compute_dtype(x->dtype)) : NULL;
}

static bool give_alike(tu_node_call *call, tu_term *y)
{
    const tu_wire *x = call->inputs;
    return tu_give_wire(call, 0, tu_wire_like(x, tu_term_value_as(y, tu_wire_dtype(x))));
}

static bool mean_variance_norm(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    tu_term *x = floats_of(call);
    tu_int_list list;
    unsigned axes = 0;
    if (!x || !tu_int_list_of(call, TU_NO_INPUT, "axes", &list) ||
        !tu_axis_set(list.is_given ? &list : &(tu_int_list){true, 3, {0, 2, 3}}, &shape, &axes))
        return false;
    axes = tu_wire_stored_axes(call->inputs, axes ? axes : ~0U);
    return give_alike(call, TU_NOTATION("(a - b) / (c + y)", x, tu_term_of(tu_mean(x, axes)),
                                        tu_term_of(tu_variance(x, axes, 0, true)),
                                        tu_term_real(tu_real_attribute(call, "epsilon", 1e-9))));
}

/* Dividing by the greatest size first keeps the squares in range, and changes no gradient. */
static bool lp_norm(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    const int64_t order = tu_int_attribute(call, "p", 2);
    tu_term *x = floats_of(call);
    int axis = 0;
    if (!x || !tu_axis_attribute(call, "axis", -1, &shape, &axis))
        return false;
    if (order != 1 && order != 2)
        return tu_fail("its p is %" PRId64 ", not 1 or 2", order);
    if (x->count == 0)
        return give_alike(call, x);
    const unsigned axes = tu_wire_stored_axes(call->inputs, 1U << axis);
    tu_term *peak = tu_term_of(tu_term_fold(TU_FOLD_MAX, TU_APPLY(TU_EW_ABS, x), axes));
    tu_term *scaled = TU_NOTATION("a / where(bitwise_or(equal(b, 0), isinf(b)), 1, b)", x, peak);
    tu_term *norm = tu_term_of(tu_vector_norm(scaled, axes, (double)order));
    return give_alike(
        call, TU_NOTATION("a * where(equal(b, 0), 0, 1 / where(equal(b, 0), 1, b))", scaled, norm));
}

static tu_term *part(tu_tensor *x, int axis, int64_t first, int64_t count)
{
    tu_view view = tu_view_of(x);
    tu_view_narrow(&view, axis, first, count, 1);
    return tu_term_of(tu_view_tensor(&view));
}

/* The sum of each window along the axis, from those of windows that are powers of two. */
static tu_term *window_sums(tu_tensor *x, int axis, int64_t window)
{
    const int64_t count = x ? x->shape.dim[axis] - window + 1 : 0;
    tu_term *total = tu_term_integer(0);
    for (int64_t span = 1; x; span *= 2) {
        if (window & span)
            total = TU_APPLY(TU_EW_ADD, total, part(x, axis, window % span, count));
        if (window / 2 < span)
            return total;
        const int64_t left = x->shape.dim[axis] - span;
        x = tu_term_value(TU_APPLY(TU_EW_ADD, part(x, axis, 0, left), part(x, axis, span, left)));
    }
    return NULL;
}

static bool local_response_norm(tu_node_call *call)
{
    const int64_t size = tu_int_attribute(call, "size", 0);
    tu_term *x = floats_of(call);
    if (!x || !tu_need_rank(call, 0, 2, TU_MAX_RANK))
        return false;
    if (size < 1)
        return tu_fail("its size must be 1 or more, not %" PRId64, size);
    if (x->count == 0)
        return give_alike(call, x);
    const int axis = tu_wire_stored_axis(call->inputs, 1);
    const int64_t before = tu_min((size - 1) / 2, x->shape.dim[axis]);
    const int64_t after = tu_min(size / 2, x->shape.dim[axis]);
    tu_tensor *zero = tu_tensor_zeros(x->dtype, TU_SCALAR);
    if (!zero)
        return false;
    tu_padding paddings[TU_MAX_RANK] = {0};
    paddings[axis] = (tu_padding){TU_BORDER_ZERO, {before, after}, {zero, zero}};
    tu_tensor *squares = tu_pad(tu_term_value(TU_APPLY(TU_EW_SQUARE, x)), paddings);
    tu_term *base = TU_NOTATION("a * b + c", window_sums(squares, axis, before + 1 + after),
                                tu_term_real(tu_real_attribute(call, "alpha", 1e-4) / (double)size),
                                tu_term_real(tu_real_attribute(call, "bias", 1)));
    return give_alike(call, TU_NOTATION("a * power(b, -c)", x, base,
                                        tu_term_real(tu_real_attribute(call, "beta", 0.75))));
}

typedef enum { SOFTMAX, LOG_SOFTMAX, HARDMAX } max_kind;

static tu_tensor *along_axis(max_kind kind, tu_tensor *x, int axis)
{
    if (!x || x->count == 0)
        return x;
    if (kind != HARDMAX)
        return tu_softmax(x, axis, kind == LOG_SOFTMAX);
    tu_tensor *positions = tu_positions_along(x->shape.rank, axis, x->shape.dim[axis]);
    tu_tensor *best = tu_find_extreme(x, axis, true);
    return tu_term_value_as(TU_APPLY(TU_EW_EQUAL, tu_term_of(positions), tu_term_of(best)),
                            x->dtype);
}

/* Before opset 13, the axis and all later ones count as one. */
static bool softmax(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    tu_wire x = call->inputs[0];
    int axis = 0;
    if (!tu_need_floats(call, 0) ||
        !tu_axis_attribute(call, "axis", call->opset < 13 ? 1 : -1, &shape, &axis))
        return false;
    if (call->opset < 13) {
        tu_shape merged = shape;
        merged.rank = axis + 1;
        merged.dim[axis] = tu_shape_product(&shape, axis, shape.rank);
        x = tu_wire_reshaped(&x, &merged);
    }
    x.tensor = along_axis((max_kind)call->variant, x.tensor, tu_wire_stored_axis(&x, axis));
    return x.tensor && tu_give_wire(call, 0, tu_wire_reshaped(&x, &shape));
}

const tu_operator tu_rescale_operators[] = {
    {"Hardmax", softmax, 1, 1, "axis", TU_TAKES_WIRES, HARDMAX},
    {"LRN", local_response_norm, 1, 1, "alpha|beta|bias|size", TU_TAKES_WIRES},
    {"LogSoftmax", softmax, 1, 1, "axis", TU_TAKES_WIRES, LOG_SOFTMAX},
    {"LpNormalization", lp_norm, 1, 1, "axis|p", TU_TAKES_WIRES},
    {"MeanVarianceNormalization", mean_variance_norm, 1, 1, "axes|epsilon", TU_TAKES_WIRES},
    {"Softmax", softmax, 1, 1, "axis", TU_TAKES_WIRES, SOFTMAX},
    {0},
};
