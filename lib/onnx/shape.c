/* Operators that change only a tensor's shape, or tell it. */
#include <inttypes.h>

#include "onnx/registry.h"

static bool identity(tu_node_call *call)
{
    call->outputs[0] = call->inputs[0];
    return true;
}

static int64_t clamped_axis(int64_t axis, int rank)
{
    return tu_clamp(axis < 0 ? axis + rank : axis, 0, rank);
}

static bool shape_of(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    const int64_t start = clamped_axis(tu_int_attribute(call, "start", 0), shape.rank);
    const int64_t end = clamped_axis(tu_int_attribute(call, "end", shape.rank), shape.rank);
    return tu_give(call, 0,
                   tu_tensor_from(TU_I64, TU_SHAPE(tu_max(end - start, 0)), shape.dim + start));
}

static bool size_of(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    const int64_t count = tu_shape_product(&shape, 0, shape.rank);
    return tu_give(call, 0, tu_tensor_from(TU_I64, TU_SCALAR, &count));
}

static bool give_reshaped(tu_node_call *call, const tu_shape *shape)
{
    return tu_give_wire(call, 0, tu_wire_reshaped(call->inputs, shape));
}

/* A length of 0 stands for the old one, and one of -1 for what is left. */
static bool reshape(tu_node_call *call)
{
    const tu_shape old = tu_wire_shape(call->inputs);
    const bool keeps_zeros = tu_int_attribute(call, "allowzero", 0);
    tu_int_list lengths;
    tu_shape shape;
    int open = -1;
    if (!tu_int_list_of(call, 1, NULL, &lengths))
        return false;
    for (int axis = 0; axis < lengths.count; axis++) {
        if (lengths.items[axis] == 0 && !keeps_zeros && axis < old.rank)
            lengths.items[axis] = old.dim[axis];
        if (lengths.items[axis] == -1 && open < 0)
            lengths.items[open = axis] = 1;
    }
    if (!tu_shape_from_list(&lengths, &shape))
        return false;
    const int64_t rest = tu_shape_product(&shape, 0, shape.rank);
    if (open >= 0)
        shape.dim[open] = tu_shape_product(&old, 0, old.rank) / tu_max(rest, 1);
    return give_reshaped(call, &shape);
}

static bool flatten(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    int axis = shape.rank;
    if (tu_int_attribute(call, "axis", 1) != shape.rank &&
        !tu_axis_attribute(call, "axis", 1, &shape, &axis))
        return false;
    return give_reshaped(call, TU_SHAPE(tu_shape_product(&shape, 0, axis),
                                        tu_shape_product(&shape, axis, shape.rank)));
}

static bool squeeze(tu_node_call *call)
{
    tu_shape shape = tu_wire_shape(call->inputs);
    tu_int_list axes;
    unsigned chosen = 0;
    if (!tu_int_list_of(call, 1, "axes", &axes) || !tu_axis_set(&axes, &shape, &chosen))
        return false;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (chosen >> axis & 1 && shape.dim[axis] != 1)
            return tu_fail("axis %d has the length %" PRId64 ", not 1", axis, shape.dim[axis]);
        if (chosen >> axis & 1 || (axes.count == 0 && shape.dim[axis] == 1))
            tu_shape_remove(&shape, axis);
    }
    return give_reshaped(call, &shape);
}

static bool unsqueeze(tu_node_call *call)
{
    tu_shape shape = tu_wire_shape(call->inputs);
    tu_shape longer = shape;
    tu_int_list axes;
    unsigned chosen = 0;
    if (!tu_int_list_of(call, 1, "axes", &axes))
        return false;
    for (int i = 0; i < axes.count; i++) {
        if (!tu_shape_insert(&longer, 0, 1))
            return false;
    }
    if (!tu_axis_set(&axes, &longer, &chosen))
        return false;
    for (int axis = 0; axis < longer.rank; axis++) {
        if (chosen >> axis & 1)
            tu_shape_insert(&shape, axis, 1);
    }
    return give_reshaped(call, &shape);
}

static bool transpose(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    tu_int_list given;
    unsigned seen = 0;
    int order[TU_MAX_RANK] = {0};
    if (!tu_int_list_of(call, TU_NO_INPUT, "perm", &given) || !tu_axis_set(&given, &shape, &seen))
        return false;
    if (given.is_given && given.count != shape.rank)
        return tu_fail("its perm has %d axes, but the input is %s", given.count,
                       TU_SHAPE_TEXT(&shape));
    for (int axis = 0; axis < shape.rank; axis++)
        tu_shape_axis(&shape, given.is_given ? given.items[axis] : -1 - axis, &order[axis]);
    return tu_give_wire(call, 0, tu_wire_transposed(call->inputs, order));
}

#define AS_IT_LIES (TU_TAKES_WIRES | TU_TAKES_NARROW)

const tu_operator tu_shape_operators[] = {
    {"Flatten", flatten, 1, 1, "axis", AS_IT_LIES},
    {"Identity", identity, 1, 1, NULL, TU_TAKES_ANYTHING | TU_FUSES | TU_TAKES_NARROW},
    {"Reshape", reshape, 2, 2, "allowzero", AS_IT_LIES},
    {"Shape", shape_of, 1, 1, "start|end", TU_READS_SHAPE | TU_TAKES_NARROW},
    {"Size", size_of, 1, 1, NULL, TU_READS_SHAPE | TU_TAKES_NARROW},
    {"Squeeze", squeeze, 1, 2, "axes", AS_IT_LIES},
    {"Transpose", transpose, 1, 1, "perm", AS_IT_LIES},
    {"Unsqueeze", unsqueeze, 1, 2, "axes", AS_IT_LIES},
    {0},
};
