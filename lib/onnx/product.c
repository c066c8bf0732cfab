/* Matrix products. */
#include "core/deferred.h"
#include "core/tape.h"
#include "onnx/convolution.h"
#include "onnx/registry.h"
#include "op/array/matmul.h"
#include "op/cast.h"
#include "op/conv/conv.h"
#include "op/layout.h"

static bool check_types(const tu_node_call *call)
{
    const tu_dtype a = tu_wire_dtype(&call->inputs[0]);
    const tu_dtype b = tu_wire_dtype(&call->inputs[1]);
    return (a == b && (tu_is_float(a) || tu_is_integer(a))) ||
           tu_fail("it cannot multiply %s by %s", tu_dtype_name(a), tu_dtype_name(b));
}

static tu_wire turned(const tu_wire *matrices)
{
    const int rank = tu_wire_shape(matrices).rank;
    int order[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        order[axis] = rank < 2 || axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return tu_wire_transposed(matrices, order);
}

/* Matrices whose columns lie side by side are multiplied as they are. */
static tu_factor factor_of(const tu_wire *matrices)
{
    const int rank = tu_wire_shape(matrices).rank;
    const bool is_transposed = rank >= 2 && tu_wire_stored_axis(matrices, rank - 2) == rank - 1;
    tu_wire wire = is_transposed ? turned(matrices) : *matrices;
    wire.tensor = tu_settled(wire.tensor);
    return (tu_factor){tu_convert(tu_wire_plain(&wire), tu_work_dtype(tu_wire_dtype(matrices))),
                       is_transposed};
}

/* Rows under a matrix of weights are a layer of 1x1, whose filter is packed only once. */
static tu_term *by_weights(const tu_node_call *call, tu_tensor *x, tu_factor weights)
{
    const int64_t *sides = weights.tensor->shape.dim;
    tu_shape shape = x->shape;
    const int last = shape.rank - 1;
    tu_axes layout;
    tu_axes filter_layout;
    tu_axes_parse("wc", "nc", &layout);
    tu_axes_parse(weights.transposed ? "woi" : "wio", "oi", &filter_layout);
    const tu_conv_options options = {&layout,
                                     &filter_layout,
                                     .window.axes = {{.stride = 1, .dilation = 1}},
                                     .border = TU_BORDER_ZERO,
                                     .groups = 1,
                                     .is_reused = true,
                                     .algorithm = TU_CONV_DIRECT,
                                     .memo = call->state};
    x = tu_reshape(x, TU_SHAPE(tu_shape_product(&shape, 0, last), shape.dim[last]));
    shape.dim[last] = sides[!weights.transposed];
    return tu_conv_term(x, tu_reshape(weights.tensor, TU_SHAPE(1, sides[0], sides[1])), NULL,
                        &options, &shape);
}

static bool are_weights(const tu_node_call *call, const tu_wire *a, const tu_wire *b)
{
    const tu_shape left = tu_wire_shape(a);
    const tu_shape right = tu_wire_shape(b);
    return tu_is_steady_input(call, 1) && !tu_is_tracked(b->tensor) &&
           tu_is_float(tu_wire_dtype(a)) && right.rank == 2 && left.rank > 0 &&
           left.dim[left.rank - 1] == right.dim[0] && a->tensor->count > 0 && b->tensor->count > 0;
}

static tu_term *product_of(const tu_node_call *call, const tu_wire *a, const tu_wire *b)
{
    if (!are_weights(call, a, b))
        return tu_term_of(tu_multiply_factors(factor_of(a), factor_of(b)));
    tu_tensor *x = tu_wire_plain(a);
    return x ? by_weights(call, x, (tu_factor){b->tensor, tu_wire_stored_axis(b, 0) == 1}) : NULL;
}

static bool give_product(tu_node_call *call, tu_term *y)
{
    const tu_dtype dtype = tu_wire_dtype(call->inputs);
    return y && y->dtype == dtype ? tu_give_wire(call, 0, (tu_wire){.term = y})
                                  : tu_give(call, 0, tu_wrapped(tu_term_value(y), dtype));
}

static bool matmul(tu_node_call *call)
{
    return check_types(call) &&
           give_product(call, product_of(call, &call->inputs[0], &call->inputs[1]));
}

static tu_term *scaled(tu_term *term, double factor)
{
    return factor == 1 ? term : TU_APPLY(TU_EW_MULTIPLY, term, tu_term_real(factor));
}

static bool gemm(tu_node_call *call)
{
    if (!check_types(call) || !tu_need_rank(call, 0, 2, 2) || !tu_need_rank(call, 1, 2, 2))
        return false;
    const tu_wire a =
        tu_int_attribute(call, "transA", 0) ? turned(&call->inputs[0]) : call->inputs[0];
    const tu_wire b =
        tu_int_attribute(call, "transB", 0) ? turned(&call->inputs[1]) : call->inputs[1];
    const double beta = tu_real_attribute(call, "beta", 1);
    tu_term *product = product_of(call, &a, &b);
    tu_term *y = scaled(product, tu_real_attribute(call, "alpha", 1));
    if (y && call->inputs[2].tensor && beta != 0)
        y = TU_APPLY(TU_EW_ADD, y, scaled(tu_term_of(tu_wire_plain(&call->inputs[2])), beta));
    if (y && !tu_shape_equal(&y->shape, &product->shape))
        return tu_fail("its input 2 does not broadcast to %s", TU_SHAPE_TEXT(&product->shape));
    return give_product(call, y);
}

const tu_operator tu_product_operators[] = {
    {"Gemm", gemm, 2, 3, "alpha|beta|transA|transB", TU_PACKS_WEIGHTS | TU_GIVES_TERM, 0,
     tu_prepare_convolution},
    {"MatMul", matmul, 2, 2, NULL, TU_PACKS_WEIGHTS | TU_GIVES_TERM, 0, tu_prepare_convolution},
    {0},
};
