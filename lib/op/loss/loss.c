#include "op/loss/loss.h"

#include "core/element.h"
#include "op/cast.h"
#include "op/formula.h"
#include "op/layout.h"
#include "op/loss/terms.h"
#include "op/loss/unreduced.h"

static tu_tensor *constant(double value, tu_dtype dtype)
{
    return tu_convert(tu_tensor_from(TU_F64, TU_SCALAR, &value), dtype);
}

/* For a loss whose terms are computed already. */
static bool set_terms(tu_unreduced_loss *parts, tu_tensor *terms)
{
    parts->term.kind = TU_TERM_PRODUCT;
    parts->x = terms;
    parts->t = terms ? constant(1, terms->dtype) : NULL;
    return parts->t;
}

/* Shapes that both had to grow, such as (N, 1) and (N,), would pair everything with everything. */
static bool broadcast_pair(tu_unreduced_loss *parts)
{
    if (tu_shape_spreads(&parts->t->shape, &parts->x->shape))
        return (parts->t = tu_broadcast_to(parts->t, &parts->x->shape));
    if (tu_shape_spreads(&parts->x->shape, &parts->t->shape))
        return (parts->x = tu_broadcast_to(parts->x, &parts->t->shape));
    return tu_fail("the prediction has the shape %s and the target %s, and neither broadcasts to "
                   "the other; reshape one with tmath",
                   TU_SHAPE_TEXT(&parts->x->shape), TU_SHAPE_TEXT(&parts->t->shape));
}

static tu_tensor *labelled_rows(const tu_tensor *labels, tu_dtype dtype)
{
    tu_tensor *counted = tu_tensor_new(TU_BOOL, &labels->shape);
    for (int64_t i = 0; counted && i < counted->count; i++)
        ((bool *)counted->data)[i] = ((const int64_t *)labels->data)[i] >= 0;
    return tu_convert(counted, dtype);
}

static bool softmax_parts(const tu_loss_options *options, tu_unreduced_loss *parts)
{
    tu_tensor *logits = parts->x;
    tu_tensor *target = options->target;
    tu_shape rows = logits->shape;
    if (rows.rank == 0 || rows.dim[--rows.rank] == 0)
        return tu_fail("the prediction needs classes on its last axis, but has the shape %s",
                       TU_SHAPE_TEXT(&logits->shape));
    if (tu_shape_equal(&target->shape, &logits->shape)) {
        if (options->ignored.is_set)
            return tu_fail("--ignore needs class numbers, but the target is probabilities");
        parts->true_shares = parts->t;
        parts->kept_axes = logits->shape;
        parts->kept_axes.dim[rows.rank] = 1;
        return set_terms(parts, tu_cross_entropy(logits, parts->t, options->smoothing));
    }
    if (target->shape.rank > 0 && !tu_shape_equal(&target->shape, &rows))
        return tu_fail("the target has the shape %s, but must be class numbers of shape %s or "
                       "probabilities of shape %s",
                       TU_SHAPE_TEXT(&target->shape), TU_SHAPE_TEXT(&rows),
                       TU_SHAPE_TEXT(&logits->shape));
    tu_tensor *labels = tu_broadcast_to(
        tu_class_numbers(target, logits->shape.dim[rows.rank], options->ignored, "the target"),
        &rows);
    if (labels && options->ignored.is_set &&
        !(parts->counted = labelled_rows(labels, logits->dtype)))
        return false;
    return set_terms(parts, tu_cross_entropy(logits, labels, options->smoothing));
}

/* Of the overlap, the two sizes together, the smoothing and eps. */
static double dice(const double *in, double *slopes)
{
    const double whole = in[1] + in[2] + in[3];
    const double score = (2 * in[0] + in[2]) / whole;
    if (slopes) {
        slopes[0] = -2 / whole;
        slopes[1] = score / whole;
    }
    return 1 - score;
}

static bool dice_parts(const tu_loss_options *options, tu_unreduced_loss *parts)
{
    const tu_shape *shape = &parts->x->shape;
    unsigned summed = options->axis_count ? 0 : ~0U;
    for (size_t i = 0; i < options->axis_count; i++) {
        int axis = 0;
        if (!tu_shape_axis(shape, options->axes[i], &axis))
            return tu_fail_in("--axes");
        summed |= 1U << axis;
    }
    tu_shape sums = *shape;
    tu_shape terms = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (summed >> axis & 1)
            sums.dim[axis] = 1;
        else
            terms.dim[terms.rank++] = shape->dim[axis];
    }
    parts->predicted_shares = parts->x;
    parts->true_shares = parts->t;
    parts->kept_axes = sums;
    tu_tensor *overlap = tu_sum_to(tu_weigh(parts->x, parts->t), &sums);
    tu_tensor *size = tu_formula_add(tu_sum_to(parts->x, &sums), tu_sum_to(parts->t, &sums));
    const tu_formula *formula =
        TU_FORMULA(dice, overlap, size, constant(options->smoothing, TU_F64),
                   constant(options->term.eps, TU_F64));
    return set_terms(parts, tu_reshape(tu_formula_apply(formula, parts->x->dtype), &terms));
}

