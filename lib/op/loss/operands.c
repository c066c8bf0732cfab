#include "op/loss/operands.h"

#include <inttypes.h>

#include "core/element.h"
#include "core/tape.h"
#include "op/array/along.h"
#include "op/array/fold.h"
#include "op/cast.h"
#include "op/layout.h"

tu_tensor *tu_class_numbers(tu_tensor *numbers, int64_t classes, tu_ignored ignored,
                            const char *what)
{
    if (!numbers)
        return NULL;
    const tu_tensor *whole = tu_convert_exactly(tu_tape_detach(numbers), TU_I64);
    if (!whole)
        return tu_fail_in_null("%s must hold class numbers", what);
    tu_tensor *copy = tu_tensor_copy(whole);
    for (int64_t i = 0; copy && i < copy->count; i++) {
        int64_t *number = (int64_t *)copy->data + i;
        if (ignored.is_set && *number == ignored.number)
            *number = -1;
        else if (*number < 0 || *number >= classes)
            return tu_fail_null("%s has the class %" PRId64 " at %s, outside 0...%" PRId64, what,
                                *number, tu_index_format(&copy->shape, i).text, classes - 1);
    }
    return copy;
}

bool tu_shape_spreads(const tu_shape *from, const tu_shape *to)
{
    const int missing = to->rank - from->rank;
    for (int axis = 0; missing >= 0 && axis < from->rank; axis++) {
        if (from->dim[axis] != 1 && from->dim[axis] != to->dim[missing + axis])
            return false;
    }
    return missing >= 0;
}

bool tu_check_spreads(const tu_tensor *operand, const tu_shape *shape, const char *what)
{
    return !operand || tu_shape_spreads(&operand->shape, shape) ||
           tu_fail("%s has the shape %s, which does not broadcast to %s; reshape it with tmath",
                   what, TU_SHAPE_TEXT(&operand->shape), TU_SHAPE_TEXT(shape));
}

bool tu_check_probabilities(tu_tensor *values, tu_tensor *factors, const char *what,
                            const char *cure)
{
    /* Room for the rounding of a resampled mask, and for the steps of tgrad --check. */
    static const double slack = 0x1p-12;
    if (values->count == 0)
        return true;
    TU_SCOPE;
    tu_term *offset =
        TU_APPLY(TU_EW_SUBTRACT, tu_term_of(tu_tape_detach(values)), tu_term_real(.5));
    tu_term *is_outside =
        TU_APPLY(TU_EW_GREATER, TU_APPLY(TU_EW_ABS, offset), tu_term_real(.5 + slack));
    if (factors)
        is_outside =
            TU_APPLY(TU_EW_AND, is_outside, tu_term_truth(tu_term_of(tu_tape_detach(factors))));
    const tu_tensor *any = tu_term_fold(TU_FOLD_MAX, is_outside, (1U << values->shape.rank) - 1);
    if (!any || tu_real_at(any, 0) == 0)
        return any;
    const tu_tensor *first =
        tu_find_extreme(tu_reshape(tu_term_value(is_outside), TU_SHAPE(values->count)), 0, true);
    if (!first)
        return false;
    const int64_t at = *(const int64_t *)first->data;
    return tu_fail("%s must be probabilities from 0 to 1, but has %g at %s; %s", what,
                   tu_real_at(values, at), tu_index_format(&values->shape, at).text, cure);
}

bool tu_has_colours(const tu_tensor *tensor)
{
    const tu_shape *shape = &tensor->shape;
    return (tensor->dtype == TU_U8 || tensor->dtype == TU_U16) && shape->rank >= 3 &&
           shape->dim[shape->rank - 1] >= 2 && shape->dim[shape->rank - 1] <= 4;
}

static bool is_one_hot(const tu_tensor *scores)
{
    const int64_t classes = scores->shape.dim[scores->shape.rank - 1];
    for (int64_t row = 0; row < scores->count; row += classes) {
        double sum = 0;
        for (int64_t k = 0; k < classes; k++)
            sum += tu_real_at(scores, row + k);
        if (sum != 1)
            return false;
    }
    return true;
}

bool tu_check_scores(const tu_tensor *prediction)
{
    return !tu_has_colours(prediction) || is_one_hot(prediction) ||
           tu_fail(
               "the prediction is %s %s: a picture, whose channels are no class scores; take "
               "one with tmath 'x[..., 0]' for class numbers, or use tcast f32 if they are scores",
               tu_dtype_name(prediction->dtype), TU_SHAPE_TEXT(&prediction->shape));
}

bool tu_check_real(const tu_tensor *tensor, const char *what)
{
    return !tensor || (tensor->dtype != TU_TEXT && !tu_is_complex(tensor->dtype)) ||
           tu_fail("%s must hold real numbers, not %s", what, tu_dtype_name(tensor->dtype));
}
