/* Polygons cut by a box, after Weiler and Atherton. The box's border divides a polygon's edge into
 * chains, and the chains that are kept are linked along the border. A place on the border is a
 * number that grows by 1 along each side, clockwise from the corner x0, y0. */
#include <math.h>

#include "core/array.h"
#include "op/mask/outlines.h"
#include "op/ranked.h"

/* Rounding may put a corner that belongs on the border so far from it. */
static const double tolerance = 1e-7;

typedef enum { INSIDE_JOINED, INSIDE, OUTSIDE } wanted_part;

typedef struct {
    double at[2];
} corner;

typedef struct {
    size_t corner; /* Its index among those that are kept. */
    double place;
} crossing;

typedef struct {
    crossing first;
    crossing last;
    size_t next;       /* The chain that follows, */
    double next_place; /* and where: its first place, give or take whole rounds. */
    bool is_taken;
} chain;

typedef struct {
    wanted_part wanted;
    double box[4];
    double near[4]; /* Off the box by odd hairs, so that no corner lies on it. It decides. */
    TU_ARRAY(corner) kept;
    TU_ARRAY(crossing) crossings;
    TU_ARRAY(corner) result;
    TU_ARRAY(tu_polygon) pieces; /* They follow each other in the result. */
    size_t piece_start;
} cutter;

/* The index may go round once. */
static corner corner_at(const tu_polygon *polygon, size_t index)
{
    const double *at =
        polygon->corners + 2 * (index < polygon->count ? index : index - polygon->count);
    return (corner){{at[0], at[1]}};
}

static double distance(corner a, corner b)
{
    return hypot(a.at[0] - b.at[0], a.at[1] - b.at[1]);
}

static bool is_inside(const double box[4], corner point)
{
    return point.at[0] > box[0] && point.at[1] > box[1] && point.at[0] < box[2] &&
           point.at[1] < box[3];
}

/* Where the edge meets the line of this side of a box, kept to the side. */
static corner meet(const double box[4], int side, corner a, corner b)
{
    const int axis = side % 2;
    const double t = fmin(fmax((box[side] - a.at[axis]) / (b.at[axis] - a.at[axis]), 0), 1);
    const double along = a.at[!axis] + (b.at[!axis] - a.at[!axis]) * t;
    corner point;
    point.at[axis] = box[side];
    point.at[!axis] = fmin(fmax(along, box[!axis]), box[2 + !axis]);
    return point;
}

static bool add_crossing(cutter *self, int side, corner a, corner b)
{
    const int along = !(side % 2);
    const int order = (side + 3) % 4;
    const double part = (meet(self->near, side, a, b).at[along] - self->near[along]) /
                        (self->near[2 + along] - self->near[along]);
    return tu_array_push(&self->crossings,
                         (crossing){self->kept.count, order + (order < 2 ? part : 1 - part)}) &&
           tu_array_push(&self->kept, meet(self->box, side, a, b));
}

/* Liang and Barsky's test: the edge's line is in the box from `enters` to `leaves`. */
static bool add_edge(cutter *self, corner a, corner b)
{
    double enters = -INFINITY;
    double leaves = INFINITY;
    int sides[2] = {0, 0};
    bool misses = false;
    for (int side = 0; side < 4; side++) {
        const double step = b.at[side % 2] - a.at[side % 2];
        const double gap = self->near[side] - a.at[side % 2];
        if (step == 0) {
            misses |= side < 2 ? gap >= 0 : gap <= 0;
        } else if ((step > 0) == (side < 2)) {
            sides[0] = gap / step > enters ? side : sides[0];
            enters = fmax(enters, gap / step);
        } else {
            sides[1] = gap / step < leaves ? side : sides[1];
            leaves = fmin(leaves, gap / step);
        }
    }
    const bool starts_in = is_inside(self->near, a);
    const bool ends_in = is_inside(self->near, b);
    const bool meets =
        starts_in || ends_in || (!misses && enters < leaves && fabs(enters + leaves - 1) < 1);
    return (starts_in == (self->wanted == OUTSIDE) || tu_array_push(&self->kept, a)) &&
           (!meets || starts_in || add_crossing(self, sides[0], a, b)) &&
           (!meets || ends_in || add_crossing(self, sides[1], a, b));
}

/* How often the polygon goes clockwise round the place 0. */
static int64_t winding(const cutter *self, const tu_polygon *polygon)
{
    int64_t rounds = 0;
    for (size_t i = 0; i < polygon->count; i++) {
        const corner a = corner_at(polygon, i);
        const corner b = corner_at(polygon, i + 1);
        if ((a.at[1] > self->near[1]) == (b.at[1] > self->near[1]))
            continue;
        const double t = (self->near[1] - a.at[1]) / (b.at[1] - a.at[1]);
        if (a.at[0] + (b.at[0] - a.at[0]) * t > self->near[0])
            rounds += b.at[1] > a.at[1] ? 1 : -1;
    }
    return rounds;
}

