#include "op/box/evaluate.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "core/threads.h"
#include "op/box/best_score.h"
#include "op/box/verdicts.h"

enum { COCO_THRESHOLDS = 10, MOST_LIMITS = TU_MOST_DETECTION_LIMITS + 3 };

/* Instances by class, and then in their own order. */
typedef struct {
    const tu_instances *all;
    tu_ranked *ranked;
    int64_t *starts;
} side;

/* Of one class, at one threshold. */
typedef struct {
    double precision[TU_AREAS];
    double recall[TU_AREAS];
    double limited_recall[MOST_LIMITS];
} measures;

typedef struct {
    side truth;
    side found;
    int64_t classes;
    tu_evaluation_options options;
    int64_t limits[MOST_LIMITS]; /* Those that the record has a recall for. */
    size_t limit_count;
    measures *results; /* By class and threshold. */
    double *curves;    /* By threshold, recall and class. */
    tu_evaluation *result;
} evaluation;

static bool sort_by_class(side *s, const tu_instances *all, int64_t classes)
{
    *s = (side){all, tu_scratch((size_t)all->count * sizeof(tu_ranked)),
                tu_alloc((size_t)classes + 2, sizeof(int64_t))};
    if (!s->ranked || !s->starts)
        return false;
    for (int64_t i = 0; i < all->count; i++)
        s->starts[all->items[i].label + 2]++;
    for (int64_t label = 2; label <= classes; label++)
        s->starts[label] += s->starts[label - 1];
    for (int64_t i = 0; i < all->count; i++)
        s->ranked[s->starts[all->items[i].label + 1]++] =
            (tu_ranked){(uint64_t)all->items[i].image, i};
    return true;
}

/* Leaves the detections that count at the front of `ranked`, keyed by score, with the numbers of
 * their verdicts as rows. Returns how many they are, or -1. */
static int64_t judge_class(const evaluation *e, tu_instance_group truth, tu_ranked *ranked,
                           int64_t count, tu_verdict *verdicts)
{
    const int64_t limit = e->options.limits[e->options.limit_count - 1];
    tu_instance_group rest = {e->found.all, ranked, count};
    int64_t judged = 0;
    while (rest.count > 0) {
        const uint64_t image = rest.chosen->key;
        tu_ranked *own = ranked + (count - rest.count);
        tu_instance_group found = tu_take_image(&rest, image);
        const tu_instance_group targets = tu_take_image(&truth, image);
        for (int64_t i = 0; i < found.count; i++)
            own[i].key = tu_best_first(e->found.all->items[own[i].row].score);
        if (!tu_sort_ranked(own, found.count))
            return -1;
        found.count = tu_min(found.count, limit);
        if (!tu_judge(&targets, &found, &e->options, e->result, verdicts + judged))
            return -1;
        for (int64_t i = 0; i < found.count; i++, judged++)
            ranked[judged] = (tu_ranked){own[i].key, judged};
    }
    return judged;
}

/* A detection that matched something at some threshold. */
typedef struct {
    tu_verdict verdict;
    int64_t misses[TU_AREAS]; /* How many before it were wrong, and matched nothing at all. */
} candidate;

/* One class's candidates, best first. */
typedef struct {
    candidate *candidates;
    int64_t count;
    int64_t positives[TU_AREAS];
    int64_t *tries; /* Room for how many detections each hit took, and for one more. */
} ranking;

/* Fills in the best precision at each recall or beyond, and returns the last recall. */
static double trace_curve(const ranking *r, tu_area area, size_t threshold, double *curve)
{
    int64_t right = 0;
    int64_t judged = 0;
    for (const candidate *c = r->candidates; c < r->candidates + r->count; c++) {
        judged += (c->verdict.right[area] | c->verdict.wrong[area]) >> threshold & 1;
        r->tries[right] = judged + c->misses[area];
        right += c->verdict.right[area] >> threshold & 1;
    }
    const double positives = (double)r->positives[area];
    double best = 0;
    for (int64_t step = TU_RECALL_STEPS - 1, hits = right; step >= 0; step--) {
        const double recall = (double)step * (1.0 / (TU_RECALL_STEPS - 1));
        for (; hits > 0 && (double)hits / positives >= recall; hits--) {
            const double precision = (double)hits / ((double)r->tries[hits - 1] + DBL_EPSILON);
            best = precision > best ? precision : best;
        }
        curve[step] = best;
    }
    return (double)right / positives;
}

