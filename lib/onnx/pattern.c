/* Operators that lay out a pattern: a ramp, a diagonal, a triangle, or marks at given places. */
#include <math.h>

#include "core/element.h"
#include "core/tape.h"
#include "format/onnx/tensor.h"
#include "onnx/registry.h"
#include "op/array/notation.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"

enum { START, LIMIT, DELTA };

static void *refuse_range(void)
{
    return tu_fail_null("its range has no end, or too many numbers");
}

/* The span may be more than an i64 holds, though no element is. */
static tu_tensor *integer_range(const tu_node_call *call)
{
    int64_t given[3] = {0};
    for (int i = START; i <= DELTA; i++) {
        if (!tu_int_input(call, i, &given[i]))
            return NULL;
    }
    if (given[DELTA] == 0)
        return refuse_range();
    const bool rises = given[DELTA] > 0;
    const int64_t low = given[rises ? START : LIMIT];
    const int64_t high = given[rises ? LIMIT : START];
    const uint64_t delta = (uint64_t)given[DELTA];
    const uint64_t count =
        low < high ? ((uint64_t)high - (uint64_t)low - 1) / (rises ? delta : -delta) + 1 : 0;
    if (count > INT64_MAX)
        return refuse_range();
    tu_tensor *ramp = tu_tensor_new(TU_I64, TU_SHAPE((int64_t)count));
    for (uint64_t i = 0; ramp && i < count; i++)
        ((uint64_t *)ramp->data)[i] = (uint64_t)given[START] + i * delta;
    return ramp;
}

/* The count is worked out in the numbers' own precision, or f32's 0.3 would be past 3 times 0.1. */
static tu_tensor *real_range(const tu_node_call *call)
{
    tu_term *given[3] = {0};
    for (int i = START; i <= DELTA; i++)
        given[i] = tu_term_cast(tu_term_of(tu_reshape(call->in[i], TU_SCALAR)),
                                tu_compute_dtype(call->in[i]->dtype));
    const tu_tensor *steps =
        tu_term_value(TU_NOTATION("ceil((b - a) / c)", given[START], given[LIMIT], given[DELTA]));
    if (!steps)
        return NULL;
    const double count = tu_real_at(steps, 0);
    if (!isfinite(count) || count > 0x1p62)
        return refuse_range();
    tu_term *places = tu_term_of(tu_positions_along(1, 0, (int64_t)fmax(count, 0)));
    return tu_term_value(
        TU_NOTATION("a + b * c", given[START], tu_term_cast(places, TU_F64), given[DELTA]));
}

static bool range(tu_node_call *call)
{
    const tu_dtype dtype = call->in[START]->dtype;
    if (!tu_need_same_type(call, START, LIMIT) || !tu_need_same_type(call, START, DELTA) ||
        (!tu_is_integer(dtype) && !tu_need_floats(call, START)))
        return false;
    return tu_give(
        call, 0, tu_wrapped(tu_is_integer(dtype) ? integer_range(call) : real_range(call), dtype));
}

static bool eye_like(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    const tu_onnx_type *type = tu_onnx_type_numbered(
        tu_int_attribute(call, "dtype", tu_onnx_number_of(tu_wire_dtype(call->inputs))));
    if (!type || !tu_need_rank(call, 0, 2, 2))
        return false;
    if (type->narrow_bits || type->dtype == TU_TEXT)
        return tu_fail("it does not give %s", type->name);
    const int64_t width = shape.dim[1];
    const int64_t k = tu_clamp(tu_int_attribute(call, "k", 0), -shape.dim[0], width);
    tu_tensor *eye = tu_tensor_zeros(TU_BOOL, &shape);
    for (int64_t row = tu_max(-k, 0); eye && row < tu_min(shape.dim[0], width - k); row++)
        ((uint8_t *)eye->data)[row * width + row + k] = 1;
    return tu_give(call, 0, tu_convert(eye, type->dtype));
}

static bool triangle(tu_node_call *call)
{
    tu_tensor *x = call->in[0];
    const int rank = x->shape.rank;
    const bool is_upper = tu_int_attribute(call, "upper", 1);
    int64_t k = 0;
    if (!tu_need_rank(call, 0, 2, TU_MAX_RANK) || !tu_int_input(call, 1, &k))
        return false;
    if (x->count == 0)
        return tu_give(call, 0, x);
    const int64_t height = x->shape.dim[rank - 2];
    const int64_t width = x->shape.dim[rank - 1];
    tu_tensor *kept = tu_tensor_new(TU_I64, TU_SHAPE(height, width));
    for (int64_t row = 0, at = 0; kept && row < height; row++) {
        for (int64_t above = -row; above < width - row; above++, at++)
            ((int64_t *)kept->data)[at] = (is_upper ? above >= k : above <= k) ? at : TU_NOWHERE;
    }
    return tu_give(call, 0, tu_take(x, kept, rank - 2, rank));
}

/* 1 at each index along the axis of the shape, and else 0. */
static tu_tensor *marks(const tu_tensor *indices, const tu_shape *shape, int axis, bool wraps)
{
    tu_tensor *hot = tu_tensor_zeros(TU_I64, shape);
    if (!hot)
        return NULL;
    const int64_t depth = shape->dim[axis];
    const int64_t inner = tu_shape_product(shape, axis + 1, shape->rank);
    for (int64_t i = 0; i < indices->count; i++) {
        const int64_t index = ((const int64_t *)indices->data)[i];
        const int64_t place = index < 0 && wraps ? index + depth : index;
        if (place >= 0 && place < depth)
            ((int64_t *)hot->data)[(i / inner * depth + place) * inner + i % inner] = 1;
    }
    return hot;
}

static bool one_hot(tu_node_call *call)
{
    const tu_tensor *indices = tu_convert(tu_tape_detach(call->in[0]), TU_I64);
    const tu_tensor *depth = tu_convert(tu_reshape(call->in[1], TU_SCALAR), TU_I64);
    tu_tensor *values = tu_reshape(call->in[2], TU_SHAPE(2));
    if (!indices || !depth || !values)
        return false;
    tu_shape shape = indices->shape;
    tu_shape longer = shape;
    int axis = 0;
    if (!tu_shape_insert(&longer, 0, 1) || !tu_axis_attribute(call, "axis", -1, &longer, &axis))
        return false;
    tu_shape_insert(&shape, axis, *(const int64_t *)depth->data);
    return tu_give(call, 0, tu_take(values, marks(indices, &shape, axis, call->opset >= 11), 0, 1));
}

const tu_operator tu_pattern_operators[] = {
    {"EyeLike", eye_like, 1, 1, "dtype|k", TU_TAKES_WIRES},
    {"OneHot", one_hot, 3, 3, "axis"},
    {"Range", range, 3, 3, "stash_type"},
    {"Trilu", triangle, 1, 2, "upper"},
    {0},
};
