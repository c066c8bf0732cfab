#include <inttypes.h>

#include "expr/builtins.h"
#include "op/array/text.h"

enum { WIDEST_NUMBER = 255 };

static bool is_text(tu_value *value)
{
    const tu_term *term = tu_value_term(value);
    return term && term->dtype == TU_TEXT;
}

static bool are_both_text(tu_value *a, tu_value *b)
{
    const tu_term *other = tu_value_term(is_text(a) ? b : a);
    return other && (other->dtype == TU_TEXT ||
                     tu_fail("text does not mix with %s; str(x) makes text of numbers",
                             tu_dtype_name(other->dtype)));
}

tu_value *tu_call_add(const tu_arguments *call)
{
    tu_value *a = call->values[0];
    tu_value *b = call->values[1];
    if (!is_text(a) && !is_text(b))
        return tu_call_elementwise(call);
    return are_both_text(a, b) ? tu_value_of(tu_join_text(tu_value_tensor(a), tu_value_tensor(b)))
                               : NULL;
}

tu_value *tu_call_where(const tu_arguments *call)
{
    tu_value *a = call->values[1];
    tu_value *b = call->values[2];
    if (!is_text(a) && !is_text(b))
        return tu_call_elementwise(call);
    const tu_tensor *condition = tu_term_value(tu_term_truth(tu_value_term(call->values[0])));
    return condition && are_both_text(a, b)
               ? tu_value_of(tu_choose_text(condition, tu_value_tensor(a), tu_value_tensor(b)))
               : NULL;
}

tu_value *tu_call_str(const tu_arguments *call)
{
    int64_t width = 0;
    if (!tu_argument_integer(call, 1, &width))
        return NULL;
    if (width < 0 || width > WIDEST_NUMBER)
        return tu_fail_null("the width is from 0 to %d, not %" PRId64, WIDEST_NUMBER, width);
    if (is_text(call->values[0]))
        return width == 0 ? call->values[0] : tu_fail_null("only numbers take a width");
    return tu_value_of(tu_numbers_as_text(tu_value_tensor(call->values[0]), width));
}
