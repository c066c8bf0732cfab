#include "op/box/verdicts.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "op/box/oriented.h"

static bool is_in_range(const tu_instance *instance, tu_area area)
{
    static const double bounds[TU_AREAS][2] = {
        {0, 1e10}, {0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, 1e10}};
    return !((instance->area < bounds[area][0]) | (instance->area > bounds[area][1]));
}

bool tu_counts_as_truth(const tu_instance *instance, tu_area area)
{
    return !instance->is_crowd && !instance->is_excused && is_in_range(instance, area);
}

tu_instance_group tu_take_image(tu_instance_group *rest, uint64_t image)
{
    for (; rest->count > 0 && rest->chosen->key < image; rest->count--)
        rest->chosen++;
    tu_instance_group group = {rest->all, rest->chosen, 0};
    for (; rest->count > 0 && rest->chosen->key == image; rest->count--, rest->chosen++)
        group.count++;
    return group;
}

static const tu_instance *member(const tu_instance_group *group, int64_t index)
{
    return &group->all->items[group->chosen[index].row];
}

/* An instance as it is compared. */
typedef struct {
    double box[4];
    double area;
    tu_rle mask; /* Without runs unless masks are compared. */
    const tu_instance *instance;
} region;

static bool region_of(const tu_instance_group *group, int64_t index, region *shape)
{
    const tu_instance *instance = member(group, index);
    const double *box = instance->box;
    *shape = (region){{box[0], box[1], box[2], box[3]}, box[2] * box[3], .instance = instance};
    if (!group->all->mask_of)
        return true;
    if (!group->all->mask_of(instance, &shape->mask))
        return false;
    tu_rle_bounds(&shape->mask, shape->box);
    shape->area = (double)tu_rle_area(&shape->mask);
    return true;
}

/* A crowd is not held against a detection that covers only part of it. */
static double over_union(double common, double found, double truth, bool is_crowd)
{
    return common > 0 ? common / (is_crowd ? found : found + truth - common) : 0;
}

static double overlap(const region *found, const region *truth)
{
    double common = 1;
    for (int axis = 0; axis < 2; axis++) {
        const double starts[2] = {found->box[axis], truth->box[axis]};
        const double ends[2] = {starts[0] + found->box[axis + 2], starts[1] + truth->box[axis + 2]};
        const double side = ends[ends[1] < ends[0]] - starts[starts[1] > starts[0]];
        if (!(side > 0))
            return 0;
        common *= side;
    }
    if (found->mask.runs)
        common = (double)tu_rle_intersection(&found->mask, &truth->mask);
    return over_union(common, found->area, truth->area, truth->instance->is_crowd);
}

static double oriented_overlap(const tu_instance *found, const tu_instance *truth)
{
    return over_union(tu_oriented_intersection(found->source, truth->source), found->area,
                      truth->area, truth->is_crowd);
}

/* How far a coordinate lies outside a box that has been made three times as large. */
static double distance_from_box(double at, double start, double side)
{
    return fmax(start - side - at, 0) + fmax(at - (start + side * 2), 0);
}

/* COCO's object keypoint similarity. An object without labelled points is taken to be near its
 * box. The area is rounded as in a stream. */
static double similarity(const tu_instance *found, const tu_instance *truth,
                         const tu_evaluation_options *options)
{
    const tu_keypoint *points = found->source;
    const tu_keypoint *wanted = truth->source;
    const double area = (double)(float)truth->area + DBL_EPSILON;
    int64_t labelled = 0;
    for (int64_t k = 0; k < options->keypoint_count; k++)
        labelled += wanted[k].visibility > 0;
    double sum = 0;
    for (int64_t k = 0; k < options->keypoint_count; k++) {
        if ((labelled && !(wanted[k].visibility > 0)) || isnan(points[k].at[0]) ||
            isnan(points[k].at[1]))
            continue;
        double square = 0;
        for (int axis = 0; axis < 2; axis++) {
            const double at = points[k].at[axis];
            const double gap = labelled
                                   ? at - wanted[k].at[axis]
                                   : distance_from_box(at, truth->box[axis], truth->box[axis + 2]);
            square += gap * gap;
        }
        const double spread = options->sigmas[k] * 2;
        sum += exp(-square / (spread * spread) / area / 2);
    }
    return sum / (double)(labelled ? labelled : options->keypoint_count);
}

static double compare(const region *found, const region *truth,
                      const tu_evaluation_options *options)
{
    if (options->comparison == TU_COMPARE_KEYPOINTS)
        return similarity(found->instance, truth->instance, options);
    if (options->comparison == TU_COMPARE_ORIENTED)
        return oriented_overlap(found->instance, truth->instance);
    return overlap(found, truth);
}

typedef struct {
    region shape;
    bool is_crowd;
    bool counts[TU_AREAS];
    uint32_t taken[TU_AREAS]; /* These two have a bit for each threshold. */
    uint32_t reached;         /* By the detection that is on trial. */
    int64_t row;
} target;

