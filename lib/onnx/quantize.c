/* Operators that turn floats into codes, and back. */
#include "onnx/quantize.h"

#include <inttypes.h>

#include "core/tape.h"
#include "format/onnx/tensor.h"
#include "graph/graph.h"
#include "onnx/cast.h"
#include "onnx/registry.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"

enum { VALUES, SCALE, ZERO_POINT, OPERANDS };

static tu_tensor *by_blocks(tu_tensor *given, const tu_shape *shape, int axis, int64_t size)
{
    tu_shape blocks = *shape;
    blocks.dim[axis] = shape->dim[axis] / size + (shape->dim[axis] % size != 0);
    if (!tu_shape_equal(&given->shape, &blocks))
        return tu_fail_null("blocks of %" PRId64 " need a scale and a zero point of %s, not %s",
                            size, TU_SHAPE_TEXT(&blocks), TU_SHAPE_TEXT(&given->shape));
    tu_term *owners =
        TU_APPLY(TU_EW_FLOOR_DIVIDE, tu_term_of(tu_positions_along(1, 0, shape->dim[axis])),
                 tu_term_integer(size));
    return tu_take(given, tu_term_value(owners), axis, axis + 1);
}

static tu_tensor *by_axis(tu_tensor *given, const tu_shape *shape, int axis)
{
    tu_shape along = *TU_SHAPE(shape->dim[axis]);
    if (!tu_shape_equal(&given->shape, &along))
        return tu_fail_null("axis %d of %s cannot have a scale or a zero point of %s", axis,
                            TU_SHAPE_TEXT(shape), TU_SHAPE_TEXT(&given->shape));
    while (along.rank < shape->rank - axis)
        along.dim[along.rank++] = 1;
    return tu_reshape(given, &along);
}

/* A scale or a zero point, such that it broadcasts to the values. */
static tu_tensor *spread(const tu_node_call *call, int input)
{
    if (!tu_wire_is_tensor(&call->inputs[input]))
        return tu_tensor_zeros(TU_F32, TU_SCALAR);
    const tu_shape shape = tu_wire_shape(call->inputs);
    const int64_t size = tu_int_attribute(call, "block_size", 0);
    tu_tensor *given = tu_wire_plain(&call->inputs[input]);
    int axis = 0;
    if (!given || given->count == 1)
        return tu_reshape(given, TU_SCALAR);
    if (!tu_axis_attribute(call, "axis", 1, &shape, &axis))
        return NULL;
    return size > 0 ? by_blocks(given, &shape, axis, size) : by_axis(given, &shape, axis);
}

static bool align(const tu_node_call *call, tu_term **terms, tu_wire *result)
{
    tu_wire wires[OPERANDS] = {call->inputs[VALUES]};
    for (int i = 0; i < OPERANDS; i++) {
        if (i != VALUES && !(wires[i].tensor = spread(call, i)))
            return false;
        if (!tu_is_float(tu_wire_dtype(&wires[i])) && !tu_is_integer(tu_wire_dtype(&wires[i])))
            return tu_fail("it does not take %s", tu_dtype_name(tu_wire_dtype(&wires[i])));
    }
    return tu_wires_align(wires, OPERANDS, terms, result);
}

/* The type that the attribute names, else the scale's. */
static bool float_type(const tu_node_call *call, const char *attribute, tu_dtype *dtype)
{
    const int64_t number = tu_int_attribute(call, attribute, 0);
    const tu_dtype scale = tu_wire_dtype(&call->inputs[SCALE]);
    *dtype = tu_is_float(scale) ? scale : TU_F64;
    if (number == 0)
        return true;
    const tu_onnx_type *type = tu_onnx_type_numbered(number);
    if (!type || type->narrow_bits || !tu_is_float(type->dtype))
        return type && tu_fail("its %s cannot be %s", attribute, type->name);
    *dtype = type->dtype;
    return true;
}

tu_tensor *tu_quantized(tu_term *steps, tu_term *zero_point, int type, bool saturates)
{
    const tu_onnx_type *to = tu_onnx_type_numbered(type);
    if (!to || !steps)
        return NULL;
    if (to->narrow_bits && tu_is_float(to->dtype))
        return tu_onnx_small_floats(TU_NOTATION("a + b", steps, zero_point), type, saturates);
    if (!tu_is_integer(to->dtype))
        return tu_fail_null("it cannot quantise to %s", to->name);
    tu_term *codes =
        TU_NOTATION("round(a) + b", steps, tu_term_cast(zero_point, tu_compute_dtype(to->dtype)));
    if (to->narrow_bits) {
        const int64_t count = (int64_t)1 << to->narrow_bits;
        const int64_t least = to->dtype == TU_I8 ? -count / 2 : 0;
        codes =
            TU_APPLY(TU_EW_CLIP, codes, tu_term_integer(least), tu_term_integer(least + count - 1));
    }
    return tu_cast(tu_term_value(codes),
                   &(tu_cast_options){.to = to->dtype, .misfit = TU_MISFIT_SATURATES});
}

