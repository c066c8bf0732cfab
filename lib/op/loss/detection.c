/* The losses of a detector's heads. Their classes count from 1, because 0 is the background. */
#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "core/loop.h"
#include "core/tape.h"
#include "op/cast.h"
#include "op/formula.h"
#include "op/layout.h"
#include "op/loss/terms.h"
#include "op/loss/unreduced.h"

/* Gives an operand with a value for each row or instance the axes that let it broadcast. */
static tu_tensor *with_rank(tu_tensor *leading, int rank)
{
    if (!leading)
        return NULL;
    tu_shape shape = leading->shape;
    while (shape.rank < rank)
        shape.dim[shape.rank++] = 1;
    return tu_reshape(leading, &shape);
}

/* Constant weights that broadcast must not change their meaning when a record happens to have as
 * many rows. */
static bool weighs_rows(const tu_loss_options *options, const tu_unreduced_loss *parts,
                        const tu_shape *rows)
{
    return parts->weights && tu_shape_equal(&parts->weights->shape, rows) &&
           !(options->are_weights_constant && tu_shape_spreads(rows, &parts->x->shape));
}

static bool set_counted(const tu_loss_options *options, tu_unreduced_loss *parts,
                        tu_tensor *is_counted)
{
    const int rank = parts->x->shape.rank;
    parts->counted = with_rank(tu_convert(is_counted, parts->x->dtype), rank);
    if (weighs_rows(options, parts, &is_counted->shape))
        return (parts->weights = with_rank(parts->weights, rank)) && parts->counted;
    return parts->counted;
}

/* As i64. There is one for each row, or one for all. */
static const tu_tensor *read_classes(tu_tensor *classes, const tu_shape *rows)
{
    if (classes->shape.rank > 0 && !tu_shape_equal(&classes->shape, rows))
        return tu_fail_null("--classes has the shape %s, but must have the shape %s",
                            TU_SHAPE_TEXT(&classes->shape), TU_SHAPE_TEXT(rows));
    tu_tensor *numbers = tu_convert_exactly(tu_tape_detach(classes), TU_I64);
    return numbers ? tu_broadcast_to(numbers, rows) : tu_fail_in_null("--classes");
}

bool tu_unreduced_box_loss(const tu_loss_options *options, tu_unreduced_loss *parts)
{
    tu_shape rows = parts->x->shape;
    if (rows.rank-- == 0)
        return tu_fail("the prediction must be rows of coordinates, not a scalar");
    const tu_tensor *classes = read_classes(options->classes, &rows);
    tu_tensor *is_object = classes ? tu_tensor_new(TU_BOOL, &rows) : NULL;
    if (!is_object)
        return false;
    for (int64_t i = 0; i < classes->count; i++)
        ((bool *)is_object->data)[i] = ((const int64_t *)classes->data)[i] > 0;
    parts->term.kind = TU_TERM_HUBER;
    return set_counted(options, parts, is_object);
}

/* Copies each instance's channel from M,H,W,K to M,H,W, or back. */
static void copy_channels(tu_tensor *all, tu_tensor *chosen, const tu_tensor *channels, bool back)
{
    const int64_t pixels = tu_shape_product(&chosen->shape, 1, 3);
    const int64_t item = (int64_t)all->item_size;
    const int64_t steps[] = {item, all->shape.dim[3] * item};
    for (int64_t m = 0; pixels > 0 && m < channels->count; m++) {
        const int64_t channel = ((const int64_t *)channels->data)[m];
        char *const sides[] = {(char *)chosen->data + m * pixels * steps[0],
                               (char *)all->data + m * pixels * steps[1] + channel * item};
        tu_loop loop = {.shape = *TU_SHAPE(pixels)};
        tu_loop_add_strided(&loop, sides[back], &steps[back]);
        tu_loop_add_strided(&loop, sides[!back], &steps[!back]);
        tu_loop_copy(&loop, all->item_size);
    }
}

static bool choose_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_tensor_zeros(step->dy->dtype, &step->inputs[0]->shape);
    if (dx[0])
        copy_channels(dx[0], step->dy, step->inputs[1], true);
    return dx[0];
}

static tu_tensor *choose_channels(tu_tensor *x, tu_tensor *channels, const tu_shape *shape)
{
    tu_tensor *chosen = channels ? tu_tensor_like(x, shape) : NULL;
    if (!chosen)
        return NULL;
    copy_channels(x, chosen, channels, false);
    return tu_tape_record(chosen,
                          &(tu_operation){"tloss mask", choose_backward, TU_INPUTS(x, channels)});
}

