/* The rules for functions that move elements, or join tensors. */
#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "expr/space.h"
#include "expr/space_rules.h"
#include "op/cast.h"
#include "op/layout.h"

/* Changes of shape */

static tu_space transposed(const tu_made_call *made)
{
    tu_numbers axes;
    if (!tu_argument_axis_list(&made->call, 1, made->shape->rank, &axes))
        return tu_no_space();
    tu_arrangement arrangement = tu_arrangement_of(made->result);
    for (int i = 0; i < axes.count; i++)
        arrangement.from[i] =
            tu_argument_is_none(&made->call, 1) ? axes.count - 1 - i : (int)axes.items[i];
    return tu_space_arranged(made->space, &arrangement);
}

static tu_space swapped(const tu_made_call *made)
{
    int first = 0;
    int second = 0;
    if (!tu_argument_axis(&made->call, 1, made->shape->rank, &first) ||
        !tu_argument_axis(&made->call, 2, made->shape->rank, &second))
        return tu_no_space();
    tu_arrangement arrangement = tu_arrangement_of(made->result);
    arrangement.from[first] = second;
    arrangement.from[second] = first;
    return tu_space_arranged(made->space, &arrangement);
}

static tu_space flipped(const tu_made_call *made)
{
    unsigned axes = 0;
    if (!tu_made_axes(made, "axis", made->shape->rank, &axes))
        return tu_no_space();
    tu_space space = *made->space;
    for (int axis = 0; axis < space.rank; axis++) {
        if (axes >> axis & 1)
            space = tu_space_along(&space, axis, -1, (double)(made->shape->dim[axis] - 1));
    }
    return space;
}

static tu_space squeezed(const tu_made_call *made)
{
    unsigned axes = 0;
    if (!tu_made_axes(made, "axis", made->shape->rank, &axes))
        return tu_no_space();
    for (int axis = 0; axis < made->shape->rank; axis++)
        axes &= ~((unsigned)(made->shape->dim[axis] != 1) << axis);
    return tu_space_reduced(made->space, axes);
}

static tu_space expanded(const tu_made_call *made)
{
    unsigned axes = 0;
    if (!tu_made_axes(made, "axis", made->result->rank, &axes))
        return tu_no_space();
    tu_arrangement arrangement = tu_arrangement_of(made->result);
    for (int axis = 0, old = 0; axis < made->result->rank; axis++)
        arrangement.from[axis] = axes >> axis & 1 ? TU_NEW_AXIS : old++;
    return tu_space_arranged(made->space, &arrangement);
}

/* Only where it just adds or removes axes of length 1. */
static tu_space reshaped(const tu_made_call *made)
{
    const tu_shape *shape = made->shape;
    tu_arrangement arrangement = tu_arrangement_of(made->result);
    int old = 0;
    for (int axis = 0; axis < made->result->rank; axis++) {
        const int64_t length = made->result->dim[axis];
        while (length != 1 && old < shape->rank && shape->dim[old] == 1)
            old++;
        const bool is_kept = old < shape->rank && shape->dim[old] == length;
        if (!is_kept && length != 1)
            return tu_no_space();
        arrangement.from[axis] = is_kept ? old++ : TU_NEW_AXIS;
    }
    return tu_space_arranged(made->space, &arrangement);
}

static tu_space padded(const tu_made_call *made)
{
    const tu_tensor *widths = tu_broadcast_to(
        tu_convert_exactly(tu_tape_detach(tu_argument_tensor(&made->call, 1)), TU_I64),
        TU_SHAPE(made->shape->rank, 2));
    tu_space space = widths ? *made->space : tu_no_space();
    for (int64_t axis = 0; widths && axis < made->shape->rank; axis++)
        space = tu_space_along(&space, (int)axis, 1,
                               -(double)((const int64_t *)widths->data)[2 * axis]);
    return space;
}

