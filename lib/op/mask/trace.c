#include "op/mask/trace.h"

#include <math.h>

#include "op/ranked.h"

/* An upright piece of border. Walking from y[0] to y[1], the foreground is on the right. */
typedef struct {
    int64_t x;
    int64_t y[2];
    size_t next; /* The one that the level piece after it leads to. */
    bool is_walked;
} wall;

typedef TU_ARRAY(wall) walls;

/* Adds the left sides of some pixels, which are counted column by column. */
static bool add_walls(walls *found, tu_range pixels, int64_t height, bool is_foreground)
{
    for (int64_t at = pixels.begin; at < pixels.end;) {
        const int64_t x = at / height;
        const int64_t top = at - x * height;
        const int64_t bottom = tu_min(pixels.end - x * height, height);
        const wall piece = {x, {is_foreground ? bottom : top, is_foreground ? top : bottom}};
        wall *last = found->count ? &found->items[found->count - 1] : NULL;
        if (last && last->x == x && last->y[!is_foreground] == top && last->y[is_foreground] < top)
            last->y[!is_foreground] = bottom;
        else if (!tu_array_push(found, piece))
            return false;
        at += bottom - top;
    }
    return true;
}

/* A wall stands wherever the mask differs from itself moved one column to the right. */
static bool find_walls(const tu_rle *mask, walls *found)
{
    size_t run[2] = {0, 0};
    int64_t end[2] = {mask->runs[0], mask->runs[0] + mask->height};
    for (int64_t at = 0; run[1] < mask->count;) {
        const int side = end[1] < end[0];
        const bool is_foreground = run[0] < mask->count && run[0] % 2;
        if (is_foreground != (run[1] % 2 == 1) &&
            !add_walls(found, (tu_range){at, end[side]}, mask->height, is_foreground))
            return false;
        at = end[side];
        run[side]++;
        end[side] = run[side] < mask->count ? at + mask->runs[run[side]] : INT64_MAX;
    }
    return true;
}

/* Along a line between two rows, the walls' ends pair up: one arrives, and the other leaves. */
static bool link_walls(const walls *found)
{
    const size_t count = 2 * found->count;
    tu_ranked *ends = tu_alloc(count, sizeof *ends);
    for (size_t i = 0; ends && i < count; i++)
        ends[i] = (tu_ranked){(uint64_t)found->items[i / 2].y[i % 2], (int64_t)i};
    if (!ends || !tu_sort_ranked(ends, (int64_t)count))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (ends[i].row % 2)
            found->items[ends[i].row / 2].next = (size_t)ends[i ^ 1].row / 2;
    }
    return true;
}

/* The borders of islands, and those of holes, which run the other way round. */
static bool trace_mask(const tu_rle *mask, tu_outline *borders)
{
    walls *found = tu_alloc(1, sizeof *found);
    if (!found || !tu_array_scoped(found) || (mask->count > 0 && !find_walls(mask, found)) ||
        !link_walls(found))
        return false;
    double *corner = tu_alloc(found->count, 4 * sizeof *corner);
    tu_polygon *polygons = corner ? tu_alloc(found->count / 2 + 1, sizeof *polygons) : NULL;
    size_t count = 0;
    for (size_t i = 0; polygons && i < found->count; i++) {
        if (!found->items[i].is_walked)
            polygons[count++].corners = corner;
        for (wall *at = &found->items[i]; !at->is_walked; at = &found->items[at->next]) {
            for (int k = 0; k < 2; k++) {
                *corner++ = (double)at->x;
                *corner++ = (double)at->y[k];
            }
            polygons[count - 1].count += 2;
            at->is_walked = true;
        }
    }
    *borders = (tu_outline){polygons, count};
    return polygons;
}

/* A corner in a ring of them. Rings that have been joined have the same leader. */
typedef struct {
    const double *at;
    size_t next;
    size_t leader;
} stop;

static size_t leader_of(stop *stops, size_t i)
{
    while (stops[i].leader != i)
        i = stops[i].leader = stops[stops[i].leader].leader;
    return i;
}

/* The place along a Z-shaped curve through the picture, on which neighbours are mostly near. */
static uint64_t curve_place(const double *corner)
{
    const uint64_t x = (uint64_t)fmax(corner[0], 0);
    const uint64_t y = (uint64_t)fmax(corner[1], 0);
    uint64_t place = 0;
    for (unsigned bit = 0; bit < 32 && (x | y) >> bit; bit++)
        place |= (x >> bit & 1) << 2 * bit | (y >> bit & 1) << (2 * bit + 1);
    return place;
}

