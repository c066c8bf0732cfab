#include "op/layer/dropout.h"

#include "op/array/create.h"
#include "op/array/notation.h"

tu_term *tu_dropout(tu_term *x, double ratio, const tu_random *random, tu_term **kept)
{
    if (!x)
        return NULL;
    if (!(ratio >= 0 && ratio <= 1))
        return tu_fail_null("the share to drop must be from 0 to 1, not %g", ratio);
    tu_term *draws = tu_term_of(tu_draw_tensor(random, &x->shape, false));
    /* The tape then holds a byte for each element, and not its draw. */
    tu_term *mask =
        tu_term_of(tu_term_value(TU_APPLY(TU_EW_GREATER_EQUAL, draws, tu_term_real(ratio))));
    if (kept)
        *kept = mask;
    return TU_NOTATION("where(a, b * c, 0)", mask, x,
                       tu_term_real(ratio < 1 ? 1 / (1 - ratio) : 0));
}
