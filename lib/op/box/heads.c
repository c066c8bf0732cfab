#include "op/box/heads.h"

#include <inttypes.h>
#include <math.h>

#include "op/box/list.h"
#include "op/box/order.h"
#include "op/cast.h"

enum { SIDES = 4, SCORE_COLUMN = 4, LABEL_COLUMN = 5, FINISHED_COLUMNS = 6 };

/* A head's features for each of its candidates, whichever axis comes first. */
typedef struct {
    const float *values;
    int64_t features;
    int64_t candidates;
    int64_t feature_step;
    int64_t candidate_step;
} table;

/* The best class of every candidate, and where the rest of it lies. */
typedef struct {
    float *scores;
    int64_t *labels;
    table boxes;
    bool has_centres; /* Else corners. */
    int64_t first_extra;
} reading;

static bool open_table(tu_tensor *tensor, bool has_feature_rows, table *opened)
{
    if (!(tensor = tu_convert(tensor, TU_F32)))
        return false;
    const int64_t *dim = tensor->shape.dim;
    *opened = has_feature_rows ? (table){tensor->data, dim[0], dim[1], dim[1], 1}
                               : (table){tensor->data, dim[1], dim[0], 1, dim[1]};
    return true;
}

static float value_at(const table *all, int64_t feature, int64_t candidate)
{
    return all->values[feature * all->feature_step + candidate * all->candidate_step];
}

static bool is_fraction(float value)
{
    return value >= -.01F && value <= 1.01F;
}

bool tu_are_fractions(const float *values, int64_t count, int64_t step)
{
    for (int64_t i = 0; i < count; i++) {
        if (!is_fraction(values[i * step]))
            return false;
    }
    return true;
}

static bool holds_fractions(const table *all, int64_t feature)
{
    return tu_are_fractions(all->values + feature * all->feature_step, all->candidates,
                            all->candidate_step);
}

/* Whether the features from `first` on are x, y and a confidence, over and over. */
static bool has_confidences(const table *all, int64_t first)
{
    bool has = (all->features - first) % 3 == 0;
    for (int64_t feature = first + 2; has && feature < all->features; feature += 3)
        has = holds_fractions(all, feature);
    return has;
}

/* Where nothing tells, the scores end at the first feature that is in pixels. */
static int64_t count_pose_classes(const tu_raw_outputs *raw, const table *all)
{
    if (raw->keypoint_shape[0] > 0)
        return all->features - SIDES - raw->keypoint_shape[0] * raw->keypoint_shape[1];
    int64_t classes = raw->classes;
    while (raw->classes == 0 && SIDES + classes < all->features &&
           holds_fractions(all, SIDES + classes))
        classes++;
    return classes;
}

static bool plan_keypoints(const tu_raw_outputs *raw, const table *all, tu_candidates *found)
{
    const int64_t count = found->extra_count;
    const bool has_three = count % 2 == 1 || has_confidences(all, all->features - count);
    found->keypoint_numbers = raw->keypoint_shape[0] > 0 ? raw->keypoint_shape[1] : 2 + has_three;
    return count > 0 && count % found->keypoint_numbers == 0;
}

static bool plan_yolo(const tu_raw_outputs *raw, const table *all, tu_candidates *found)
{
    static const char *const rows[] = {
        [TU_HEAD_YOLO] = "",
        [TU_HEAD_YOLO_SEG] = " and one for each prototype",
        [TU_HEAD_YOLO_POSE] = " and 2 or 3 for each keypoint",
        [TU_HEAD_YOLO_OBB] = " and one for the angle",
    };
    if (raw->head == TU_HEAD_YOLO_SEG)
        *found = (tu_candidates){.extras = TU_MASK_WEIGHTS, raw->prototypes->shape.dim[2]};
    if (raw->head == TU_HEAD_YOLO_OBB)
        *found = (tu_candidates){.extras = TU_ANGLE, 1};
    if (raw->head == TU_HEAD_YOLO_POSE)
        *found = (tu_candidates){.extras = TU_KEYPOINTS,
                                 all->features - SIDES - count_pose_classes(raw, all)};
    found->classes = all->features - SIDES - found->extra_count;
    return (found->classes > 0 &&
            (found->extras != TU_KEYPOINTS || plan_keypoints(raw, all, found))) ||
           tu_fail("%s cannot have 4 rows for the box, one for each class%s; try another --head",
                   TU_SHAPE_TEXT(&raw->table->shape), rows[raw->head]);
}

