/* Tensors that a node holds, or makes from a few numbers. */
#include "graph/graph.h"
#include "onnx/registry.h"
#include "op/layout.h"

static bool constant(tu_node_call *call)
{
    if (call->attributes->count != 1)
        return tu_fail("it must have one value");
    const tu_onnx_attribute *value = call->attributes->items;
    if (value->tensor)
        return tu_give_wire(call, 0, tu_wire_of_weight(value->tensor));
    tu_tensor *list = NULL;
    if (tu_attribute(call, "value_string") || tu_attribute(call, "value_strings"))
        list = tu_tensor_strings(value->strings.items, (int64_t)value->strings.count);
    else if (tu_attribute(call, "value_int") || tu_attribute(call, "value_ints"))
        list = tu_tensor_from(TU_I64, TU_SHAPE((int64_t)value->ints.count), value->ints.items);
    else
        list = tu_tensor_from(TU_F32, TU_SHAPE((int64_t)value->floats.count), value->floats.items);
    const bool is_scalar = tu_choice_index("value_string|value_int|value_float", value->name) >= 0;
    return tu_give(call, 0, is_scalar ? tu_reshape(list, TU_SCALAR) : list);
}

static bool constant_of_shape(tu_node_call *call)
{
    const tu_onnx_attribute *value = tu_attribute(call, "value");
    tu_int_list lengths;
    tu_shape shape;
    if (!tu_int_list_of(call, 0, NULL, &lengths) || !tu_shape_from_list(&lengths, &shape))
        return false;
    if (!value || !value->tensor)
        return tu_give(call, 0, tu_tensor_zeros(TU_F32, &shape));
    tu_wire filled = tu_wire_of_weight(value->tensor);
    filled.tensor = tu_broadcast_to(tu_reshape(filled.tensor, TU_SCALAR), &shape);
    return tu_give_wire(call, 0, filled);
}

const tu_operator tu_constant_operators[] = {
    {"Constant", constant, 0, 0,
     "value|sparse_value|value_float|value_floats|value_int|value_ints|value_string|value_strings"},
    {"ConstantOfShape", constant_of_shape, 1, 1, "value"},
    {0},
};