typedef struct {
    const tu_evaluation_options *options;
    uint32_t main; /* The bit of the main threshold. */
    target *targets;
    int64_t count;
    tu_ranked *contenders; /* Targets by falling IoU, and on a tie the last first. */
    double thresholds[TU_MOST_THRESHOLDS];
    size_t threshold_count;
    double lowest;
} trial;

/* Returns how many targets the detection overlaps enough to matter, or -1. */
static int64_t find_contenders(const trial *t, const tu_instance_group *found, int64_t index)
{
    TU_SCOPE;
    region shape;
    if (!region_of(found, index, &shape))
        return -1;
    int64_t count = 0;
    for (int64_t row = t->count - 1; row >= 0; row--) {
        target *truth = &t->targets[row];
        const tu_rle *mask = &truth->shape.mask;
        if (mask->height != shape.mask.height || mask->width != shape.mask.width) {
            tu_error_set(TU_ERROR_DATA,
                         "a detection's mask is %" PRId64 " by %" PRId64
                         ", but the truth's %" PRId64 " by %" PRId64,
                         shape.mask.height, shape.mask.width, mask->height, mask->width);
            return -1;
        }
        const double iou = compare(&shape, &truth->shape, t->options);
        if (!(iou >= t->lowest))
            continue;
        t->contenders[count++] = (tu_ranked){tu_best_first(iou), row};
        truth->reached = 0;
        for (size_t i = 0; i < t->threshold_count; i++)
            truth->reached |= (uint32_t)(iou >= t->thresholds[i]) << i;
    }
    return tu_sort_ranked(t->contenders, count) ? count : -1;
}

/* At each of the `open` thresholds, takes the first free contender among those that count, or else
 * among those that do not. Returns the thresholds at which there was one. */
static uint32_t claim(const trial *t, int64_t contenders, tu_area area, bool counts, uint32_t open,
                      int64_t *partner)
{
    uint32_t matched = 0;
    for (int64_t i = 0; i < contenders; i++) {
        target *truth = &t->targets[t->contenders[i].row];
        const uint32_t offered = truth->counts[area] == counts ? truth->reached : 0;
        const uint32_t won = offered & open & ~matched & ~truth->taken[area];
        truth->taken[area] |= truth->is_crowd ? 0 : won;
        matched |= won;
        if (area == TU_AREA_ALL && (won & t->main))
            *partner = counts ? truth->row : TU_UNJUDGED;
    }
    return matched;
}

static tu_verdict decide(const trial *t, const tu_instance *detection, int64_t contenders,
                         int64_t *partner)
{
    tu_verdict verdict = {{0}};
    *partner = is_in_range(detection, TU_AREA_ALL) ? TU_WRONG : TU_UNJUDGED;
    for (tu_area area = 0; area < TU_AREAS; area++) {
        const uint32_t right = claim(t, contenders, area, true, UINT32_MAX, partner);
        const uint32_t excused = claim(t, contenders, area, false, ~right, partner);
        verdict.right[area] = right;
        verdict.wrong[area] = ~(right | excused) * is_in_range(detection, area);
    }
    return verdict;
}

static bool prepare(trial *t, const tu_instance_group *truth)
{
    const tu_evaluation_options *options = t->options;
    const double highest = 1 - 1e-10;
    t->lowest = highest;
    t->threshold_count = options->threshold_count;
    for (size_t i = 0; i < options->threshold_count; i++) {
        t->thresholds[i] = options->thresholds[i] < highest ? options->thresholds[i] : highest;
        t->lowest = t->thresholds[i] < t->lowest ? t->thresholds[i] : t->lowest;
    }
    t->count = truth->count;
    t->targets = tu_alloc((size_t)truth->count, sizeof(target));
    t->contenders = tu_alloc((size_t)truth->count, sizeof(tu_ranked));
    for (int64_t i = 0; t->targets && i < truth->count; i++) {
        t->targets[i].row = truth->chosen[i].row;
        t->targets[i].is_crowd = member(truth, i)->is_crowd;
        for (tu_area area = 0; area < TU_AREAS; area++)
            t->targets[i].counts[area] = tu_counts_as_truth(member(truth, i), area);
        if (!region_of(truth, i, &t->targets[i].shape))
            return false;
    }
    return t->targets && t->contenders;
}

bool tu_judge(const tu_instance_group *truth, const tu_instance_group *found,
              const tu_evaluation_options *options, const tu_evaluation *evaluation,
              tu_verdict *verdicts)
{
    TU_SCOPE;
    trial t = {options, (uint32_t)1 << evaluation->main};
    if (truth->count > 0 && !prepare(&t, truth))
        return false;
    for (int64_t i = 0; i < found->count; i++) {
        const int64_t contenders = t.count > 0 ? find_contenders(&t, found, i) : 0;
        if (contenders < 0)
            return false;
        verdicts[i] =
            decide(&t, member(found, i), contenders, &evaluation->partners[found->chosen[i].row]);
        verdicts[i].rank = i;
    }
    return true;
}
