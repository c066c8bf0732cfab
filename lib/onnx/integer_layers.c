/* Matrix products and convolutions of 8-bit codes. They are computed in floats that hold the sums
 * exactly, and a node keeps its weights as such. */
#include "core/element.h"
#include "graph/kept.h"
#include "onnx/cast.h"
#include "onnx/convolution.h"
#include "onnx/quantize.h"
#include "onnx/registry.h"
#include "op/array/matmul.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/cast.h"
#include "op/layout.h"

/* Where a row's inputs are, by its variant. Each pair is for the data and for the weights. */
enum { GIVES_SUMS, GIVES_CODES };
enum { DATA, WEIGHTS };
enum { RESULT_SCALE = 6, RESULT_ZERO_POINT, BIAS };
static const int codes_at[2][2] = {{0, 1}, {0, 3}};
static const int zero_points_at[2][2] = {{2, 3}, {2, 5}};
static const int scales_at[2] = {1, 4};

/* What a scale or a zero point may vary with: an axis, from the end; or one of these. */
enum { BY_NOTHING = 0, BY_COLUMN = 1, BY_ROW = 2 };

typedef struct {
    tu_kept *weights;
    void *convolution;
} layer_state;

static bool prepare_product(tu_node_call *call)
{
    layer_state *state = tu_alloc(1, sizeof *state);
    if (!state)
        return false;
    *state = (layer_state){tu_kept_new(call->node), call->state};
    call->state = state;
    return state->weights;
}

static bool prepare_convolution(tu_node_call *call)
{
    return tu_prepare_convolution(call) && prepare_product(call);
}

static bool is_byte(const tu_wire *wire)
{
    return tu_wire_dtype(wire) == TU_U8 || tu_wire_dtype(wire) == TU_I8 ||
           tu_fail("its codes must be u8 or i8, not %s", tu_dtype_name(tu_wire_dtype(wire)));
}

/* A scale or a zero point, to broadcast to the shape. It must not vary along what is summed. */
static tu_term *setting(const tu_wire *wire, const tu_shape *shape, int by)
{
    tu_tensor *given = wire->tensor ? tu_wire_plain(wire) : tu_tensor_zeros(TU_U8, TU_SCALAR);
    if (!given || given->count == 1)
        return tu_term_of(tu_reshape(given, TU_SCALAR));
    tu_shape own = given->shape;
    tu_shape all = *shape;
    for (int i = 1; given->shape.rank == 1 && i < by; i++)
        own.dim[own.rank++] = 1;
    const bool is_constant =
        given->shape.rank == 1 || (by <= BY_ROW && own.dim[own.rank - 1 - (by == BY_COLUMN)] == 1);
    if (by == BY_NOTHING || shape->rank < 2 || !is_constant ||
        !tu_shape_broadcast(&own, shape, &all) || !tu_shape_equal(&all, shape))
        return tu_fail_null("a scale or a zero point of %s does not fit %s",
                            TU_SHAPE_TEXT(&given->shape), TU_SHAPE_TEXT(shape));
    return tu_term_of(tu_reshape(given, &own));
}

/* The codes less their zero point. */
static tu_term *centred(tu_tensor *codes, const tu_wire *zero_point, int by, tu_dtype dtype)
{
    if (!codes || !is_byte(&(tu_wire){codes}))
        return NULL;
    if (zero_point->tensor && zero_point->tensor->dtype != codes->dtype)
        return tu_fail_null("a zero point must have the type of its codes");
    tu_term *centre = tu_term_cast(setting(zero_point, &codes->shape, by), dtype);
    return centre ? TU_NOTATION("a - b", tu_term_cast(tu_term_of(codes), dtype), centre) : NULL;
}

/* It is f32 if no sum, whatever the data, can pass what that holds exactly. */
static bool centre_matrix(tu_node_call *call)
{
    tu_term *b = centred(tu_wire_plain(call->inputs), &call->inputs[1], BY_COLUMN, TU_F32);
    tu_tensor *values = tu_term_value(b);
    if (!values || values->count == 0 || values->shape.rank == 0)
        return tu_give(call, 0, values);
    tu_tensor *sums = tu_sum(TU_NOTATION("abs(a)", b), 1U << tu_max(b->shape.rank - 2, 0));
    const tu_tensor *most = tu_greatest(tu_term_of(sums), ~0U);
    return most && tu_give(call, 0,
                           tu_term_value_as(b, UINT8_MAX * tu_real_at(most, 0) <= 0x1p24 ? TU_F32
                                                                                         : TU_F64));
}

