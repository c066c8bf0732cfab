#include "core/tape.h"
#include "expr/builtins.h"
#include "op/array/join.h"
#include "op/cast.h"
#include "op/layout.h"

tu_value *tu_call_measure(const tu_arguments *call)
{
    const tu_sparse *sparse = call->values[0]->sparse;
    const tu_shape *shape = sparse ? &sparse->shape : tu_value_shape(call->values[0]);
    int64_t count = 0;
    if (!shape)
        return NULL;
    if (call->variant == TU_WHOLE_SHAPE) {
        tu_value *lengths = tu_value_of_term(
            tu_term_weak(tu_tensor_from(TU_I64, TU_SHAPE(shape->rank), shape->dim)));
        if (lengths)
            lengths->tuple = TU_SHAPE_TUPLE;
        return lengths;
    }
    if (call->variant == TU_AXIS_COUNT)
        return tu_value_of_term(tu_term_integer(shape->rank));
    if (call->variant == TU_ELEMENT_COUNT)
        return tu_shape_bytes(shape, 1, &count) ? tu_value_of_term(tu_term_integer(count)) : NULL;
    return shape->rank > 0 ? tu_value_of_term(tu_term_integer(shape->dim[0]))
                           : tu_fail_null("a scalar has no length");
}

tu_value *tu_call_ravel(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    return x ? tu_value_of(tu_reshape(x, TU_SHAPE(x->count))) : NULL;
}

tu_value *tu_call_reshape(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    tu_numbers sizes;
    if (!x || !tu_argument_numbers(call, 1, &sizes))
        return NULL;
    tu_shape shape = {sizes.count, {0}};
    int open = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        open = sizes.items[axis] == -1 && open < 0 ? axis : open;
        shape.dim[axis] = open == axis ? 1 : sizes.items[axis];
    }
    int64_t known = 0;
    if (open >= 0)
        shape.dim[open] = tu_shape_bytes(&shape, 1, &known) && known > 0 && x->count % known == 0
                              ? x->count / known
                              : -1;
    return tu_value_of(tu_reshape(x, &shape));
}

tu_value *tu_call_transpose(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    tu_numbers axes;
    if (!x || !tu_argument_axis_list(call, 1, x->shape.rank, &axes))
        return NULL;
    if (axes.count != x->shape.rank)
        return tu_fail_null("the shape %s needs %d axes, not %d", TU_SHAPE_TEXT(&x->shape),
                            x->shape.rank, axes.count);
    int order[TU_MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++)
        order[i] = tu_argument_is_none(call, 1) ? axes.count - 1 - i : (int)axes.items[i];
    return tu_value_of(tu_permute(x, order));
}

tu_value *tu_call_swapaxes(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    int first = 0;
    int second = 0;
    if (!x || !tu_argument_axis(call, 1, x->shape.rank, &first) ||
        !tu_argument_axis(call, 2, x->shape.rank, &second))
        return NULL;
    int order[TU_MAX_RANK] = {0};
    for (int i = 0; i < x->shape.rank; i++)
        order[i] = i == first ? second : i == second ? first : i;
    return tu_value_of(tu_permute(x, order));
}

tu_value *tu_call_squeeze(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    unsigned axes = 0;
    if (!x || !tu_argument_axes(call, 1, x->shape.rank, &axes))
        return NULL;
    tu_shape shape = x->shape;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (axes >> axis & 1 && shape.dim[axis] == 1)
            tu_shape_remove(&shape, axis);
        else if (axes >> axis & 1 && !tu_argument_is_none(call, 1))
            return tu_fail_null("axis %d of %s is not 1 long", axis, TU_SHAPE_TEXT(&x->shape));
    }
    return tu_value_of(tu_reshape(x, &shape));
}

tu_value *tu_call_expand_dims(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    tu_numbers added;
    unsigned axes = 0;
    if (!x || !tu_argument_numbers(call, 1, &added))
        return NULL;
    const int rank = x->shape.rank + added.count;
    if (rank > TU_MAX_RANK)
        return tu_fail_null("a tensor has at most %d axes", TU_MAX_RANK);
    if (!tu_argument_axes(call, 1, rank, &axes))
        return NULL;
    tu_shape shape = {rank, {0}};
    for (int axis = 0, old = 0; axis < rank; axis++)
        shape.dim[axis] = axes >> axis & 1 ? 1 : x->shape.dim[old++];
    return tu_value_of(tu_reshape(x, &shape));
}

