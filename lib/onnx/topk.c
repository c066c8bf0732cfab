/* TopK. Its outputs are always sorted, which also serves where any order will do. */
#include "onnx/registry.h"
#include "op/array/along.h"
#include "op/array/index.h"

static bool topk(tu_node_call *call)
{
    const tu_wire *x = call->inputs;
    const tu_shape shape = tu_wire_shape(x);
    int64_t count = tu_int_attribute(call, "k", 0);
    int axis = 0;
    if (!tu_attribute(call, "k") && !tu_wire_is_present(&call->inputs[1]))
        return tu_fail("it lacks its k");
    if (!tu_int_input(call, 1, &count) || !tu_axis_attribute(call, "axis", -1, &shape, &axis))
        return false;
    axis = tu_wire_stored_axis(x, axis);
    tu_tensor *positions =
        tu_argtopk(x->tensor, axis, count, tu_int_attribute(call, "largest", 1) != 0);
    return tu_give_wire(call, 1, tu_wire_like(x, positions)) &&
           (!tu_wants(call, 0) ||
            tu_give_wire(call, 0, tu_wire_like(x, tu_take_along_axis(x->tensor, positions, axis))));
}

const tu_operator tu_topk_operators[] = {
    {"TopK", topk, 1, 2, "axis|k|largest|sorted", TU_TAKES_WIRES},
    {0},
};
