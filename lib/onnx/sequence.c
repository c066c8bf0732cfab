/* Sequences of tensors, and values that may be absent. */
#include <inttypes.h>

#include "core/tape.h"
#include "onnx/registry.h"
#include "op/array/join.h"
#include "op/array/view.h"
#include "op/cast.h"

/* tnet(1) states it. */
enum { MOST_ITEMS = 1000000 };

static const tu_sequence *first_sequence(const tu_node_call *call)
{
    return call->inputs->sequence ? call->inputs->sequence
                                  : tu_fail_null("its input 0 is no sequence");
}

static int64_t length_of(const tu_sequence *sequence)
{
    return (int64_t)sequence->tensors.count;
}

static bool give_sequence(tu_node_call *call, tu_sequence *sequence)
{
    return tu_give_wire(call, 0, (tu_wire){.sequence = sequence});
}

/* All that is added comes through here, so a sequence has one type. */
static bool append(tu_sequence *sequence, tu_tensor *tensor)
{
    if (!sequence || !tensor)
        return false;
    if (length_of(sequence) >= MOST_ITEMS)
        return tu_fail("a sequence may hold at most %d tensors", MOST_ITEMS);
    if (length_of(sequence) > 0 && sequence->tensors.items[0]->dtype != tensor->dtype)
        return tu_fail("a sequence cannot hold both %s and %s",
                       tu_dtype_name(sequence->tensors.items[0]->dtype),
                       tu_dtype_name(tensor->dtype));
    return tu_sequence_append(sequence, tensor);
}

static bool append_range(tu_sequence *sequence, const tu_sequence *from, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++) {
        if (!append(sequence, from->tensors.items[i]))
            return false;
    }
    return sequence;
}

static bool construct(tu_node_call *call)
{
    tu_sequence *sequence = tu_sequence_new();
    for (size_t i = 0; i < call->input_count; i++) {
        if (!append(sequence, call->in[i]))
            return false;
    }
    return give_sequence(call, sequence);
}

/* One that may count from the end, and that is `last` if it is not given. */
static bool read_position(const tu_node_call *call, int input, int64_t last, int64_t *position)
{
    const int64_t length = length_of(call->inputs->sequence);
    int64_t given = last;
    if (!tu_int_input(call, input, &given))
        return false;
    *position = given < 0 ? given + length : given;
    return (*position >= 0 && *position <= last) ||
           tu_fail("a sequence of %" PRId64 " has no position %" PRId64, length, given);
}

static bool insert(tu_node_call *call)
{
    const tu_sequence *old = first_sequence(call);
    tu_sequence *sequence = tu_sequence_new();
    int64_t at = 0;
    return old && read_position(call, 2, length_of(old), &at) &&
           (call->inputs[1].tensor || tu_fail("its input 1 is no tensor")) &&
           append_range(sequence, old, 0, at) &&
           append(sequence, tu_wire_plain(&call->inputs[1])) &&
           append_range(sequence, old, at, length_of(old)) && give_sequence(call, sequence);
}

static bool erase(tu_node_call *call)
{
    const tu_sequence *old = first_sequence(call);
    tu_sequence *sequence = tu_sequence_new();
    int64_t at = 0;
    return old && read_position(call, 1, length_of(old) - 1, &at) &&
           append_range(sequence, old, 0, at) &&
           append_range(sequence, old, at + 1, length_of(old)) && give_sequence(call, sequence);
}

static bool item_at(tu_node_call *call)
{
    const tu_sequence *sequence = first_sequence(call);
    int64_t at = 0;
    return sequence && read_position(call, 1, length_of(sequence) - 1, &at) &&
           tu_give(call, 0, sequence->tensors.items[at]);
}

static bool count_items(tu_node_call *call)
{
    const tu_sequence *sequence = first_sequence(call);
    return sequence &&
           tu_give(call, 0, tu_tensor_from(TU_I64, TU_SCALAR, &(int64_t){length_of(sequence)}));
}

static bool append_slice(tu_sequence *sequence, tu_tensor *x, int axis, tu_range range,
                         bool keeps_axis)
{
    TU_SCOPE;
    tu_view view = tu_view_of(x);
    tu_view_narrow(&view, axis, range.begin, range.end - range.begin, 1);
    if (!keeps_axis)
        tu_view_remove_axis(&view, axis);
    return append(sequence, tu_view_tensor(&view));
}

/* By a list of lengths, or by one for all but the last part. */
static bool split(tu_node_call *call)
{
    tu_tensor *x = call->in[0];
    const bool keeps_axis = call->in[1] || tu_int_attribute(call, "keepdims", 1);
    const tu_tensor *lengths = call->in[1] ? tu_convert_exactly(tu_tape_detach(call->in[1]), TU_I64)
                                           : tu_tensor_from(TU_I64, TU_SCALAR, &(int64_t){1});
    tu_sequence *sequence = tu_sequence_new();
    int axis = 0;
    if (!lengths || !tu_need_rank(call, 1, 0, 1) ||
        !tu_axis_attribute(call, "axis", 0, &x->shape, &axis))
        return false;
    const bool is_list = lengths->shape.rank == 1;
    const int64_t *given = lengths->data;
    int64_t at = 0;
    for (int64_t i = 0; is_list ? i < lengths->count : at < x->shape.dim[axis]; i++) {
        const int64_t left = x->shape.dim[axis] - at;
        const int64_t length = is_list ? given[i] : tu_min(*given, left);
        if (length < !is_list || length > left)
            return tu_fail("a part of %" PRId64 " does not fit axis %d of %s", length, axis,
                           TU_SHAPE_TEXT(&x->shape));
        if (!append_slice(sequence, x, axis, (tu_range){at, at + length}, keeps_axis))
            return false;
        at += length;
    }
    return at == x->shape.dim[axis]
               ? give_sequence(call, sequence)
               : tu_fail("its parts do not fill axis %d of %s", axis, TU_SHAPE_TEXT(&x->shape));
}

