#include "core/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"
#include "core/util.h"

/* Far enough below 2^63 that widening the elements, or adding a few sizes, cannot overflow. */
static const int64_t most_bytes = (int64_t)1 << 56;

bool tu_shape_bytes(const tu_shape *shape, int64_t item_size, int64_t *bytes)
{
    /* An empty axis does not excuse the others: strides are products of them. */
    int64_t product = item_size;
    bool empty = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t size = shape->dim[axis];
        empty |= size == 0;
        if (size < 0 || __builtin_mul_overflow(product, tu_max(size, 1), &product) ||
            product > most_bytes)
            return tu_fail("the shape %s is impossible", TU_SHAPE_TEXT(shape));
    }
    *bytes = empty ? 0 : product;
    return true;
}

int64_t tu_shape_product(const tu_shape *shape, int begin, int end)
{
    int64_t product = 1;
    for (int axis = begin; axis < end; axis++)
        product *= shape->dim[axis];
    return product;
}

bool tu_shape_equal(const tu_shape *a, const tu_shape *b)
{
    return a->rank == b->rank && memcmp(a->dim, b->dim, (size_t)a->rank * sizeof *a->dim) == 0;
}

bool tu_shape_insert(tu_shape *shape, int axis, int64_t size)
{
    if (shape->rank == TU_MAX_RANK)
        return tu_fail("a tensor has at most %d axes", TU_MAX_RANK);
    for (int later = shape->rank++; later > axis; later--)
        shape->dim[later] = shape->dim[later - 1];
    shape->dim[axis] = size;
    return true;
}

void tu_shape_remove(tu_shape *shape, int axis)
{
    for (shape->rank--; axis < shape->rank; axis++)
        shape->dim[axis] = shape->dim[axis + 1];
}

tu_shape tu_shape_fold(const tu_shape *shape, int count)
{
    tu_shape folded = {1, {tu_shape_product(shape, 0, count)}};
    for (int axis = count; axis < shape->rank; axis++)
        folded.dim[folded.rank++] = shape->dim[axis];
    return folded;
}

bool tu_shape_axis(const tu_shape *shape, int64_t axis, int *position)
{
    if (axis < -shape->rank || axis >= shape->rank)
        return tu_fail("the shape %s has no axis %" PRId64, TU_SHAPE_TEXT(shape), axis);
    *position = (int)(axis < 0 ? axis + shape->rank : axis);
    return true;
}

bool tu_shape_broadcast(const tu_shape *a, const tu_shape *b, tu_shape *result)
{
    const tu_shape *shorter = a->rank < b->rank ? a : b;
    tu_shape joint = a->rank < b->rank ? *b : *a;
    for (int axis = 0; axis < shorter->rank; axis++) {
        const int64_t other = shorter->dim[axis];
        int64_t *size = &joint.dim[joint.rank - shorter->rank + axis];
        if (*size == 1)
            *size = other;
        else if (other != 1 && other != *size)
            return tu_fail("the shapes %s and %s do not broadcast", TU_SHAPE_TEXT(a),
                           TU_SHAPE_TEXT(b));
    }
    *result = joint;
    return true;
}

static tu_shape_text format_list(const tu_shape *list, const char *open, const char *close)
{
    tu_shape_text out;
    char *end = stpcpy(out.text, open);
    for (int axis = 0; axis < list->rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", list->dim[axis]);
    stpcpy(end, close);
    return out;
}

tu_shape_text tu_shape_format(const tu_shape *shape)
{
    return format_list(shape, "(", shape->rank == 1 ? ",)" : ")");
}

tu_shape_text tu_index_format(const tu_shape *shape, int64_t index)
{
    tu_shape position = *shape;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        const int64_t size = tu_max(shape->dim[axis], 1);
        position.dim[axis] = index % size;
        index /= size;
    }
    return format_list(&position, "[", "]");
}
