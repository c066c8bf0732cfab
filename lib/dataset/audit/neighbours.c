/* A k-d tree over the lowest frequencies of each thumbnail's cosine transform, searched in the most
 * promising leaves first. A crop hardly changes those frequencies, and a pose only exchanges them
 * and their signs. */
#include "dataset/audit/neighbours.h"

#include <math.h>

#include "core/threads.h"
#include "op/halving.h"
#include "op/ranked.h"

enum { SIDE = TU_THUMB_SIDE, WAVES = 6, HIGHEST_SUM = 7, AXES = 32, LENGTH = 2048 };
enum { LEAF = 16, MOST_LEAVES = 192, MOST_LEADS = 8 * MOST_LEAVES, MIXED = -1 };

/* A vector of this LENGTH. */
typedef struct {
    int16_t at[AXES];
} point;

typedef struct {
    int64_t group; /* Of all below it, or MIXED. */
    int16_t axis;
    int16_t border;
} node;

struct tu_neighbourhood {
    int64_t count;
    const tu_thumbnail *thumbnails;
    float waves[WAVES][SIDE];
    int axis_of[WAVES][WAVES]; /* By frequency down and across; -1 for those left out. */
    point *points;             /* By index. */
    tu_ranked *order;          /* The indices, in the order of the leaves. */
    point *ordered_points;
    const int64_t *groups; /* By index. */
    int64_t *ordered_groups;
    node *nodes;
};

static bool is_leaf(tu_branch at)
{
    return at.items.end - at.items.begin <= LEAF;
}

static void choose_waves(tu_neighbourhood *self)
{
    for (int v = 0, axes = 0; v < WAVES; v++) {
        for (int i = 0; i < SIDE; i++)
            self->waves[v][i] = (float)(cos(M_PI * v * (i + .5) / SIDE) * (v ? M_SQRT2 : 1));
        for (int u = 0; u < WAVES; u++)
            self->axis_of[v][u] = u + v > 0 && u + v <= HIGHEST_SUM ? axes++ : -1;
    }
}

static point describe(const tu_neighbourhood *self, const tu_thumbnail *thumbnail)
{
    float amounts[AXES] = {0};
    float squares = 1;
    for (int v = 0; v < WAVES; v++) {
        float row[SIDE] = {0};
        for (int y = 0; y < SIDE; y++) {
            for (int x = 0; x < SIDE; x++)
                row[x] += self->waves[v][y] * (float)thumbnail->grey[y * SIDE + x];
        }
        for (int u = 0; u < WAVES; u++) {
            const int axis = self->axis_of[v][u];
            if (axis < 0)
                continue;
            for (int x = 0; x < SIDE; x++)
                amounts[axis] += self->waves[u][x] * row[x];
            /* Else the slowest waves, which are by far the strongest, would decide alone. */
            amounts[axis] *= sqrtf(hypotf((float)u, (float)v));
            squares += amounts[axis] * amounts[axis];
        }
    }
    point result;
    for (int axis = 0; axis < AXES; axis++)
        result.at[axis] = (int16_t)(amounts[axis] * LENGTH / sqrtf(squares));
    return result;
}

static bool describe_range(void *context, tu_range range)
{
    tu_neighbourhood *self = context;
    for (int64_t i = range.begin; i < range.end; i++) {
        self->points[i] = describe(self, &self->thumbnails[i]);
        self->order[i].row = i;
    }
    return true;
}

static int16_t widest_axis(const tu_neighbourhood *self, tu_range items)
{
    double sums[AXES] = {0};
    double spreads[AXES] = {0};
    for (int64_t i = items.begin; i < items.end; i++) {
        const point *item = &self->points[self->order[i].row];
        for (int axis = 0; axis < AXES; axis++) {
            sums[axis] += item->at[axis];
            spreads[axis] += item->at[axis] * item->at[axis];
        }
    }
    int widest = 0;
    for (int axis = 0; axis < AXES; axis++) {
        spreads[axis] -= sums[axis] * sums[axis] / (double)(items.end - items.begin);
        widest = spreads[axis] > spreads[widest] ? axis : widest;
    }
    return (int16_t)widest;
}

static bool plant(tu_neighbourhood *self, tu_branch at)
{
    if (is_leaf(at))
        return true;
    TU_SCOPE;
    const int16_t axis = widest_axis(self, at.items);
    for (int64_t i = at.items.begin; i < at.items.end; i++)
        self->order[i].key = tu_lowest_first(self->points[self->order[i].row].at[axis]);
    if (!tu_sort_ranked(self->order + at.items.begin, at.items.end - at.items.begin))
        return false;
    const int64_t median = self->order[tu_half_of(at, true).items.begin].row;
    self->nodes[at.node] = (node){MIXED, axis, self->points[median].at[axis]};
    return plant(self, tu_half_of(at, false)) && plant(self, tu_half_of(at, true));
}

tu_neighbourhood *tu_neighbourhood_new(const tu_thumbnail *thumbnails, int64_t count)
{
    tu_neighbourhood *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_neighbourhood){count,
                               thumbnails,
                               .points = tu_alloc((size_t)count, sizeof(point)),
                               .order = tu_alloc((size_t)count, sizeof(tu_ranked)),
                               .ordered_points = tu_alloc((size_t)count, sizeof(point)),
                               .ordered_groups = tu_alloc((size_t)count, sizeof(int64_t)),
                               .nodes = tu_alloc(tu_halving_nodes(count, LEAF), sizeof(node))};
    choose_waves(self);
    if (!self->points || !self->order || !self->ordered_points || !self->ordered_groups ||
        !self->nodes || !tu_parallel_ranges(count, 256, describe_range, self) ||
        !plant(self, tu_root_branch(count)))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        self->ordered_points[i] = self->points[self->order[i].row];
    return self;
}

