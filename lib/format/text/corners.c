#include "format/text/corners.h"

#include <string.h>

/* NumPy has 3 on every axis, with which a volume would fill the screen twice. */
enum { EDGE_OF_MATRIX = 3, EDGE_OF_STACK = 1 };

bool tu_corners_start(tu_corners *corners, const tu_tensor *tensor)
{
    tu_shape shape = corners->whole = tensor->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t edge = axis + 2 >= shape.rank ? EDGE_OF_MATRIX : EDGE_OF_STACK;
        shape.dim[axis] = tu_min(shape.dim[axis], 2 * edge);
    }
    corners->values = tu_tensor_like(tensor, &shape);
    return corners->values;
}

/* Where a corner's element is in the slab; -1 if it is not there. */
static int64_t place_in_slab(const tu_corners *corners, int64_t index, const tu_section *section)
{
    const tu_shape *shape = &corners->values->shape;
    int64_t place = 0;
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; index /= shape->dim[axis--]) {
        int64_t at = index % shape->dim[axis];
        at += at < shape->dim[axis] / 2 ? 0 : corners->whole.dim[axis] - shape->dim[axis];
        if (at < section->along[axis].begin || at >= section->along[axis].end)
            return -1;
        place += (at - section->along[axis].begin) * stride;
        stride *= tu_range_length(section->along[axis]);
    }
    return place;
}

void tu_corners_gather(const tu_corners *corners, const tu_tensor *slab, const tu_section *section)
{
    const size_t size = slab->item_size;
    for (int64_t i = 0; size > 0 && i < corners->values->count; i++) {
        const int64_t place = place_in_slab(corners, i, section);
        if (place >= 0)
            memcpy((char *)corners->values->data + (size_t)i * size,
                   (const char *)slab->data + (size_t)place * size, size);
    }
}
