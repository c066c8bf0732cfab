#include "graph/operator.h"

#include <string.h>

#include "core/element.h"
#include "core/tape.h"
#include "format/onnx/tensor.h"
#include "graph/graph.h"
#include "op/cast.h"

bool tu_wants(const tu_node_call *call, size_t output)
{
    return output < call->output_count && call->node->outputs[output] != TU_NO_SLOT;
}

bool tu_is_steady_input(const tu_node_call *call, size_t input)
{
    return call->node->graph->slots.items[call->node->inputs.items[input]].is_steady;
}

bool tu_give_wire(tu_node_call *call, size_t output, tu_wire wire)
{
    call->outputs[output] = wire;
    return tu_wire_is_present(&wire);
}

bool tu_give(tu_node_call *call, size_t output, tu_tensor *tensor)
{
    return tu_give_wire(call, output, tu_wire_of(tensor));
}

const tu_onnx_attribute *tu_attribute(const tu_node_call *call, const char *name)
{
    return tu_attribute_among(call->attributes, name);
}

int64_t tu_int_attribute(const tu_node_call *call, const char *name, int64_t fallback)
{
    const tu_onnx_attribute *found = tu_attribute(call, name);
    return found && found->ints.count > 0 ? found->ints.items[0] : fallback;
}

double tu_real_attribute(const tu_node_call *call, const char *name, double fallback)
{
    const tu_onnx_attribute *found = tu_attribute(call, name);
    if (found && found->ints.count > 0)
        return (double)found->ints.items[0];
    return found && found->floats.count > 0 ? found->floats.items[0] : fallback;
}

const char *tu_text_attribute(const tu_node_call *call, const char *name, const char *fallback)
{
    const tu_onnx_attribute *found = tu_attribute(call, name);
    return found && found->strings.count > 0 ? found->strings.items[0] : fallback;
}

bool tu_choice_attribute(const tu_node_call *call, const char *name, const char *choices,
                         int *choice)
{
    const char *given = tu_text_attribute(call, name, "");
    *choice = *given ? tu_choice_index(choices, given) : 0;
    return *choice >= 0 || tu_fail("its %s is '%.80s', not one of %s", name, given, choices);
}

bool tu_axis_attribute(const tu_node_call *call, const char *name, int64_t fallback,
                       const tu_shape *shape, int *axis)
{
    return tu_shape_axis(shape, tu_int_attribute(call, name, fallback), axis);
}

bool tu_dtype_attribute(const tu_node_call *call, const char *name, tu_dtype *dtype)
{
    if (!tu_attribute(call, name))
        return true;
    const tu_onnx_type *type = tu_onnx_type_numbered(tu_int_attribute(call, name, 0));
    if (!type)
        return false;
    *dtype = type->dtype;
    return !type->narrow_bits || tu_fail("its %s cannot be %s", name, type->name);
}

static bool has_input(const tu_node_call *call, int input)
{
    return input >= 0 && (size_t)input < call->input_count &&
           tu_wire_is_present(&call->inputs[input]);
}

static const tu_tensor *whole_numbers(const tu_node_call *call, int input)
{
    return tu_convert_exactly(tu_tape_detach(tu_wire_plain(&call->inputs[input])), TU_I64);
}

static bool fill_list(const int64_t *numbers, size_t count, tu_int_list *list)
{
    if (count > TU_COUNT(list->items))
        return tu_fail("a list of %zu numbers is too long for tensors of at most %d axes", count,
                       TU_MAX_RANK);
    *list = (tu_int_list){true, (int)count, {0}};
    for (size_t i = 0; i < count; i++)
        list->items[i] = numbers[i];
    return true;
}

bool tu_int_list_of(const tu_node_call *call, int input, const char *attribute, tu_int_list *list)
{
    *list = (tu_int_list){0};
    if (has_input(call, input)) {
        const tu_tensor *numbers = whole_numbers(call, input);
        return numbers && fill_list(numbers->data, (size_t)numbers->count, list);
    }
    const tu_onnx_attribute *found = attribute ? tu_attribute(call, attribute) : NULL;
    return !found || fill_list(found->ints.items, found->ints.count, list);
}

static bool is_one_number(const tu_tensor *tensor, int input)
{
    return tensor && ((tensor->count == 1 && tensor->dtype != TU_TEXT) ||
                      tu_fail("its input %d must be one number, not %s %s", input,
                              tu_dtype_name(tensor->dtype), TU_SHAPE_TEXT(&tensor->shape)));
}

