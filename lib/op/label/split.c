/* A watershed of the distance map, object by object. Pixels are taken from the deepest on. One with
 * no neighbour yet starts a basin, and where two basins meet, they merge unless that is at a neck.
 *
 * A pixel's distance is the radius of a ball inside the object. Each pixel goes with the neighbour
 * whose ball holds it best, and hands that ball on. So cuts are flat, and do not follow the grid.
 */
#include "op/label/split.h"

#include <math.h>
#include <string.h>

#include "core/deferred.h"
#include "core/threads.h"
#include "op/ranked.h"

enum { MOST_NEIGHBOURS = 26, PIXELS_AHEAD = 6, TASKS = 256 };

/* The grid alone makes the distances along an even object vary by up to a pixel's greatest side.
 * Where finer axes bound the object too, it is this share of that, or the least side. */
static const double slack_of_most = .4;

/* The grid has few directions, and along them an edge is somewhat further off. */
static const double oblique_reach = 1.25;

typedef struct {
    int step[TU_MAX_SPATIAL];
    int64_t offset;
    double length;
    bool touches; /* Under the connectivity. */
    bool is_fine; /* It does not step along a pixel's greatest side. */
} neighbour;

/* What is known of a pixel, by its place in the object's order. */
typedef struct {
    int32_t centre[TU_MAX_SPATIAL]; /* Of its ball. */
    float radius;
    int32_t parent; /* Towards the peak of its basin, which is earlier. */
} member;

typedef struct {
    const int64_t *sides; /* Of a volume. */
    int64_t volume_size;
    int64_t last_pixel;
    const tu_pixel *pixel;
    double neck;
    double coarse_slack; /* A pixel's greatest side. */
    double fine_slack;
    neighbour neighbours[MOST_NEIGHBOURS]; /* The first is a corner. */
    int neighbour_count;

    const float *distances;
    const int32_t *labels;
    tu_ranked *pixels; /* Object by object. */
    int64_t *ends;     /* Of each object among them. */

    /* First each pixel's place in its object's order, and then the first pixel of its part; both
     * from 1. */
    int32_t *marks;
} splitter;

static void list_neighbours(splitter *self, int connectivity)
{
    for (int code = 0; code <= MOST_NEIGHBOURS; code++) {
        neighbour near = {{code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1}, .is_fine = true};
        int axes = 0;
        bool exists = true;
        for (int i = 0; i < TU_MAX_SPATIAL; i++) {
            axes += near.step[i] != 0;
            exists &= near.step[i] == 0 || self->sides[i] > 1;
            near.length = hypot(near.length, near.step[i] * self->pixel->side[i]);
            near.is_fine &= near.step[i] == 0 || self->pixel->side[i] < self->coarse_slack;
            near.offset = near.offset * self->sides[i] + near.step[i];
        }
        near.touches = axes <= connectivity;
        if (exists && axes > 0)
            self->neighbours[self->neighbour_count++] = near;
    }
}

/* The bits of positive floats are in their order. */
static void list_pixels(void *context, const tu_row_of_runs *row)
{
    const splitter *self = context;
    for (int64_t i = 0; i < row->count; i++) {
        int64_t *end = &self->ends[row->base + row->labels[i]];
        for (int64_t x = row->runs[i].begin; x < row->runs[i].end; x++) {
            uint32_t bits = 0;
            memcpy(&bits, &self->distances[row->offset + x], sizeof bits);
            self->pixels[(*end)++] = (tu_ranked){UINT32_MAX - bits, row->offset + x};
        }
    }
}

static int32_t peak_of(member *members, int32_t i)
{
    while (members[i].parent != i)
        i = members[i].parent = members[members[i].parent].parent;
    return i;
}

/* A point's power: the lower, the deeper it lies in the ball. */
static double power(const splitter *self, const int32_t *position, const member *ball)
{
    double sum = -(double)ball->radius * ball->radius;
    for (int i = 0; i < TU_MAX_SPATIAL; i++) {
        const double way = (position[i] - ball->centre[i]) * self->pixel->side[i];
        sum += way * way;
    }
    return sum;
}

static bool is_inside(const splitter *self, const int32_t *position, const neighbour *near,
                      int64_t steps)
{
    bool is_in = true;
    for (int i = 0; i < TU_MAX_SPATIAL; i++)
        is_in &= (uint64_t)(position[i] + steps * near->step[i]) < (uint64_t)self->sides[i];
    return is_in;
}

/* The pixel as a basin of its own. */
static member member_at(const splitter *self, int64_t at, int32_t place)
{
    const int32_t within = (int32_t)(at % self->volume_size);
    const int32_t row = within / (int32_t)self->sides[2];
    return (member){{row / (int32_t)self->sides[1], row % (int32_t)self->sides[1],
                     within % (int32_t)self->sides[2]},
                    self->distances[at],
                    place};
}

static bool has_fine_edge_within(const splitter *self, int64_t at, double reach)
{
    const member own = member_at(self, at, 0);
    for (int i = 0; i < self->neighbour_count; i++) {
        const neighbour *near = &self->neighbours[i];
        for (int64_t k = 1; near->is_fine && (double)k * near->length < reach &&
                            is_inside(self, own.centre, near, k);
             k++) {
            if (!self->labels[at + k * near->offset])
                return true;
        }
    }
    return false;
}

static bool is_neck(const splitter *self, int64_t at, double peak)
{
    const double dip = peak - self->distances[at];
    const double asked = (1 - self->neck) * peak;
    return dip > hypot(self->coarse_slack, asked) ||
           (dip > hypot(self->fine_slack, asked) &&
            has_fine_edge_within(self, at, oblique_reach * peak));
}