static tu_space tiled(const tu_made_call *made)
{
    tu_space space = *made->space;
    const int added = made->result->rank - space.rank;
    for (int axis = 0; axis < made->shape->rank; axis++) {
        if (made->shape->dim[axis] != made->result->dim[axis + added])
            space = tu_space_along(&space, axis, 1, NAN);
    }
    for (int i = 0; i < added; i++)
        space = tu_space_expanded(&space, 0);
    return space;
}

/* Each cell is cut into smaller ones. */
static tu_space subdivided(const tu_made_call *made)
{
    const tu_shape *repeats = tu_known_shape(made->call.values[1]);
    int axis = 0;
    if (!repeats || tu_argument_is_none(&made->call, 2) ||
        !tu_argument_axis(&made->call, 2, made->shape->rank, &axis))
        return tu_no_space();
    const bool is_even =
        tu_shape_product(repeats, 0, repeats->rank) == 1 && made->result->dim[axis] > 0;
    const double step =
        is_even ? (double)made->shape->dim[axis] / (double)made->result->dim[axis] : NAN;
    return tu_space_along(made->space, axis, step, (step - 1) / 2);
}

/* As x[:, indices] or table[indices]. */
static tu_space taken(const tu_made_call *made)
{
    tu_value *const *values = made->call.values;
    const tu_shape *table = tu_known_shape(values[0]);
    int axis = 0;
    if (!table || (tu_argument_is_none(&made->call, 2)
                       ? table->rank != 1
                       : !tu_argument_axis(&made->call, 2, table->rank, &axis)))
        return tu_no_space();
    if (!values[0]->space)
        return values[1]->space && axis == 0
                   ? tu_space_looked_up(values[1]->space, made->result->rank)
                   : tu_no_space();
    int64_t position = 0;
    if (made->result->rank == table->rank)
        return tu_space_along(values[0]->space, axis, NAN, NAN);
    if (made->result->rank > table->rank || !tu_argument_integer(&made->call, 1, &position))
        return tu_no_space();
    position += position < 0 ? table->dim[axis] : 0;
    const tu_space space = tu_space_along(values[0]->space, axis, 1, (double)position);
    return tu_space_reduced(&space, 1U << axis);
}

/* Joining */

tu_space tu_space_of_items(const tu_value *list, int axis)
{
    tu_space *spaces = tu_alloc(list->count, sizeof *spaces);
    size_t known = 0;
    int64_t offset = 0;
    for (size_t i = 0; spaces && i < list->count; i++) {
        tu_value *item = list->items[i];
        const tu_shape *shape = axis < 0 ? NULL : tu_known_shape(item);
        if (axis >= 0 && !shape)
            return tu_no_space();
        if (item->space)
            spaces[known++] =
                shape ? tu_space_along(item->space, axis, 1, -(double)offset) : *item->space;
        offset += shape ? shape->dim[axis] : 0;
    }
    return tu_space_agreed(spaces, known);
}

static tu_space joined(const tu_made_call *made)
{
    const tu_value *list = made->call.values[0];
    int axis = 0;
    if (list->kind != TU_VALUE_LIST || tu_argument_is_none(&made->call, 1) ||
        !tu_argument_axis(&made->call, 1, made->result->rank, &axis))
        return tu_no_space();
    if (strcmp(made->call.syntax->name, "stack") != 0)
        return tu_space_of_items(list, axis);
    const tu_space space = tu_space_of_items(list, -1);
    return tu_space_is_known(&space) ? tu_space_expanded(&space, axis) : tu_no_space();
}

const tu_space_rule tu_space_moves[] = {
    {"reshape|ravel|flatten", reshaped},
    {"concatenate|stack", joined, true},
    {"expand_dims", expanded},
    {"flip", flipped},
    {"pad", padded},
    {"repeat", subdivided},
    {"squeeze", squeezed},
    {"swapaxes", swapped},
    {"take", taken, true},
    {"tile", tiled},
    {"transpose", transposed},
    {0},
};
