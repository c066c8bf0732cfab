/* Normalisation. Each operator works on its input as it lies. Whatever a stash_type asks for, means
 * and variances are taken in double precision. */
#include "op/layer/norm.h"

#include <inttypes.h>

#include "format/onnx/tensor.h"
#include "graph/graph.h"
#include "onnx/registry.h"
#include "op/array/join.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/loss/operands.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE, MOST_INPUTS };

static bool are_floats(const tu_node_call *call)
{
    for (int input = 0; input < MOST_INPUTS; input++) {
        if (!tu_need_floats(call, input))
            return false;
    }
    return true;
}

static double epsilon_of(const tu_node_call *call)
{
    return tu_real_attribute(call, "epsilon", 1e-5);
}

static tu_term *widened(tu_tensor *x)
{
    return x ? tu_term_cast(tu_term_of(x), tu_compute_dtype(x->dtype)) : NULL;
}

static bool give_layer_statistics(tu_node_call *call, const tu_wire *lie, tu_tensor *x,
                                  unsigned axes)
{
    const int64_t stash = tu_int_attribute(call, "stash_type", tu_onnx_number_of(TU_F32));
    tu_dtype dtype = TU_F16;
    while (tu_is_float(dtype) && tu_onnx_number_of(dtype) != stash)
        dtype++;
    if (!tu_is_float(dtype))
        return tu_fail("its stash_type %" PRId64 " is no float type", stash);
    tu_term *variance = tu_term_of(tu_variance(widened(x), axes, 0, false));
    tu_term *scale = TU_NOTATION("1 / sqrt(a + b)", variance, tu_term_real(epsilon_of(call)));
    return tu_give_wire(call, 1, tu_wire_like(lie, tu_convert(tu_mean(widened(x), axes), dtype))) &&
           tu_give_wire(call, 2, tu_wire_like(lie, tu_term_value_as(scale, dtype)));
}

/* The variant tells whether it is by the root mean square. */
static bool layer_norm(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    int axis = 0;
    if (!are_floats(call) || !tu_axis_attribute(call, "axis", -1, &shape, &axis))
        return false;
    for (int input = SCALE; input <= BIAS; input++) {
        const tu_shape own = tu_wire_shape(&call->inputs[input]);
        if (!tu_shape_spreads(&own, &shape))
            return tu_fail("its input %d is %s, which does not broadcast to %s", input,
                           TU_SHAPE_TEXT(&own), TU_SHAPE_TEXT(&shape));
    }
    tu_term *in[BIAS + 1];
    tu_wire lie;
    if (!tu_wires_align(call->inputs, TU_COUNT(in), in, &lie))
        return false;
    lie.tensor = tu_term_value(in[X]);
    const unsigned axes = tu_wire_stored_axes(&lie, ~0U << axis);
    const tu_norm_options options = {tu_term_value(in[SCALE]), tu_term_value(in[BIAS]),
                                     epsilon_of(call), call->variant};
    const tu_dtype dtype = in[options.is_rms ? SCALE : X]->dtype;
    tu_tensor *x = tu_term_value_as(in[X], tu_promote(TU_AS_FLOATING, in, 2));
    return tu_give_wire(call, 0,
                        tu_wire_like(&lie, tu_convert(tu_layer_norm(x, axes, &options), dtype))) &&
           (options.is_rms || !(tu_wants(call, 1) || tu_wants(call, 2)) ||
            give_layer_statistics(call, &lie, x, axes));
}

static bool give_group_norm(tu_node_call *call, int64_t groups, const tu_norm_options *options)
{
    tu_wire x = call->inputs[X];
    if (tu_wire_stored_axis(&x, 0) != 0)
        x = tu_wire_from_channels_last(tu_wire_channels_last(&x));
    tu_tensor *y = tu_group_norm(x.tensor, tu_wire_stored_axis(&x, 1), groups, options);
    return tu_give_wire(call, 0, tu_wire_like(&x, y));
}

static tu_norm_options channel_options(const tu_node_call *call)
{
    return (tu_norm_options){call->inputs[SCALE].tensor, call->inputs[BIAS].tensor,
                             epsilon_of(call)};
}

static bool instance_norm(tu_node_call *call)
{
    const tu_norm_options options = channel_options(call);
    return are_floats(call) && tu_need_rank(call, X, 2, TU_MAX_RANK) &&
           give_group_norm(call, tu_max(tu_wire_shape(call->inputs).dim[1], 1), &options);
}

/* Before opset 21, there is a scale and a bias for each group, not each channel. */
static bool group_norm(tu_node_call *call)
{
    if (!are_floats(call) || !tu_need_rank(call, X, 2, TU_MAX_RANK))
        return false;
    const int64_t groups = tu_int_attribute(call, "num_groups", 0);
    tu_norm_options options = channel_options(call);
    tu_tensor **const given[] = {&options.weight, &options.bias};
    for (size_t i = 0; call->opset < 21 && groups > 0 && i < TU_COUNT(given); i++) {
        if (tu_shape_equal(&(*given[i])->shape, TU_SHAPE(groups)) &&
            !(*given[i] =
                  tu_repeat(*given[i], 0, tu_wire_shape(call->inputs).dim[1] / groups, true)))
            return false;
    }
    return give_group_norm(call, groups, &options);
}

/* The shape of the inputs after the first: (C), or without `spatial` that of a sample. */
static tu_shape shape_of_statistics(const tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    if (shape.rank == 1 || tu_int_attribute(call, "spatial", 1))
        return *TU_SHAPE(shape.rank == 1 ? 1 : shape.dim[1]);
    tu_shape sample = shape;
    tu_shape_remove(&sample, 0);
    return sample;
}

