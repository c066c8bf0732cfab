#include "op/box/nms.h"

#include <inttypes.h>
#include <math.h>

#include "core/threads.h"
#include "op/box/geometry.h"
#include "op/box/nms_grid.h"
#include "op/box/order.h"
#include "op/box/oriented.h"
#include "op/box/tree.h"

enum { LEAST_TASK = 1024 };

typedef struct {
    tu_box_list *list;
    const tu_thinning_options *options;
    int64_t *rows;   /* By label, and then best first. */
    int64_t *starts; /* Where each label's begin, and the last one's end. */
    bool *is_kept;   /* By row. */

    /* If boxes are compared by their corners: those, and the list with how far each box reaches.
     * Else NULL, and the list itself. */
    const double (*corners)[8];
    tu_box_list reaches;
} thinning;

static double overlap(const thinning *job, const tu_box_item *a, const tu_box_item *b)
{
    if (!job->corners)
        return tu_iou(a->box, b->box);
    return (job->options->uses_probiou ? tu_probiou : tu_oriented_iou)(job->corners[a->row],
                                                                       job->corners[b->row]);
}

static double decay(const tu_thinning_options *options, double iou)
{
    if (options->method == TU_THIN_BY_DECAYING_GAUSSIAN)
        return iou > 0 ? exp(-iou * iou / options->sigma) : 1;
    return iou > options->iou ? 1 - iou : 1;
}

typedef struct {
    const thinning *job;
    const tu_box_item *winner;
} contest;

static bool suppress_neighbour(void *context, tu_box_item *other)
{
    const contest *by = context;
    other->is_present = !(overlap(by->job, by->winner, other) > by->job->options->iou);
    return !other->is_present;
}

/* For what the grid's kernel cannot do. */
static bool suppress_group(const thinning *job, const int64_t *rows, int64_t count)
{
    tu_box_tree *tree = tu_box_tree_new(&job->reaches, rows, count, true);
    for (int64_t rank = 0, kept = 0; tree && rank < count && kept < job->options->most; rank++) {
        tu_box_item *item = tu_box_tree_item(tree, rank);
        job->is_kept[item->row] = item->is_present;
        kept += item->is_present;
        if (!item->is_present && !job->options->is_fast)
            continue;
        item->is_present = false;
        tu_box_tree_update(tree, item);
        tu_box_tree_visit(tree, item->box, suppress_neighbour, &(contest){job, item});
    }
    return tree;
}

static bool decay_neighbour(void *context, tu_box_item *other)
{
    const contest *by = context;
    const double factor = decay(by->job->options, overlap(by->job, by->winner, other));
    other->score *= factor;
    other->is_present = other->score > by->job->options->least_score;
    return factor != 1 || !other->is_present;
}

static bool decay_group(const thinning *job, const int64_t *rows, int64_t count)
{
    tu_box_tree *tree = tu_box_tree_new(&job->reaches, rows, count, true);
    for (int64_t kept = 0; tree && kept < job->options->most; kept++) {
        tu_box_item *winner = tu_box_tree_best(tree);
        if (!winner)
            break;
        job->is_kept[winner->row] = true;
        job->list->scores[winner->row] = winner->score;
        winner->is_present = false;
        tu_box_tree_update(tree, winner);
        tu_box_tree_visit(tree, winner->box, decay_neighbour, &(contest){job, winner});
    }
    return tree;
}

/* A cluster is the item of its best member. Its box is the mean of its members, weighted by their
 * scores, and its score is their sum. */
typedef struct {
    const double *box;
    double iou;
    tu_box_item *cluster; /* Of those with that IoU, the first. */
} closest;

static bool consider_cluster(void *context, tu_box_item *cluster)
{
    closest *found = context;
    const double iou = tu_iou(cluster->box, found->box);
    if (iou > found->iou ||
        (iou == found->iou && found->cluster && cluster->rank < found->cluster->rank))
        *found = (closest){found->box, iou, cluster};
    return false;
}

/* Returns the cluster that the item has joined or begun. */
static const tu_box_item *fuse_item(tu_box_tree *tree, tu_box_item *item, double least_iou)
{
    closest found = {item->box, least_iou, NULL};
    tu_box_tree_visit(tree, item->box, consider_cluster, &found);
    tu_box_item *home = found.cluster ? found.cluster : item;
    if (found.cluster) {
        home->score += item->score;
        for (int side = 0; item->score > 0 && side < 4; side++)
            home->box[side] += (item->box[side] - home->box[side]) * item->score / home->score;
    }
    home->is_present = true;
    tu_box_tree_update(tree, home);
    return home;
}

