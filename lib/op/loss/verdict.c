#include "op/loss/verdict.h"

#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "core/threads.h"
#include "op/array/along.h"
#include "op/cast.h"
#include "op/layout.h"

enum { SCORES_PER_TASK = 1 << 16 };

/* The tensor is f32 or f64. */
static inline double value_at(const tu_tensor *tensor, int64_t index)
{
    return tensor->dtype == TU_F32 ? ((const float *)tensor->data)[index]
                                   : ((const double *)tensor->data)[index];
}

static tu_tensor *as_floats(tu_tensor *tensor)
{
    return tu_convert(tensor, tu_compute_dtype(tensor->dtype));
}

/* Yes or no */

/* A prediction that is the threshold, as nearly as its own type can say, is not above it. */
static bool find_cut(const tu_metric_options *options, tu_dtype dtype, double *cut)
{
    const double threshold = options->threshold;
    *cut = options->takes_logits ? log(threshold / (1 - threshold)) : threshold;
    if (!tu_is_float(dtype))
        return true;
    const tu_tensor *rounded = tu_convert(tu_tensor_from(TU_F64, TU_SCALAR, cut), dtype);
    if (rounded)
        *cut = tu_real_at(rounded, 0);
    return rounded;
}

static bool judge_binary(const tu_metric_options *options, tu_tensor *x, tu_tensor *target,
                         tu_verdicts *verdicts)
{
    double cut = 0;
    if (!tu_check_spreads(target, &x->shape, "the target") || !find_cut(options, x->dtype, &cut))
        return false;
    const tu_tensor *scores = as_floats(x);
    const tu_tensor *labels = tu_broadcast_to(as_floats(target), &x->shape);
    *verdicts =
        (tu_verdicts){tu_tensor_new(TU_I64, &x->shape), tu_tensor_new(TU_I64, &x->shape), 2};
    if (!scores || !labels || !verdicts->truth || !verdicts->guess)
        return false;
    for (int64_t i = 0; i < x->count; i++) {
        const double label = value_at(labels, i);
        const bool is_ignored = options->ignored.is_set && label == (double)options->ignored.number;
        if (!is_ignored && !(label >= 0))
            return tu_fail("the target is %g at %s, but must be 0 for no and above 0 for yes",
                           label, tu_index_format(&x->shape, i).text);
        ((int64_t *)verdicts->truth->data)[i] = is_ignored ? -1 : label > 0;
        ((int64_t *)verdicts->guess->data)[i] = value_at(scores, i) > cut;
    }
    return true;
}

/* One of several classes */

typedef struct {
    const tu_tensor *scores;
    int64_t classes;
    const int64_t *truth;
    int64_t top;
    int64_t *guess;
} ranking;

/* As for argmax, NaN is the greatest. */
static inline bool is_above(double a, double b)
{
    return a > b || (isnan(a) && !isnan(b));
}

/* How many classes come before this one; of equals, the lower does. */
static int64_t place_of(const ranking *job, int64_t row, int64_t number)
{
    const double own = value_at(job->scores, row * job->classes + number);
    int64_t place = 0;
    for (int64_t k = 0; k < job->classes; k++) {
        const double score = value_at(job->scores, row * job->classes + k);
        place += k < number ? !is_above(own, score) : is_above(score, own);
    }
    return place;
}

/* The truth becomes the guess where it is among the top. */
static bool accept_near_misses(void *context, tu_range rows)
{
    const ranking *job = context;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        if (job->truth[row] >= 0 && place_of(job, row, job->truth[row]) < job->top)
            job->guess[row] = job->truth[row];
    }
    return true;
}

static tu_tensor *rank(tu_tensor *scores, const tu_shape *rows, const tu_tensor *truth, int64_t top)
{
    scores = as_floats(scores);
    tu_tensor *guess = tu_reshape(tu_find_extreme(scores, rows->rank, true), rows);
    if (!guess || top <= 1)
        return guess;
    ranking job = {scores, scores->shape.dim[rows->rank], truth->data, top, guess->data};
    tu_parallel_ranges(guess->count, tu_ceil_div(SCORES_PER_TASK, job.classes), accept_near_misses,
                       &job);
    return guess;
}

/* Else class numbers held as floats would pass for one sample's scores and probabilities. */
static bool check_probabilities(tu_tensor *target)
{
    tu_shape rows = target->shape;
    rows.dim[rows.rank - 1] = 1;
    const tu_tensor *sums = tu_sum_to(as_floats(target), &rows);
    for (int64_t row = 0; sums && row < sums->count; row++) {
        if (!(fabs(value_at(sums, row) - 1) < .02))
            return tu_fail("a target of the prediction's shape %s is probabilities, but a row sums "
                           "to %g; if both are class numbers, use tcast i64 on the prediction",
                           TU_SHAPE_TEXT(&target->shape), value_at(sums, row));
    }
    return sums;
}

static bool judge_scores(const tu_metric_options *options, tu_tensor *x, tu_tensor *target,
                         tu_verdicts *verdicts)
{
    tu_shape rows = x->shape;
    const int64_t classes = rows.rank > 0 ? rows.dim[--rows.rank] : 0;
    const bool has_numbers = tu_shape_equal(&target->shape, &rows);
    if (classes == 0 || !(has_numbers || tu_shape_equal(&target->shape, &x->shape)))
        return tu_fail(
            "the prediction has the shape %s and the target %s; scores go on a last axis "
            "that class numbers lack",
            TU_SHAPE_TEXT(&x->shape), TU_SHAPE_TEXT(&target->shape));
    if (classes == 1)
        return tu_fail("the prediction %s has scores for one class only; use tmetric binary",
                       TU_SHAPE_TEXT(&x->shape));
    if (options->classes && classes > options->classes)
        return tu_fail("there are scores for %" PRId64 " classes, but --classes is %" PRId64,
                       classes, options->classes);
    verdicts->classes = classes;
    if (has_numbers)
        verdicts->truth = tu_class_numbers(target, classes, options->ignored, "the target");
    else if (check_probabilities(target))
        verdicts->truth =
            tu_class_numbers(rank(target, &rows, NULL, 1), classes, options->ignored, "the target");
    return verdicts->truth && (verdicts->guess = rank(x, &rows, verdicts->truth, options->top));
}

static bool judge_numbers(const tu_metric_options *options, tu_tensor *x, tu_tensor *target,
                          tu_verdicts *verdicts)
{
    if (options->top > 1)
        return tu_fail("--top needs scores, but the prediction is class numbers");
    int64_t classes = options->kind == TU_METRIC_CONFUSION ? TU_MOST_CONFUSED_CLASSES : INT64_MAX;
    if (options->classes)
        classes = options->classes;
    return (verdicts->truth = tu_class_numbers(target, classes, options->ignored, "the target")) &&
           (verdicts->guess = tu_class_numbers(x, classes, (tu_ignored){0}, "the prediction"));
}

bool tu_judge_predictions(const tu_metric_options *options, tu_tensor *x, tu_tensor *target,
                          tu_verdicts *verdicts)
{
    *verdicts = (tu_verdicts){0};
    if (!tu_check_real(x, "the prediction") || !tu_check_real(target, "the target"))
        return false;
    if (options->kind == TU_METRIC_BINARY)
        return judge_binary(options, x, target, verdicts);
    const bool is_numbers =
        tu_shape_equal(&x->shape, &target->shape) && (!tu_is_float(x->dtype) || x->shape.rank == 0);
    return (is_numbers ? judge_numbers : judge_scores)(options, x, target, verdicts);
}
