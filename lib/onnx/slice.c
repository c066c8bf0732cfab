/* Operators that take parts of a tensor along its axes, as it lies. */
#include <inttypes.h>

#include "onnx/registry.h"
#include "op/array/index.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"

static tu_wire part_of(const tu_wire *x, int axis, int64_t first, int64_t count)
{
    tu_view view = tu_view_of(x->tensor);
    tu_view_narrow(&view, tu_wire_stored_axis(x, axis), first, count, 1);
    return tu_wire_like(x, tu_view_tensor(&view));
}

/* Since opset 18 the last may be shorter. */
static tu_tensor *equal_lengths(const tu_node_call *call, int64_t total)
{
    const int64_t count = tu_int_attribute(call, "num_outputs", (int64_t)call->output_count);
    if (count < 1 || count != (int64_t)call->output_count)
        return tu_fail_null("its num_outputs is %" PRId64 ", but it has %zu", count,
                            call->output_count);
    const int64_t each = tu_ceil_div(total, count);
    const int64_t last = total - each * (count - 1);
    if (last < 0 || (last != each && call->opset < 18))
        return tu_fail_null("a length of %" PRId64 " has no %" PRId64 " equal parts", total, count);
    tu_tensor *lengths = tu_tensor_new(TU_I64, TU_SHAPE(count));
    for (int64_t i = 0; lengths && i < count; i++)
        ((int64_t *)lengths->data)[i] = i + 1 < count ? each : last;
    return lengths;
}

static tu_tensor *split_lengths(const tu_node_call *call, int64_t total)
{
    const tu_onnx_attribute *listed = tu_attribute(call, "split");
    if (call->inputs[1].tensor && call->inputs[1].tensor->count > 0)
        return tu_convert_exactly(tu_wire_plain(&call->inputs[1]), TU_I64);
    if (listed && listed->ints.count > 0)
        return tu_tensor_from(TU_I64, TU_SHAPE((int64_t)listed->ints.count), listed->ints.items);
    return equal_lengths(call, total);
}

static bool split(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    int axis = 0;
    if (!tu_axis_attribute(call, "axis", 0, &shape, &axis))
        return false;
    const tu_tensor *lengths = split_lengths(call, shape.dim[axis]);
    if (!lengths)
        return false;
    if (lengths->count != (int64_t)call->output_count)
        return tu_fail("it has %" PRId64 " lengths for %zu outputs", lengths->count,
                       call->output_count);
    int64_t first = 0;
    for (size_t i = 0; i < call->output_count; i++) {
        const int64_t length = ((const int64_t *)lengths->data)[i];
        const int64_t left = shape.dim[axis] - first;
        if (length < 0 || length > left || (i + 1 == call->output_count && length < left))
            return tu_fail("its lengths do not make up axis %d of %s", axis, TU_SHAPE_TEXT(&shape));
        if (tu_wants(call, i) && !tu_give_wire(call, i, part_of(call->inputs, axis, first, length)))
            return false;
        first += length;
    }
    return true;
}

static bool slice(tu_node_call *call)
{
    const tu_wire *x = call->inputs;
    const tu_shape shape = tu_wire_shape(x);
    tu_int_list starts;
    tu_int_list ends;
    tu_int_list axes;
    tu_int_list steps;
    unsigned seen = 0;
    if (!tu_int_list_of(call, 1, "starts", &starts) || !tu_int_list_of(call, 2, "ends", &ends) ||
        !tu_int_list_of(call, 3, "axes", &axes) || !tu_int_list_of(call, 4, NULL, &steps) ||
        !tu_axis_set(&axes, &shape, &seen))
        return false;
    if (!starts.is_given || ends.count != starts.count ||
        (axes.is_given && axes.count != starts.count) ||
        (steps.is_given && steps.count != starts.count))
        return tu_fail("it needs starts, and as many ends, axes and steps");
    tu_subscript slices[TU_MAX_RANK];
    for (int axis = 0; axis < TU_MAX_RANK; axis++)
        slices[axis] = (tu_subscript){TU_SUBSCRIPT_SLICE, NULL, 0, INT64_MAX, 1};
    for (int i = 0, axis = 0; i < starts.count; i++) {
        if (!tu_shape_axis(&shape, axes.is_given ? axes.items[i] : i, &axis))
            return false;
        /* Unlike NumPy's, a start before the axis is its first element, even going backwards. */
        slices[tu_wire_stored_axis(x, axis)] =
            (tu_subscript){TU_SUBSCRIPT_SLICE, NULL, tu_max(starts.items[i], -shape.dim[axis]),
                           ends.items[i], steps.is_given ? steps.items[i] : 1};
    }
    tu_view view = tu_view_of(x->tensor);
    return tu_view_index(&view, slices, (size_t)shape.rank) &&
           tu_give_wire(call, 0, tu_wire_like(x, tu_view_tensor(&view)));
}

static bool gather(tu_node_call *call)
{
    const tu_wire *x = call->inputs;
    tu_shape shape = tu_wire_shape(x);
    int axis = 0;
    if (!tu_axis_attribute(call, "axis", 0, &shape, &axis))
        return false;
    tu_tensor *positions =
        tu_positions(tu_wire_plain(&call->inputs[1]), shape.dim[axis], TU_NEGATIVE_FROM_END, NULL);
    if (!positions)
        return false;
    tu_shape_remove(&shape, axis);
    for (int i = 0; i < positions->shape.rank; i++) {
        if (!tu_shape_insert(&shape, axis + i, positions->shape.dim[i]))
            return false;
    }
    const int stored = tu_wire_stored_axis(x, axis);
    const tu_wire taken =
        positions->count == 1
            ? part_of(x, axis, *(const int64_t *)positions->data, 1)
            : tu_wire_like(x, tu_take(x->tensor, tu_reshape(positions, TU_SHAPE(positions->count)),
                                      stored, stored + 1));
    return taken.tensor && tu_give_wire(call, 0, tu_wire_reshaped(&taken, &shape));
}

const tu_operator tu_slice_operators[] = {
    {"Gather", gather, 2, 2, "axis", TU_TAKES_WIRES},
    {"Slice", slice, 1, 5, "starts|ends|axes", TU_TAKES_WIRES},
    {"Split", split, 1, 2, "axis|split|num_outputs", TU_TAKES_WIRES},
    {0},
};