tu_value *tu_call_broadcast_to(const tu_arguments *call)
{
    tu_shape shape;
    return tu_argument_shape(call, 1, &shape)
               ? tu_value_of(tu_broadcast_to(tu_argument_tensor(call, 0), &shape))
               : NULL;
}

tu_value *tu_call_flip(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    unsigned axes = 0;
    return x && tu_argument_axes(call, 1, x->shape.rank, &axes) ? tu_value_of(tu_flip(x, axes))
                                                                : NULL;
}

static tu_tensor *rolled(tu_tensor *x, int axis, int64_t shift)
{
    if (!x || x->count == 0)
        return x;
    const int64_t length = x->shape.dim[axis];
    const int64_t moved = (shift % length + length) % length;
    tu_view tail = tu_view_of(x);
    tu_view head = tail;
    tu_view_narrow(&tail, axis, length - moved, moved, 1);
    tu_view_narrow(&head, axis, 0, length - moved, 1);
    return tu_concatenate((tu_tensor *[]){tu_view_tensor(&tail), tu_view_tensor(&head)}, 2, axis);
}

tu_value *tu_call_roll(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    tu_tensor *y = x && tu_argument_is_none(call, 2) ? tu_reshape(x, TU_SHAPE(x->count)) : x;
    tu_numbers shifts;
    tu_numbers axes;
    if (!y || !tu_argument_numbers(call, 1, &shifts) ||
        !tu_argument_axis_list(call, 2, y->shape.rank, &axes))
        return NULL;
    if (shifts.count != 1 && shifts.count != axes.count)
        return tu_fail_null("there are %d shifts for %d axes", shifts.count, axes.count);
    for (int i = 0; i < axes.count; i++)
        y = rolled(y, (int)axes.items[i], shifts.items[i % shifts.count]);
    return tu_value_of(tu_reshape(y, &x->shape));
}

tu_value *tu_call_fftshift(const tu_arguments *call)
{
    const bool is_inverse = call->variant;
    tu_tensor *x = tu_argument_tensor(call, 0);
    tu_numbers axes;
    if (!x || !tu_argument_axis_list(call, 1, x->shape.rank, &axes))
        return NULL;
    for (int i = 0; x && i < axes.count; i++)
        x = rolled(x, (int)axes.items[i], x->shape.dim[axes.items[i]] / (is_inverse ? -2 : 2));
    return tu_value_of(x);
}

/* The vectors after the first follow the keywords. */
tu_value *tu_call_meshgrid(const tu_arguments *call)
{
    enum { KEYWORDS = 2 };
    const size_t count = call->syntax->children.count - KEYWORDS;
    int is_xy = 0;
    int64_t is_sparse = 0;
    if (count > TU_MAX_RANK)
        return tu_fail_null("a tensor has at most %d axes", TU_MAX_RANK);
    if (!tu_argument_choice(call, 1, "ij|xy", &is_xy) || !tu_argument_integer(call, 2, &is_sparse))
        return NULL;
    tu_shape whole = {(int)count, {0}};
    tu_tensor *grids[TU_MAX_RANK];
    for (size_t i = 0; i < count; i++) {
        tu_tensor *x = tu_argument_tensor(call, i == 0 ? 0 : i + KEYWORDS);
        if (!x)
            return NULL;
        const size_t own = is_xy && count > 1 && i < 2 ? 1 - i : i;
        tu_shape shape = whole;
        for (size_t axis = 0; axis < count; axis++)
            shape.dim[axis] = axis == own ? x->count : 1;
        whole.dim[own] = x->count;
        grids[i] = tu_reshape(x, &shape);
    }
    for (size_t i = 0; !is_sparse && i < count; i++)
        grids[i] = tu_broadcast_to(grids[i], &whole);
    tu_value *results = tu_value_of_results(grids, count);
    for (size_t i = 0; results && i < count; i++) {
        if (call->values[i == 0 ? 0 : i + KEYWORDS]->is_weak &&
            !(results->items[i] = tu_value_weakened(results->items[i])))
            return NULL;
    }
    return results;
}