static bool by_running_statistics(tu_node_call *call, tu_term *const *in)
{
    tu_term *factor =
        TU_NOTATION("a / sqrt(b + c)", in[SCALE], in[VARIANCE], tu_term_real(epsilon_of(call)));
    tu_tensor *factors = tu_term_value(factor);
    tu_tensor *offsets = tu_term_value(TU_NOTATION("a - b * c", in[BIAS], in[MEAN], factor));
    tu_shape shape = shape_of_statistics(call);
    while (shape.rank < tu_wire_shape(call->inputs).rank - 1)
        shape.dim[shape.rank++] = 1;
    const tu_wire wires[] = {call->inputs[X], tu_wire_of(tu_reshape(factors, &shape)),
                             tu_wire_of(tu_reshape(offsets, &shape))};
    tu_term *terms[TU_COUNT(wires)];
    tu_wire y;
    if (!wires[1].tensor || !wires[2].tensor || !tu_wires_align(wires, TU_COUNT(wires), terms, &y))
        return false;
    y.term = tu_term_cast(TU_NOTATION("a * b + c", terms[0], terms[1], terms[2]), terms[0]->dtype);
    return tu_give_wire(call, 0, y);
}

/* The outputs after the first are the running mean and variance, and once were the batch's too. */
static bool give_batch_statistic(tu_node_call *call, tu_term *const *in, int input,
                                 tu_tensor *of_batch)
{
    const tu_dtype dtype = tu_wire_dtype(&call->inputs[input]);
    const size_t output = input == MEAN ? 1 : 2;
    of_batch = tu_reshape(of_batch, &in[input]->shape);
    tu_term *running = TU_NOTATION("a * c + b * (1 - c)", in[input], tu_term_of(of_batch),
                                   tu_term_real(tu_real_attribute(call, "momentum", 0.9)));
    return tu_give(call, output, tu_term_value_as(running, dtype)) &&
           (call->opset >= 14 || tu_give(call, output + 2, tu_convert(of_batch, dtype)));
}

static bool by_batch_statistics(tu_node_call *call, tu_term *const *in)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    const tu_shape *channels = TU_SHAPE(in[SCALE]->count);
    const tu_wire x =
        shape.rank > 1 && in[SCALE]->shape.rank == 1
            ? call->inputs[X]
            : tu_wire_reshaped(call->inputs, TU_SHAPE(shape.dim[0], channels->dim[0]));
    const int axis = tu_wire_stored_axis(&x, 1);
    tu_tensor *stored = tu_wire_stored(&x);
    const tu_norm_options options = {tu_reshape(tu_term_value(in[SCALE]), channels),
                                     tu_reshape(tu_term_value(in[BIAS]), channels),
                                     epsilon_of(call)};
    if (!options.weight || !options.bias)
        return false;
    const tu_wire y = tu_wire_like(&x, tu_batch_norm(stored, axis, &options));
    if (!y.tensor || !tu_give_wire(call, 0, tu_wire_reshaped(&y, &shape)))
        return false;
    const unsigned others = ~(1U << axis);
    return (!(tu_wants(call, 1) || tu_wants(call, 3)) ||
            give_batch_statistic(call, in, MEAN, tu_mean(widened(stored), others))) &&
           (!(tu_wants(call, 2) || tu_wants(call, 4)) ||
            give_batch_statistic(call, in, VARIANCE,
                                 tu_variance(widened(stored), others, 0, false)));
}

/* Before opset 14, a node trains if it names more than one output, read or not. */
static bool is_training(const tu_node_call *call)
{
    const tu_words *outputs = &call->node->written->outputs;
    bool has_more = false;
    for (size_t i = 1; i < outputs->count; i++)
        has_more |= *outputs->items[i] != '\0';
    return call->opset < 14 ? has_more : tu_int_attribute(call, "training_mode", 0) != 0;
}

static bool batch_norm(tu_node_call *call)
{
    if (!are_floats(call) || !tu_need_rank(call, X, 1, TU_MAX_RANK))
        return false;
    const tu_shape shape = shape_of_statistics(call);
    tu_term *in[MOST_INPUTS] = {0};
    for (int input = SCALE; input < MOST_INPUTS; input++) {
        if (!(in[input] = widened(tu_wire_plain(&call->inputs[input]))))
            return false;
        if (!tu_shape_equal(&in[input]->shape, &shape))
            return tu_fail("its input %d must be %s, not %s", input, TU_SHAPE_TEXT(&shape),
                           TU_SHAPE_TEXT(&in[input]->shape));
    }
    return (is_training(call) ? by_batch_statistics : by_running_statistics)(call, in);
}

const tu_operator tu_norm_operators[] = {
    {"BatchNormalization", batch_norm, 5, 5, "epsilon|momentum|spatial|training_mode", TU_FUSES},
    {"GroupNormalization", group_norm, 3, 3, "epsilon|num_groups|stash_type", TU_TAKES_WIRES},
    {"InstanceNormalization", instance_norm, 3, 3, "epsilon", TU_TAKES_WIRES},
    {"LayerNormalization", layer_norm, 2, 3, "axis|epsilon|stash_type", TU_TAKES_WIRES},
    {"RMSNormalization", layer_norm, 2, 2, "axis|epsilon|stash_type", TU_TAKES_WIRES, true},
    {0},
};