static bool fuse_group(const thinning *job, const int64_t *rows, int64_t count)
{
    const tu_box_list *list = job->list;
    tu_box_tree *tree = tu_box_tree_new(list, rows, count, false);
    int64_t *members = tu_alloc((size_t)count, sizeof *members);
    if (!tree || !members)
        return false;
    for (int64_t i = 0; i < count; i++) {
        tu_box_item *item = tu_box_tree_item(tree, i);
        if (item->score < 0 || isinf(item->score))
            return tu_fail("scores are weights here, but that of box %" PRId64 " is %g", item->row,
                           item->score);
        members[fuse_item(tree, item, job->options->iou)->rank]++;
    }
    for (int64_t i = 0; i < count; i++) {
        const tu_box_item *fused = tu_box_tree_item(tree, i);
        if (!fused->is_present)
            continue;
        memcpy(list->boxes[fused->row], fused->box, sizeof fused->box);
        list->scores[fused->row] = fused->score / (double)tu_max(members[i], job->options->models);
        job->is_kept[fused->row] = true;
    }
    return true;
}

static bool thin_group(const thinning *job, const int64_t *rows, int64_t count)
{
    const tu_thinning method = job->options->method;
    if (method != TU_THIN_BY_SUPPRESSING)
        return (method == TU_THIN_BY_FUSING ? fuse_group : decay_group)(job, rows, count);
    return job->corners || job->options->is_fast
               ? suppress_group(job, rows, count)
               : tu_suppress_in_grid(job->list, rows, count, job->options, job->is_kept);
}

static bool thin_groups(void *context, tu_range groups)
{
    const thinning *job = context;
    for (int64_t group = groups.begin; group < groups.end; group++) {
        TU_SCOPE;
        const int64_t *rows = job->rows + job->starts[group];
        const int64_t count = job->starts[group + 1] - job->starts[group];
        if (!thin_group(job, rows, count))
            return false;
    }
    return true;
}

/* Returns the number of groups, or -1. */
static int64_t group_by_label(thinning *job)
{
    const tu_box_list *list = job->list;
    const bool by_label = list->labels && !job->options->ignores_labels;
    const size_t count = (size_t)list->count;
    job->starts = tu_alloc(by_label * count + 2, sizeof *job->starts);
    job->rows = by_label ? tu_scratch(count * sizeof *job->rows) : list->rows;
    tu_ranked *ranked = tu_scratch(by_label * count * sizeof *ranked);
    if (!job->starts || !job->rows || !ranked)
        return -1;
    for (int64_t i = 0; by_label && i < list->count; i++)
        ranked[i] = (tu_ranked){(uint64_t)list->labels[list->rows[i]], list->rows[i]};
    if (by_label && !tu_sort_ranked(ranked, list->count))
        return -1;
    int64_t groups = 1;
    for (int64_t i = 0; by_label && i < list->count; i++) {
        job->rows[i] = ranked[i].row;
        if (i > 0 && ranked[i].key != ranked[i - 1].key)
            job->starts[groups++] = i;
    }
    job->starts[groups] = list->count;
    return groups;
}

static bool find_reaches(thinning *job, int64_t row_count)
{
    const tu_thinning_options *options = job->options;
    job->reaches = *job->list;
    if (!options->corners && !options->uses_probiou)
        return true;
    double(*corners)[8] = tu_alloc((size_t)row_count, sizeof *corners);
    double(*reaches)[4] = tu_alloc((size_t)row_count, sizeof *reaches);
    const double least = options->method == TU_THIN_BY_DECAYING_GAUSSIAN ? 0 : options->iou;
    for (int64_t row = 0; corners && reaches && row < row_count; row++) {
        if (options->corners)
            memcpy(corners[row], options->corners[row], sizeof corners[row]);
        else
            tu_corners_of_box(job->list->boxes[row], corners[row]);
        if (options->uses_probiou)
            tu_probiou_reach(corners[row], least, reaches[row]);
        else
            tu_oriented_bounds(corners[row], reaches[row]);
    }
    job->corners = (const double(*)[8])corners;
    job->reaches.boxes = reaches;
    return corners && reaches;
}

bool tu_box_list_thin(tu_box_list *list, const tu_thinning_options *options)
{
    int64_t row_count = 0;
    for (int64_t i = 0; i < list->count; i++)
        row_count = tu_max(row_count, list->rows[i] + 1);
    thinning job = {list, options, .is_kept = tu_alloc((size_t)row_count, sizeof(bool))};
    if (!job.is_kept || !tu_box_list_keep_best(list, INT64_MAX) || !find_reaches(&job, row_count))
        return false;
    const int64_t groups = group_by_label(&job);
    if (groups < 0 ||
        !tu_parallel_ranges(groups, 1 + LEAST_TASK * groups / (list->count + 1), thin_groups, &job))
        return false;
    list->boxes_changed |= options->method == TU_THIN_BY_FUSING;
    list->scores_changed |= options->method != TU_THIN_BY_SUPPRESSING;
    /* New scores need a new order, whose ties go by row again. */
    const bool keeps_order = !list->scores_changed;
    int64_t kept = 0;
    for (int64_t i = 0; i < (keeps_order ? list->count : row_count); i++) {
        const int64_t row = keeps_order ? list->rows[i] : i;
        if (job.is_kept[row])
            list->rows[kept++] = row;
    }
    list->count = keeps_order ? tu_min(kept, options->most) : kept;
    return keeps_order || tu_box_list_keep_best(list, options->most);
}
