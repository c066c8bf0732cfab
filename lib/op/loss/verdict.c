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

/* A resampled probability may overshoot by up to a half, and the numbers in a mask of classes or
 * instances stay low. Logits go further out, and a grey picture of probabilities higher. */
static bool suits_default_threshold(tu_dtype dtype, double score)
{
    if (dtype == TU_U8)
        return score <= INT8_MAX || score == UINT8_MAX;
    return !tu_is_float(dtype) || !(fabs(score - .5) > 1);
}

static bool refuse_default_threshold(const tu_tensor *x, int64_t at)
{
    return tu_fail("the prediction is %g at %s, so neither probabilities nor a mask; give %s",
                   tu_real_at(x, at), tu_index_format(&x->shape, at).text,
                   x->dtype == TU_U8 ? "a --threshold, such as 127 for shades of grey"
                                     : "--logits, or a --threshold");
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
        if (!is_ignored && !(label == 0 || label > .5))
            return tu_fail("the target is %g at %s, but must be 0 for no and above .5 for yes; "
                           "tmath can compare it with a threshold",
                           label, tu_index_format(&x->shape, i).text);
        const double score = value_at(scores, i);
        if (options->takes_probabilities && !is_ignored &&
            !suits_default_threshold(x->dtype, score))
            return refuse_default_threshold(x, i);
        ((int64_t *)verdicts->truth->data)[i] = is_ignored ? -1 : label > 0;
        ((int64_t *)verdicts->guess->data)[i] = score > cut;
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
static bool check_rows(tu_tensor *target)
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

/* Once it is floats, a grey picture in RGB or RGBA is told by its values. */
static bool check_not_grey(tu_tensor *x)
{
    const int64_t channels = x->shape.dim[x->shape.rank - 1];
    if (x->shape.rank < 3 || channels < 3 || channels > 4)
        return true;
    const tu_tensor *values = as_floats(x);
    bool varies = false;
    for (int64_t i = 0; values && i < values->count; i += channels) {
        const double grey = value_at(values, i);
        if (value_at(values, i + 1) != grey || value_at(values, i + 2) != grey)
            return true;
        varies |= grey != value_at(values, 0);
    }
    return values &&
           (!varies || tu_fail("the prediction's first three channels are equal: a grey picture, "
                               "not class scores; take one with tmath 'cast(x[..., 0], \"i64\")'"));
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
    if (!tu_check_scores(x) || !check_not_grey(x))
        return false;
    verdicts->classes = classes;
    if (has_numbers)
        verdicts->truth = tu_class_numbers(target, classes, options->ignored, "the target");
    else if (check_rows(target))
        verdicts->truth =
            tu_class_numbers(rank(target, &rows, NULL, 1), classes, options->ignored, "the target");
    return verdicts->truth && (verdicts->guess = rank(x, &rows, verdicts->truth, options->top));
}

/* Two or four on the last axis are as likely to be slices, unless the last is an opaque alpha. */
static bool is_colour_picture(const tu_tensor *x)
{
    if (!tu_has_colours(x))
        return false;
    const int64_t channels = x->shape.dim[x->shape.rank - 1];
    const double opaque = x->dtype == TU_U8 ? UINT8_MAX : UINT16_MAX;
    bool found = channels == 3;
    for (int64_t i = channels - 1; !found && i < x->count; i += channels)
        found = tu_real_at(x, i) == opaque;
    return found;
}

static bool judge_numbers(const tu_metric_options *options, tu_tensor *x, tu_tensor *target,
                          tu_verdicts *verdicts)
{
    if (options->top > 1)
        return tu_fail("--top needs scores, but the prediction is class numbers");
    if (tu_has_colours(target) && is_colour_picture(x))
        return tu_fail("the prediction and the target are pictures of shape %s, whose channels "
                       "would count as samples; take one of each, or use tcast i64 if they are",
                       TU_SHAPE_TEXT(&x->shape));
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