typedef TU_ARRAY(tu_ranked) bridges;

/* Possible bridges, shortest first, each as its first stop times `count` plus its second. To try
 * only corners that are close along the curve takes no quadratic time, and still links all. */
static bool find_bridges(const stop *stops, size_t count, bridges *found)
{
    enum { REACH = 8 };
    tu_ranked *order = tu_alloc(count, sizeof *order);
    for (size_t i = 0; order && i < count; i++)
        order[i] = (tu_ranked){curve_place(stops[i].at), (int64_t)i};
    if (!order || !tu_sort_ranked(order, (int64_t)count))
        return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = i + 1; k < count && k <= i + REACH; k++) {
            const stop *a = &stops[order[i].row];
            const stop *b = &stops[order[k].row];
            if (a->leader != b->leader &&
                !tu_array_push(
                    found, (tu_ranked){(uint64_t)hypot(a->at[0] - b->at[0], a->at[1] - b->at[1]),
                                       order[i].row * (int64_t)count + order[k].row}))
                return false;
        }
    }
    return tu_sort_ranked(found->items, (int64_t)found->count);
}

/* Makes one ring of all. Each bridge is crossed both ways, and so adds two stops. */
static bool join_rings(stop *stops, size_t count)
{
    TU_SCOPE;
    bridges *found = tu_alloc(1, sizeof *found);
    if (!found || !tu_array_scoped(found) || !find_bridges(stops, count, found))
        return false;
    for (size_t i = 0, used = count; count > 0 && i < found->count; i++) {
        const size_t a = (size_t)found->items[i].row / count;
        const size_t b = (size_t)found->items[i].row % count;
        const size_t leader = leader_of(stops, a);
        if (leader == leader_of(stops, b))
            continue;
        stops[leader_of(stops, b)].leader = leader;
        stops[used] = stops[b];
        stops[used + 1] = stops[a];
        stops[a].next = used++;
        stops[b].next = used++;
    }
    return true;
}

static bool join_polygons(const tu_outline *pieces, tu_polygon *joined)
{
    *joined = pieces->polygon_count ? pieces->polygons[0] : (tu_polygon){0};
    if (pieces->polygon_count < 2)
        return true;
    size_t count = 0;
    for (size_t i = 0; i < pieces->polygon_count; i++)
        count += pieces->polygons[i].count;
    const size_t total = count + 2 * (pieces->polygon_count - 1);
    stop *stops = tu_alloc(total, sizeof *stops);
    double *corners = stops ? tu_alloc(total, 2 * sizeof *corners) : NULL;
    for (size_t i = 0, first = 0; corners && i < pieces->polygon_count; i++) {
        const tu_polygon *piece = &pieces->polygons[i];
        for (size_t k = 0; k < piece->count; k++)
            stops[first + k] =
                (stop){piece->corners + 2 * k, first + (k + 1) % piece->count, first};
        first += piece->count;
    }
    if (!corners || !join_rings(stops, count))
        return false;
    for (size_t i = 0, at = 0; i < total; i++, at = stops[at].next) {
        corners[2 * i] = stops[at].at[0];
        corners[2 * i + 1] = stops[at].at[1];
    }
    *joined = (tu_polygon){corners, total};
    return true;
}

static bool clip_polygons(const tu_outline *outline, const double box[4], tu_outline *clipped)
{
    tu_polygon *kept = tu_alloc(outline->polygon_count, sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; kept && i < outline->polygon_count; i++) {
        if (!tu_clip_polygon(&outline->polygons[i], box, &kept[count]))
            return false;
        count += kept[count].count >= 3;
    }
    *clipped = (tu_outline){kept, count};
    return kept;
}

bool tu_single_polygon(const tu_outline *outline, int64_t height, int64_t width, tu_polygon *single)
{
    tu_outline pieces;
    tu_rle mask = outline->runs;
    if (outline->polygon_count > 0) {
        if (!clip_polygons(outline, (double[]){0, 0, (double)width, (double)height}, &pieces) ||
            !join_polygons(&pieces, single))
            return false;
        if (pieces.polygon_count < 2)
            return true;
        /* Where pieces overlap, the joined polygon has a hole, so their union is traced. */
        tu_rle filled;
        if (!tu_outline_mask(&pieces, height, width, &mask) ||
            !tu_outline_mask(&(tu_outline){single, 1}, height, width, &filled))
            return false;
        if (tu_rle_area(&filled) == tu_rle_area(&mask))
            return true;
    }
    return trace_mask(&mask, &pieces) && join_polygons(&pieces, single);
}
