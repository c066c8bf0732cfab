/* Polygons cut to a box, one side after another. */
#include <math.h>

#include "op/mask/outlines.h"

/* What is kept has `sign * (coordinate - limit) >= 0` on this axis. */
typedef struct {
    int axis;
    double limit;
    double sign;
} border;

static border border_of(const double box[4], int side)
{
    const int axis = side / 2;
    return side % 2 ? (border){axis, box[2 + axis], -1} : (border){axis, box[axis], 1};
}

static double depth_at(const double *corner, border line)
{
    return line.sign * (corner[line.axis] - line.limit);
}

static bool crosses(const tu_polygon *polygon, border line)
{
    for (size_t i = 0; i < polygon->count; i++) {
        if (depth_at(polygon->corners + 2 * i, line) < 0)
            return true;
    }
    return false;
}

/* Sutherland and Hodgman's step. */
static bool cut(tu_polygon *polygon, border line)
{
    if (!crosses(polygon, line))
        return true;
    double *kept = tu_alloc(2 * polygon->count, 2 * sizeof *kept);
    if (!kept)
        return false;
    double *end = kept;
    for (size_t i = 0; i < polygon->count; i++) {
        const double *a = polygon->corners + 2 * i;
        const double *b = polygon->corners + 2 * ((i + 1) % polygon->count);
        const double depth_a = depth_at(a, line);
        const double depth_b = depth_at(b, line);
        if (depth_a >= 0) {
            *end++ = a[0];
            *end++ = a[1];
        }
        if (depth_a * depth_b < 0) {
            const int along = !line.axis;
            end[line.axis] = line.limit;
            end[along] = a[along] + (b[along] - a[along]) * (depth_a / (depth_a - depth_b));
            end += 2;
        }
    }
    *polygon = (tu_polygon){kept, (size_t)(end - kept) / 2};
    return true;
}

bool tu_clip_polygon(const tu_polygon *polygon, const double box[4], tu_polygon *clipped)
{
    *clipped = *polygon;
    for (int side = 0; side < 4; side++) {
        if (!cut(clipped, border_of(box, side)))
            return false;
    }
    return true;
}

double tu_polygon_area(const tu_polygon *polygon)
{
    const double *first = polygon->corners;
    double twice = 0;
    for (size_t i = 2; i < polygon->count; i++) {
        const double *a = first + 2 * (i - 1);
        const double *b = first + 2 * i;
        twice += (a[0] - first[0]) * (b[1] - first[1]) - (b[0] - first[0]) * (a[1] - first[1]);
    }
    return fabs(twice) / 2;
}
