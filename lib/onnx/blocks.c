/* Operators that move whole blocks of a picture, and leave its channels where they lie. */
#include <inttypes.h>

#include "onnx/registry.h"
#include "op/array/take.h"
#include "op/layout.h"

enum { SPLIT_RANK = 6 };

typedef struct {
    tu_shape split;        /* The input, with the axes of its blocks. */
    int order[SPLIT_RANK]; /* Of those axes in the result, */
    int channel_axes;      /* in which so many after the first are joined into channels. */
    tu_shape result;
} shuffle;

static bool give_shuffled(tu_node_call *call, const shuffle *how)
{
    const tu_wire split = tu_wire_reshaped(call->inputs, &how->split);
    if (!tu_wire_is_present(&split))
        return false;
    if (tu_wire_stored_axis(call->inputs, 1) != 3)
        return tu_give(call, 0, tu_reshape(tu_wire_in_order(&split, how->order), &how->result));
    int order[SPLIT_RANK] = {0};
    for (int axis = 1; axis < SPLIT_RANK; axis++)
        order[axis] = how->order[1 + (axis - 1 + how->channel_axes) % (SPLIT_RANK - 1)];
    const int64_t *dim = how->result.dim;
    tu_tensor *y =
        tu_reshape(tu_wire_in_order(&split, order), TU_SHAPE(dim[0], dim[2], dim[3], dim[1]));
    return tu_give_wire(call, 0, tu_wire_from_channels_last(y));
}

/* The side is such that no length overflows by it. */
static bool read_blocks(const tu_node_call *call, int64_t *side, int *mode)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    int64_t size = 0;
    *side = tu_int_attribute(call, "blocksize", 0);
    if (*side < 1 || *side > INT16_MAX)
        return tu_fail("its blocksize cannot be %" PRId64, *side);
    return tu_need_rank(call, 0, 4, 4) && tu_shape_bytes(&shape, *side * *side, &size) &&
           tu_choice_attribute(call, "mode", "DCR|CRD", mode);
}

static bool depth_to_space(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    const int64_t *dim = shape.dim;
    int64_t side = 0;
    int mode = 0;
    if (!read_blocks(call, &side, &mode))
        return false;
    if (dim[1] % (side * side) != 0)
        return tu_fail("%" PRId64 " channels do not fill blocks of side %" PRId64, dim[1], side);
    const int64_t channels = dim[1] / (side * side);
    const tu_shape result = *TU_SHAPE(dim[0], channels, dim[2] * side, dim[3] * side);
    const shuffle shuffles[] = {
        {*TU_SHAPE(dim[0], side, side, channels, dim[2], dim[3]), {0, 3, 4, 1, 5, 2}, 1, result},
        {*TU_SHAPE(dim[0], channels, side, side, dim[2], dim[3]), {0, 1, 4, 2, 5, 3}, 1, result},
    };
    return give_shuffled(call, &shuffles[mode]);
}

static bool space_to_depth(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    const int64_t *dim = shape.dim;
    int64_t side = 0;
    int mode = 0;
    if (!read_blocks(call, &side, &mode))
        return false;
    if (dim[2] % side != 0 || dim[3] % side != 0)
        return tu_fail("%s cannot be cut into blocks of side %" PRId64, TU_SHAPE_TEXT(&shape),
                       side);
    const tu_shape split = *TU_SHAPE(dim[0], dim[1], dim[2] / side, side, dim[3] / side, side);
    const tu_shape result = *TU_SHAPE(dim[0], dim[1] * side * side, dim[2] / side, dim[3] / side);
    const shuffle shuffles[] = {
        {split, {0, 3, 5, 1, 2, 4}, 3, result},
        {split, {0, 1, 3, 5, 2, 4}, 3, result},
    };
    return give_shuffled(call, &shuffles[mode]);
}

/* An odd cell is cut or added at the end. */
static tu_tensor *centred(tu_tensor *x, int axis, int64_t length)
{
    const int64_t old_length = x->shape.dim[axis];
    if (length == old_length)
        return x;
    tu_tensor *positions = tu_tensor_new(TU_I64, TU_SHAPE(length));
    for (int64_t i = 0; positions && i < length; i++) {
        const int64_t position = i + (old_length - length) / 2;
        ((int64_t *)positions->data)[i] =
            position >= 0 && position < old_length ? position : TU_NOWHERE;
    }
    return tu_take(x, positions, axis, axis + 1);
}

static bool center_crop_pad(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    tu_int_list lengths;
    tu_int_list axes;
    unsigned set = 0;
    if (!tu_int_list_of(call, 1, NULL, &lengths) ||
        !tu_int_list_of(call, TU_NO_INPUT, "axes", &axes) || !tu_axis_set(&axes, &shape, &set))
        return false;
    const int count = axes.is_given ? axes.count : shape.rank;
    if (lengths.count != count)
        return tu_fail("it has %d lengths for %d axes", lengths.count, count);
    tu_tensor *y = tu_wire_stored(call->inputs);
    for (int i = 0, axis = 0; y && i < count; i++) {
        tu_shape_axis(&shape, axes.is_given ? axes.items[i] : i, &axis);
        y = centred(y, tu_wire_stored_axis(call->inputs, axis), lengths.items[i]);
    }
    return tu_give_wire(call, 0, tu_wire_like(call->inputs, y));
}

const tu_operator tu_blocks_operators[] = {
    {"CenterCropPad", center_crop_pad, 2, 2, "axes", TU_TAKES_WIRES},
    {"DepthToSpace", depth_to_space, 1, 1, "blocksize|mode", TU_TAKES_WIRES},
    {"SpaceToDepth", space_to_depth, 1, 1, "blocksize|mode", TU_TAKES_WIRES},
    {0},
};
