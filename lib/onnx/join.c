/* Operators that make a larger tensor of smaller ones, as they lie. */
#include "op/array/join.h"

#include <inttypes.h>

#include "onnx/registry.h"
#include "op/array/view.h"
#include "op/layout.h"

static bool concat(tu_node_call *call)
{
    const tu_wire *lead = call->inputs;
    for (size_t i = 1; i < call->input_count; i++) {
        if (!tu_need_same_type(call, 0, (int)i))
            return false;
        if (call->inputs[i].tensor->count > lead->tensor->count)
            lead = &call->inputs[i];
    }
    const tu_shape shape = tu_wire_shape(lead);
    int axis = 0;
    tu_tensor **parts = tu_alloc(call->input_count, sizeof(tu_tensor *));
    if (!parts || !tu_axis_attribute(call, "axis", 1, &shape, &axis))
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        const tu_shape own = tu_wire_shape(&call->inputs[i]);
        tu_shape fitting = shape;
        fitting.dim[axis] = own.dim[axis];
        if (!tu_shape_equal(&own, &fitting))
            return tu_fail("the shapes %s and %s differ in more than axis %d",
                           TU_SHAPE_TEXT(&shape), TU_SHAPE_TEXT(&own), axis);
        parts[i] = tu_wire_stored_like(&call->inputs[i], lead);
    }
    tu_tensor *whole = tu_concatenate(parts, call->input_count, tu_wire_stored_axis(lead, axis));
    return tu_give_wire(call, 0, tu_wire_like(lead, whole));
}

static bool expand(tu_node_call *call)
{
    tu_shape own = tu_wire_shape(call->inputs);
    tu_int_list lengths;
    tu_shape shape;
    if (!tu_int_list_of(call, 1, NULL, &lengths) || !tu_shape_from_list(&lengths, &shape) ||
        !tu_shape_broadcast(&own, &shape, &shape))
        return false;
    while (own.rank < shape.rank)
        tu_shape_insert(&own, 0, 1);
    const tu_wire x = tu_wire_reshaped(call->inputs, &own);
    tu_shape stored = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        stored.dim[tu_wire_stored_axis(&x, axis)] = shape.dim[axis];
    int64_t count = 0;
    return tu_shape_bytes(&shape, 16, &count) &&
           tu_give_wire(call, 0, tu_wire_like(&x, tu_broadcast_to(x.tensor, &stored)));
}

static bool tile(tu_node_call *call)
{
    const tu_wire *x = call->inputs;
    const int rank = x->tensor->shape.rank;
    tu_int_list repeats;
    int64_t times[TU_MAX_RANK] = {0};
    if (!tu_int_list_of(call, 1, NULL, &repeats))
        return false;
    if (repeats.count != rank)
        return tu_fail("it has %d repeats for %d axes", repeats.count, rank);
    for (int axis = 0; axis < rank; axis++)
        times[tu_wire_stored_axis(x, axis)] = repeats.items[axis];
    return tu_give_wire(call, 0, tu_wire_like(x, tu_tile(x->tensor, times, rank)));
}

static tu_tensor *pad_constant(const tu_node_call *call)
{
    const tu_dtype dtype = tu_wire_dtype(call->inputs);
    if (call->inputs[2].tensor)
        return tu_need_same_type(call, 0, 2) ? tu_reshape(call->inputs[2].tensor, TU_SCALAR) : NULL;
    if (dtype == TU_TEXT)
        return tu_tensor_string("");
    return tu_term_value_as(tu_term_real(tu_real_attribute(call, "value", 0)), dtype);
}

/* Negative pads crop the view, and the widths are what then is still to be added. */
static bool crop(tu_view *view, int axis, int64_t before, int64_t after, int64_t *widths)
{
    const int64_t length = view->shape.dim[axis];
    int64_t end = 0;
    int64_t total = 0;
    if (before == INT64_MIN || __builtin_add_overflow(length, after, &end) ||
        __builtin_add_overflow(end, before, &total) || total < 0)
        return tu_fail("cannot pad a length of %" PRId64 " by %" PRId64 " and %" PRId64, length,
                       before, after);
    const int64_t first = tu_clamp(-before, 0, length);
    const int64_t kept = tu_clamp(end, first, length) - first;
    tu_view_narrow(view, axis, first, kept, 1);
    widths[0] = tu_clamp(before, 0, total);
    widths[1] = total - widths[0] - kept;
    return true;
}

static bool pad(tu_node_call *call)
{
    const tu_wire *x = call->inputs;
    const tu_shape shape = tu_wire_shape(x);
    tu_tensor *constant = pad_constant(call);
    tu_int_list pads;
    tu_int_list axes;
    unsigned seen = 0;
    int mode = 0;
    if (!constant || !tu_choice_attribute(call, "mode", TU_PAD_MODES, &mode) ||
        !tu_int_list_of(call, 1, "pads", &pads) || !tu_int_list_of(call, 3, NULL, &axes) ||
        !tu_axis_set(&axes, &shape, &seen))
        return false;
    const int count = axes.is_given ? axes.count : shape.rank;
    if (pads.count != 2 * count)
        return tu_fail("it has %d pads for %d axes", pads.count, count);
    tu_view view = tu_view_of(x->tensor);
    tu_padding paddings[TU_MAX_RANK] = {0};
    for (int i = 0, axis = 0; i < count; i++) {
        tu_shape_axis(&shape, axes.is_given ? axes.items[i] : i, &axis);
        axis = tu_wire_stored_axis(x, axis);
        paddings[axis] = (tu_padding){(tu_border)mode, .constants = {constant, constant}};
        if (!crop(&view, axis, pads.items[i], pads.items[count + i], paddings[axis].widths))
            return false;
    }
    tu_wire padded = *x;
    padded.tensor = tu_pad(tu_view_tensor(&view), paddings);
    return tu_give_wire(call, 0, padded);
}

const tu_operator tu_join_operators[] = {
    {"Concat", concat, 1, TU_ANY_COUNT, "axis", TU_TAKES_WIRES},
    {"Expand", expand, 2, 2, NULL, TU_TAKES_WIRES},
    {"Pad", pad, 1, 4, "mode|pads|value", TU_TAKES_WIRES | TU_TAKES_NARROW},
    {"Tile", tile, 2, 2, NULL, TU_TAKES_WIRES},
    {0},
};
