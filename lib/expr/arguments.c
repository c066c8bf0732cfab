#include "expr/arguments.h"

#include <inttypes.h>

#include "core/element.h"
#include "core/tape.h"
#include "core/text.h"
#include "op/cast.h"
#include "op/layout.h"

static bool blame(const tu_arguments *call, size_t index)
{
    return tu_fail_in("%s", tu_parameter_name(call->syntax, index));
}

tu_term *tu_argument_term(const tu_arguments *call, size_t index)
{
    tu_term *term = tu_value_term(call->values[index]);
    return term || blame(call, index) ? term : NULL;
}

tu_tensor *tu_argument_tensor(const tu_arguments *call, size_t index)
{
    return tu_term_value(tu_argument_term(call, index));
}

bool tu_argument_integer(const tu_arguments *call, size_t index, int64_t *integer)
{
    return tu_value_integer(call->values[index], integer) || blame(call, index);
}

bool tu_argument_real(const tu_arguments *call, size_t index, double *real)
{
    return tu_value_real(call->values[index], real) || blame(call, index);
}

const char *tu_argument_text(const tu_arguments *call, size_t index)
{
    const tu_tensor *text = tu_argument_tensor(call, index);
    if (text && (text->dtype != TU_TEXT || text->count != 1))
        return tu_fail_null("%s must be text in quotes", tu_parameter_name(call->syntax, index));
    return text ? tu_string_at(text, 0) : NULL;
}

bool tu_argument_dtype(const tu_arguments *call, size_t index, tu_dtype *dtype)
{
    const char *name = tu_argument_text(call, index);
    return name && tu_dtype_parse(name, dtype);
}

bool tu_argument_choice(const tu_arguments *call, size_t index, const char *choices, int *choice)
{
    const char *word = tu_argument_text(call, index);
    *choice = word ? tu_choice_index(choices, word) : -1;
    return word &&
           (*choice >= 0 || tu_fail_usage("the %s is one of %s, not '%s'",
                                          tu_parameter_name(call->syntax, index), choices, word));
}

bool tu_argument_numbers(const tu_arguments *call, size_t index, tu_numbers *numbers)
{
    const tu_tensor *whole =
        tu_convert_exactly(tu_tape_detach(tu_value_tensor(call->values[index])), TU_I64);
    if (!whole)
        return blame(call, index);
    if (whole->shape.rank > 1 || whole->count > TU_MAX_RANK)
        return tu_fail("%s must be a list of at most %d numbers, not of shape %s",
                       tu_parameter_name(call->syntax, index), TU_MAX_RANK,
                       TU_SHAPE_TEXT(&whole->shape));
    *numbers = (tu_numbers){.count = (int)whole->count};
    for (int i = 0; i < numbers->count; i++)
        numbers->items[i] = ((const int64_t *)whole->data)[i];
    return true;
}

bool tu_argument_shape(const tu_arguments *call, size_t index, tu_shape *shape)
{
    tu_numbers numbers;
    if (!tu_argument_numbers(call, index, &numbers))
        return false;
    *shape = (tu_shape){numbers.count, {0}};
    for (int i = 0; i < numbers.count; i++)
        shape->dim[i] = numbers.items[i];
    int64_t count = 0;
    return tu_shape_bytes(shape, 1, &count);
}

static bool from_start(int64_t *axis, int rank)
{
    if (*axis < -rank || *axis >= rank)
        return tu_fail("there is no axis %" PRId64 " in a tensor of rank %d", *axis, rank);
    *axis += *axis < 0 ? rank : 0;
    return true;
}

bool tu_argument_axis(const tu_arguments *call, size_t index, int rank, int *axis)
{
    int64_t number = 0;
    if (!tu_argument_integer(call, index, &number) || !from_start(&number, rank))
        return false;
    *axis = (int)number;
    return true;
}

bool tu_argument_axis_list(const tu_arguments *call, size_t index, int rank, tu_numbers *axes)
{
    *axes = (tu_numbers){.count = rank};
    for (int i = 0; i < rank; i++)
        axes->items[i] = i;
    if (!tu_argument_is_none(call, index) && !tu_argument_numbers(call, index, axes))
        return false;
    for (int i = 0; i < axes->count; i++) {
        if (!from_start(&axes->items[i], rank))
            return false;
        for (int earlier = 0; earlier < i; earlier++) {
            if (axes->items[earlier] == axes->items[i])
                return tu_fail("axis %" PRId64 " is given twice", axes->items[i]);
        }
    }
    return true;
}

bool tu_argument_axes(const tu_arguments *call, size_t index, int rank, unsigned *axes)
{
    tu_numbers list;
    if (!tu_argument_axis_list(call, index, rank, &list))
        return false;
    *axes = 0;
    for (int i = 0; i < list.count; i++)
        *axes |= 1U << list.items[i];
    return true;
}

tu_tensor *tu_argument_along(const tu_arguments *call, size_t index, int *axis)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    *axis = 0;
    if (x && tu_argument_is_none(call, index))
        return tu_reshape(x, TU_SHAPE(x->count));
    return x && tu_argument_axis(call, index, x->shape.rank, axis) ? x : NULL;
}
