#include "op/layout.h"

#include "core/arrangement.h"
#include "core/loop.h"
#include "core/tape.h"
#include "op/array/fold.h"

static bool reshape_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_reshape(step->dy, &step->inputs[0]->shape);
    return dx[0];
}

tu_tensor *tu_reshape(tu_tensor *x, const tu_shape *shape)
{
    int64_t count = 0;
    if (!x || tu_shape_equal(&x->shape, shape))
        return x;
    if (!tu_shape_bytes(shape, 1, &count) || count != x->count)
        return tu_fail_null("cannot reshape %s to %s", TU_SHAPE_TEXT(&x->shape),
                            TU_SHAPE_TEXT(shape));
    if (tu_is_stored(x))
        return tu_stored_reshaped(x, shape);
    return tu_tape_record(tu_tensor_view(x, 0, shape),
                          &(tu_operation){"reshape", reshape_backward, TU_INPUTS(x)});
}

static bool permute_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_permute(step->dy, step->saved);
    return dx[0];
}

/* Otherwise each slab of the result would need some of every page of x. */
static bool permutes_in_slabs(const tu_tensor *x, const int *order)
{
    enum { FEW_PASSES = 8, LEAST_RUN = 1024 };
    const tu_shape *shape = &x->shape;
    int first = 0;
    while (first < shape->rank && order[first] == first)
        first++;
    if (tu_shape_product(shape, first, shape->rank) * (int64_t)x->item_size <= TU_LEAST_CUT)
        return true;
    const int last = shape->rank - 1;
    const int rows = shape->dim[last] <= FEW_PASSES ? last - 1 : last;
    int place = last;
    while (order[place] != rows && shape->dim[order[place]] <= FEW_PASSES && place > 0)
        place--;
    return order[place] == rows && shape->dim[rows] * (int64_t)x->item_size >= LEAST_RUN;
}

tu_tensor *tu_permute(tu_tensor *x, const int *order)
{
    if (tu_is_stored(x) && permutes_in_slabs(x, order))
        return tu_stored_permuted(x, order);
    if (!x || (tu_is_stored(x) && !(x = tu_settled(x))))
        return NULL;
    int inverse[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        inverse[order[axis]] = axis;
    return tu_tape_record(
        tu_tensor_permute(x, order),
        &(tu_operation){"transpose", permute_backward, TU_INPUTS(x), TU_SAVED(inverse)});
}

static bool flip_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_flip(step->dy, *(const unsigned *)step->saved);
    return dx[0];
}

static tu_tensor *flip_stored(tu_tensor *x, unsigned axes)
{
    tu_arrangement flipped = tu_arrangement_of(&x->shape);
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (axes >> axis & 1)
            tu_arrangement_narrow(&flipped, axis, x->shape.dim[axis] - 1, x->shape.dim[axis], -1);
    }
    return tu_stored_arranged(x, &flipped);
}

tu_tensor *tu_flip(tu_tensor *x, unsigned axes)
{
    if (!x || axes == 0 || x->count == 0)
        return x;
    if (tu_is_stored(x))
        return flip_stored(x, axes);
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(x, strides);
    char *first = x->data;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (axes >> axis & 1) {
            first += (x->shape.dim[axis] - 1) * strides[axis];
            strides[axis] = -strides[axis];
        }
    }
    return tu_tape_record(tu_tensor_gather(x, first, &x->shape, strides),
                          &(tu_operation){"flip", flip_backward, TU_INPUTS(x), TU_SAVED(axes)});
}

static bool broadcast_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_sum_to(step->dy, &step->inputs[0]->shape);
    return dx[0];
}

tu_tensor *tu_broadcast_to(tu_tensor *x, const tu_shape *shape)
{
    if (!x || tu_shape_equal(&x->shape, shape))
        return x;
    tu_loop loop = {.shape = *shape};
    if (!tu_loop_add(&loop, x))
        return NULL;
    return tu_tape_record(tu_tensor_gather(x, x->data, shape, loop.stride[0]),
                          &(tu_operation){"broadcast", broadcast_backward, TU_INPUTS(x)});
}

static bool sum_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_broadcast_to(step->dy, &step->inputs[0]->shape);
    return dx[0];
}

tu_tensor *tu_sum_to(tu_tensor *x, const tu_shape *shape)
{
    if (!x || tu_shape_equal(&x->shape, shape))
        return x;
    return tu_tape_record(tu_term_sum_to(tu_term_of(tu_tape_detach(x)), shape, x->dtype),
                          &(tu_operation){"sum", sum_backward, TU_INPUTS(x)});
}