static void measure(const evaluation *e, const ranking *r, int64_t label, size_t threshold)
{
    measures *out = &e->results[(size_t)label * e->options.threshold_count + threshold];
    for (tu_area area = 0; area < TU_AREAS; area++) {
        const bool has_truth = r->positives[area] > 0;
        double curve[TU_RECALL_STEPS];
        out->recall[area] = has_truth ? trace_curve(r, area, threshold, curve) : -1;
        for (int step = 0; step < TU_RECALL_STEPS; step++) {
            const double precision = has_truth ? curve[step] : -1;
            out->precision[area] += precision;
            if (area == TU_AREA_ALL)
                e->curves[((int64_t)threshold * TU_RECALL_STEPS + step) * e->classes + label] =
                    precision;
        }
        out->precision[area] /= TU_RECALL_STEPS;
    }
    const double positives = (double)r->positives[TU_AREA_ALL];
    for (size_t i = 0; i < e->limit_count; i++) {
        int64_t right = 0;
        for (const candidate *c = r->candidates; c < r->candidates + r->count; c++)
            right += c->verdict.right[TU_AREA_ALL] >> threshold & (c->verdict.rank < e->limits[i]);
        out->limited_recall[i] = positives > 0 ? (double)right / positives : -1;
    }
}

/* Most detections are plain misses, which every threshold counts alike. */
static void list_candidates(ranking *r, const tu_verdict *verdicts, const tu_ranked *order,
                            int64_t count)
{
    candidate next = {0};
    for (int64_t i = 0; i < count; i++) {
        next.verdict = verdicts[order[i].row];
        bool is_plain = true;
        for (tu_area area = 0; area < TU_AREAS; area++) {
            const uint32_t wrong = next.verdict.wrong[area];
            is_plain &= (next.verdict.right[area] == 0) & ((wrong == 0) | (wrong == UINT32_MAX));
        }
        r->candidates[r->count] = next;
        r->count += !is_plain;
        for (tu_area area = 0; area < TU_AREAS; area++)
            next.misses[area] += is_plain & (next.verdict.wrong[area] != 0);
    }
}

static bool evaluate_class(void *context, int64_t label)
{
    const evaluation *e = context;
    tu_ranked *targets = e->truth.ranked + e->truth.starts[label];
    tu_ranked *found = e->found.ranked + e->found.starts[label];
    const tu_instance_group truth = {e->truth.all, targets,
                                     e->truth.starts[label + 1] - e->truth.starts[label]};
    const int64_t count = e->found.starts[label + 1] - e->found.starts[label];
    tu_verdict *verdicts = tu_scratch((size_t)count * sizeof *verdicts);
    ranking r = {.candidates = tu_scratch((size_t)count * sizeof(candidate)),
                 .tries = tu_scratch((size_t)(count + 1) * sizeof(int64_t))};
    if (!verdicts || !r.candidates || !r.tries || !tu_sort_ranked(targets, truth.count) ||
        !tu_sort_ranked(found, count))
        return false;
    const int64_t judged = judge_class(e, truth, found, count, verdicts);
    if (judged < 0 || !tu_sort_ranked(found, judged))
        return false;
    list_candidates(&r, verdicts, found, judged);
    for (int64_t i = 0; i < truth.count; i++) {
        for (tu_area area = 0; area < TU_AREAS; area++)
            r.positives[area] += tu_counts_as_truth(&truth.all->items[targets[i].row], area);
    }
    for (size_t threshold = 0; threshold < e->options.threshold_count; threshold++)
        measure(e, &r, label, threshold);
    return true;
}

/* The mean of one member of the measures, where it is defined, over some classes and over all
 * thresholds or, unless it is NaN, `only` one. */
static double average(const evaluation *e, const double *member, tu_range labels, double only)
{
    const size_t offset = (size_t)((const char *)member - (const char *)e->results);
    const int64_t thresholds = (int64_t)e->options.threshold_count;
    double sum = 0;
    int64_t count = 0;
    for (int64_t i = labels.begin * thresholds; i < labels.end * thresholds; i++) {
        const double value = *(const double *)((const char *)&e->results[i] + offset);
        if (value >= 0 && !(fabs(e->options.thresholds[i % thresholds] - only) > 1e-9)) {
            sum += value;
            count++;
        }
    }
    return count > 0 ? sum / (double)count : -1;
}

static bool add_mean(tu_record *record, const char *name, const evaluation *e, const double *member,
                     double only)
{
    const double mean = average(e, member, (tu_range){0, e->classes}, only);
    return tu_record_add(record, name, tu_tensor_from(TU_F64, TU_SCALAR, &mean));
}

static bool add_by_size(tu_record *record, const char *prefix, const evaluation *e,
                        const double *members)
{
    static const char *const names[TU_AREAS] = {"", "small", "medium", "large"};
    /* Small objects have no keypoints in COCO. */
    const bool has_small = e->options.comparison != TU_COMPARE_KEYPOINTS;
    for (tu_area area = has_small ? TU_AREA_SMALL : TU_AREA_MEDIUM; area < TU_AREAS; area++) {
        if (!add_mean(record, tu_sprintf("%s_%s", prefix, names[area]), e, &members[area], NAN))
            return false;
    }
    return true;
}

