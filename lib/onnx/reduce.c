/* Operators that fold axes away. All but Det work on the tensor as it lies. */
#include "op/array/reduce.h"

#include <math.h>

#include "onnx/registry.h"
#include "op/array/along.h"
#include "op/array/fold.h"
#include "op/array/notation.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/linalg/linalg.h"

static tu_tensor *sum_of_sizes(tu_term *x, unsigned axes)
{
    return tu_sum(TU_APPLY(TU_EW_ABS, x), axes);
}

static tu_tensor *sum_of_squares(tu_term *x, unsigned axes)
{
    return tu_sum(TU_APPLY(TU_EW_SQUARE, x), axes);
}

static tu_tensor *length_of(tu_term *x, unsigned axes)
{
    return tu_vector_norm(x, axes, 2);
}

static tu_tensor *log_of_sum(tu_term *x, unsigned axes)
{
    tu_tensor *sum = tu_sum(tu_term_cast(x, tu_compute_dtype(x->dtype)), axes);
    return tu_term_value(TU_APPLY(TU_EW_LOG, tu_term_of(sum)));
}

/* That of integers is exact, and rounded toward zero. */
static tu_tensor *mean(tu_term *x, unsigned axes)
{
    if (!tu_is_integer(x->dtype))
        return tu_mean(x, axes);
    tu_term *sum = tu_term_of(tu_sum(x, axes));
    if (!sum)
        return NULL;
    tu_term *count = tu_term_integer(tu_max(x->count / tu_max(sum->count, 1), 1));
    return tu_term_value(TU_NOTATION("sign(a) * floor_divide(abs(a), b)", sum, count));
}

/* The extreme of no elements is the type's other end. */
static tu_tensor *extreme_of_none(const tu_term *x, unsigned axes, double end)
{
    const tu_shape shape = tu_shape_folded(&x->shape, axes);
    const tu_cast_options options = {
        .to = x->dtype, .misfit = tu_is_integer(x->dtype) ? TU_MISFIT_SATURATES : TU_MISFIT_WRAPS};
    return tu_broadcast_to(tu_cast(tu_tensor_from(TU_F64, TU_SCALAR, &end), &options), &shape);
}

static tu_tensor *least(tu_term *x, unsigned axes)
{
    if (x->dtype == TU_BOOL)
        return tu_all(x, axes);
    return x->count > 0 ? tu_least(x, axes) : extreme_of_none(x, axes, INFINITY);
}

static tu_tensor *greatest(tu_term *x, unsigned axes)
{
    if (x->dtype == TU_BOOL)
        return tu_any(x, axes);
    return x->count > 0 ? tu_greatest(x, axes) : extreme_of_none(x, axes, -INFINITY);
}

enum { L1, L2, LOG_SUM, LOG_SUM_EXP, GREATEST, MEAN, LEAST, PRODUCT, SUM, SUM_SQUARE };

static tu_reduction *const reductions[] = {
    [L1] = sum_of_sizes,    [L2] = length_of,
    [LOG_SUM] = log_of_sum, [LOG_SUM_EXP] = tu_logsumexp,
    [GREATEST] = greatest,  [MEAN] = mean,
    [LEAST] = least,        [PRODUCT] = tu_product_of,
    [SUM] = tu_sum,         [SUM_SQUARE] = sum_of_squares,
};

static bool give_folded(tu_node_call *call, unsigned axes, tu_tensor *stored)
{
    const tu_wire folded = tu_wire_like(call->inputs, stored);
    if (!stored || tu_int_attribute(call, "keepdims", 1))
        return tu_give_wire(call, 0, folded);
    tu_shape shape = tu_wire_shape(&folded);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (axes >> axis & 1)
            tu_shape_remove(&shape, axis);
    }
    return tu_give_wire(call, 0, tu_wire_reshaped(&folded, &shape));
}

static bool reduce(tu_node_call *call)
{
    const tu_wire *x = call->inputs;
    const tu_shape shape = tu_wire_shape(x);
    const tu_dtype dtype = tu_wire_dtype(x);
    tu_int_list listed;
    unsigned axes = 0;
    if (dtype == TU_TEXT || tu_is_complex(dtype))
        return tu_fail("it takes real numbers, not %s", tu_dtype_name(dtype));
    tu_term *term = x->term ? x->term : tu_term_of(x->tensor);
    if (!term || !tu_int_list_of(call, 1, "axes", &listed) || !tu_axis_set(&listed, &shape, &axes))
        return false;
    if (listed.count == 0 && !tu_int_attribute(call, "noop_with_empty_axes", 0))
        axes = (1U << shape.rank) - 1;
    tu_tensor *folded = reductions[call->variant](term, tu_wire_stored_axes(x, axes));
    return give_folded(call, axes, tu_wrapped(folded, dtype));
}

static tu_tensor *find_last_extreme(tu_tensor *x, int axis, bool is_greatest)
{
    tu_term *from_end = tu_term_of(tu_find_extreme(tu_flip(x, 1U << axis), axis, is_greatest));
    return tu_term_value(
        TU_APPLY(TU_EW_SUBTRACT, tu_term_integer(x->shape.dim[axis] - 1), from_end));
}

static bool find_extreme(tu_node_call *call)
{
    const tu_wire *x = call->inputs;
    const tu_shape shape = tu_wire_shape(x);
    const bool is_greatest = call->variant == GREATEST;
    int axis = 0;
    if (!tu_axis_attribute(call, "axis", 0, &shape, &axis))
        return false;
    const int stored = tu_wire_stored_axis(x, axis);
    return give_folded(call, 1U << axis,
                       tu_int_attribute(call, "select_last_index", 0)
                           ? find_last_extreme(x->tensor, stored, is_greatest)
                           : tu_find_extreme(x->tensor, stored, is_greatest));
}

static bool determinant(tu_node_call *call)
{
    return tu_need_floats(call, 0) &&
           tu_give(call, 0, tu_wrapped(tu_determinant(call->in[0]), call->in[0]->dtype));
}

#define FIND find_extreme, 1, 1, "axis|keepdims|select_last_index", TU_TAKES_WIRES
#define REDUCE reduce, 1, 2, "axes|keepdims|noop_with_empty_axes", TU_TAKES_TERMS

const tu_operator tu_reduce_operators[] = {
    {"ArgMax", FIND, GREATEST},
    {"ArgMin", FIND, LEAST},
    {"Det", determinant, 1, 1},
    {"ReduceL1", REDUCE, L1},
    {"ReduceL2", REDUCE, L2},
    {"ReduceLogSum", REDUCE, LOG_SUM},
    {"ReduceLogSumExp", REDUCE, LOG_SUM_EXP},
    {"ReduceMax", REDUCE, GREATEST},
    {"ReduceMean", REDUCE, MEAN},
    {"ReduceMin", REDUCE, LEAST},
    {"ReduceProd", REDUCE, PRODUCT},
    {"ReduceSum", REDUCE, SUM},
    {"ReduceSumSquare", REDUCE, SUM_SQUARE},
    {0},
};
