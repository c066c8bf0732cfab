#include "op/box/nms.h"

#include <inttypes.h>
#include <math.h>

#include "core/threads.h"
#include "op/box/geometry.h"
#include "op/box/nms_grid.h"
#include "op/box/order.h"

enum { LEAST_TASK = 1024 };

typedef struct {
    tu_box_list *list;
    const tu_thinning_options *options;
    int64_t *rows;   /* By label, and then best first. */
    int64_t *starts; /* Where each label's begin, and the last one's end. */
    bool *is_kept;   /* By row. */
} thinning;

static double decay(const tu_thinning_options *options, double iou)
{
    if (options->method == TU_THIN_BY_DECAYING_GAUSSIAN)
        return iou > 0 ? exp(-iou * iou / options->sigma) : 1;
    return iou > options->iou ? 1 - iou : 1;
}

typedef struct {
    double box[4];
    double score;
    int64_t row;
} candidate;

static bool decay_group(const thinning *job, const int64_t *rows, int64_t count)
{
    const tu_box_list *list = job->list;
    candidate *left = tu_scratch((size_t)count * sizeof *left);
    for (int64_t i = 0; left && i < count; i++) {
        left[i] = (candidate){.score = list->scores[rows[i]], .row = rows[i]};
        memcpy(left[i].box, list->boxes[rows[i]], sizeof left[i].box);
    }
    for (int64_t kept = 0, best = 0; left && count > 0 && kept < job->options->most; kept++) {
        const candidate winner = left[best];
        job->is_kept[winner.row] = true;
        list->scores[winner.row] = winner.score;
        left[best] = left[--count];
        best = 0;
        for (int64_t i = 0; i < count; i++) {
            candidate *other = &left[i];
            other->score *= decay(job->options, tu_iou(winner.box, other->box));
            if (!(other->score > job->options->least_score))
                left[i--] = left[--count];
            else if (other->score > left[best].score ||
                     (other->score == left[best].score && other->row < left[best].row))
                best = i;
        }
    }
    return left;
}

typedef struct {
    double box[4]; /* The mean of its members, weighted by their scores. */
    double weight;
    int64_t members;
    int64_t row;
} cluster;

static cluster *closest(cluster *clusters, int64_t count, const double *box, double least)
{
    cluster *best = NULL;
    for (int64_t i = 0; i < count; i++) {
        const double iou = tu_iou(clusters[i].box, box);
        if (iou > least) {
            least = iou;
            best = &clusters[i];
        }
    }
    return best;
}

static bool fuse_group(const thinning *job, const int64_t *rows, int64_t count)
{
    const tu_box_list *list = job->list;
    cluster *clusters = tu_scratch((size_t)count * sizeof *clusters);
    int64_t made = 0;
    for (int64_t i = 0; clusters && i < count; i++) {
        const double *box = list->boxes[rows[i]];
        const double score = list->scores[rows[i]];
        if (score < 0 || isinf(score))
            return tu_fail("scores are weights here, but that of box %" PRId64 " is %g", rows[i],
                           score);
        cluster *home = closest(clusters, made, box, job->options->iou);
        if (!home) {
            clusters[made++] = (cluster){{box[0], box[1], box[2], box[3]}, score, 1, rows[i]};
            continue;
        }
        home->weight += score;
        home->members++;
        for (int side = 0; score > 0 && side < 4; side++)
            home->box[side] += (box[side] - home->box[side]) * score / home->weight;
    }
    for (const cluster *fused = clusters; made-- > 0; fused++) {
        memcpy(list->boxes[fused->row], fused->box, sizeof fused->box);
        list->scores[fused->row] =
            fused->weight / (double)tu_max(fused->members, job->options->models);
        job->is_kept[fused->row] = true;
    }
    return clusters;
}

static bool thin_groups(void *context, tu_range groups)
{
    const thinning *job = context;
    for (int64_t group = groups.begin; group < groups.end; group++) {
        TU_SCOPE;
        const int64_t *rows = job->rows + job->starts[group];
        const int64_t count = job->starts[group + 1] - job->starts[group];
        const tu_thinning method = job->options->method;
        if (!(method == TU_THIN_BY_SUPPRESSING
                  ? tu_suppress_in_grid(job->list, rows, count, job->options, job->is_kept)
                  : (method == TU_THIN_BY_FUSING ? fuse_group : decay_group)(job, rows, count)))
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

bool tu_box_list_thin(tu_box_list *list, const tu_thinning_options *options)
{
    int64_t row_count = 0;
    for (int64_t i = 0; i < list->count; i++)
        row_count = tu_max(row_count, list->rows[i] + 1);
    thinning job = {list, options, .is_kept = tu_alloc((size_t)row_count, sizeof(bool))};
    if (!job.is_kept || !tu_box_list_keep_best(list, INT64_MAX))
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
