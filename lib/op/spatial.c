#include "op/spatial.h"

#include "op/layout.h"

tu_spatial_axes tu_spatial_axes_of(const char *layout)
{
    tu_spatial_axes axes = {0};
    for (int axis = 0; layout[axis]; axis++) {
        if (tu_is_spatial_letter(layout[axis]))
            axes.axis[axes.count++] = axis;
    }
    return axes;
}

/* The other axes, and then the spatial ones. */
static void order_axes(const tu_spatial_axes *axes, int rank, int *order)
{
    const int others = rank - axes->count;
    for (int axis = 0, spatial = 0; axis < rank; axis++) {
        if (spatial < axes->count && axes->axis[spatial] == axis)
            order[others + spatial++] = axis;
        else
            order[axis - spatial] = axis;
    }
}

tu_tensor *tu_gather_volumes(tu_tensor *x, const tu_spatial_axes *axes)
{
    if (!x)
        return NULL;
    int order[TU_MAX_RANK] = {0};
    order_axes(axes, x->shape.rank, order);
    tu_shape shape = *TU_SHAPE(1, 1, 1, 1);
    for (int i = 0; i < x->shape.rank; i++)
        shape.dim[i < x->shape.rank - axes->count ? 0 : shape.rank - x->shape.rank + i] *=
            x->shape.dim[order[i]];
    return tu_reshape(tu_permute(x, order), &shape);
}

tu_tensor *tu_scatter_volumes(tu_tensor *volumes, const tu_spatial_axes *axes,
                              const tu_shape *shape)
{
    if (!volumes)
        return NULL;
    int order[TU_MAX_RANK] = {0};
    int back[TU_MAX_RANK] = {0};
    order_axes(axes, shape->rank, order);
    tu_shape ordered = {.rank = shape->rank};
    for (int i = 0; i < shape->rank; i++) {
        back[order[i]] = i;
        ordered.dim[i] = i < shape->rank - axes->count
                             ? shape->dim[order[i]]
                             : volumes->shape.dim[volumes->shape.rank - shape->rank + i];
    }
    return tu_permute(tu_reshape(volumes, &ordered), back);
}