bool tu_give_quantized(tu_node_call *call, size_t output, tu_wire wire)
{
    wire.tensor =
        tu_tape_record(tu_tape_detach(wire.tensor),
                       &(tu_operation){call->node->op->name, NULL, TU_INPUTS(wire.tensor)});
    return tu_give_wire(call, output, wire);
}

static bool quantize(tu_node_call *call)
{
    const tu_wire *zero_point = &call->inputs[ZERO_POINT];
    int type = (int)tu_clamp(tu_int_attribute(call, "output_dtype", 0), 0, INT16_MAX);
    tu_term *in[OPERANDS] = {0};
    tu_dtype precision = TU_F32;
    tu_wire y;
    if (type == 0)
        type =
            tu_wire_is_tensor(zero_point) ? tu_onnx_type_on(zero_point) : tu_onnx_number_of(TU_U8);
    if (!align(call, in, &y) || !float_type(call, "precision", &precision))
        return false;
    tu_term *steps = TU_NOTATION("a / b", tu_term_cast(in[VALUES], precision),
                                 tu_term_cast(in[SCALE], precision));
    /* A 16-bit float is rounded only once it is stored. */
    if (precision != tu_work_dtype(precision))
        steps = tu_term_of(tu_term_value(steps));
    y.tensor = tu_quantized(steps, in[ZERO_POINT], type, tu_int_attribute(call, "saturate", 1));
    y.narrow_type = y.tensor && tu_onnx_type_numbered(type)->narrow_bits ? type : 0;
    return tu_give_quantized(call, 0, y);
}

static bool dequantize(tu_node_call *call)
{
    tu_term *in[OPERANDS] = {0};
    tu_dtype dtype = TU_F32;
    tu_wire y;
    if (!tu_need_floats(call, SCALE) || !align(call, in, &y) ||
        !float_type(call, "output_dtype", &dtype))
        return false;
    for (int i = 0; i < OPERANDS; i++)
        in[i] = tu_term_cast(in[i], tu_work_dtype(dtype));
    y.term = tu_term_cast(TU_NOTATION("(a - c) * b", in[VALUES], in[SCALE], in[ZERO_POINT]), dtype);
    return tu_give_wire(call, 0, y);
}

static tu_term *extreme(tu_reduction *reduce, tu_tensor *x)
{
    if (x->count == 0)
        return tu_term_of(tu_tensor_zeros(x->dtype, TU_SCALAR));
    return tu_term_of(tu_reshape(reduce(tu_term_of(x), ~0U), TU_SCALAR));
}

/* The range of the codes is that of the values and zero. */
static bool quantize_dynamically(tu_node_call *call)
{
    const int u8 = tu_onnx_number_of(TU_U8);
    tu_tensor *x = tu_wire_stored(call->inputs);
    if (!tu_need_floats(call, 0) || !(x = tu_convert(x, TU_F32)))
        return false;
    tu_term *below = TU_NOTATION("relu(-a)", extreme(tu_least, x));
    tu_term *range = TU_NOTATION("relu(a) + b", extreme(tu_greatest, x), below);
    tu_term *scale = TU_NOTATION("where(equal(a, 0), 1, a / 255)", range);
    tu_tensor *zero_point =
        tu_quantized(TU_NOTATION("a / b", below, scale), tu_term_integer(0), u8, true);
    tu_tensor *y =
        tu_quantized(TU_NOTATION("a / b", tu_term_of(x), scale), tu_term_of(zero_point), u8, true);
    return tu_give_quantized(call, 0, tu_wire_like(call->inputs, y)) &&
           tu_give(call, 1, tu_term_value(scale)) &&
           tu_give_quantized(call, 2, tu_wire_of(zero_point));
}

#define QUANTIZE                                                                                   \
    quantize, 2, 3, "axis|block_size|output_dtype|precision|saturate", TU_FUSES | TU_TAKES_NARROW
#define DEQUANTIZE dequantize, 2, 3, "axis|block_size|output_dtype", TU_FUSES | TU_TAKES_NARROW

const tu_operator tu_quantize_operators[] = {
    {"DequantizeLinear", DEQUANTIZE},
    {"DynamicQuantizeLinear", quantize_dynamically, 1, 1, NULL, TU_TAKES_WIRES},
    {"QuantizeLinear", QUANTIZE},
    {"com.microsoft.DequantizeLinear", DEQUANTIZE},
    {"com.microsoft.QuantizeLinear", QUANTIZE},
    {0},
};