/* The fast algorithms round on their way, but in f64 by far less than a half. */
static bool centre_filter(tu_node_call *call)
{
    tu_tensor *codes = tu_wire_plain(call->inputs);
    return codes &&
           tu_give(call, 0,
                   tu_term_value(centred(codes, &call->inputs[1], codes->shape.rank, TU_F64)));
}

static tu_tensor *weights_of(const tu_node_call *call, bool (*centre)(tu_node_call *call))
{
    const layer_state *state = call->state;
    const tu_wire inputs[] = {call->inputs[codes_at[call->variant][WEIGHTS]],
                              call->inputs[zero_points_at[call->variant][WEIGHTS]]};
    return tu_kept_tensor(state->weights, call, inputs, TU_COUNT(inputs), centre);
}

static tu_tensor *as_i32(tu_term *sums)
{
    tu_tensor *values = tu_term_value(sums);
    return values ? tu_cast(values, &(tu_cast_options){.to = TU_I32,
                                                       .rounding = TU_ROUND_NEAREST,
                                                       .misfit = TU_MISFIT_WRAPS})
                  : NULL;
}

/* The sums lie as the wire says, and the scales vary with their last two axes. */
static bool give_sums(tu_node_call *call, const tu_wire *wire, tu_term *sums, int data_scale_by)
{
    if (call->variant == GIVES_SUMS || !sums)
        return tu_give_quantized(call, 0, tu_wire_like(wire, as_i32(sums)));
    const tu_wire *zero_point = &call->inputs[RESULT_ZERO_POINT];
    const int inputs[] = {scales_at[DATA], scales_at[WEIGHTS], RESULT_SCALE};
    const int by[] = {data_scale_by, BY_COLUMN, BY_NOTHING};
    tu_term *scales[TU_COUNT(inputs)];
    for (size_t i = 0; i < TU_COUNT(inputs); i++) {
        if (!tu_need_floats(call, inputs[i]) ||
            !(scales[i] =
                  tu_term_cast(setting(&call->inputs[inputs[i]], &sums->shape, by[i]), TU_F32)))
            return false;
    }
    if (!is_byte(zero_point))
        return false;
    tu_term *steps =
        TU_NOTATION("y * (a * b / c)", scales[0], scales[1], scales[2], tu_term_cast(sums, TU_F32));
    return tu_give_quantized(
        call, 0,
        tu_wire_like(wire, tu_quantized(steps, setting(zero_point, &sums->shape, BY_NOTHING),
                                        tu_onnx_type_on(zero_point), true)));
}

static bool multiply(tu_node_call *call)
{
    tu_tensor *b = weights_of(call, centre_matrix);
    if (!b)
        return false;
    tu_term *a = centred(tu_wire_plain(call->inputs),
                         &call->inputs[zero_points_at[call->variant][DATA]], BY_ROW, b->dtype);
    const tu_wire sums = tu_wire_of(tu_matmul(tu_term_value(a), b));
    return give_sums(call, &sums, tu_term_of(sums.tensor), b->shape.rank > 1 ? BY_ROW : BY_NOTHING);
}

static bool convolve(tu_node_call *call)
{
    const tu_wire *given_bias = &call->inputs[BIAS];
    tu_tensor *filter = weights_of(call, centre_filter);
    tu_tensor *bias = NULL;
    if (!filter || !tu_need_rank(call, BIAS, 1, 1) ||
        (given_bias->tensor && !(bias = tu_convert(given_bias->tensor, TU_F64))))
        return false;
    tu_term *x = centred(call->inputs->tensor, &call->inputs[zero_points_at[call->variant][DATA]],
                         BY_NOTHING, TU_F64);
    const tu_wire data = tu_wire_like(call->inputs, tu_term_value(x));
    tu_node_call inner = *call;
    inner.state = ((const layer_state *)call->state)->convolution;
    const tu_wire sums = tu_node_convolve(&inner, &data, filter, bias);
    const tu_wire last = tu_wire_from_channels_last(tu_wire_channels_last(&sums));
    return give_sums(call, &last, TU_NOTATION("round(a)", tu_term_of(last.tensor)), BY_NOTHING);
}

const tu_operator tu_integer_layers_operators[] = {
    {"ConvInteger", convolve, 2, 4, TU_CONV_ATTRIBUTES, TU_TAKES_WIRES, GIVES_SUMS,
     prepare_convolution},
    {"MatMulInteger", multiply, 2, 4, NULL, TU_TAKES_WIRES, GIVES_SUMS, prepare_product},
    {"QLinearConv", convolve, 8, 9, TU_CONV_ATTRIBUTES, TU_TAKES_WIRES, GIVES_CODES,
     prepare_convolution},
    {"QLinearMatMul", multiply, 8, 8, NULL, TU_TAKES_WIRES, GIVES_CODES, prepare_product},
    {0},
};
