/* Scan, which runs a body on each slice of its inputs. */
#include <inttypes.h>

#include "onnx/registry.h"
#include "onnx/rounds.h"
#include "op/array/join.h"
#include "op/array/view.h"
#include "op/cast.h"
#include "op/layout.h"

/* Up to opset 8, Scan has a batch axis, and its first input holds the lengths. */
static bool has_batch(const tu_node_call *call)
{
    return call->opset < 9;
}

static size_t scanned_count(const tu_node_call *call)
{
    return (size_t)tu_int_attribute(call, "num_scan_inputs", 0);
}

static size_t carried_by_scan(const tu_node_call *call)
{
    return call->input_count - has_batch(call) - scanned_count(call);
}

static int64_t item_of(const tu_node_call *call, const char *attribute, size_t index)
{
    const tu_onnx_attribute *list = tu_attribute(call, attribute);
    return list ? list->ints.items[index] : 0;
}

static bool check_list(const tu_node_call *call, const char *name, bool is_known, size_t count)
{
    const tu_onnx_attribute *list = tu_attribute(call, name);
    if (list && !is_known)
        return tu_fail("it has no attribute %s in opset %" PRId64, name, call->opset);
    return !list || list->ints.count == count ||
           tu_fail("its %s has %zu numbers, not %zu", name, list->ints.count, count);
}

static bool prepare_scan(tu_node_call *call)
{
    const bool is_old = has_batch(call);
    const size_t scanned = scanned_count(call);
    if (scanned < 1 || scanned > call->input_count || scanned + is_old > call->input_count)
        return tu_fail("its num_scan_inputs does not fit its inputs");
    const size_t carried = carried_by_scan(call);
    return tu_has_outputs_for(call, carried) && check_list(call, "directions", is_old, scanned) &&
           check_list(call, "scan_input_axes", !is_old, scanned) &&
           check_list(call, "scan_input_directions", !is_old, scanned) &&
           check_list(call, "scan_output_axes", !is_old, call->output_count - carried) &&
           check_list(call, "scan_output_directions", !is_old, call->output_count - carried) &&
           tu_body_fits(call, "body", carried + scanned, call->output_count);
}

static bool move_axis(tu_wire *wire, int64_t from, int64_t to)
{
    const tu_shape shape = tu_wire_shape(wire);
    int source = 0;
    int target = 0;
    int order[TU_MAX_RANK] = {0};
    if (!tu_shape_axis(&shape, from, &source) || !tu_shape_axis(&shape, to, &target))
        return false;
    for (int axis = 0, next = 0; axis < shape.rank; axis++) {
        next += next == source;
        order[axis] = axis == target ? source : next++;
    }
    *wire = tu_wire_transposed(wire, order);
    return true;
}

static bool scan_once(tu_rounds *r, tu_row_reader *const *readers, int64_t length)
{
    TU_SCOPE;
    const char *directions = has_batch(r->call) ? "directions" : "scan_input_directions";
    for (size_t i = 0; i < scanned_count(r->call); i++) {
        const int64_t row = item_of(r->call, directions, i) ? length - 1 - r->count : r->count;
        tu_wire *input = &r->inputs[r->state_count + i];
        input->tensor = tu_read_row(readers[i], row);
        if (!input->tensor)
            return false;
    }
    return tu_run_round(r);
}

/* The inputs are tensors. The results are stacked along their first axes. */
static bool scan_inputs(const tu_node_call *call, const tu_wire *inputs, tu_wire *results)
{
    tu_rounds *r = tu_rounds_new(call, 0, carried_by_scan(call));
    tu_row_reader **readers = tu_alloc(scanned_count(call), sizeof(tu_row_reader *));
    int64_t length = 0;
    if (!r || !readers)
        return false;
    for (size_t i = 0; i < r->state_count; i++)
        r->state[i] = tu_wire_retain(&inputs[i]);
    for (size_t i = 0; i < scanned_count(call); i++) {
        tu_wire input = inputs[r->state_count + i];
        if (!move_axis(&input, item_of(call, "scan_input_axes", i), 0) ||
            !(readers[i] = tu_row_reader_new(tu_wire_plain(&input))))
            return false;
        if (i > 0 && tu_wire_shape(&input).dim[0] != length)
            return tu_fail("the inputs that it scans differ in length");
        length = tu_wire_shape(&input).dim[0];
        r->inputs[r->state_count + i].narrow_type = input.narrow_type;
    }
    while (r->count < length) {
        if (!scan_once(r, readers, length))
            return false;
    }
    return tu_rounds_finish(r, results);
}

/* One item of a batch, cut to a length unless that is negative. */
static tu_wire item_of_batch(const tu_wire *wire, int64_t item, int64_t length)
{
    tu_view view = tu_view_of(wire->tensor);
    tu_view_narrow(&view, 0, item, 1, 1);
    tu_view_remove_axis(&view, 0);
    if (length >= 0)
        tu_view_narrow(&view, 0, 0, length, 1);
    return tu_wire_of(tu_view_tensor(&view));
}

