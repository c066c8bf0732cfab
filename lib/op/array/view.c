#include "op/array/view.h"

#include <inttypes.h>

#include "core/loop.h"
#include "core/tape.h"

tu_view tu_view_of(tu_tensor *tensor)
{
    tu_view view = {tensor, tensor->shape};
    tu_tensor_strides(tensor, view.strides);
    return view;
}

void tu_view_narrow(tu_view *view, int axis, int64_t first, int64_t count, int64_t step)
{
    view->offset += count > 0 ? first * view->strides[axis] : 0;
    view->strides[axis] *= count > 1 ? step : 1;
    view->shape.dim[axis] = count;
}

bool tu_view_insert_axis(tu_view *view, int axis)
{
    if (!tu_shape_insert(&view->shape, axis, 1))
        return false;
    for (int later = view->shape.rank - 1; later > axis; later--)
        view->strides[later] = view->strides[later - 1];
    view->strides[axis] = 0;
    return true;
}

void tu_view_remove_axis(tu_view *view, int axis)
{
    tu_shape_remove(&view->shape, axis);
    for (; axis < view->shape.rank; axis++)
        view->strides[axis] = view->strides[axis + 1];
}

bool tu_view_slide(tu_view *view, int axis, int64_t length)
{
    if (length < 0 || length > view->shape.dim[axis])
        return tu_fail("a window of %" PRId64 " does not fit in axis %d of %s", length, axis,
                       TU_SHAPE_TEXT(&view->shape));
    const int last = view->shape.rank;
    if (!tu_shape_insert(&view->shape, last, length))
        return false;
    view->strides[last] = view->strides[axis];
    view->shape.dim[axis] -= length - 1;
    return true;
}

#define ADD_RUN(name, T)                                                                           \
    static bool name(void *context, const tu_run *run)                                             \
    {                                                                                              \
        const int parts = *(const int *)context;                                                   \
        for (int64_t i = 0; i < run->count; i++) {                                                 \
            for (int part = 0; part < parts; part++)                                               \
                ((T *)(run->at[0] + i * run->step[0]))[part] +=                                    \
                    ((const T *)(run->at[1] + i * run->step[1]))[part];                            \
        }                                                                                          \
        return true;                                                                               \
    }

ADD_RUN(add_floats, float)
ADD_RUN(add_doubles, double)

/* Windows overlap, so this adds, and on one thread. */
static bool view_backward(const tu_backward *step, tu_tensor **dx)
{
    tu_view view = *(const tu_view *)step->saved;
    dx[0] = tu_tensor_zeros(step->dy->dtype, &step->inputs[0]->shape);
    if (!dx[0] || step->dy->count == 0)
        return dx[0];
    const int64_t widening = (int64_t)(step->dy->item_size / step->inputs[0]->item_size);
    for (int axis = 0; axis < view.shape.rank; axis++)
        view.strides[axis] *= widening;
    tu_loop loop = {.shape = view.shape};
    tu_loop_add_strided(&loop, (char *)dx[0]->data + view.offset * widening, view.strides);
    int parts = 1 + tu_is_complex(step->dy->dtype);
    return tu_loop_add(&loop, step->dy) &&
           tu_loop_run(&loop, tu_real_dtype(step->dy->dtype) == TU_F32 ? add_floats : add_doubles,
                       &parts);
}

static bool is_contiguous(const tu_view *view)
{
    int64_t stride = (int64_t)view->base->item_size;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        if (view->shape.dim[axis] != 1 && view->strides[axis] != stride)
            return false;
        stride *= view->shape.dim[axis];
    }
    return true;
}

tu_tensor *tu_view_tensor(const tu_view *view)
{
    tu_tensor *base = view->base;
    int64_t count = 0;
    if (!tu_shape_bytes(&view->shape, 1, &count))
        return NULL;
    tu_tensor *tensor = NULL;
    if (count == 0)
        tensor = tu_tensor_like(base, &view->shape);
    else if (is_contiguous(view))
        tensor = tu_tensor_view(base, view->offset / (int64_t)base->item_size, &view->shape);
    else
        tensor =
            tu_tensor_gather(base, (char *)base->data + view->offset, &view->shape, view->strides);
    return tu_tape_record(
        tensor, &(tu_operation){"a slice", view_backward, TU_INPUTS(base), TU_SAVED(*view)});
}