static int64_t group_branch(tu_neighbourhood *self, tu_branch at)
{
    int64_t shared = MIXED;
    if (is_leaf(at)) {
        for (int64_t i = at.items.begin; i < at.items.end; i++) {
            const int64_t own = self->ordered_groups[i] = self->groups[self->order[i].row];
            shared = i == at.items.begin || own == shared ? own : MIXED;
        }
    } else {
        shared = group_branch(self, tu_half_of(at, false));
        shared = shared == group_branch(self, tu_half_of(at, true)) ? shared : MIXED;
    }
    return self->nodes[at.node].group = shared;
}

void tu_neighbourhood_group(tu_neighbourhood *self, const int64_t *groups)
{
    self->groups = groups;
    group_branch(self, tu_root_branch(self->count));
}

/* A branch that is yet to be searched. */
typedef struct {
    tu_branch at;
    int64_t distance; /* The sum of the squared ways to the borders that were crossed. */
    int pose;
} lead;

typedef struct {
    const tu_neighbourhood *tree;
    int64_t group;
    point sought[TU_POSES];
    lead *leads; /* A heap, from 1 on, with the nearest on top. */
    int lead_count;
    tu_neighbour *found;
    int found_count;
} search;

/* What another thumbnail must be, to be this one when it is put in the pose. */
static point before_pose(const tu_neighbourhood *self, const point *posed, int pose)
{
    point result = {0};
    for (int v = 0; v < WAVES; v++) {
        for (int u = 0; u < WAVES; u++) {
            if (self->axis_of[v][u] < 0)
                continue;
            const bool negates = (pose & TU_MIRRORS_X && u % 2) != (pose & TU_MIRRORS_Y && v % 2);
            const int amount = posed->at[self->axis_of[v][u]];
            result.at[pose & TU_SWAPS_AXES ? self->axis_of[u][v] : self->axis_of[v][u]] =
                (int16_t)(negates ? -amount : amount);
        }
    }
    return result;
}

static bool is_foreign(const search *job, tu_branch at)
{
    return job->tree->nodes[at.node].group != job->group;
}

static void add_lead(search *job, lead fresh)
{
    if (!is_foreign(job, fresh.at) || job->lead_count == MOST_LEADS)
        return;
    int at = ++job->lead_count;
    for (; at > 1 && job->leads[at / 2].distance > fresh.distance; at /= 2)
        job->leads[at] = job->leads[at / 2];
    job->leads[at] = fresh;
}

static lead take_lead(search *job)
{
    lead *leads = job->leads;
    const lead nearest = leads[1];
    const lead last = leads[job->lead_count--];
    int at = 1;
    for (int child = 2; child <= job->lead_count; at = child, child *= 2) {
        child += child < job->lead_count && leads[child + 1].distance < leads[child].distance;
        if (leads[child].distance >= last.distance)
            break;
        leads[at] = leads[child];
    }
    leads[at] = last;
    return nearest;
}

static int32_t distance_between(const point *a, const point *b)
{
    int32_t sum = 0;
    for (int axis = 0; axis < AXES; axis++) {
        const int16_t difference = (int16_t)(a->at[axis] - b->at[axis]);
        sum += difference * difference;
    }
    return sum;
}

/* No copy is as far as this, which is a correlation of one half. */
static int32_t reach_of(const search *job)
{
    return job->found_count == TU_MOST_NEIGHBOURS ? job->found[TU_MOST_NEIGHBOURS - 1].distance
                                                  : LENGTH * LENGTH;
}

static void search_leaf(search *job, tu_range items, int pose)
{
    const tu_neighbourhood *tree = job->tree;
    for (int64_t i = items.begin; i < items.end; i++) {
        const int32_t distance = distance_between(&job->sought[pose], &tree->ordered_points[i]);
        if (distance >= reach_of(job) || tree->ordered_groups[i] == job->group)
            continue;
        job->found_count += job->found_count < TU_MOST_NEIGHBOURS;
        int at = job->found_count - 1;
        for (; at > 0 && job->found[at - 1].distance > distance; at--)
            job->found[at] = job->found[at - 1];
        job->found[at] = (tu_neighbour){tree->order[i].row, pose, distance};
    }
}

/* Goes down to the nearest leaf, and notes the branches that it passes. */
static void follow(search *job, lead way)
{
    while (!is_leaf(way.at) && is_foreign(job, way.at)) {
        const node *fork = &job->tree->nodes[way.at.node];
        const int64_t beyond = job->sought[way.pose].at[fork->axis] - fork->border;
        add_lead(job,
                 (lead){tu_half_of(way.at, beyond < 0), way.distance + beyond * beyond, way.pose});
        way.at = tu_half_of(way.at, beyond >= 0);
    }
    if (is_foreign(job, way.at))
        search_leaf(job, way.at.items, way.pose);
}

int tu_find_neighbours(const tu_neighbourhood *self, int64_t index,
                       tu_neighbour found[TU_MOST_NEIGHBOURS])
{
    lead leads[1 + MOST_LEADS];
    search job = {self, self->groups[index], .leads = leads, .found = found};
    for (int pose = 0; pose < TU_POSES; pose++) {
        job.sought[pose] = before_pose(self, &self->points[index], pose);
        add_lead(&job, (lead){tu_root_branch(self->count), 0, pose});
    }
    for (int leaves = 0; leaves < MOST_LEAVES && job.lead_count > 0; leaves++) {
        const lead way = take_lead(&job);
        if (way.distance > reach_of(&job))
            break;
        follow(&job, way);
    }
    return job.found_count;
}