static tu_tensor *padded(tu_tensor *rows, int64_t length)
{
    tu_shape rest = rows->shape;
    rest.dim[0] = length - rest.dim[0];
    tu_tensor *zeros =
        rows->dtype == TU_TEXT ? tu_tensor_new_text(1, &rest) : tu_tensor_zeros(rows->dtype, &rest);
    return tu_concatenate((tu_tensor *[]){rows, zeros}, 2, 0);
}

static bool scan_item(const tu_node_call *call, const tu_wire *inputs, int64_t item,
                      const int64_t *lengths, tu_row_pile *const *piles)
{
    TU_SCOPE;
    const size_t carried = carried_by_scan(call);
    const int64_t longest = inputs[carried].tensor->shape.dim[1];
    const int64_t length = lengths ? lengths[item] : longest;
    tu_wire *own = tu_alloc(call->input_count, sizeof *own);
    tu_wire *results = tu_alloc(call->output_count, sizeof *results);
    tu_node_call part = *call;
    part.random = tu_random_fork(&call->random, (uint64_t)item);
    if (length < 0 || length > longest)
        return tu_fail("a length is %" PRId64 ", but there are %" PRId64 " steps", length, longest);
    if (!own || !results || !tu_take_steps(call, (int64_t)call->input_count))
        return false;
    for (size_t i = 0; i + 1 < call->input_count; i++) {
        own[i] = item_of_batch(&inputs[i], item, i < carried ? -1 : length);
        if (!own[i].tensor)
            return false;
    }
    if (!scan_inputs(&part, own, results))
        return false;
    for (size_t i = 0; i < call->output_count; i++) {
        if (!tu_wants(call, i))
            continue;
        if (!results[i].tensor || results[i].narrow_type)
            return tu_fail("output %zu of its body is no tensor of a type that it takes", i);
        if (!tu_pile_row(piles[i], i < carried ? tu_wire_plain(&results[i])
                                               : padded(results[i].tensor, longest)))
            return false;
    }
    return true;
}

/* Puts the inputs in the model's order, and sees that they agree in their first axes. */
static bool read_batch(const tu_node_call *call, tu_wire *inputs)
{
    const size_t carried = carried_by_scan(call);
    const tu_shape model = tu_wire_shape(&call->inputs[1 + carried]);
    for (size_t i = 0; i + 1 < call->input_count; i++) {
        const tu_wire *given = &call->inputs[1 + i];
        const tu_shape shape = tu_wire_shape(given);
        if (given->narrow_type || shape.rank < 1 + (i >= carried) || shape.dim[0] == 0 ||
            shape.dim[0] != model.dim[0] || (i >= carried && shape.dim[1] != model.dim[1]))
            return tu_fail("its input %zu is %s, which does not fit the batch %s", 1 + i,
                           TU_SHAPE_TEXT(&shape), TU_SHAPE_TEXT(&model));
        inputs[i] = tu_wire_of(tu_wire_plain(given));
        if (!inputs[i].tensor)
            return false;
    }
    return true;
}

static bool scan_batch(tu_node_call *call)
{
    tu_wire *inputs = tu_alloc(call->input_count, sizeof *inputs);
    tu_row_pile **piles = tu_alloc(call->output_count, sizeof(tu_row_pile *));
    if (!inputs || !piles || !read_batch(call, inputs))
        return false;
    const int64_t items = tu_wire_shape(inputs).dim[0];
    const tu_tensor *lengths = NULL;
    if (tu_wire_is_present(call->inputs) &&
        !(lengths =
              tu_reshape(tu_convert_exactly(tu_wire_plain(call->inputs), TU_I64), TU_SHAPE(items))))
        return tu_fail_in("its sequence_lens");
    for (size_t i = 0; i < call->output_count; i++) {
        piles[i] = tu_row_pile_new();
        if (!piles[i])
            return false;
    }
    for (int64_t item = 0; item < items; item++) {
        if (!scan_item(call, inputs, item, lengths ? lengths->data : NULL, piles))
            return false;
    }
    for (size_t i = 0; i < call->output_count; i++) {
        if (tu_wants(call, i) && !tu_give(call, i, tu_piled_rows(piles[i])))
            return false;
    }
    return true;
}

static bool scan(tu_node_call *call)
{
    for (size_t i = has_batch(call); i < call->input_count; i++) {
        if (!call->inputs[i].tensor)
            return tu_fail("its input %zu is no tensor", i);
    }
    if (has_batch(call))
        return scan_batch(call);
    if (!scan_inputs(call, call->inputs, call->outputs))
        return false;
    for (size_t i = carried_by_scan(call), nth = 0; i < call->output_count; i++, nth++) {
        tu_wire *output = &call->outputs[i];
        if (!tu_wants(call, i))
            continue;
        if (item_of(call, "scan_output_directions", nth))
            output->tensor = tu_flip(output->tensor, 1);
        if (!output->tensor || !move_axis(output, 0, item_of(call, "scan_output_axes", nth)))
            return false;
    }
    return true;
}

const tu_operator tu_scan_operators[] = {
    {"Scan", scan, 0, TU_ANY_COUNT,
     "body|num_scan_inputs|directions|scan_input_axes|scan_input_directions|scan_output_axes|"
     "scan_output_directions",
     TU_TAKES_ANYTHING | TU_TAKES_NARROW, .prepare = prepare_scan},
    {0},
};