static bool join(tu_node_call *call)
{
    const tu_sequence *sequence = first_sequence(call);
    const bool stacks = tu_int_attribute(call, "new_axis", 0);
    if (!sequence)
        return false;
    if (length_of(sequence) == 0)
        return tu_fail("the sequence is empty");
    tu_tensor *const *parts = sequence->tensors.items;
    tu_shape shape = parts[0]->shape;
    int axis = 0;
    return (!stacks || tu_shape_insert(&shape, 0, 1)) &&
           (tu_attribute(call, "axis") || tu_fail("it lacks the attribute axis")) &&
           tu_axis_attribute(call, "axis", 0, &shape, &axis) &&
           tu_give(call, 0,
                   (stacks ? tu_stack : tu_concatenate)(parts, sequence->tensors.count, axis));
}

static bool prepare_map(tu_node_call *call)
{
    return tu_body_fits(call, "body", call->input_count, call->output_count);
}

static bool map_item(tu_node_call *call, int64_t item)
{
    TU_SCOPE;
    const tu_graph *body = tu_body(call, "body");
    tu_wire *inputs = tu_alloc(tu_body_as_written(body)->inputs.count, sizeof *inputs);
    tu_wire *outputs = tu_alloc(call->output_count, sizeof *outputs);
    if (!inputs || !outputs)
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        const tu_sequence *sequence = call->inputs[i].sequence;
        inputs[i] = sequence ? tu_wire_of(sequence->tensors.items[item]) : call->inputs[i];
    }
    if (!tu_run_body(call, body, item, inputs, outputs))
        return false;
    for (size_t i = 0; i < call->output_count; i++) {
        if (!outputs[i].tensor || outputs[i].narrow_type)
            return tu_fail("output %zu of its body is nothing that a sequence can hold", i);
        if (!append(call->outputs[i].sequence, tu_wire_plain(&outputs[i])))
            return false;
    }
    return true;
}

static bool map(tu_node_call *call)
{
    const tu_sequence *first = first_sequence(call);
    if (!first)
        return false;
    for (size_t i = 1; i < call->input_count; i++) {
        if (call->inputs[i].sequence && length_of(call->inputs[i].sequence) != length_of(first))
            return tu_fail("its sequences differ in length");
    }
    for (size_t i = 0; i < call->output_count; i++) {
        if (!tu_give_wire(call, i, (tu_wire){.sequence = tu_sequence_new()}))
            return false;
    }
    for (int64_t item = 0; item < length_of(first); item++) {
        if (!map_item(call, item))
            return false;
    }
    return true;
}

/* An optional is just its value, or an absent wire. */
static bool optional(tu_node_call *call)
{
    call->outputs[0] = call->inputs[0];
    return true;
}

static bool has_element(tu_node_call *call)
{
    return tu_give(call, 0,
                   tu_tensor_from(TU_BOOL, TU_SCALAR, &(bool){tu_wire_is_present(call->inputs)}));
}

static bool get_element(tu_node_call *call)
{
    return tu_give_wire(call, 0, call->inputs[0]) || tu_fail("the optional is empty");
}

#define PASSES_ALL (TU_TAKES_ANYTHING | TU_TAKES_NARROW)

const tu_operator tu_sequence_operators[] = {
    {"ConcatFromSequence", join, 1, 1, "axis|new_axis", TU_TAKES_ANYTHING},
    {"Optional", optional, 0, 1, "type", PASSES_ALL},
    {"OptionalGetElement", get_element, 1, 1, NULL, PASSES_ALL},
    {"OptionalHasElement", has_element, 0, 1, NULL, PASSES_ALL},
    {"SequenceAt", item_at, 2, 2, NULL, TU_TAKES_ANYTHING},
    {"SequenceConstruct", construct, 1, TU_ANY_COUNT},
    {"SequenceEmpty", construct, 0, 0, "dtype"},
    {"SequenceErase", erase, 1, 2, NULL, TU_TAKES_ANYTHING},
    {"SequenceInsert", insert, 2, 3, NULL, TU_TAKES_ANYTHING},
    {"SequenceLength", count_items, 1, 1, NULL, TU_TAKES_ANYTHING},
    {"SequenceMap", map, 1, TU_ANY_COUNT, "body", TU_TAKES_ANYTHING, .prepare = prepare_map},
    {"SplitToSequence", split, 1, 2, "axis|keepdims"},
    {0},
};