static tu_tensor *find_present(tu_tensor *target)
{
    const int64_t pixels = tu_shape_product(&target->shape, 1, 3);
    const tu_tensor *is_set = tu_convert(tu_tape_detach(target), TU_BOOL);
    tu_tensor *present = is_set ? tu_tensor_zeros(TU_BOOL, TU_SHAPE(target->shape.dim[0])) : NULL;
    for (int64_t m = 0; present && m < present->count; m++) {
        for (int64_t i = 0; i < pixels; i++)
            ((bool *)present->data)[m] |= ((const bool *)is_set->data)[m * pixels + i];
    }
    return present;
}

/* An instance with an empty target may be of the background or below it, as padding is. */
static tu_tensor *find_channels(tu_tensor *classes, const tu_tensor *present, int64_t count)
{
    tu_tensor *channels = tu_tensor_zeros(TU_I64, &present->shape);
    if (!classes || !channels)
        return channels;
    const tu_tensor *numbers = read_classes(classes, &present->shape);
    for (int64_t m = 0; numbers && m < numbers->count; m++) {
        const int64_t number = ((const int64_t *)numbers->data)[m];
        if (number > count)
            return tu_fail_null("instance %" PRId64 " has the class %" PRId64
                                ", but there are %" PRId64 " channels",
                                m, number, count);
        if (number < 1 && ((const bool *)present->data)[m])
            return tu_fail_null("instance %" PRId64 " has a target but the class %" PRId64
                                ", which is the background; classes count from 1",
                                m, number);
        ((int64_t *)channels->data)[m] = tu_max(1, number) - 1;
    }
    return numbers ? channels : NULL;
}

static double sigmoid(const double *in, double *slopes)
{
    const double value = 1 / (1 + exp(-in[0]));
    if (slopes)
        slopes[0] = value * (1 - value);
    return value;
}

/* With no target at all there are no terms either, and the loss is 0. */
static double one_if_zero(const double *in, double *slopes)
{
    if (slopes && in[0] != 0)
        slopes[0] = 1;
    return in[0] != 0 ? in[0] : 1;
}

/* Of the sums of p + t and of |p - t|: twice the sum of minima is their difference, and twice that
 * of maxima is their sum. */
static double overlap_ratio(const double *in, double *slopes)
{
    const double maxima = in[0] + in[1];
    if (maxima == 0)
        return 0;
    if (slopes) {
        slopes[0] = 2 * in[1] / (maxima * maxima);
        slopes[1] = -2 * in[0] / (maxima * maxima);
    }
    return (in[0] - in[1]) / maxima;
}

static tu_tensor *soft_iou(tu_tensor *p, tu_tensor *t, tu_dtype dtype)
{
    p = tu_convert(p, TU_F64);
    t = tu_convert(t, TU_F64);
    tu_tensor *both = tu_formula_add(tu_sum_to(p, TU_SCALAR), tu_sum_to(t, TU_SCALAR));
    tu_tensor *apart = tu_terms_total(&(tu_loss_term){TU_TERM_ABSOLUTE}, p, t, 1);
    return tu_formula_apply(TU_FORMULA(overlap_ratio, both, apart), dtype);
}

bool tu_unreduced_mask_loss(const tu_loss_options *options, tu_unreduced_loss *parts,
                            tu_tensor **iou)
{
    const tu_shape shape = parts->x->shape;
    if (shape.rank != 4 || shape.dim[3] == 0 ||
        !tu_shape_equal(&parts->t->shape, TU_SHAPE(shape.dim[0], shape.dim[1], shape.dim[2])))
        return tu_fail("the prediction must be M,H,W,K and the target M,H,W, not %s and %s",
                       TU_SHAPE_TEXT(&shape), TU_SHAPE_TEXT(&parts->t->shape));
    tu_tensor *present = find_present(parts->t);
    if (!present)
        return false;
    parts->x = choose_channels(parts->x, find_channels(options->classes, present, shape.dim[3]),
                               &parts->t->shape);
    if (!parts->x || !set_counted(options, parts, present))
        return false;
    const bool is_squared = options->is_squared;
    parts->term.kind = is_squared ? TU_TERM_SQUARED : TU_TERM_SIGMOID_CE;
    parts->predicted_shares = is_squared ? parts->x : NULL;
    parts->true_shares = parts->t;
    tu_tensor *area = tu_sum_to(parts->t, TU_SCALAR);
    parts->divisor = tu_formula_apply(
        TU_FORMULA(one_if_zero, is_squared ? tu_formula_add(area, area) : area), TU_F64);
    *iou = soft_iou(is_squared ? tu_weigh(parts->x, parts->counted)
                               : tu_formula_apply(TU_FORMULA(sigmoid, parts->x), TU_F64),
                    parts->t, parts->x->dtype);
    return parts->divisor && *iou;
}
