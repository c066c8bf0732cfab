/* The smallest rectangle has a side along an edge of the convex hull. As that edge goes round, the
 * corners that touch the other three sides only move on. */
#include "op/mask/rectangle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double x;
    double y;
} point;

static int compare_points(const void *first, const void *second)
{
    const point *a = first;
    const point *b = second;
    return a->x != b->x ? (a->x > b->x) - (a->x < b->x) : (a->y > b->y) - (a->y < b->y);
}

/* Corners that are in line but for rounding count as straight: they would halt `farthest`. */
static bool turns_clockwise(point a, point b, point c)
{
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x) > 1e-7;
}

/* Goes through sorted points and back. `hull` has room for twice as many. Gives its count. */
static size_t find_hull(const point *sorted, size_t count, point *hull)
{
    size_t used = 0;
    for (int is_back = 0; is_back < 2; is_back++) {
        const size_t first = used;
        for (size_t i = 0; i < count; i++) {
            const point next = sorted[is_back ? count - 1 - i : i];
            while (used >= first + 2 && !turns_clockwise(hull[used - 2], hull[used - 1], next))
                used--;
            hull[used++] = next;
        }
        used--; /* The other half starts with it. */
    }
    return used;
}

static double reach(point corner, point direction)
{
    return corner.x * direction.x + corner.y * direction.y;
}

static size_t farthest(const point *hull, size_t count, size_t from, point direction)
{
    while (reach(hull[(from + 1) % count], direction) > reach(hull[from % count], direction))
        from++;
    return from;
}

static void fit_rectangle(const point *hull, size_t count, double corners[8])
{
    double least = INFINITY;
    size_t touching[4] = {0};
    for (size_t i = 0; i < count; i++) {
        const point edge = {hull[(i + 1) % count].x - hull[i].x,
                            hull[(i + 1) % count].y - hull[i].y};
        const double length = hypot(edge.x, edge.y);
        if (length == 0)
            continue;
        const point along = {edge.x / length, edge.y / length};
        const point outward[4] = {
            {along.y, -along.x}, along, {-along.y, along.x}, {-along.x, -along.y}};
        double sides[4] = {reach(hull[i], outward[0])};
        touching[0] = i + 1;
        for (int k = 1; k < 4; k++) {
            const size_t from = touching[k] > touching[k - 1] ? touching[k] : touching[k - 1];
            touching[k] = farthest(hull, count, from, outward[k]);
            sides[k] = reach(hull[touching[k] % count], outward[k]);
        }
        const double area = (sides[0] + sides[2]) * (sides[1] + sides[3]);
        for (size_t k = 0; area < least && k < 4; k++) {
            const size_t before = (k + 3) % 4;
            corners[2 * k] = sides[k] * outward[k].x + sides[before] * outward[before].x;
            corners[2 * k + 1] = sides[k] * outward[k].y + sides[before] * outward[before].y;
        }
        least = fmin(least, area);
    }
}

bool tu_smallest_rectangle(const tu_polygon *polygon, double corners[8])
{
    TU_SCOPE;
    const size_t count = polygon->count;
    point *points = tu_alloc(count, 3 * sizeof *points);
    if (!points)
        return false;
    memcpy(points, polygon->corners, count * sizeof *points);
    qsort(points, count, sizeof *points, compare_points);
    for (size_t i = 0; i < 8; i++)
        corners[i] = polygon->corners[i % 2];
    fit_rectangle(points + count, find_hull(points, count, points + count), corners);
    return true;
}
