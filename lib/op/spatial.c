#include "op/spatial.h"

#include <string.h>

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

/* The last of the spatial letters stay spatial, and become the last of d, h and w. */
static bool keep_spatial(char *layout, int count)
{
    const tu_spatial_axes axes = tu_spatial_axes_of(layout);
    if (axes.count == 0 || axes.count < count)
        return false;
    int kept = 0;
    for (const char *letter = "whd"; count > 0 && *letter; letter++) {
        char *found = strchr(layout, *letter);
        if (found)
            *found = (char)(kept < count ? "WHD"[kept++] : 't');
    }
    for (char *at = layout; *at; at++)
        *at = (char)(*at == 'W' ? 'w' : *at == 'H' ? 'h' : *at == 'D' ? 'd' : *at);
    return true;
}

const char *tu_plain_layout(const tu_space *space, int spatial_count, char first_choice)
{
    char *layout = *space->layout ? tu_sprintf("%s", space->layout) : NULL;
    if (!layout || !keep_spatial(layout, spatial_count))
        return NULL;
    for (char *at = layout + strlen(layout); at-- > layout;) {
        if (*at != 't' && (*at != 'n' || strchr(layout, 'n') == at))
            continue;
        /* Of two that are open, the later is c. */
        const bool is_last_open = strchr(layout, 't') == at;
        const bool takes_n =
            !strchr(layout, 'n') && (strchr(layout, 'c') || (first_choice == 'n' && is_last_open));
        if (!takes_n && strchr(layout, 'c'))
            return NULL;
        *at = takes_n ? 'n' : 'c';
    }
    return layout;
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
