/* Polygons to run-length masks. COCO defines an edge as a digital line on the fine grid. Wherever
 * that line steps across the middle of a column of pixels, the column changes between outside and
 * inside; so only those steps are computed here. */
#include <math.h>
#include <stdlib.h>

#include "op/mask/rle.h"

enum { FINE = 5, MIDDLE = 2, FARTHEST = 100000000 };

typedef struct {
    int64_t height;
    int64_t width;
    tu_rle_changes changes;
} outline;

/* A line that takes `steps` steps along its longer axis, upward. */
typedef struct {
    int64_t along;
    int64_t across;
    int64_t steps;
    double slope;
} line;

bool tu_rle_snap(double coordinate, int32_t *snapped)
{
    if (!(fabs(coordinate) <= FARTHEST))
        return tu_fail("a polygon has the coordinate %g", coordinate);
    *snapped = (int32_t)(FINE * coordinate + .5);
    return true;
}

static line line_between(const int32_t *from, const int32_t *to, int axis)
{
    if (from[axis] > to[axis])
        return line_between(to, from, axis);
    const int64_t steps = (int64_t)to[axis] - from[axis];
    return (line){from[axis], from[!axis], steps,
                  ((double)to[!axis] - from[!axis]) / (double)steps};
}

static int64_t across_at(const line *edge, int64_t step)
{
    return (int64_t)((double)edge->across + edge->slope * (double)step + .5);
}

/* The fine row at which a line steps between the fine columns x and x + 1. */
static int64_t shallow_crossing(const line *edge, int64_t x)
{
    return tu_min(across_at(edge, x - edge->along), across_at(edge, x + 1 - edge->along));
}

static bool has_crossed(const line *edge, int64_t step, int64_t x)
{
    return (across_at(edge, step) > x) == (edge->slope > 0);
}

/* Solving for the step is right but for rounding; else it is searched for. */
static int64_t steep_crossing(const line *edge, int64_t x)
{
    const int64_t guess =
        tu_clamp((int64_t)(((double)(x - edge->across) + .5) / edge->slope), 0, edge->steps - 1);
    if (!has_crossed(edge, guess, x) && has_crossed(edge, guess + 1, x))
        return edge->along + guess;
    tu_range steps = {0, edge->steps};
    while (steps.end - steps.begin > 1) {
        const int64_t middle = (steps.begin + steps.end) / 2;
        if (has_crossed(edge, middle, x))
            steps.end = middle;
        else
            steps.begin = middle;
    }
    return edge->along + steps.begin;
}

static bool add_edge(outline *shape, const int32_t *from, const int32_t *to)
{
    const int64_t left = tu_min(from[0], to[0]);
    const int64_t right = tu_max(from[0], to[0]);
    if (left == right)
        return true;
    const bool is_steep = llabs((int64_t)to[1] - from[1]) > right - left;
    const line edge = line_between(from, to, is_steep);
    const int64_t end = tu_min(shape->width, tu_ceil_div(right - MIDDLE, FINE));
    for (int64_t column = tu_max(0, tu_ceil_div(left - MIDDLE, FINE)); column < end; column++) {
        const int64_t y =
            (is_steep ? steep_crossing : shallow_crossing)(&edge, column * FINE + MIDDLE);
        const int64_t row = tu_clamp(tu_ceil_div(y - MIDDLE, FINE), 0, shape->height);
        if (!tu_rle_change_at(&shape->changes, column * shape->height + row))
            return false;
    }
    return true;
}

bool tu_rle_from_polygon(const int32_t *corners, size_t corner_count, int64_t height, int64_t width,
                         tu_rle *mask)
{
    outline shape = {height, width};
    bool ok = tu_rle_check_size(height, width);
    for (size_t i = 0; ok && i < corner_count; i++)
        ok = add_edge(&shape, &corners[2 * i], &corners[2 * ((i + 1) % corner_count)]);
    ok = ok && tu_rle_from_changes(&shape.changes, height, width, mask);
    free(shape.changes.items);
    return ok;
}