static void meet(const splitter *self, const tu_ranked *order, member *members, int32_t own,
                 int32_t other)
{
    const int32_t a = peak_of(members, own);
    const int32_t b = peak_of(members, other);
    const int32_t lower = a > b ? a : b;
    if (a != b && !is_neck(self, order[own].row, self->distances[order[lower].row]))
        members[lower].parent = a > b ? b : a;
}

static void add_pixel(const splitter *self, const tu_ranked *order, member *members, int32_t own)
{
    const int64_t at = order[own].row;
    const member alone = member_at(self, at, own);
    const bool is_outer = !is_inside(self, alone.centre, self->neighbours, 1) ||
                          !is_inside(self, alone.centre, self->neighbours, -1);
    int32_t met[MOST_NEIGHBOURS];
    int met_count = 0;
    member best = alone;
    double least = INFINITY;
    for (int i = 0; i < self->neighbour_count; i++) {
        const neighbour *near = &self->neighbours[i];
        const int64_t there = at + near->offset;
        if ((is_outer && !is_inside(self, alone.centre, near, 1)) ||
            self->labels[there] != self->labels[at] || !self->marks[there])
            continue;
        const member *other = &members[self->marks[there] - 1];
        met[met_count++] = other->parent;
        const double depth = near->touches ? power(self, alone.centre, other) : INFINITY;
        if (depth < least) {
            least = depth;
            best = *other;
        }
    }
    members[own] = least < power(self, alone.centre, &alone) ? best : alone;
    members[own].parent = best.parent;
    self->marks[at] = own + 1;
    for (int i = 0; i < met_count; i++) {
        if (met[i] != best.parent)
            meet(self, order, members, own, met[i]);
    }
}

/* The order leaps about in a large object, so the rows around a pixel are asked for early. */
static void fetch_around(const splitter *self, int64_t at)
{
    __builtin_prefetch(&self->distances[at]);
    for (int i = 0; i < self->neighbour_count; i += 3) {
        const int64_t there = tu_clamp(at + self->neighbours[i].offset, 0, self->last_pixel);
        __builtin_prefetch(&self->labels[there]);
        __builtin_prefetch(&self->marks[there]);
    }
}

/* A peak's mark gathers its part's first pixel, and then the others copy it. */
static void mark_parts(const splitter *self, const tu_ranked *order, member *members, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        const int32_t peak = peak_of(members, i);
        const int32_t own = (int32_t)(order[i].row % self->volume_size) + 1;
        int32_t *first = &self->marks[order[peak].row];
        *first = peak == i || own < *first ? own : *first;
    }
    for (int32_t i = 0; i < count; i++)
        self->marks[order[i].row] = self->marks[order[peak_of(members, i)].row];
}

static bool split_some(void *context, tu_range objects)
{
    const splitter *self = context;
    for (int64_t object = objects.begin; object < objects.end; object++) {
        TU_SCOPE;
        const int64_t first = object > 0 ? self->ends[object - 1] : 0;
        const int32_t count = (int32_t)(self->ends[object] - first);
        tu_ranked *order = self->pixels + first;
        member *members = tu_scratch((size_t)count * sizeof *members);
        if (!members || !tu_sort_ranked(order, count))
            return false;
        for (int32_t i = 0; i < count; i++) {
            if (i < count - PIXELS_AHEAD)
                fetch_around(self, order[i + PIXELS_AHEAD].row);
            add_pixel(self, order, members, i);
        }
        mark_parts(self, order, members, count);
    }
    return true;
}

static bool flood(splitter *self, const tu_tensor *volumes, int connectivity)
{
    TU_SCOPE;
    tu_objects *whole = tu_connected_objects(volumes, connectivity, false);
    const tu_tensor *labels = tu_settled(tu_paint_objects(whole, &volumes->shape));
    const tu_tensor *distances = labels ? tu_distances(volumes, self->pixel) : NULL;
    if (!distances || !(self->ends = tu_object_sizes(whole)))
        return false;
    const int64_t count = tu_count_objects(whole);
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += self->ends[i];
        self->ends[i] = total - self->ends[i];
    }
    self->labels = labels->data;
    self->distances = distances->data;
    self->pixels = tu_scratch((size_t)total * sizeof *self->pixels);
    return self->pixels && tu_visit_rows(whole, list_pixels, self) &&
           tu_parallel_ranges(count, count / TASKS + 1, split_some, self);
}

tu_objects *tu_split_objects(const tu_tensor *volumes, int connectivity, const tu_pixel *pixel,
                             double neck)
{
    if (!volumes || volumes->count == 0)
        return tu_connected_objects(volumes, connectivity, false);
    const tu_shape *shape = &volumes->shape;
    splitter self = {shape->dim + 1, tu_shape_product(shape, 1, shape->rank), volumes->count - 1,
                     pixel, neck};
    if (self.volume_size > INT32_MAX)
        return tu_fail_null("a volume to split has at most %d pixels; crop it", INT32_MAX);
    double least = 0;
    tu_pixel_extremes(pixel, shape, &least, &self.coarse_slack);
    self.fine_slack = fmax(least, slack_of_most * self.coarse_slack);
    list_neighbours(&self, connectivity);
    TU_SCOPE;
    tu_tensor *marks = tu_tensor_zeros(TU_I32, shape);
    self.marks = marks ? marks->data : NULL;
    tu_objects *parts =
        marks && flood(&self, volumes, connectivity) ? tu_given_objects(marks) : NULL;
    if (parts)
        parts->names = NULL;
    return tu_escape(parts);
}
