#include "op/loss/metric.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "op/cast.h"
#include "op/layout.h"
#include "op/loss/verdict.h"

/* Counts are doubles, which are exact far beyond any stream's length. */
struct tu_metric {
    tu_object object;
    tu_metric_options options;
    bool is_weighted;
    double right;
    double all;
    int64_t classes;
    tu_tensor *matrix; /* Square, with room for at least that many. Accuracy needs none. */
};

static void destroy(void *object)
{
    tu_release(((tu_metric *)object)->matrix);
}

static double *cell(const tu_tensor *matrix, int64_t truth, int64_t guess)
{
    return (double *)matrix->data + truth * matrix->shape.dim[1] + guess;
}

static tu_tensor *resized(const tu_metric *metric, int64_t size)
{
    tu_tensor *matrix = tu_tensor_zeros(TU_F64, TU_SHAPE(size, size));
    for (int64_t row = 0; matrix && row < metric->classes; row++)
        memcpy(cell(matrix, row, 0), cell(metric->matrix, row, 0),
               (size_t)metric->classes * sizeof(double));
    return matrix;
}

static bool make_room(tu_metric *metric, int64_t classes)
{
    if (classes > TU_MOST_CONFUSED_CLASSES)
        return tu_fail("a confusion matrix has at most %d classes, not %" PRId64,
                       TU_MOST_CONFUSED_CLASSES, classes);
    if (!metric->matrix || classes > metric->matrix->shape.dim[0]) {
        tu_tensor *larger = resized(metric, tu_max(classes, metric->classes * 5 / 4));
        if (!larger)
            return false;
        tu_release(metric->matrix);
        metric->matrix = tu_retain(larger);
    }
    metric->classes = tu_max(metric->classes, classes);
    return true;
}

tu_metric *tu_metric_new(const tu_metric_options *options)
{
    tu_metric *metric = tu_object_new(sizeof *metric, destroy);
    if (!metric)
        return NULL;
    metric->options = *options;
    if (options->kind == TU_METRIC_ACCURACY)
        return metric;
    return make_room(metric, options->kind == TU_METRIC_BINARY ? 2 : options->classes) ? metric
                                                                                       : NULL;
}

static int64_t classes_seen(const tu_verdicts *verdicts)
{
    const int64_t *truth = verdicts->truth->data;
    const int64_t *guess = verdicts->guess->data;
    int64_t classes = verdicts->classes;
    for (int64_t i = 0; !verdicts->classes && i < verdicts->truth->count; i++) {
        if (truth[i] >= 0)
            classes = tu_max(classes, 1 + tu_max(truth[i], guess[i]));
    }
    return classes;
}

/* A sample that is left out may have any weight. */
static bool check_weights(const tu_tensor *weights, const tu_tensor *truth)
{
    for (int64_t i = 0; weights && i < weights->count; i++) {
        const double weight = ((const double *)weights->data)[i];
        if (!(isfinite(weight) && weight >= 0) && ((const int64_t *)truth->data)[i] >= 0)
            return tu_fail("--weights must be finite and at least 0, not %g at %s", weight,
                           tu_index_format(&weights->shape, i).text);
    }
    return true;
}

bool tu_metric_add(tu_metric *metric, tu_tensor *x, tu_tensor *target, tu_tensor *weights)
{
    tu_verdicts verdicts;
    if (!tu_judge_predictions(&metric->options, x, target, &verdicts) ||
        !tu_check_spreads(weights, &verdicts.truth->shape, "--weights") ||
        (weights &&
         !(weights = tu_broadcast_to(tu_convert(weights, TU_F64), &verdicts.truth->shape))) ||
        !check_weights(weights, verdicts.truth) ||
        (metric->matrix && !make_room(metric, classes_seen(&verdicts))))
        return false;
    metric->is_weighted |= weights != NULL;
    const int64_t *truth = verdicts.truth->data;
    const int64_t *guess = verdicts.guess->data;
    for (int64_t i = 0; i < verdicts.truth->count; i++) {
        const double weight = weights ? ((const double *)weights->data)[i] : 1;
        if (truth[i] < 0)
            continue;
        metric->all += weight;
        metric->right += truth[i] == guess[i] ? weight : 0;
        if (metric->matrix)
            *cell(metric->matrix, truth[i], guess[i]) += weight;
    }
    return true;
}

