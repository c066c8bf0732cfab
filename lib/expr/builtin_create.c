#include <math.h>

#include "expr/builtins.h"
#include "op/array/create.h"
#include "op/array/notation.h"
#include "op/array/take.h"
#include "op/cast.h"
#include "op/layout.h"

/* The last parameter is dtype; None means `usual`. */
static tu_tensor *typed(const tu_arguments *call, tu_term *term, tu_dtype usual)
{
    const size_t last = call->syntax->children.count - 1;
    if (!term || (!tu_argument_is_none(call, last) && !tu_argument_dtype(call, last, &usual)))
        return NULL;
    return tu_term_value_as(term, usual);
}

tu_value *tu_call_constant(const tu_arguments *call)
{
    tu_shape shape;
    if (!tu_argument_shape(call, 0, &shape))
        return NULL;
    return tu_value_of(
        tu_broadcast_to(typed(call, tu_term_integer(call->variant), TU_F32), &shape));
}

tu_value *tu_call_constant_like(const tu_arguments *call)
{
    const tu_term *x = tu_argument_term(call, 0);
    if (!x)
        return NULL;
    tu_value *like = tu_value_of(
        tu_broadcast_to(typed(call, tu_term_integer(call->variant), x->dtype), &x->shape));
    return x->is_weak && tu_argument_is_none(call, 1) ? tu_value_weakened(like) : like;
}

tu_value *tu_call_full(const tu_arguments *call)
{
    tu_shape shape;
    tu_term *value = tu_argument_term(call, 1);
    if (!value || !tu_argument_shape(call, 0, &shape))
        return NULL;
    tu_dtype dtype = value->dtype;
    if (tu_is_integer(dtype))
        dtype = tu_convert_exactly(tu_term_value(value), TU_F32) ? TU_F32 : dtype;
    else if (value->is_weak && tu_is_inexact(dtype))
        dtype = tu_is_complex(dtype) ? TU_C64 : TU_F32;
    return tu_value_of(tu_broadcast_to(typed(call, value, dtype), &shape));
}

static tu_term *counting(int64_t length)
{
    return tu_term_of(tu_positions_along(1, 0, length));
}

/* A long double holds any i64. */
static bool range_bound(const tu_arguments *call, size_t index, bool is_whole, long double *bound)
{
    int64_t integer = 0;
    double real = 0;
    if (is_whole ? !tu_argument_integer(call, index, &integer)
                 : !tu_argument_real(call, index, &real))
        return false;
    *bound = is_whole ? (long double)integer : real;
    return true;
}

tu_value *tu_call_arange(const tu_arguments *call)
{
    const bool has_start = !tu_argument_is_none(call, 1);
    bool is_whole = true;
    for (size_t i = 0; i < 3; i++)
        is_whole &= !tu_value_term(call->values[i]) || !tu_is_inexact(call->values[i]->term->dtype);
    long double start = 0;
    long double stop = 0;
    long double step = 0;
    if ((has_start && !range_bound(call, 0, is_whole, &start)) ||
        !range_bound(call, has_start, is_whole, &stop) || !range_bound(call, 2, is_whole, &step))
        return NULL;
    const double length = ceil((double)(stop - start) / (double)step);
    if (step == 0 || !(length < 0x1p56))
        return tu_fail_null("the range has no end");
    tu_term *values =
        TU_NOTATION("a * b + c", counting((int64_t)fmax(length, 0)),
                    is_whole ? tu_term_integer((int64_t)step) : tu_term_real((double)step),
                    is_whole ? tu_term_integer((int64_t)start) : tu_term_real((double)start));
    return tu_value_of(typed(call, values, is_whole ? TU_I64 : TU_F32));
}

tu_value *tu_call_linspace(const tu_arguments *call)
{
    double start = 0;
    double stop = 0;
    int64_t length = 0;
    if (!tu_argument_real(call, 0, &start) || !tu_argument_real(call, 1, &stop) ||
        !tu_argument_integer(call, 2, &length))
        return NULL;
    tu_term *values = TU_NOTATION("where(equal(a, y), c, a * ((c - b) / y) + b)", counting(length),
                                  tu_term_real(start), tu_term_real(stop),
                                  tu_term_integer(tu_max(length, 2) - 1));
    tu_dtype dtype = TU_F32;
    if (!values || (!tu_argument_is_none(call, 3) && !tu_argument_dtype(call, 3, &dtype)))
        return NULL;
    return tu_value_of(
        tu_term_value_as(tu_is_integer(dtype) ? TU_APPLY(TU_EW_FLOOR, values) : values, dtype));
}

tu_value *tu_call_eye(const tu_arguments *call)
{
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t diagonal = 0;
    if (!tu_argument_integer(call, 0, &rows) ||
        !tu_argument_integer(call, !tu_argument_is_none(call, 1), &columns) ||
        !tu_argument_integer(call, 2, &diagonal))
        return NULL;
    tu_term *marks = TU_NOTATION("equal(a + c, b)", tu_term_of(tu_positions_along(2, 0, rows)),
                                 counting(columns), tu_term_integer(diagonal));
    return tu_value_of(typed(call, marks, TU_F32));
}

tu_value *tu_call_window(const tu_arguments *call)
{
    const int kind = call->variant;
    int64_t length = 0;
    double beta = 0;
    if (!tu_argument_integer(call, 0, &length) ||
        (kind == TU_KAISER && !tu_argument_real(call, 1, &beta)))
        return NULL;
    tu_tensor *window = kind == TU_HANN       ? tu_hann_window(length)
                        : kind == TU_HAMMING  ? tu_hamming_window(length, 0.54, 0.46)
                        : kind == TU_BLACKMAN ? tu_blackman_window(length)
                        : kind == TU_BARTLETT ? tu_bartlett_window(length)
                                              : tu_kaiser_window(length, beta);
    return tu_value_of(typed(call, tu_term_of(window), TU_F32));
}

tu_value *tu_call_fftfreq(const tu_arguments *call)
{
    const bool is_real = call->variant;
    int64_t points = 0;
    double step = 0;
    if (!tu_argument_integer(call, 0, &points) || !tu_argument_real(call, 1, &step))
        return NULL;
    if (points < 1 || step == 0)
        return tu_fail_null("n must be positive, and d other than 0");
    tu_term *frequencies =
        TU_NOTATION(is_real ? "a * c" : "where(less(a + a, b), a, a - b) * c",
                    counting(is_real ? points / 2 + 1 : points), tu_term_integer(points),
                    tu_term_real(1 / ((double)points * step)));
    return tu_value_of(typed(call, frequencies, TU_F32));
}

tu_value *tu_call_draw(const tu_arguments *call)
{
    tu_shape shape;
    return tu_argument_shape(call, 0, &shape)
               ? tu_value_of(tu_draw_tensor(&call->random, &shape, call->variant))
               : NULL;
}
