#include "op/image/fate.h"

#include "core/array.h"

/* An ellipse of so many corners errs by under 2e-5 of its radius. */
enum { ELLIPSE_CORNERS = 512, POINTS_PER_BENT_EDGE = 64, POINTS_PER_KNOT = 16 };

typedef TU_ARRAY(tu_point) point_list;

/* Appends the new corners for the edge from a to b, without b. */
typedef bool edge_function(point_list *list, tu_point a, tu_point b, const void *context);

static double between(double a, double b, double t)
{
    return a + (b - a) * t;
}

static bool add_rectangle(point_list *shape, tu_bounds box, int points_per_edge)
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

static bool add_ellipse(point_list *shape, tu_bounds box)
{
    for (int i = 0; i < ELLIPSE_CORNERS; i++) {
        const double angle = 2 * M_PI * i / ELLIPSE_CORNERS;
        if (!tu_array_push(shape, (tu_point){between(box.low.x, box.high.x, (1 + cos(angle)) / 2),
                                             between(box.low.y, box.high.y, (1 + sin(angle)) / 2)}))
            return false;
    }
    return true;
}

static tu_bounds enclose(const tu_outline *shape)
{
    double box[4];
    tu_outline_bounds(shape, box);
    return (tu_bounds){{box[0], box[1]}, {box[2], box[3]}};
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

static bool map_edges(tu_outline *shape, edge_function *function, const void *context)
{
    if (shape->polygon_count == 0)
        return true;
    tu_polygon *polygons = tu_alloc(shape->polygon_count, sizeof *polygons);
    point_list *list = tu_alloc(1, sizeof *list);
    if (!polygons || !list || !tu_array_scoped(list))
        return false;
    for (size_t n = 0; n < shape->polygon_count; n++) {
        const tu_polygon *old = &shape->polygons[n];
        const size_t first = list->count;
        for (size_t i = 0; i < old->count; i++) {
            const double *a = old->corners + 2 * i;
            const double *b = old->corners + 2 * ((i + 1) % old->count);
            if (!function(list, (tu_point){a[0], a[1]}, (tu_point){b[0], b[1]}, context))
                return false;
        }
        polygons[n].count = list->count - first;
    }
    for (size_t n = 0, at = 0; n < shape->polygon_count; at += polygons[n++].count)
        polygons[n].corners = (const double *)list->items + 2 * at;
    shape->polygons = polygons;
    return true;
}

/* Only corners are moved, so an edge that is to bend needs some between any two knots. */
static bool move_edge(point_list *list, tu_point a, tu_point b, const void *context)
{
    const tu_move *move = context;
    int64_t pieces = 1;
    if (move->elastic)
        pieces += (int64_t)(hypot(b.x - a.x, b.y - a.y) /
                            fmax(tu_elastic_spacing(move->elastic) / POINTS_PER_KNOT, 0.5));
    for (int64_t k = 0; k < pieces; k++) {
        const double t = (double)k / (double)pieces;
        const tu_point point = {between(a.x, b.x, t), between(a.y, b.y, t)};
        if (!tu_array_push(list, tu_move_point(move, point)))
            return false;
    }
    return true;
}

bool tu_move_corners(tu_outline *outline, const tu_move *move)
{
    return map_edges(outline, move_edge, move);
}

/* Adding 0 turns -0 into 0. */
static bool round_edge(point_list *list, tu_point a, tu_point b, const void *unused)
{
    (void)b;
    (void)unused;
    return tu_array_push(list, (tu_point){rint(a.x * 1e4) / 1e4 + 0, rint(a.y * 1e4) / 1e4 + 0});
}

bool tu_round_corners(tu_outline *outline)
{
    return map_edges(outline, round_edge, NULL);
}

static bool cut_to_frame(tu_outline *shape, tu_size frame, double *visible)
{
    const double before = tu_outline_area(shape);
    if (!tu_clip_outline(shape, (double[]){0, 0, (double)frame.width, (double)frame.height}))
        return false;
    *visible *= before > 0 ? tu_outline_area(shape) / before : 0;
    return true;
}

/* For polygons that lie in the first frame. */
static bool carry(tu_outline *shape, const tu_path *path, double *visible)
{
    for (size_t i = 0; i < path->count; i++) {
        if (!tu_move_corners(shape, &path->moves[i]) ||
            !cut_to_frame(shape, path->moves[i].to, visible))
            return false;
    }
    return true;
}

bool tu_trace_box(tu_bounds box, bool is_round, const tu_path *path, tu_box_fate *fate)
{
    *fate = (tu_box_fate){box, 0, 0};
    if (is_empty(box))
        return true;
    point_list corners = {0};
    TU_SCOPE;
    if (!tu_array_scoped(&corners) ||
        !(is_round ? add_ellipse(&corners, box)
                   : add_rectangle(&corners, box, bends_edges(path) ? POINTS_PER_BENT_EDGE : 1)))
        return false;
    tu_outline shape = {&(tu_polygon){(const double *)corners.items, corners.count}, 1};
    const double first_area = tu_outline_area(&shape);
    double visible = 1;
    if (!cut_to_frame(&shape, path->from, &visible) || !carry(&shape, path, &visible))
        return false;
    const tu_bounds bounds = tu_confine_bounds(enclose(&shape), tu_path_frame(path, path->count));
    if (!is_empty(bounds))
        *fate = (tu_box_fate){bounds, visible, tu_outline_area(&shape) / first_area};
    return true;
}

static bool is_within(tu_point point, tu_size frame)
{
    return point.x >= -TU_PIXEL_EPSILON && point.x <= (double)frame.width + TU_PIXEL_EPSILON &&
           point.y >= -TU_PIXEL_EPSILON && point.y <= (double)frame.height + TU_PIXEL_EPSILON;
}

bool tu_trace_point(tu_point *point, const tu_path *path)
{
    bool is_seen = is_within(*point, path->from);
    for (size_t i = 0; i < path->count; i++) {
        *point = tu_move_point(&path->moves[i], *point);
        is_seen &= is_within(*point, path->moves[i].to);
    }
    return is_seen;
}

static bool is_whole(double visible)
{
    return fabs(visible - 1) < TU_PIXEL_EPSILON / 2;
}

/* Pixels cannot be counted at each frame. What is missing of them at the end tells how much was
 * cut, unless their bounds show that nothing was. */
static bool carry_runs(tu_outline *shape, const tu_path *path, const tu_run_sampler *sampler,
                       double *visible)
{
    const double before = tu_outline_area(shape);
    tu_box_fate hull;
    if (!tu_trace_box(enclose(shape), false, path, &hull) ||
        !tu_resample_runs(sampler, &shape->runs))
        return false;
    if (hull.visible == 0)
        *visible = 0;
    else if (!is_whole(hull.visible))
        *visible = fmin(tu_outline_area(shape) / (before * hull.growth / hull.visible),
                        1 - TU_PIXEL_EPSILON);
    return true;
}

/* Where edges cross, areas cancel, and a cut may seem to add some. */
static tu_box_fate fate_of(const tu_outline *left, double visible, double first_area)
{
    const double area = tu_outline_area(left);
    return (tu_box_fate){enclose(left), area > 0 ? fmin(visible, 1) : 0,
                         area / first_area / fmax(visible, 1)};
}

bool tu_trace_outline(tu_outline *outline, const tu_path *path, const tu_run_sampler *sampler,
                      tu_box_fate *fate)
{
    const bool has_runs = outline->runs.count > 0;
    double in_frame = 1;
    double visible = 1;
    if (!has_runs && !cut_to_frame(outline, path->from, &in_frame))
        return false;
    const double area = tu_outline_area(outline);
    if (!(has_runs ? carry_runs(outline, path, sampler, &visible)
                   : carry(outline, path, &visible) && tu_round_corners(outline)))
        return false;
    if (area == 0)
        return true;
    if (is_whole(visible) && tu_path_aligned_moves(path) == path->count && fate->visible > 0)
        *fate = (tu_box_fate){fate->bounds, in_frame, tu_path_growth(path)};
    else
        *fate = fate_of(outline, in_frame * visible, area);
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

bool tu_hide_outline(tu_outline *outline, tu_bounds cover, tu_box_fate *fate)
{
    const double area = tu_outline_area(outline);
    tu_outline left = *outline;
    if (area == 0)
        return true;
    if (!tu_cover_outline(&left, (double[]){cover.low.x, cover.low.y, cover.high.x, cover.high.y}))
        return false;
    const double visible = tu_outline_area(&left) / area;
    if (is_whole(visible)) {
        *fate = (tu_box_fate){fate->visible > 0 ? fate->bounds : enclose(outline), 1, 1};
        return true;
    }
    *outline = left;
    if (!tu_round_corners(outline))
        return false;
    *fate = fate_of(outline, visible, area);
    return true;
}