static bool fail_for_score(const tu_raw_outputs *raw, const table *all, int64_t row, float value)
{
    const char *advice = all->features <= all->candidates
                             ? "try another --head"
                             : "try --head end2end, or if the model has a row for each anchor, "
                               "tmath 'transpose(x)'";
    return isnan(value)
               ? tu_fail("the model has given NaN for a score")
               : tu_fail("row %" PRId64 " of %s would be a class's scores, but holds %g; %s", row,
                         TU_SHAPE_TEXT(&raw->table->shape), value, advice);
}

static bool read_yolo(const tu_raw_outputs *raw, const table *all, reading *best,
                      tu_candidates *found)
{
    if (!plan_yolo(raw, all, found))
        return false;
    for (int64_t label = 0; label < found->classes; label++) {
        const float *scores = all->values + (SIDES + label) * all->feature_step;
        for (int64_t i = 0; i < all->candidates; i++) {
            if (!is_fraction(scores[i]))
                return fail_for_score(raw, all, SIDES + label, scores[i]);
            if (label == 0 || scores[i] > best->scores[i]) {
                best->scores[i] = scores[i];
                best->labels[i] = label;
            }
        }
    }
    best->has_centres = true;
    best->first_extra = SIDES + found->classes;
    return true;
}

/* Without their prototypes, the weights of masks could pass for keypoints of two numbers. */
static bool plan_finished(const tu_raw_outputs *raw, const table *all, tu_candidates *found)
{
    const int64_t count = all->features - FINISHED_COLUMNS;
    const int64_t *shape = raw->keypoint_shape;
    found->extra_count = count;
    found->extras = raw->prototypes ? TU_MASK_WEIGHTS
                    : count == 0    ? TU_NO_EXTRAS
                    : count == 1    ? TU_ANGLE
                                    : TU_KEYPOINTS;
    if (count < 0 || found->extras == TU_MASK_WEIGHTS)
        return count >= 0 && count == raw->prototypes->shape.dim[2];
    return found->extras != TU_KEYPOINTS ||
           (plan_keypoints(raw, all, found) &&
            (shape[0] > 0 ? count == shape[0] * shape[1] : has_confidences(all, FINISHED_COLUMNS)));
}

static bool read_finished(const tu_raw_outputs *raw, const table *all, reading *best,
                          tu_candidates *found)
{
    bool fits = plan_finished(raw, all, found);
    for (int64_t i = 0; fits && i < all->candidates; i++) {
        const float label = value_at(all, LABEL_COLUMN, i);
        best->scores[i] = value_at(all, SCORE_COLUMN, i);
        /* Some models fill the rows that they do not need with -1. */
        fits = (is_fraction(best->scores[i]) && label >= 0 && label < (float)INT32_MAX &&
                label == floorf(label)) ||
               (best->scores[i] <= 0 && label == -1);
        best->labels[i] = fits ? (int64_t)label : 0;
    }
    best->has_centres = found->extras == TU_ANGLE;
    best->first_extra = FINISHED_COLUMNS;
    return fits ||
           tu_fail("the rows of %s are not a box, a score and a class, followed by nothing, "
                   "an angle, keypoints or the weights of prototypes; try another --head",
                   TU_SHAPE_TEXT(&raw->table->shape));
}