bool tu_int_input(const tu_node_call *call, int input, int64_t *value)
{
    if (!has_input(call, input))
        return true;
    const tu_tensor *number = whole_numbers(call, input);
    if (!is_one_number(number, input))
        return false;
    *value = *(const int64_t *)number->data;
    return true;
}

bool tu_real_input(const tu_node_call *call, int input, double *value)
{
    if (!has_input(call, input))
        return true;
    const tu_tensor *number = tu_wire_stored(&call->inputs[input]);
    if (!is_one_number(number, input))
        return false;
    *value = tu_real_at(number, 0);
    return true;
}

bool tu_axis_set(const tu_int_list *axes, const tu_shape *shape, unsigned *set)
{
    *set = 0;
    for (int i = 0, axis = 0; i < axes->count; i++) {
        if (!tu_shape_axis(shape, axes->items[i], &axis))
            return false;
        if (*set >> axis & 1)
            return tu_fail("it names axis %d twice", axis);
        *set |= 1U << axis;
    }
    return true;
}

bool tu_shape_from_list(const tu_int_list *list, tu_shape *shape)
{
    int64_t bytes = 0;
    *shape = (tu_shape){0};
    for (int axis = 0; axis < list->count; axis++) {
        if (!tu_shape_insert(shape, axis, list->items[axis]))
            return false;
    }
    return tu_shape_bytes(shape, 16, &bytes);
}

bool tu_need_floats(const tu_node_call *call, int input)
{
    if (!has_input(call, input))
        return true;
    const tu_dtype dtype = tu_wire_dtype(&call->inputs[input]);
    return tu_is_float(dtype) ||
           tu_fail("its input %d must be floats, not %s", input, tu_dtype_name(dtype));
}

bool tu_need_rank(const tu_node_call *call, int input, int least, int most)
{
    if (!has_input(call, input))
        return true;
    const tu_shape shape = tu_wire_shape(&call->inputs[input]);
    if (shape.rank >= least && shape.rank <= most)
        return true;
    return tu_fail("its input %d is %s, but needs %s%d ax%cs", input, TU_SHAPE_TEXT(&shape),
                   least == most        ? ""
                   : shape.rank < least ? "at least "
                                        : "at most ",
                   shape.rank < least ? least : most,
                   (shape.rank < least ? least : most) == 1 ? 'i' : 'e');
}

bool tu_need_same_type(const tu_node_call *call, int first, int second)
{
    if (!has_input(call, first) || !has_input(call, second))
        return true;
    const tu_dtype a = tu_wire_dtype(&call->inputs[first]);
    const tu_dtype b = tu_wire_dtype(&call->inputs[second]);
    return a == b || tu_fail("its inputs %d and %d must have one type, not %s and %s", first,
                             second, tu_dtype_name(a), tu_dtype_name(b));
}

tu_tensor *tu_wrapped(tu_tensor *x, tu_dtype dtype)
{
    if (!x || x->dtype == dtype)
        return x;
    if (tu_is_integer(dtype) && tu_is_integer(x->dtype))
        return tu_cast(x, &(tu_cast_options){.to = dtype, .misfit = TU_MISFIT_WRAPS});
    return tu_term_value_as(tu_term_of(x), dtype);
}

const tu_graph *tu_body(const tu_node_call *call, const char *attribute)
{
    const tu_onnx_attribute *found = tu_attribute(call, attribute);
    if (!found || !found->graph)
        return tu_fail_null("it lacks the graph %s", attribute);
    return call->node->bodies[found - call->attributes->items];
}

const tu_onnx_graph *tu_body_as_written(const tu_graph *body)
{
    return body->written;
}

bool tu_body_fits(const tu_node_call *call, const char *attribute, size_t inputs, size_t outputs)
{
    const tu_graph *body = tu_body(call, attribute);
    if (!body)
        return false;
    size_t taken = body->written->inputs.count;
    while (taken > inputs && body->sources.items[taken - 1].weight)
        taken--;
    if (taken != inputs)
        return tu_fail("the inputs of its %s number %zu, not %zu", attribute, taken, inputs);
    return body->outputs.count == outputs || tu_fail("the outputs of its %s number %zu, not %zu",
                                                     attribute, body->outputs.count, outputs);
}

bool tu_take_steps(const tu_node_call *call, int64_t steps)
{
    *call->steps_left -= steps;
    return *call->steps_left >= 0 ||
           tu_fail("the model's loops have not ended after %d steps", TU_MOST_STEPS);
}
