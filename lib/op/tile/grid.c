#include "op/tile/grid.h"

#include <math.h>

int64_t tu_tiles_along(const tu_tile_grid *grid, int axis)
{
    return 1 + tu_ceil_div(tu_max(grid->whole[axis] - grid->size[axis], 0), grid->step[axis]);
}

int64_t tu_tile_count(const tu_tile_grid *grid)
{
    int64_t count = 1;
    for (int axis = 0; axis < grid->axes; axis++)
        count *= tu_tiles_along(grid, axis);
    return count;
}

int64_t tu_tile_start(const tu_tile_grid *grid, int axis, int64_t index)
{
    const int64_t start = index * grid->step[axis];
    return grid->pads ? start : tu_min(start, grid->whole[axis] - grid->size[axis]);
}

void tu_tile_indices(const tu_tile_grid *grid, int64_t number, int64_t *indices)
{
    for (int axis = grid->axes; axis-- > 0;) {
        indices[axis] = number % tu_tiles_along(grid, axis);
        number /= tu_tiles_along(grid, axis);
    }
}

int64_t tu_tile_number(const tu_tile_grid *grid, const int64_t *indices)
{
    int64_t number = 0;
    for (int axis = 0; axis < grid->axes; axis++)
        number = number * tu_tiles_along(grid, axis) + indices[axis];
    return number;
}

tu_range tu_tiles_between(const tu_tile_grid *grid, int axis, double low, double high)
{
    const int64_t last = tu_tiles_along(grid, axis) - 1;
    const double step = (double)grid->step[axis];
    const double first = floor((low - (double)grid->size[axis]) / step) + 1;
    const double end =
        high > (double)tu_tile_start(grid, axis, last) ? INFINITY : ceil(high / step);
    const int64_t begin = (int64_t)fmin(fmax(first, 0), (double)last);
    return (tu_range){begin, (int64_t)fmin(fmax(end, (double)begin + 1), (double)last + 1)};
}

tu_tile_fit tu_plain_fit(const tu_tile_grid *grid)
{
    tu_tile_fit fit = {*grid, {grid->axes, -1, -1, grid->axes}};
    for (int axis = 0; axis < grid->axes; axis++) {
        fit.axes.spatial[axis] = fit.axes.letter[axis] = axis;
        fit.length[axis] = grid->size[axis];
    }
    return fit;
}

bool tu_fit_is_resized(const tu_tile_fit *fit)
{
    bool is = false;
    for (int axis = 0; axis < fit->grid.axes; axis++)
        is |= fit->length[axis] != fit->grid.size[axis];
    return is;
}

static double scaled(const tu_tile_fit *fit, int axis, int64_t position)
{
    return (double)position * (double)fit->length[axis] / (double)fit->grid.size[axis];
}

static bool keeps_scale(const tu_tile_fit *fit, int axis)
{
    return fit->is_trimmed || fit->length[axis] == fit->grid.size[axis];
}

tu_range tu_fit_span(const tu_tile_fit *fit, int axis, int64_t index)
{
    int64_t start = tu_tile_start(&fit->grid, axis, index);
    if (start > 0 && !keeps_scale(fit, axis))
        start = llround(scaled(fit, axis, start));
    return (tu_range){start, start + fit->length[axis]};
}

int64_t tu_fit_whole(const tu_tile_fit *fit, int axis)
{
    const tu_tile_grid *grid = &fit->grid;
    if (keeps_scale(fit, axis))
        return tu_max(grid->whole[axis] + fit->length[axis] - grid->size[axis], 0);
    const int64_t end = tu_fit_span(fit, axis, tu_tiles_along(grid, axis) - 1).end;
    return grid->pads ? tu_min(end, (int64_t)ceil(scaled(fit, axis, grid->whole[axis]))) : end;
}

tu_shape tu_fit_shape(const tu_tile_fit *fit, const tu_shape *tile)
{
    tu_shape shape = *tile;
    for (int axis = 0; axis < fit->grid.axes; axis++)
        shape.dim[fit->axes.spatial[axis]] = tu_fit_whole(fit, axis);
    return shape;
}
