#include "op/array/index.h"

#include "op/array/take.h"
#include "op/array/term.h"
#include "op/layout.h"

/* Slices narrow the view at once. Axes that tensors index are gathered here, to be taken last. */
typedef struct {
    tu_view *view;
    int axis; /* The next one. */
    int count;
    int axes[TU_MAX_RANK];
    tu_tensor *positions[TU_MAX_RANK];
    bool has_arrays;   /* Then single integers count among them, as in NumPy. */
    bool is_separated; /* Another subscript lies between two of them. */
} indexing;

/* The flat positions of a mask's true elements. Each position is written, and kept only if it is
 * one of them, as a branch would be mispredicted. */
static tu_tensor *true_positions(const tu_tensor *mask)
{
    const uint8_t *marks = mask->data;
    int64_t count = 0;
    for (int64_t i = 0; i < mask->count; i++)
        count += marks[i] != 0;
    tu_tensor *found = tu_tensor_new(TU_I64, TU_SHAPE(count));
    int64_t *positions = found ? found->data : NULL;
    for (int64_t i = 0, kept = 0; found && kept < count; kept += marks[i++] != 0)
        positions[kept] = i;
    return found;
}

tu_tensor *tu_argwhere(tu_tensor *x)
{
    const tu_tensor *mask = tu_term_value(tu_term_truth(tu_term_of(x)));
    const tu_tensor *found = mask ? true_positions(mask) : NULL;
    tu_tensor *rows =
        found ? tu_tensor_new(TU_I64, TU_SHAPE(found->count, mask->shape.rank)) : NULL;
    for (int64_t i = 0; rows && i < found->count; i++) {
        int64_t *row = (int64_t *)rows->data + i * mask->shape.rank;
        int64_t rest = ((const int64_t *)found->data)[i];
        for (int axis = mask->shape.rank - 1; axis >= 0; rest /= mask->shape.dim[axis--])
            row[axis] = rest % mask->shape.dim[axis];
    }
    return rows;
}

static int axes_used(const tu_subscript *subscript)
{
    if (subscript->kind == TU_SUBSCRIPT_TENSOR && subscript->tensor->dtype == TU_BOOL)
        return subscript->tensor->shape.rank;
    return subscript->kind == TU_SUBSCRIPT_TENSOR || subscript->kind == TU_SUBSCRIPT_SLICE;
}

static bool apply_slice(indexing *at, const tu_subscript *slice)
{
    const int64_t length = at->view->shape.dim[at->axis];
    const int64_t step = tu_max(slice->step, -INT64_MAX);
    if (step == 0)
        return tu_fail("a slice's step cannot be 0");
    const int64_t least = step < 0 ? -1 : 0;
    const int64_t start =
        tu_clamp(slice->start + (slice->start < 0 ? length : 0), least, length + least);
    const int64_t stop =
        tu_clamp(slice->stop + (slice->stop < 0 ? length : 0), least, length + least);
    const int64_t count =
        step < 0 ? tu_ceil_div(start - stop, -step) : tu_ceil_div(stop - start, step);
    tu_view_narrow(at->view, at->axis++, start, tu_max(count, 0), step);
    return true;
}

/* A mask's positions are flat already, so its last axis has them, and the others add nothing. */
static bool apply_mask(indexing *at, tu_tensor *mask)
{
    if (mask->shape.rank == 0 && !tu_view_insert_axis(at->view, at->axis))
        return false;
    for (int axis = 0; axis < mask->shape.rank; axis++) {
        if (mask->shape.dim[axis] != at->view->shape.dim[at->axis + axis])
            return tu_fail("a mask of shape %s does not fit %s from axis %d on",
                           TU_SHAPE_TEXT(&mask->shape), TU_SHAPE_TEXT(&at->view->shape), at->axis);
    }
    tu_tensor *zero = tu_tensor_zeros(TU_I64, TU_SCALAR);
    tu_tensor *found = true_positions(mask);
    if (!zero || !found)
        return false;
    for (int64_t i = 0; i < tu_max(mask->shape.rank, 1); i++) {
        at->axes[at->count] = at->axis++;
        at->positions[at->count++] = zero;
    }
    at->positions[at->count - 1] = found;
    return true;
}

static bool apply_tensor(indexing *at, tu_tensor *indices)
{
    if (indices->dtype == TU_BOOL)
        return apply_mask(at, indices);
    tu_tensor *positions =
        tu_positions(indices, at->view->shape.dim[at->axis], TU_NEGATIVE_FROM_END, NULL);
    if (!positions)
        return false;
    if (at->has_arrays) {
        at->axes[at->count] = at->axis++;
        at->positions[at->count++] = positions;
    } else {
        tu_view_narrow(at->view, at->axis, *(const int64_t *)positions->data, 1, 1);
        tu_view_remove_axis(at->view, at->axis);
    }
    return true;
}

static tu_tensor *move_to_front(tu_tensor *x, const indexing *at)
{
    int order[TU_MAX_RANK] = {0};
    for (int axis = 0, indexed = 0, others = at->count; x && axis < x->shape.rank; axis++) {
        if (indexed < at->count && at->axes[indexed] == axis)
            order[indexed++] = axis;
        else
            order[others++] = axis;
    }
    return tu_permute(x, order);
}

static bool take_arrays(const indexing *at)
{
    tu_tensor *x = tu_view_tensor(at->view);
    const int begin = at->is_separated ? 0 : at->axes[0];
    if (at->is_separated)
        x = move_to_front(x, at);
    if (!x)
        return false;
    x = tu_take(x, tu_positions_flat(at->positions, x->shape.dim + begin, at->count), begin,
                begin + at->count);
    if (x)
        *at->view = tu_view_of(x);
    return x;
}

/* Counts the axes that an ellipsis stands for. */
static bool survey(indexing *at, const tu_subscript *subscripts, size_t count, int *spare)
{
    int ellipses = 0;
    bool has_tensor = false;
    *spare = at->view->shape.rank;
    for (size_t i = 0; i < count; i++) {
        const tu_tensor *tensor = subscripts[i].tensor;
        *spare -= axes_used(&subscripts[i]);
        ellipses += subscripts[i].kind == TU_SUBSCRIPT_ELLIPSIS;
        if (*spare < 0)
            return tu_fail("too many subscripts for the shape %s", TU_SHAPE_TEXT(&at->view->shape));
        if (subscripts[i].kind != TU_SUBSCRIPT_TENSOR)
            continue;
        at->has_arrays |= tensor->shape.rank > 0 || tensor->dtype == TU_BOOL;
        at->is_separated |= has_tensor && subscripts[i - 1].kind != TU_SUBSCRIPT_TENSOR;
        has_tensor = true;
    }
    return ellipses <= 1 || tu_fail("only one subscript may be '...'");
}

bool tu_view_index(tu_view *view, const tu_subscript *subscripts, size_t count)
{
    indexing at = {view};
    int spare = 0;
    bool ok = survey(&at, subscripts, count, &spare);
    for (size_t i = 0; ok && i < count; i++) {
        if (subscripts[i].kind == TU_SUBSCRIPT_SLICE)
            ok = apply_slice(&at, &subscripts[i]);
        else if (subscripts[i].kind == TU_SUBSCRIPT_NEW_AXIS)
            ok = tu_view_insert_axis(view, at.axis++);
        else if (subscripts[i].kind == TU_SUBSCRIPT_TENSOR)
            ok = apply_tensor(&at, subscripts[i].tensor);
        else
            at.axis += spare;
    }
    return ok && (at.count == 0 || take_arrays(&at));
}