static bool put(cutter *self, corner point)
{
    const size_t count = self->result.count;
    return (count > self->piece_start &&
            distance(self->result.items[count - 1], point) < tolerance) ||
           tu_array_push(&self->result, point);
}

static corner box_corner(const cutter *self, int64_t place)
{
    const int64_t index = place - 4 * tu_floor_div(place, 4);
    return (corner){{self->box[index == 1 || index == 2 ? 2 : 0], self->box[index < 2 ? 1 : 3]}};
}

/* Puts the box's corners that lie between two places. */
static bool follow_border(cutter *self, double from, double to)
{
    const int64_t step = to > from ? 1 : -1;
    for (int64_t place = (int64_t)(to > from ? ceil(from) : floor(from));
         (to - (double)place) * (double)step >= 0; place += step) {
        if (!put(self, box_corner(self, place)))
            return false;
    }
    return true;
}

/* A piece without area, as of a polygon that only touches the box, is dropped. */
static bool end_piece(cutter *self)
{
    const corner *first = self->result.items + self->piece_start;
    tu_polygon piece = {first->at, self->result.count - self->piece_start};
    piece.count -= distance(*first, first[piece.count - 1]) < tolerance;
    const bool counts = tu_polygon_area(&piece) > 0;
    self->piece_start += counts ? piece.count : 0;
    self->result.count = self->piece_start;
    return !counts || tu_array_push(&self->pieces, piece);
}

static bool put_round(cutter *self, const tu_polygon *polygon, size_t first)
{
    for (size_t i = 0; i <= polygon->count; i++) {
        if (!put(self, corner_at(polygon, first + i)))
            return false;
    }
    return true;
}

/* A polygon has no holes, so the shortest slit leads to the box and back. */
static bool put_with_hole(cutter *self, const tu_polygon *polygon, double direction)
{
    size_t best = 0;
    double shortest = INFINITY;
    for (size_t i = 0; i < 4 * polygon->count; i++) {
        const double slit = distance(corner_at(polygon, i / 4), box_corner(self, (int64_t)i));
        best = slit < shortest ? i : best;
        shortest = fmin(shortest, slit);
    }
    const double place = (double)(best % 4);
    return put_round(self, polygon, best / 4) && follow_border(self, place, place - 4 * direction);
}

static bool take_uncrossed(cutter *self, const tu_polygon *polygon, int64_t rounds)
{
    if (rounds == 0)
        return self->kept.count == 0 || (put_round(self, polygon, 0) && end_piece(self));
    return (self->wanted == OUTSIDE ? put_with_hole(self, polygon, rounds > 0 ? 1 : -1)
                                    : follow_border(self, 0, 3)) &&
           end_piece(self);
}

/* Along the border, ends and starts of chains take turns. So the nth end leads to the nth start,
 * or to one further on if the place 0 is inside the polygon. */
static bool link_chains(chain *chains, int64_t count, int64_t shift)
{
    tu_ranked *ends = tu_alloc((size_t)count, sizeof *ends);
    tu_ranked *starts = tu_alloc((size_t)count, sizeof *starts);
    if (!ends || !starts)
        return false;
    for (int64_t i = 0; i < count; i++) {
        ends[i] = (tu_ranked){(uint64_t)(chains[i].last.place * 0x1p60), i};
        starts[i] = (tu_ranked){(uint64_t)(chains[i].first.place * 0x1p60), i};
    }
    if (!tu_sort_ranked(ends, count) || !tu_sort_ranked(starts, count))
        return false;
    for (int64_t i = 0; i < count; i++) {
        const int64_t rounds = tu_floor_div(i + shift, count);
        chain *from = &chains[ends[i].row];
        from->next = (size_t)starts[i + shift - rounds * count].row;
        from->next_place = chains[from->next].first.place + 4 * (double)rounds;
    }
    return true;
}

static bool put_ring(cutter *self, chain *chains, chain *link)
{
    for (; !link->is_taken; link = &chains[link->next]) {
        link->is_taken = true;
        for (size_t i = link->first.corner; i != link->last.corner;
             i = (i + 1) % self->kept.count) {
            if (!put(self, self->kept.items[i]))
                return false;
        }
        if (!put(self, self->kept.items[link->last.corner]) ||
            !follow_border(self, link->last.place, link->next_place))
            return false;
    }
    return put(self, self->kept.items[link->first.corner]);
}

