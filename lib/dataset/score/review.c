#include "dataset/score/review.h"

typedef struct {
    const tu_scoring *scoring;
    tu_review *review;
    tu_dict *places; /* Of pairs of classes among the confusions. */

    /* For matching what is left in an image across classes. */
    tu_evaluation_options rules;
    tu_evaluation matching;
} reviewer;

static bool start_side(tu_reviewed *side, tu_instances instances, tu_ranked **rows)
{
    *rows = tu_alloc((size_t)instances.count, sizeof **rows);
    *side = (tu_reviewed){
        instances, {&side->instances, *rows}, tu_alloc((size_t)instances.count, sizeof(tu_fate))};
    return *rows && side->fates;
}

static bool sort_by_image(tu_reviewed *side, tu_ranked *rows)
{
    for (int64_t i = 0; i < side->kept.count; i++)
        rows[i].key = (uint64_t)side->instances.items[rows[i].row].image;
    return tu_sort_ranked(rows, side->kept.count);
}

/* Gives the fates that the evaluation has settled. */
static bool start_sides(const tu_scoring *scoring, tu_reviewed *truth, tu_reviewed *found)
{
    tu_ranked *objects = NULL;
    tu_ranked *detections = NULL;
    if (!start_side(truth, tu_scoring_instances(scoring, &scoring->truth), &objects) ||
        !start_side(found, tu_scoring_instances(scoring, &scoring->found), &detections))
        return false;
    for (int64_t row = 0; row < truth->instances.count; row++) {
        objects[truth->kept.count++].row = row;
        if (!tu_counts_as_truth(&truth->instances.items[row], TU_AREA_ALL))
            truth->fates[row] = TU_FATE_IGNORED;
    }
    for (int64_t row = 0; row < found->instances.count; row++) {
        const int64_t partner = scoring->evaluation.partners[row];
        const double score = found->instances.items[row].score;
        if (partner == TU_UNJUDGED || score < scoring->evaluation.best_score)
            continue;
        detections[found->kept.count++] = (tu_ranked){tu_best_first(score), row};
        if (partner >= 0)
            found->fates[row] = truth->fates[partner] = TU_FATE_RIGHT;
    }
    return tu_sort_ranked(detections, found->kept.count) && sort_by_image(truth, objects) &&
           sort_by_image(found, detections);
}

static bool count_pair(const reviewer *self, int32_t truth, int32_t found)
{
    tu_review *review = self->review;
    const int32_t pair[] = {truth, found};
    const int64_t *place = tu_dict_find(self->places, pair, sizeof pair);
    if (place)
        review->confusions.items[*place].count++;
    return place ||
           (tu_dict_put(self->places, pair, sizeof pair, (int64_t)review->confusions.count) &&
            tu_array_push(&review->confusions, (tu_confusion){truth, found, 1}));
}

/* Its `chosen` is NULL on failure. */
static tu_instance_group left_alone(const tu_reviewed *side, const tu_instance_group *group)
{
    tu_ranked *rows = tu_alloc((size_t)group->count, sizeof *rows);
    tu_instance_group alone = {group->all, rows};
    for (int64_t i = 0; rows && i < group->count; i++) {
        if (side->fates[group->chosen[i].row] == TU_FATE_ALONE)
            rows[alone.count++] = group->chosen[i];
    }
    return alone;
}

static bool find_confusions(const reviewer *self, const tu_instance_group *objects,
                            const tu_instance_group *detections)
{
    TU_SCOPE;
    const tu_review *review = self->review;
    const tu_instance_group missed = left_alone(&review->truth, objects);
    const tu_instance_group wrong = left_alone(&review->found, detections);
    tu_verdict *verdicts = tu_alloc((size_t)wrong.count, sizeof *verdicts);
    if (!missed.chosen || !wrong.chosen || !verdicts)
        return false;
    if (missed.count == 0 || wrong.count == 0)
        return true;
    if (!tu_judge(&missed, &wrong, &self->rules, &self->matching, verdicts))
        return false;
    for (int64_t i = 0; i < wrong.count; i++) {
        const int64_t row = wrong.chosen[i].row;
        const int64_t partner = self->matching.partners[row];
        if (partner >= 0)
            review->found.fates[row] = review->truth.fates[partner] = TU_FATE_CONFUSED;
    }
    return true;
}

static bool count_image(const reviewer *self, const tu_instance_group *objects,
                        const tu_instance_group *detections, tu_outcome *outcome)
{
    const tu_review *review = self->review;
    const tu_instance *truth = review->truth.instances.items;
    for (int64_t i = 0; i < objects->count; i++) {
        const int64_t row = objects->chosen[i].row;
        const bool is_missed = review->truth.fates[row] == TU_FATE_ALONE;
        outcome->missed += is_missed;
        if (is_missed && !count_pair(self, truth[row].label, TU_NO_CLASS))
            return false;
    }
    for (int64_t i = 0; i < detections->count; i++) {
        const int64_t row = detections->chosen[i].row;
        const tu_fate fate = review->found.fates[row];
        const int32_t label = review->found.instances.items[row].label;
        const int32_t wanted = fate == TU_FATE_CONFUSED ? truth[self->matching.partners[row]].label
                               : fate == TU_FATE_RIGHT  ? label
                                                        : TU_NO_CLASS;
        outcome->right += fate == TU_FATE_RIGHT;
        outcome->confused += fate == TU_FATE_CONFUSED;
        outcome->invented += fate == TU_FATE_ALONE;
        if (!count_pair(self, wanted, label))
            return false;
    }
    return true;
}

const tu_review *tu_review_scoring(const tu_scoring *scoring)
{
    tu_review *review = tu_alloc(1, sizeof *review);
    reviewer self = {scoring,
                     review,
                     tu_dict_new(),
                     scoring->rules,
                     {.partners = tu_alloc(scoring->found.count, sizeof(int64_t))}};
    if (!review || !self.places || !self.matching.partners)
        return NULL;
    self.rules.thresholds = &scoring->evaluation.threshold;
    self.rules.threshold_count = 1;
    review->outcomes = tu_alloc(scoring->images.count, sizeof(tu_outcome));
    if (!review->outcomes || !tu_array_scoped(&review->confusions) ||
        !start_sides(scoring, &review->truth, &review->found))
        return NULL;
    tu_instance_group truth = review->truth.kept;
    tu_instance_group found = review->found.kept;
    for (size_t image = 0; image < scoring->images.count; image++) {
        const tu_instance_group objects = tu_take_image(&truth, image);
        const tu_instance_group detections = tu_take_image(&found, image);
        tu_outcome *outcome = &review->outcomes[image];
        if (!find_confusions(&self, &objects, &detections) ||
            !count_image(&self, &objects, &detections, outcome))
            return NULL;
        review->total.right += outcome->right;
        review->total.confused += outcome->confused;
        review->total.missed += outcome->missed;
        review->total.invented += outcome->invented;
    }
    return review;
}
