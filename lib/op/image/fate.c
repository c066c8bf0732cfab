#include "op/image/fate.h"

#include <string.h>

#include "core/array.h"
#include "op/mask/outlines.h"

/* An ellipse of so many corners errs by under 2e-5 of its radius. */
enum { ELLIPSE_CORNERS = 512, POINTS_PER_BENT_EDGE = 64, POINTS_PER_KNOT = 16 };

typedef TU_ARRAY(tu_point) polygon;

static double between(double a, double b, double t)
{
    return a + (b - a) * t;
}

static bool add_rectangle(polygon *shape, tu_bounds box, int points_per_edge)
{
    const tu_point corners[] = {
        box.low, {box.high.x, box.low.y}, box.high, {box.low.x, box.high.y}, box.low};
    for (int i = 0; i < 4 * points_per_edge; i++) {
        const tu_point *edge = &corners[i / points_per_edge];
        const double t = (double)(i % points_per_edge) / points_per_edge;
        if (!tu_array_push(shape, (tu_point){between(edge[0].x, edge[1].x, t),
                                             between(edge[0].y, edge[1].y, t)}))
            return false;
    }
    return true;
}

static bool add_ellipse(polygon *shape, tu_bounds box)
{
    for (int i = 0; i < ELLIPSE_CORNERS; i++) {
        const double angle = 2 * M_PI * i / ELLIPSE_CORNERS;
        if (!tu_array_push(shape, (tu_point){between(box.low.x, box.high.x, (1 + cos(angle)) / 2),
                                             between(box.low.y, box.high.y, (1 + sin(angle)) / 2)}))
            return false;
    }
    return true;
}

static double area(const polygon *shape)
{
    return tu_polygon_area(&(tu_polygon){(const double *)shape->items, shape->count});
}

static bool cut_to_frame(polygon *shape, tu_size frame, double *visible)
{
    const double before = area(shape);
    const double box[4] = {0, 0, (double)frame.width, (double)frame.height};
    tu_polygon left = {(const double *)shape->items, shape->count};
    if (!tu_clip_polygon(&left, box, &left) || !tu_array_reserve(shape, left.count))
        return false;
    shape->count = left.count;
    memmove(shape->items, left.corners, left.count * sizeof *shape->items);
    *visible *= before > 0 ? area(shape) / before : 0;
    return true;
}

static tu_bounds enclose(const polygon *shape)
{
    tu_bounds bounds = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (size_t i = 0; i < shape->count; i++) {
        const tu_point p = shape->items[i];
        bounds.low = (tu_point){fmin(bounds.low.x, p.x), fmin(bounds.low.y, p.y)};
        bounds.high = (tu_point){fmax(bounds.high.x, p.x), fmax(bounds.high.y, p.y)};
    }
    return bounds;
}

static bool is_empty(tu_bounds box)
{
    return !(box.high.x - box.low.x > TU_PIXEL_EPSILON &&
             box.high.y - box.low.y > TU_PIXEL_EPSILON);
}

static bool bends_edges(const tu_path *path)
{
    bool bends = false;
    for (size_t i = 0; i < path->count; i++)
        bends |= path->moves[i].elastic != NULL;
    return bends;
}

/* Only corners are moved, so an edge that is to bend needs some between any two knots. */
static bool divide_edges(polygon *shape, polygon *spare, const tu_elastic *elastic)
{
    const double longest = fmax(tu_elastic_spacing(elastic) / POINTS_PER_KNOT, 0.5);
    spare->count = 0;
    for (size_t i = 0; i < shape->count; i++) {
        const tu_point a = shape->items[i];
        const tu_point b = shape->items[(i + 1) % shape->count];
        const int64_t pieces = 1 + (int64_t)(hypot(b.x - a.x, b.y - a.y) / longest);
        for (int64_t k = 0; k < pieces; k++) {
            const double t = (double)k / (double)pieces;
            if (!tu_array_push(spare, (tu_point){between(a.x, b.x, t), between(a.y, b.y, t)}))
                return false;
        }
    }
    const polygon divided = *spare;
    *spare = *shape;
    *shape = divided;
    return true;
}

bool tu_trace_box(tu_bounds box, bool is_round, const tu_path *path, tu_box_fate *fate)
{
    *fate = (tu_box_fate){box, 0, 0};
    if (is_empty(box))
        return true;
    polygon shape = {0};
    polygon spare = {0};
    TU_SCOPE;
    if (!tu_array_scoped(&shape) || !tu_array_scoped(&spare) ||
        !(is_round ? add_ellipse(&shape, box)
                   : add_rectangle(&shape, box, bends_edges(path) ? POINTS_PER_BENT_EDGE : 1)))
        return false;
    const double first_area = area(&shape);
    double visible = 1;
    for (size_t move = 0; move <= path->count; move++) {
        const tu_elastic *elastic = move < path->count ? path->moves[move].elastic : NULL;
        if (!cut_to_frame(&shape, tu_path_frame(path, move), &visible) ||
            (elastic && !divide_edges(&shape, &spare, elastic)))
            return false;
        for (size_t i = 0; move < path->count && i < shape.count; i++)
            shape.items[i] = tu_move_point(&path->moves[move], shape.items[i]);
    }
    const tu_bounds bounds = enclose(&shape);
    if (!is_empty(bounds))
        *fate = (tu_box_fate){bounds, visible, area(&shape) / first_area};
    return true;
}

/* Shortens [low, high] where the cover takes an end off it. */
static void trim(double *low, double *high, double cover_low, double cover_high)
{
    if (cover_low <= *low)
        *low = fmax(*low, cover_high);
    else if (cover_high >= *high)
        *high = fmin(*high, cover_low);
}

tu_box_fate tu_cover_box(tu_bounds box, tu_bounds cover)
{
    const double width = box.high.x - box.low.x;
    const double height = box.high.y - box.low.y;
    const double across = fmax(0, fmin(box.high.x, cover.high.x) - fmax(box.low.x, cover.low.x));
    const double down = fmax(0, fmin(box.high.y, cover.high.y) - fmax(box.low.y, cover.low.y));
    if (down == height)
        trim(&box.low.x, &box.high.x, cover.low.x, cover.high.x);
    if (across == width)
        trim(&box.low.y, &box.high.y, cover.low.y, cover.high.y);
    const double visible = is_empty(box) ? 0 : 1 - across * down / (width * height);
    return (tu_box_fate){box, visible, visible};
}