static bool element_parts(tu_loss_kind kind, tu_unreduced_loss *parts)
{
    static const tu_loss_term_kind terms[] = {
        [TU_LOSS_MSE] = TU_TERM_SQUARED,           [TU_LOSS_MAE] = TU_TERM_ABSOLUTE,
        [TU_LOSS_HUBER] = TU_TERM_HUBER,           [TU_LOSS_BCE] = TU_TERM_BCE,
        [TU_LOSS_SIGMOID_CE] = TU_TERM_SIGMOID_CE, [TU_LOSS_FOCAL] = TU_TERM_FOCAL};
    parts->term.kind = terms[kind];
    if (kind == TU_LOSS_BCE)
        parts->predicted_shares = parts->x;
    if (kind == TU_LOSS_BCE || kind == TU_LOSS_SIGMOID_CE || kind == TU_LOSS_FOCAL)
        parts->true_shares = parts->t;
    return true;
}

static bool find_parts(const tu_loss_options *options, tu_unreduced_loss *parts, tu_tensor **iou)
{
    switch (options->kind) {
    case TU_LOSS_SOFTMAX_CE:
        return softmax_parts(options, parts);
    case TU_LOSS_DICE:
        return broadcast_pair(parts) && dice_parts(options, parts);
    case TU_LOSS_BOX:
        return broadcast_pair(parts) && tu_unreduced_box_loss(options, parts);
    case TU_LOSS_MASK:
        return tu_unreduced_mask_loss(options, parts, iou);
    default:
        return broadcast_pair(parts) && element_parts(options->kind, parts);
    }
}

/* What a factor of 0 leaves out may be anything, such as 255 for the pixels to ignore. */
static bool check_shares(const tu_unreduced_loss *parts, tu_tensor *factors)
{
    if (!parts->true_shares)
        return true;
    if (factors && parts->kept_axes.rank > 0 &&
        !(factors = tu_reshape(tu_broadcast_to(factors, &parts->x->shape), &parts->kept_axes)))
        return false;
    return tu_check_probabilities(parts->true_shares, factors, "the target",
                                  "tcast f32 --rescale scales a mask of 0 and 255, and --weights "
                                  "of 0 leave terms out") &&
           (!parts->predicted_shares ||
            tu_check_probabilities(parts->predicted_shares, factors, "the prediction",
                                   "logits need tmath 'sigmoid(x)', and a picture tcast f32 "
                                   "--rescale"));
}

/* How many of `count` terms get a factor other than 0, once the factors are broadcast. */
static int64_t count_nonzero(const tu_tensor *factors, int64_t count)
{
    if (!factors || count == 0)
        return count;
    int64_t found = 0;
    for (int64_t i = 0; i < factors->count; i++)
        found += factors->dtype == TU_F32 ? ((const float *)factors->data)[i] != 0
                                          : ((const double *)factors->data)[i] != 0;
    return found * (count / factors->count);
}

static tu_tensor *reduce(tu_unreduced_loss parts, tu_loss_reduction reduction)
{
    tu_tensor *factors = parts.weights ? parts.weights : parts.counted;
    if (!tu_check_spreads(parts.weights, &parts.x->shape, "--weights") ||
        (parts.weights && parts.counted && !(factors = tu_weigh(parts.weights, parts.counted))) ||
        !check_shares(&parts, factors))
        return NULL;
    int64_t divisor = 1;
    if (reduction == TU_LOSS_MEAN)
        divisor = count_nonzero(parts.counted, parts.x->count);
    else if (reduction == TU_LOSS_NONZERO)
        divisor = tu_max(1, count_nonzero(factors, parts.x->count));
    if (factors)
        parts = (tu_unreduced_loss){
            {TU_TERM_PRODUCT}, tu_terms(&parts.term, parts.x, parts.t), factors};
    if (reduction == TU_LOSS_UNREDUCED)
        return tu_terms(&parts.term, parts.x, parts.t);
    return tu_terms_total(&parts.term, parts.x, parts.t, (double)divisor);
}

static tu_tensor *normalize(tu_tensor *loss, tu_tensor *normalizer)
{
    if (!loss || !normalizer)
        return loss;
    if (normalizer->count != 1)
        return tu_fail_null("--normalizer must be one number, but has the shape %s",
                            TU_SHAPE_TEXT(&normalizer->shape));
    if (tu_real_at(normalizer, 0) == 0)
        return tu_fail_null("--normalizer is 0");
    return tu_formula_divide(loss, tu_convert(tu_reshape(normalizer, TU_SCALAR), loss->dtype));
}

tu_tensor *tu_loss(tu_tensor *x, const tu_loss_options *options, tu_tensor **iou)
{
    if (!tu_check_real(x, "the prediction") || !tu_check_real(options->target, "the target") ||
        !tu_check_real(options->weights, "--weights") ||
        !tu_check_real(options->normalizer, "--normalizer") ||
        (options->kind == TU_LOSS_SOFTMAX_CE && !tu_check_scores(x)))
        return NULL;
    const tu_dtype dtype = tu_compute_dtype(x->dtype);
    tu_unreduced_loss parts = {.term = options->term,
                               .x = tu_convert(x, dtype),
                               .t = tu_convert(options->target, dtype),
                               .weights = tu_convert(options->weights, dtype)};
    if (!parts.x || !parts.t || (options->weights && !parts.weights) ||
        !find_parts(options, &parts, iou))
        return NULL;
    tu_tensor *loss = reduce(parts, options->reduction);
    return normalize(parts.divisor ? tu_formula_divide(loss, parts.divisor) : loss,
                     options->normalizer);
}
