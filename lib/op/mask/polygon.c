/* Polygons to run-length masks. COCO defines an edge as a digital line on the fine grid. Wherever
 * that line steps across the middle of a column of pixels, the column changes between outside and
 * inside; so only those steps are computed here. */
#include <math.h>
#include <stdlib.h>

#include "core/array.h"
#include "op/mask/rle.h"

enum { FINE = 5, MIDDLE = 2, FARTHEST = 100000000 };

typedef struct {
    int64_t height;
    int64_t width;
    TU_ARRAY(uint32_t) changes; /* Positions among the pixels, column by column. */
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

static int64_t steep_crossing(const line *edge, int64_t x)
{
    tu_range steps = {0, edge->steps};
    while (steps.end - steps.begin > 1) {
        const int64_t middle = (steps.begin + steps.end) / 2;
        if ((across_at(edge, middle) > x) == (edge->slope > 0))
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
        if (!tu_array_push(&shape->changes, (uint32_t)(column * shape->height + row)))
            return false;
    }
    return true;
}

static int compare_positions(const void *a, const void *b)
{
    const uint32_t first = *(const uint32_t *)a;
    const uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* Turns the changes into runs, in place. Two at one position cancel. */
static bool make_runs(outline *shape)
{
    const uint32_t total = (uint32_t)(shape->height * shape->width);
    if (!tu_array_reserve(&shape->changes, shape->changes.count + 1))
        return false;
    uint32_t *items = shape->changes.items;
    qsort(items, shape->changes.count, sizeof *items, compare_positions);
    size_t count = 0;
    for (size_t i = 0; i < shape->changes.count && items[i] < total; i++) {
        if (count > 0 && items[count - 1] == items[i])
            count--;
        else
            items[count++] = items[i];
    }
    items[count] = total;
    shape->changes.count = count + 1;
    for (; count > 0; count--)
        items[count] -= items[count - 1];
    return true;
}

bool tu_rle_from_polygon(const int32_t *corners, size_t corner_count, int64_t height, int64_t width,
                         tu_rle *mask)
{
    outline *shape = tu_rle_check_size(height, width) ? tu_alloc(1, sizeof *shape) : NULL;
    if (!shape || !tu_array_scoped(&shape->changes))
        return false;
    shape->height = height;
    shape->width = width;
    for (size_t i = 0; i < corner_count; i++) {
        if (!add_edge(shape, &corners[2 * i], &corners[2 * ((i + 1) % corner_count)]))
            return false;
    }
    if (!make_runs(shape))
        return false;
    *mask = (tu_rle){height, width, shape->changes.items, shape->changes.count};
    return true;
}
