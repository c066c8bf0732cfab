#include "op/loss/operands.h"

#include <inttypes.h>

#include "core/tape.h"
#include "op/cast.h"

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

bool tu_check_real(const tu_tensor *tensor, const char *what)
{
    return !tensor || (tensor->dtype != TU_TEXT && !tu_is_complex(tensor->dtype)) ||
           tu_fail("%s must hold real numbers, not %s", what, tu_dtype_name(tensor->dtype));
}
