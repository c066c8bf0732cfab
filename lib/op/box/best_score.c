#include "op/box/best_score.h"

#include <math.h>

#include "op/box/verdicts.h"

/* The detections from the best down to some score. */
typedef struct {
    int64_t right;
    int64_t kept;
    double score;
} cut;

typedef struct {
    int64_t objects;
    cut now;
    cut best;
} tally;

/* F1 is 2 right / (kept + objects). Of equals, the higher score stays. */
static void consider(tally *t)
{
    if ((double)t->now.right * (double)(t->best.kept + t->objects) >
        (double)t->best.right * (double)(t->now.kept + t->objects))
        t->best = t->now;
}

/* No threshold could part equal scores. */
static void count_detection(tally *t, double score, bool is_right)
{
    if (score != t->now.score)
        consider(t);
    t->now = (cut){t->now.right + is_right, t->now.kept + 1, score};
}

/* The last tally is that of all classes. */
static bool count_all(const tu_instances *found, const int64_t *partners, tally *tallies,
                      int64_t class_count)
{
    TU_SCOPE;
    tu_ranked *order = tu_scratch((size_t)found->count * sizeof *order);
    int64_t count = 0;
    for (int64_t i = 0; order && i < found->count; i++) {
        const tu_instance *one = &found->items[i];
        order[count] =
            (tu_ranked){tu_best_first(one->score), 2 * (int64_t)one->label + (partners[i] >= 0)};
        count += partners[i] != TU_UNJUDGED;
    }
    if (!order || !tu_sort_ranked(order, count))
        return false;
    for (const tu_ranked *at = order; at < order + count; at++) {
        const double score = tu_score_of_key(at->key);
        count_detection(&tallies[at->row / 2], score, at->row % 2);
        count_detection(&tallies[class_count], score, at->row % 2);
    }
    for (int64_t i = 0; i <= class_count; i++)
        consider(&tallies[i]);
    return true;
}

/* The score is f32, as a stream's are, so that JSON gives the same. */
static bool add_fields(tu_record *record, const char *const names[4], const tally *tallies,
                       const tu_shape *shape)
{
    tu_tensor *objects = tu_tensor_new(TU_I64, shape);
    tu_tensor *precision = tu_tensor_new(TU_F64, shape);
    tu_tensor *recall = tu_tensor_new(TU_F64, shape);
    tu_tensor *score = tu_tensor_new(TU_F32, shape);
    if (!objects || !precision || !recall || !score)
        return false;
    for (int64_t i = 0; i < objects->count; i++) {
        const tally *t = &tallies[i];
        const double right = (double)t->best.right;
        ((int64_t *)objects->data)[i] = t->objects;
        ((double *)precision->data)[i] = t->objects ? right / (double)tu_max(t->best.kept, 1) : -1;
        ((double *)recall->data)[i] = t->objects ? right / (double)t->objects : -1;
        ((float *)score->data)[i] = t->best.right ? (float)t->best.score : -1;
    }
    return tu_record_add(record, names[0], objects) && tu_record_add(record, names[1], precision) &&
           tu_record_add(record, names[2], recall) && tu_record_add(record, names[3], score);
}

bool tu_find_best_scores(const tu_instances *truth, const tu_instances *found, int64_t class_count,
                         tu_evaluation *evaluation)
{
    static const char *const of_all[] = {"count", "best_precision", "best_recall", "best_score"};
    static const char *const of_each[] = {"class_count", "class_precision", "class_recall",
                                          "class_score"};
    tally *tallies = tu_alloc((size_t)class_count + 1, sizeof *tallies);
    if (!tallies)
        return false;
    tally *all = &tallies[class_count];
    for (int64_t i = 0; i < truth->count; i++) {
        const bool counts = tu_counts_as_truth(&truth->items[i], TU_AREA_ALL);
        tallies[truth->items[i].label].objects += counts;
        all->objects += counts;
    }
    if (!count_all(found, evaluation->partners, tallies, class_count))
        return false;
    evaluation->best_score = all->best.right ? all->best.score : -INFINITY;
    return add_fields(evaluation->measures, of_all, all, TU_SCALAR) &&
           add_fields(evaluation->measures, of_each, tallies, TU_SHAPE(class_count));
}
