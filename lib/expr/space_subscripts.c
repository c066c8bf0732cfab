/* What subscripts make of a space. */
#include <math.h>

#include "expr/space.h"

typedef struct {
    const tu_shape *shape;
    tu_space space;
    tu_arrangement arrangement;
    int old_axis;

    /* Of the subscripts that are arrays, with the numbers beside them. */
    int arrays;
    int taken_place; /* Where their axes go in the result; -1 before the first. */
    int listed_axis; /* The old axis of the last array, if that has one axis; else TU_NEW_AXIS. */
    bool is_apart;
} walk;

static bool is_array(const tu_subscript *subscript)
{
    return subscript->kind == TU_SUBSCRIPT_TENSOR &&
           (subscript->tensor->shape.rank > 0 || subscript->tensor->dtype == TU_BOOL);
}

static int axes_used(const tu_subscript *subscript)
{
    if (is_array(subscript) && subscript->tensor->dtype == TU_BOOL)
        return subscript->tensor->shape.rank;
    return subscript->kind == TU_SUBSCRIPT_TENSOR || subscript->kind == TU_SUBSCRIPT_SLICE;
}

/* Where a slice or a number starts. */
static int64_t first_position(const tu_subscript *subscript, int64_t length)
{
    tu_view view = {.shape = *TU_SHAPE(length), .strides = {1}};
    return tu_view_index(&view, subscript, 1) ? view.offset : 0;
}

static void insert_axis(tu_arrangement *arrangement, int place, int from, int64_t step)
{
    if (tu_arrangement_insert(arrangement, place)) {
        arrangement->from[place] = from;
        arrangement->step[place] = step;
    }
}

static void append_axis(walk *at, int from, int64_t step)
{
    insert_axis(&at->arrangement, at->arrangement.shape.rank, from, step);
}

/* The positions that an array picks need not be evenly spaced. */
static void take_array(walk *at, const tu_subscript *subscript)
{
    at->arrays++;
    at->listed_axis = subscript->tensor->shape.rank == 1 ? at->old_axis : TU_NEW_AXIS;
    for (int i = 0; i < axes_used(subscript); i++)
        at->space = tu_space_along(&at->space, at->old_axis++, NAN, NAN);
}

static void take_subscript(walk *at, const tu_subscript *subscript, bool follows_tensor, int spare)
{
    if (subscript->kind == TU_SUBSCRIPT_TENSOR) {
        at->is_apart |= at->taken_place >= 0 && !follows_tensor;
        at->taken_place = at->taken_place < 0 ? at->arrangement.shape.rank : at->taken_place;
    }
    if (is_array(subscript)) {
        take_array(at, subscript);
    } else if (subscript->kind == TU_SUBSCRIPT_NEW_AXIS) {
        append_axis(at, TU_NEW_AXIS, 1);
    } else if (subscript->kind == TU_SUBSCRIPT_ELLIPSIS) {
        for (int i = 0; i < spare; i++)
            append_axis(at, at->old_axis++, 1);
    } else {
        const int axis = at->old_axis++;
        at->arrangement.start[axis] = first_position(subscript, at->shape->dim[axis]);
        if (subscript->kind == TU_SUBSCRIPT_SLICE)
            append_axis(at, axis, subscript->step);
    }
}

static tu_space subscripted(const tu_space *space, const tu_shape *shape,
                            const tu_subscript *subscripts, size_t count, int rank)
{
    walk at = {shape, *space, .taken_place = -1};
    int spare = shape->rank;
    for (size_t i = 0; i < count; i++)
        spare -= axes_used(&subscripts[i]);
    for (size_t i = 0; i < count; i++)
        take_subscript(&at, &subscripts[i], i > 0 && subscripts[i - 1].kind == TU_SUBSCRIPT_TENSOR,
                       spare);
    while (at.old_axis < shape->rank)
        append_axis(&at, at.old_axis++, 1);
    if (at.arrays == 0)
        return tu_space_arranged(&at.space, &at.arrangement);
    /* One list keeps its axis's letter. Other arrays give axes that count what they pick. */
    const int place = at.is_apart ? 0 : at.taken_place;
    const int added = rank - at.arrangement.shape.rank;
    if (at.arrays == 1 && at.listed_axis != TU_NEW_AXIS) {
        insert_axis(&at.arrangement, place, at.listed_axis, 1);
    } else {
        for (int i = 0; i < added; i++)
            insert_axis(&at.arrangement, place, TU_NEW_AXIS, 1);
    }
    return tu_space_arranged(&at.space, &at.arrangement);
}

tu_space tu_space_looked_up(const tu_space *indices, int rank)
{
    return rank == indices->rank + 1 ? tu_space_expanded(indices, indices->rank) : *indices;
}

void tu_follow_subscripts(tu_value *object, const tu_value *given, const tu_subscript *subscripts,
                          tu_value *result)
{
    const tu_space *indices = given->count == 1 ? given->items[0]->space : NULL;
    if (!result || (!object->space && !indices))
        return;
    const tu_shape *shape = tu_value_shape(object);
    const tu_shape *made = tu_value_shape(result);
    if (!shape || !made)
        return;
    tu_space space = tu_space_unknown(0);
    if (object->space)
        space = subscripted(object->space, shape, subscripts, given->count, made->rank);
    else if (indices && subscripts[0].tensor && subscripts[0].tensor->dtype != TU_BOOL)
        space = tu_space_looked_up(indices, made->rank);
    tu_give_space(result, &space);
}