static bool take_chains(cutter *self, bool starts_kept, int64_t rounds)
{
    const crossing *crossings = self->crossings.items;
    const size_t count = self->crossings.count / 2;
    chain *chains = tu_alloc(count, sizeof *chains);
    for (size_t i = 0; chains && i < count; i++)
        chains[i] = (chain){crossings[2 * i + starts_kept],
                            crossings[(2 * i + starts_kept + 1) % (2 * count)]};
    if (!chains || !link_chains(chains, (int64_t)count, self->wanted == OUTSIDE ? -rounds : rounds))
        return false;
    const bool joins = self->wanted == INSIDE_JOINED;
    double place = chains[0].first.place;
    for (size_t i = 0; i < count; i++) {
        if (chains[i].is_taken)
            continue;
        if ((joins && i > 0 && !follow_border(self, place, chains[i].first.place)) ||
            !put_ring(self, chains, &chains[i]) || (!joins && !end_piece(self)))
            return false;
        place = chains[i].first.place;
    }
    return !joins || (follow_border(self, place, chains[0].first.place) && end_piece(self));
}

/* Returns whether the box has any area where the polygon is. */
static bool aim(cutter *self, const double box[4], const double bounds[4])
{
    static const double hairs[] = {1e-8, 1.37e-8, -1.71e-8, -1.13e-8};
    for (int side = 0; side < 4; side++) {
        self->box[side] =
            side < 2 ? fmax(box[side], bounds[side] - 1) : fmin(box[side], bounds[side] + 1);
        self->near[side] = self->box[side] + (self->wanted == OUTSIDE ? -1 : 1) * hairs[side];
    }
    return self->box[2] - self->box[0] > tolerance && self->box[3] - self->box[1] > tolerance;
}

static bool cut_polygon(cutter *self, const tu_polygon *polygon, const double box[4])
{
    double bounds[4];
    tu_outline_bounds(&(tu_outline){polygon, 1}, bounds);
    self->kept.count = self->crossings.count = 0;
    if (!aim(self, box, bounds))
        return self->wanted != OUTSIDE || (put_round(self, polygon, 0) && end_piece(self));
    for (size_t i = 0; i < polygon->count; i++) {
        if (!add_edge(self, corner_at(polygon, i), corner_at(polygon, i + 1)))
            return false;
    }
    const bool starts_kept =
        is_inside(self->near, corner_at(polygon, 0)) != (self->wanted == OUTSIDE);
    const int64_t rounds = winding(self, polygon);
    return self->crossings.count > 0 ? take_chains(self, starts_kept, rounds)
                                     : take_uncrossed(self, polygon, rounds);
}

static bool is_untouched(const tu_outline *outline, const double box[4], wanted_part wanted)
{
    double bounds[4];
    tu_outline_bounds(outline, bounds);
    bool is_within = true;
    bool is_apart = false;
    for (int axis = 0; axis < 2; axis++) {
        is_within &=
            bounds[axis] > box[axis] - tolerance && bounds[axis + 2] < box[axis + 2] + tolerance;
        is_apart |= bounds[axis] >= box[axis + 2] || bounds[axis + 2] <= box[axis];
    }
    return wanted == OUTSIDE ? is_apart : is_within;
}

static bool cut(tu_outline *outline, const double box[4], wanted_part wanted)
{
    if (outline->polygon_count == 0 || is_untouched(outline, box, wanted))
        return true;
    cutter *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->kept) || !tu_array_scoped(&self->crossings) ||
        !tu_array_scoped(&self->result) || !tu_array_scoped(&self->pieces))
        return false;
    self->wanted = wanted;
    for (size_t i = 0; i < outline->polygon_count; i++) {
        if (outline->polygons[i].count > 0 && !cut_polygon(self, &outline->polygons[i], box))
            return false;
    }
    for (size_t i = 0, at = 0; i < self->pieces.count; at += self->pieces.items[i++].count)
        self->pieces.items[i].corners = (const double *)self->result.items + 2 * at;
    *outline = (tu_outline){self->pieces.items, self->pieces.count};
    return true;
}

bool tu_clip_polygon(const tu_polygon *polygon, const double box[4], tu_polygon *clipped)
{
    tu_outline left = {polygon, 1};
    if (!cut(&left, box, INSIDE_JOINED))
        return false;
    *clipped = left.polygon_count > 0 ? left.polygons[0] : (tu_polygon){polygon->corners, 0};
    return true;
}

bool tu_clip_outline(tu_outline *outline, const double box[4])
{
    return outline->runs.count > 0 ? tu_rle_cut(&outline->runs, box, true)
                                   : cut(outline, box, INSIDE);
}

bool tu_cover_outline(tu_outline *outline, const double box[4])
{
    return outline->runs.count > 0 ? tu_rle_cut(&outline->runs, box, false)
                                   : cut(outline, box, OUTSIDE);
}
