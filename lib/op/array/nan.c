#include "op/array/nan.h"

#include <float.h>
#include <math.h>

#include "core/tape.h"
#include "op/array/along.h"
#include "op/array/notation.h"

static bool may_have_nan(const tu_term *x)
{
    return x && tu_is_inexact(x->dtype);
}

static tu_term *filled(tu_term *x, double value)
{
    return may_have_nan(x) ? TU_NOTATION("where(isnan(a), b, a)", x, tu_term_real(value)) : x;
}

static tu_term *count_numbers(tu_term *x, unsigned axes)
{
    return tu_term_of(tu_sum(TU_NOTATION("equal(a, a)", x), axes));
}

/* A sum might overflow a narrower type before it is divided. */
static tu_term *widened(tu_term *x)
{
    return tu_term_cast(x, tu_is_complex(x->dtype) ? TU_C128 : TU_F64);
}

tu_tensor *tu_nan_sum(tu_term *x, unsigned axes)
{
    return tu_sum(filled(x, 0), axes);
}

tu_tensor *tu_nan_product(tu_term *x, unsigned axes)
{
    return tu_product_of(filled(x, 1), axes);
}

static tu_term *wide_mean(tu_term *x, unsigned axes, tu_term *counts)
{
    return TU_APPLY(TU_EW_DIVIDE, tu_term_of(tu_nan_sum(widened(x), axes)), counts);
}

tu_tensor *tu_nan_mean(tu_term *x, unsigned axes)
{
    if (!may_have_nan(x))
        return tu_mean(x, axes);
    return tu_term_value_as(wide_mean(x, axes, count_numbers(x, axes)), x->dtype);
}

tu_tensor *tu_nan_variance(tu_term *x, unsigned axes, double lost, bool as_root)
{
    if (!may_have_nan(x))
        return tu_variance(x, axes, lost, as_root);
    tu_term *counts = count_numbers(x, axes);
    tu_term *mean = tu_term_of(tu_tape_detach(tu_term_value(wide_mean(x, axes, counts))));
    tu_term *distances = TU_NOTATION("where(isnan(a), 0, a - b)", widened(x), mean);
    tu_term *divisors = TU_NOTATION("where(greater(a, maximum(b, 0)), a - b, c)", counts,
                                    tu_term_real(lost), tu_term_real(NAN));
    tu_tensor *totals = as_root ? tu_vector_norm(distances, axes, 2)
                                : tu_sum(TU_NOTATION("real(a * conj(a))", distances), axes);
    return tu_term_value_as(
        TU_NOTATION(as_root ? "a / sqrt(b)" : "a / b", tu_term_of(totals), divisors),
        tu_real_dtype(x->dtype));
}

/* Only a result that equals the filling can have come of NaN alone. */
static tu_tensor *extreme(tu_reduction *reduce, tu_term *x, unsigned axes, double filling)
{
    tu_tensor *found = reduce(filled(x, filling), axes);
    if (!found || !may_have_nan(x))
        return found;
    const tu_tensor *is_in_doubt =
        tu_any(TU_APPLY(TU_EW_EQUAL, tu_term_of(found), tu_term_real(filling)), ~0U);
    if (!is_in_doubt || !*(const bool *)is_in_doubt->data)
        return is_in_doubt ? found : NULL;
    return tu_term_value(
        TU_APPLY(TU_EW_WHERE, count_numbers(x, axes), tu_term_of(found), tu_term_real(NAN)));
}

tu_tensor *tu_nan_least(tu_term *x, unsigned axes)
{
    return extreme(tu_least, x, axes, INFINITY);
}

tu_tensor *tu_nan_greatest(tu_term *x, unsigned axes)
{
    return extreme(tu_greatest, x, axes, -INFINITY);
}

tu_tensor *tu_nan_find_extreme(tu_tensor *x, int axis, bool greatest)
{
    if (!x || !tu_is_inexact(x->dtype))
        return tu_find_extreme(x, axis, greatest);
    tu_term *values = tu_term_of(tu_tape_detach(x));
    tu_term *best = tu_term_of((greatest ? tu_nan_greatest : tu_nan_least)(values, 1U << axis));
    const tu_tensor *has_none = tu_any(TU_APPLY(TU_EW_ISNAN, best), ~0U);
    if (!has_none || *(const bool *)has_none->data)
        return has_none ? tu_fail_null("a slice has only NaN") : NULL;
    return tu_find_extreme(tu_term_value(TU_APPLY(TU_EW_EQUAL, values, best)), axis, true);
}

static double greatest_finite(tu_dtype dtype)
{
    return dtype == TU_F16    ? 0x1.FFCp15
           : dtype == TU_BF16 ? 0x1.FEp127
           : dtype == TU_F32  ? FLT_MAX
                              : DBL_MAX;
}

tu_term *tu_nan_to_number(tu_term *x, tu_term *nan, tu_term *above, tu_term *below)
{
    if (!may_have_nan(x))
        return x;
    if (tu_is_complex(x->dtype))
        return TU_APPLY(TU_EW_COMPLEX, tu_nan_to_number(TU_APPLY(TU_EW_REAL, x), nan, above, below),
                        tu_nan_to_number(TU_APPLY(TU_EW_IMAG, x), nan, above, below));
    /* Numbers in the text are stored as f32. */
    const double most = greatest_finite(x->is_weak ? TU_F32 : x->dtype);
    return TU_NOTATION("where(isnan(a), b, where(isinf(a), where(greater(a, 0), c, y), a))", x, nan,
                       above ? above : tu_term_real(most), below ? below : tu_term_real(-most));
}