static tu_tensor *scalar(double value)
{
    return tu_tensor_from(TU_F64, TU_SCALAR, &value);
}

static tu_tensor *as_counts(const tu_metric *metric, tu_tensor *counts)
{
    return metric->is_weighted ? counts : tu_convert(counts, TU_I64);
}

static double share(double part, double whole)
{
    return whole == 0 ? 0 : part / whole;
}

/* A class that is ignored can never be right, so it does not count even if it is predicted. */
static double mean_iou(const tu_metric *metric, const double *truths, const double *guesses)
{
    const tu_ignored *ignored = &metric->options.ignored;
    double sum = 0;
    double count = 0;
    for (int64_t k = 0; k < metric->classes; k++) {
        const double hits = *cell(metric->matrix, k, k);
        if (truths[k] + guesses[k] == 0 || (ignored->is_set && k == ignored->number))
            continue;
        sum += hits / (truths[k] + guesses[k] - hits);
        count++;
    }
    return count == 0 ? NAN : sum / count;
}

/* For each class; or, for yes or no, for yes alone. */
static bool add_class_figures(tu_record *record, const tu_metric *metric, tu_tensor *matrix)
{
    static const char *const names[] = {"precision", "recall", "f1", "iou"};
    const int64_t classes = metric->classes;
    const tu_tensor *truths = tu_sum_to(matrix, TU_SHAPE(classes, 1));
    const tu_tensor *guesses = tu_sum_to(matrix, TU_SHAPE(1, classes));
    const tu_tensor *table = tu_tensor_new(TU_F64, TU_SHAPE(TU_COUNT(names), classes));
    if (!truths || !guesses || !table)
        return false;
    for (int64_t k = 0; k < classes; k++) {
        const double hits = *cell(matrix, k, k);
        const double actual = *cell(truths, k, 0);
        const double claimed = *cell(guesses, 0, k);
        *cell(table, 0, k) = share(hits, claimed);
        *cell(table, 1, k) = share(hits, actual);
        *cell(table, 2, k) = share(2 * hits, actual + claimed);
        *cell(table, 3, k) = share(hits, actual + claimed - hits);
    }
    const bool is_binary = metric->options.kind == TU_METRIC_BINARY;
    for (size_t i = 0; i < TU_COUNT(names); i++) {
        tu_tensor *row = tu_tensor_row(table, (int64_t)i);
        if (!tu_record_set(record, names[i], is_binary ? tu_tensor_row(row, 1) : row))
            return false;
    }
    return is_binary ||
           (tu_record_set(record, "support",
                          as_counts(metric, tu_tensor_view(truths, 0, TU_SHAPE(classes)))) &&
            tu_record_set(record, "miou", scalar(mean_iou(metric, truths->data, guesses->data))));
}

static bool add_outcomes(tu_record *record, const tu_metric *metric)
{
    const tu_tensor *matrix = metric->matrix;
    return tu_record_set(record, "tp", as_counts(metric, scalar(*cell(matrix, 1, 1)))) &&
           tu_record_set(record, "fp", as_counts(metric, scalar(*cell(matrix, 0, 1)))) &&
           tu_record_set(record, "tn", as_counts(metric, scalar(*cell(matrix, 0, 0)))) &&
           tu_record_set(record, "fn", as_counts(metric, scalar(*cell(matrix, 1, 0))));
}

tu_record *tu_metric_figures(const tu_metric *metric)
{
    const tu_metric_kind kind = metric->options.kind;
    tu_record *record = tu_record_new();
    tu_tensor *matrix = resized(metric, metric->classes);
    tu_tensor *accuracy = scalar(metric->all == 0 ? NAN : metric->right / metric->all);
    if (!record || !matrix || (kind == TU_METRIC_BINARY && !add_outcomes(record, metric)))
        return NULL;
    const bool has_result =
        kind == TU_METRIC_CONFUSION
            ? tu_record_set_result(record, "confusion", as_counts(metric, matrix)) &&
                  tu_record_set(record, "accuracy", accuracy)
            : tu_record_set_result(record, "accuracy", accuracy);
    return has_result && (kind == TU_METRIC_ACCURACY || add_class_figures(record, metric, matrix))
               ? record
               : NULL;
}
