#include "op/array/along.h"
#include "op/array/term.h"
#include "op/array/view.h"

static tu_term *without_one(tu_tensor *x, int axis, bool is_first)
{
    const int64_t left = tu_max(x->shape.dim[axis] - 1, 0);
    tu_view view = tu_view_of(x);
    tu_view_narrow(&view, axis, is_first && left > 0, left, 1);
    return tu_term_of(tu_view_tensor(&view));
}

tu_tensor *tu_differences(tu_tensor *x, int axis, int64_t times)
{
    if (!x)
        return NULL;
    const tu_elementwise op = x->dtype == TU_BOOL ? TU_EW_XOR : TU_EW_SUBTRACT;
    tu_tensor *held = tu_retain(x);
    for (times = tu_min(times, x->shape.dim[axis] + 1); held && times > 0; times--) {
        TU_SCOPE;
        tu_tensor *last = tu_adopt(held);
        held = last ? tu_retain(tu_term_value(TU_APPLY(op, without_one(last, axis, true),
                                                       without_one(last, axis, false))))
                    : NULL;
    }
    return held ? tu_adopt(held) : NULL;
}