/* The last logit stands for no object. */
static bool read_detr(const tu_raw_outputs *raw, const table *all, reading *best,
                      tu_candidates *found)
{
    if (!open_table(raw->boxes, false, &best->boxes))
        return false;
    if (all->features < 2 || best->boxes.features != SIDES ||
        best->boxes.candidates != all->candidates)
        return tu_fail("%s and %s are not the logits and boxes of the same queries; try another "
                       "--head",
                       TU_SHAPE_TEXT(&raw->table->shape), TU_SHAPE_TEXT(&raw->boxes->shape));
    if (!tu_are_fractions(best->boxes.values, SIDES * all->candidates, 1))
        return tu_fail("DETR's boxes are fractions of the picture, and these are not");
    found->classes = all->features - 1;
    for (int64_t i = 0; i < all->candidates; i++) {
        const float *logits = all->values + i * all->features;
        int64_t label = 0;
        for (int64_t k = 1; k < found->classes; k++)
            label = logits[k] > logits[label] ? k : label;
        double sum = 0;
        for (int64_t k = 0; k < all->features; k++)
            sum += exp((double)logits[k] - logits[label]);
        if (isnan(sum))
            return tu_fail("the model has given logits that are not finite");
        best->scores[i] = (float)(1 / sum);
        best->labels[i] = label;
    }
    best->has_centres = true;
    return true;
}

static bool take(const table *all, const reading *best, int64_t index, float *extras,
                 const tu_candidates *found, tu_candidate *item)
{
    *item = (tu_candidate){.score = best->scores[index], best->labels[index], extras};
    bool is_finite = true;
    for (int axis = 0; axis < 2; axis++) {
        const double first = value_at(&best->boxes, axis, index);
        const double second = value_at(&best->boxes, axis + 2, index);
        item->box[axis] = best->has_centres ? first - second / 2 : first;
        item->box[axis + 2] = best->has_centres ? first + second / 2 : second;
        is_finite &= isfinite(first + second);
    }
    for (int64_t i = 0; i < found->extra_count; i++) {
        extras[i] = value_at(all, best->first_extra + i, index);
        is_finite &= isfinite(extras[i]);
    }
    return is_finite || tu_fail("the model has given an object numbers that are not finite");
}

static bool take_best(const table *all, const reading *best, float threshold, tu_candidates *found)
{
    tu_ranked *ranked = tu_scratch((size_t)all->candidates * sizeof *ranked);
    for (int64_t i = 0; ranked && i < all->candidates; i++) {
        if (best->scores[i] > threshold && best->labels[i] >= 0)
            ranked[found->count++] = (tu_ranked){tu_best_first(best->scores[i]), i};
    }
    found->items = tu_alloc((size_t)found->count, sizeof *found->items);
    float *extras = tu_alloc((size_t)(found->count * found->extra_count), sizeof *extras);
    if (!ranked || !found->items || !extras || !tu_sort_ranked(ranked, found->count))
        return false;
    for (int64_t i = 0; i < found->count; i++) {
        if (!take(all, best, ranked[i].row, extras + i * found->extra_count, found,
                  &found->items[i]))
            return false;
    }
    return true;
}

bool tu_read_head_outputs(const tu_raw_outputs *raw, double threshold, tu_candidates *found)
{
    *found = (tu_candidates){0};
    table all;
    if (!open_table(raw->table, raw->head < TU_HEAD_END2END, &all))
        return false;
    if (all.features == 0)
        return tu_fail("%s has no room for a box", TU_SHAPE_TEXT(&raw->table->shape));
    reading best = {tu_alloc((size_t)all.candidates, sizeof *best.scores),
                    tu_alloc((size_t)all.candidates, sizeof *best.labels), all};
    /* DETR's scores are computed here, whatever the type of its logits. */
    if (raw->head != TU_HEAD_DETR)
        threshold = tu_in_precision(threshold, raw->table->dtype);
    return best.scores && best.labels &&
           (raw->head == TU_HEAD_DETR      ? read_detr
            : raw->head == TU_HEAD_END2END ? read_finished
                                           : read_yolo)(raw, &all, &best, found) &&
           take_best(&all, &best, (float)threshold, found);
}