tu_value *tu_call_tile(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    tu_numbers times;
    if (!x || !tu_argument_numbers(call, 1, &times))
        return NULL;
    tu_shape shape = x->shape;
    while (shape.rank < times.count)
        tu_shape_insert(&shape, 0, 1);
    return tu_value_of(tu_tile(tu_reshape(x, &shape), times.items, times.count));
}

tu_value *tu_call_repeat(const tu_arguments *call)
{
    int axis = 0;
    int64_t times = 0;
    tu_tensor *x = tu_argument_along(call, 2, &axis);
    return x && tu_argument_integer(call, 1, &times) ? tu_value_of(tu_repeat(x, axis, times, true))
                                                     : NULL;
}

static tu_tensor *element_of(tu_tensor *pairs, int axis, int side)
{
    tu_view view = tu_view_of(pairs);
    tu_view_narrow(&view, 0, axis, 1, 1);
    tu_view_narrow(&view, 1, side, 1, 1);
    view.shape.rank = 0;
    return tu_view_tensor(&view);
}

/* Floats in the text take the type of a float tensor that they are padded with. */
static tu_term *to_be_padded(const tu_arguments *call)
{
    tu_term *x = tu_argument_term(call, 0);
    tu_term *constants = x ? tu_argument_term(call, 3) : NULL;
    if (!constants)
        return NULL;
    if (!x->is_weak || constants->is_weak || !tu_is_inexact(x->dtype) ||
        !tu_is_inexact(constants->dtype))
        return x;
    return tu_term_cast(x, tu_promote(TU_AS_CHOICE, (tu_term *[]){x, constants}, 2));
}

tu_value *tu_call_pad(const tu_arguments *call)
{
    tu_term *inner = to_be_padded(call);
    tu_tensor *x = tu_term_value(inner);
    int mode = 0;
    if (!x || !tu_argument_choice(call, 2, TU_PAD_MODES, &mode))
        return NULL;
    const tu_shape pairs = *TU_SHAPE(x->shape.rank, 2);
    const tu_tensor *widths = tu_broadcast_to(
        tu_convert_exactly(tu_tape_detach(tu_argument_tensor(call, 1)), TU_I64), &pairs);
    if (!widths)
        return tu_fail_in_null("pad_width");
    tu_tensor *constants = tu_argument_tensor(call, 3);
    if (mode == TU_BORDER_ZERO)
        constants = tu_convert(constants, x->dtype);
    constants = tu_broadcast_to(constants, &pairs);
    if (!constants)
        return tu_fail_in_null("constant_values");
    tu_padding paddings[TU_MAX_RANK];
    for (int axis = 0; axis < pairs.dim[0]; axis++) {
        const int64_t *width = (const int64_t *)widths->data + 2 * axis;
        paddings[axis] =
            (tu_padding){(tu_border)mode,
                         {width[0], width[1]},
                         {element_of(constants, axis, 0), element_of(constants, axis, 1)}};
    }
    return tu_value_of_term((inner->is_weak ? tu_term_weak : tu_term_of)(tu_pad(x, paddings)));
}

tu_value *tu_call_join(const tu_arguments *call)
{
    const bool stacks = call->variant;
    tu_tensors parts;
    int axis = 0;
    if (!tu_value_tensors(call->values[0], &parts))
        return NULL;
    if (!stacks && tu_argument_is_none(call, 1)) {
        for (size_t i = 0; i < parts.count; i++)
            parts.items[i] = tu_reshape(parts.items[i], TU_SHAPE(parts.items[i]->count));
    } else if (!tu_argument_axis(call, 1, parts.items[0]->shape.rank + stacks, &axis)) {
        return NULL;
    }
    return tu_value_of((stacks ? tu_stack : tu_concatenate)(parts.items, parts.count, axis));
}

tu_value *tu_call_sliding_window_view(const tu_arguments *call)
{
    tu_view view;
    tu_numbers lengths;
    tu_numbers axes;
    if (!tu_value_view(call->values[0], &view) || !tu_argument_numbers(call, 1, &lengths) ||
        !tu_argument_axis_list(call, 2, view.shape.rank, &axes))
        return NULL;
    if (lengths.count != axes.count)
        return tu_fail_null("the window has %d lengths, for %d axes; choose them with axis=",
                            lengths.count, axes.count);
    for (int i = 0; i < axes.count; i++) {
        if (!tu_view_slide(&view, (int)axes.items[i], lengths.items[i]))
            return NULL;
    }
    return tu_value_of_view(&view);
}
