#include "op/array/join.h"

#include <inttypes.h>

#include "core/loop.h"
#include "core/tape.h"
#include "op/array/take.h"
#include "op/array/view.h"
#include "op/layout.h"

static bool concatenate_backward(const tu_backward *step, tu_tensor **dx)
{
    const int axis = *(const int *)step->saved;
    int64_t first = 0;
    for (size_t i = 0; i < step->input_count; first += step->inputs[i++]->shape.dim[axis]) {
        if (!step->wanted[i])
            continue;
        tu_view part = tu_view_of(step->dy);
        tu_view_narrow(&part, axis, first, step->inputs[i]->shape.dim[axis], 1);
        dx[i] = tu_view_tensor(&part);
        if (!dx[i])
            return false;
    }
    return true;
}

static tu_tensor *room_for(tu_tensor *const *parts, size_t count, int axis)
{
    tu_shape shape = parts[0]->shape;
    int64_t length = 0;
    size_t width = 0;
    for (size_t i = 0; i < count; i++) {
        shape.dim[axis] = parts[i]->shape.dim[axis];
        if (!tu_shape_equal(&shape, &parts[i]->shape))
            return tu_fail_null("the shapes %s and %s differ in more than axis %d",
                                TU_SHAPE_TEXT(&parts[0]->shape), TU_SHAPE_TEXT(&parts[i]->shape),
                                axis);
        if (__builtin_add_overflow(length, shape.dim[axis], &length))
            return tu_fail_null("the joined axis is too long");
        width = parts[i]->item_size > width ? parts[i]->item_size : width;
    }
    shape.dim[axis] = length;
    return parts[0]->dtype == TU_TEXT ? tu_tensor_new_text(width, &shape)
                                      : tu_tensor_like(parts[0], &shape);
}

tu_tensor *tu_concatenate(tu_tensor *const *parts, size_t count, int axis)
{
    for (size_t i = 0; i < count; i++) {
        if (!parts[i])
            return NULL;
    }
    tu_tensor *whole = room_for(parts, count, axis);
    if (!whole)
        return NULL;
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(whole, strides);
    char *next = whole->data;
    for (size_t i = 0; whole->count > 0 && i < count; i++) {
        tu_loop loop = {.shape = parts[i]->shape};
        tu_loop_add_strided(&loop, next, strides);
        if (!tu_loop_add(&loop, parts[i]))
            return NULL;
        tu_loop_copy(&loop, parts[i]->item_size);
        next += parts[i]->shape.dim[axis] * strides[axis];
    }
    return tu_tape_record(
        whole, &(tu_operation){"concatenate", concatenate_backward, parts, count, TU_SAVED(axis)});
}

tu_tensor *tu_stack(tu_tensor *const *parts, size_t count, int axis)
{
    tu_tensor **slices = tu_alloc(count, sizeof(tu_tensor *));
    for (size_t i = 0; slices && i < count; i++) {
        if (!parts[i])
            return NULL;
        tu_shape shape = parts[i]->shape;
        if (!tu_shape_equal(&shape, &parts[0]->shape))
            return tu_fail_null("the shapes %s and %s differ", TU_SHAPE_TEXT(&parts[0]->shape),
                                TU_SHAPE_TEXT(&shape));
        slices[i] = tu_shape_insert(&shape, axis, 1) ? tu_reshape(parts[i], &shape) : NULL;
    }
    return slices ? tu_concatenate(slices, count, axis) : NULL;
}

static bool repeat_length(tu_shape *shape, int axis, int64_t times)
{
    int64_t length = 0;
    if (times < 0 || __builtin_mul_overflow(shape->dim[axis], times, &length))
        return tu_fail("cannot repeat %s %" PRId64 " times", TU_SHAPE_TEXT(shape), times);
    shape->dim[axis] = length;
    return true;
}

tu_tensor *tu_repeat(tu_tensor *x, int axis, int64_t times, bool each)
{
    if (!x || times == 1)
        return x;
    tu_shape shape = x->shape;
    if (!repeat_length(&shape, axis, times))
        return NULL;
    const int64_t outer = tu_shape_product(&x->shape, 0, axis + each);
    const int64_t inner = tu_shape_product(&x->shape, axis + each, shape.rank);
    return tu_reshape(
        tu_broadcast_to(tu_reshape(x, TU_SHAPE(outer, 1, inner)), TU_SHAPE(outer, times, inner)),
        &shape);
}

/* What grows one axis at a time would fill the memory on its way to a result that cannot fit. So
 * room for that is asked for first, which costs nothing while it is left untouched. */
static bool has_room(const tu_tensor *x, const tu_shape *result)
{
    TU_SCOPE;
    int64_t size = 0;
    return tu_shape_bytes(result, (int64_t)x->item_size, &size) && tu_scratch((size_t)size);
}

tu_tensor *tu_tile(tu_tensor *x, const int64_t *times, int count)
{
    if (!x)
        return NULL;
    tu_shape shape = x->shape;
    const int first = shape.rank - count;
    for (int i = 0; i < count; i++) {
        if (!repeat_length(&shape, first + i, times[i]))
            return NULL;
    }
    if (!has_room(x, &shape))
        return NULL;
    for (int i = 0; i < count; i++) {
        if (times[i] == 0)
            x = tu_repeat(x, first + i, 0, false);
    }
    for (int i = count - 1; i >= 0; i--)
        x = tu_repeat(x, first + i, times[i], false);
    return x;
}

static tu_tensor *border(tu_tensor *x, int axis, const tu_padding *padding, int side)
{
    const int64_t length = x->shape.dim[axis];
    const int64_t width = padding->widths[side];
    tu_shape shape = x->shape;
    shape.dim[axis] = width;
    if (padding->mode == TU_BORDER_ZERO)
        return tu_broadcast_to(padding->constants[side], &shape);
    if (length == 0 && width > 0)
        return tu_fail_null("an empty axis can be padded only with a constant");
    tu_tensor *positions = tu_tensor_new(TU_I64, TU_SHAPE(width));
    for (int64_t i = 0; positions && i < width; i++)
        ((int64_t *)positions->data)[i] =
            tu_border_fold(padding->mode, side ? length + i : i - width, length);
    return tu_take(x, positions, axis, axis + 1);
}

static tu_tensor *pad_axis(tu_tensor *x, int axis, const tu_padding *padding)
{
    if (!x || (padding->widths[0] == 0 && padding->widths[1] == 0))
        return x;
    tu_tensor *const parts[] = {border(x, axis, padding, 0), x, border(x, axis, padding, 1)};
    return tu_concatenate(parts, TU_COUNT(parts), axis);
}

tu_tensor *tu_pad(tu_tensor *x, const tu_padding *paddings)
{
    if (!x)
        return NULL;
    tu_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        for (int side = 0; side < 2; side++) {
            const int64_t width = paddings[axis].widths[side];
            if (width < 0 || __builtin_add_overflow(shape.dim[axis], width, &shape.dim[axis]))
                return tu_fail_null("cannot pad by %" PRId64, width);
        }
    }
    if (!has_room(x, &shape))
        return NULL;
    for (int axis = 0; axis < shape.rank; axis++)
        x = pad_axis(x, axis, &paddings[axis]);
    return x;
}