static bool add_by_threshold(tu_record *record, const char *prefix, const evaluation *e,
                             const double *member)
{
    return add_mean(record, prefix, e, member, NAN) &&
           add_mean(record, tu_sprintf("%s50", prefix), e, member, 0.5) &&
           add_mean(record, tu_sprintf("%s75", prefix), e, member, 0.75);
}

static bool add_recalls(tu_record *record, const evaluation *e)
{
    const measures *first = e->results;
    if (e->options.comparison == TU_COMPARE_KEYPOINTS)
        return add_by_threshold(record, "ar", e, &first->recall[TU_AREA_ALL]);
    for (size_t i = 0; i < e->limit_count; i++) {
        if (!add_mean(record, tu_sprintf("ar%" PRId64, e->limits[i]), e, &first->limited_recall[i],
                      NAN))
            return false;
    }
    return true;
}

static tu_tensor *precision_by_class(const evaluation *e, double only)
{
    tu_tensor *means = tu_tensor_new(TU_F64, TU_SHAPE(e->classes));
    for (int64_t label = 0; means && label < e->classes; label++)
        ((double *)means->data)[label] =
            average(e, &e->results->precision[TU_AREA_ALL], (tu_range){label, label + 1}, only);
    return means;
}

static bool summarise(const evaluation *e, tu_tensor *curves, tu_record *record)
{
    const measures *first = e->results;
    if (!record || !add_by_threshold(record, "ap", e, &first->precision[TU_AREA_ALL]))
        return false;
    record->fields.items[0].is_result = true;
    tu_tensor *thresholds =
        tu_tensor_from(TU_F64, TU_SHAPE(curves->shape.dim[0]), e->options.thresholds);
    return add_by_size(record, "ap", e, first->precision) && add_recalls(record, e) &&
           add_by_size(record, "ar", e, first->recall) &&
           tu_record_add(record, "class_ap", precision_by_class(e, NAN)) &&
           tu_record_add(record, "precision", curves) &&
           tu_record_add(record, "thresholds", thresholds) &&
           tu_record_add(record, "class_ap50", precision_by_class(e, 0.5));
}

/* COCO's three are always there, so that a script finds its fields. */
static void choose_limits(evaluation *e)
{
    for (int64_t limit = 1; limit <= 100; limit *= 10)
        e->limits[e->limit_count++] = limit;
    for (size_t i = 0; i < e->options.limit_count; i++) {
        const int64_t limit = e->options.limits[i];
        if (limit != 1 && limit != 10 && limit != 100)
            e->limits[e->limit_count++] = limit;
    }
}

static bool start_result(const evaluation *e, int64_t detections)
{
    const double *thresholds = e->options.thresholds;
    size_t chosen = 0;
    for (size_t i = 0; i < e->options.threshold_count && thresholds[chosen] != 0.5; i++)
        chosen = thresholds[i] == 0.5 || thresholds[i] < thresholds[chosen] ? i : chosen;
    int64_t *partners = tu_scratch((size_t)detections * sizeof *partners);
    for (int64_t i = 0; partners && i < detections; i++)
        partners[i] = TU_UNJUDGED;
    *e->result = (tu_evaluation){tu_record_new(), chosen, thresholds[chosen], partners};
    return partners;
}

bool tu_evaluate_detections(const tu_instances *truth, const tu_instances *found,
                            int64_t class_count, const tu_evaluation_options *options,
                            tu_evaluation *result)
{
    evaluation e = {.classes = class_count, .options = *options, .result = result};
    /* As np.linspace rounds them, which decides an IoU that is exactly on one. */
    double usual[COCO_THRESHOLDS];
    for (int i = 0; i < COCO_THRESHOLDS; i++)
        usual[i] =
            i == COCO_THRESHOLDS - 1 ? 0.95 : i * ((0.95 - 0.5) / (COCO_THRESHOLDS - 1)) + 0.5;
    if (options->threshold_count == 0) {
        e.options.thresholds = usual;
        e.options.threshold_count = COCO_THRESHOLDS;
    }
    choose_limits(&e);
    const int64_t thresholds = (int64_t)e.options.threshold_count;
    tu_tensor *curves = tu_tensor_new(TU_F64, TU_SHAPE(thresholds, TU_RECALL_STEPS, class_count));
    e.results = tu_alloc((size_t)(class_count * thresholds), sizeof(measures));
    if (!curves || !e.results || !sort_by_class(&e.truth, truth, class_count) ||
        !sort_by_class(&e.found, found, class_count) || !start_result(&e, found->count))
        return false;
    e.curves = curves->data;
    return tu_parallel_for(class_count, evaluate_class, &e) &&
           summarise(&e, curves, result->measures) &&
           tu_find_best_scores(truth, found, class_count, result);
}
