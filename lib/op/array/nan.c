#include "op/array/nan.h"

#include <float.h>
#include <math.h>

#include "core/tape.h"
#include "op/array/along.h"
#include "op/array/fold.h"
#include "op/array/notation.h"
#include "op/array/select.h"
#include "op/array/tally.h"

#define FILLED "where(isnan(a), b, a)"

static bool may_have_nan(const tu_term *x)
{
    return x && tu_is_inexact(x->dtype);
}

/* A reduction of a formula of x as a, and of b: a number, or one for each result. */
typedef struct {
    tu_tally_kind kind; /* The sum, the least or the greatest. */
    const char *formula;
    tu_term *x;
    tu_term *b;
    unsigned axes;
    tu_tally *tally;
} folding;

static bool add_slab(void *context, tu_tensor *slab, const tu_section *section)
{
    const folding *self = context;
    tu_term *b = self->b;
    if (b && b->shape.rank > 0) {
        tu_section own = tu_section_within(section, &b->shape);
        for (int axis = 0; axis < own.rank; axis++)
            own.along[axis] = self->axes >> axis & 1 ? (tu_range){0, 1} : own.along[axis];
        b = tu_term_of(tu_read_section(b->tensor, &own));
    }
    return tu_tally_add_slab(self->tally,
                             tu_term_value(TU_NOTATION(self->formula, tu_term_of(slab), b)),
                             self->axes, &self->x->shape, section);
}

static tu_tensor *fold_stored(folding *self)
{
    enum { SLAB_ELEMENTS = 1 << 19 };
    const tu_tensor *x = self->x->tensor;
    const tu_cuts cuts = tu_cuts_of(&x->shape, SLAB_ELEMENTS, 0);
    const tu_shape shape = tu_shape_folded(&x->shape, self->axes);
    const tu_term *sample =
        TU_NOTATION(self->formula, tu_term_of(tu_tensor_zeros(x->dtype, TU_SCALAR)), self->b);
    self->tally = sample ? tu_tally_new(self->kind, sample->dtype, &shape) : NULL;
    return self->tally && tu_each_slab(x, &cuts, add_slab, self)
               ? tu_tally_result(self->tally, 0, 0)
               : NULL;
}

static tu_term *fold(folding how)
{
    static tu_reduction *const reductions[] = {
        [TU_TALLY_SUM] = tu_sum, [TU_TALLY_MIN] = tu_least, [TU_TALLY_MAX] = tu_greatest};
    if (!how.x)
        return NULL;
    return tu_term_of(tu_is_stored(how.x->tensor)
                          ? fold_stored(&how)
                          : reductions[how.kind](TU_NOTATION(how.formula, how.x, how.b), how.axes));
}

static tu_term *in_memory(tu_term *x)
{
    return x && tu_is_stored(x->tensor) ? tu_term_of(tu_settled(x->tensor)) : x;
}

static tu_term *for_many_passes(tu_term *x)
{
    return tu_is_stored(x->tensor) ? tu_term_of(tu_for_many_passes(x->tensor)) : x;
}

static tu_term *count_numbers(tu_term *x, unsigned axes)
{
    return fold((folding){TU_TALLY_SUM, "equal(a, a)", x, NULL, axes});
}

tu_tensor *tu_nan_sum(tu_term *x, unsigned axes)
{
    if (!may_have_nan(x))
        return tu_sum(in_memory(x), axes);
    return tu_term_value(fold((folding){TU_TALLY_SUM, FILLED, x, tu_term_real(0), axes}));
}

tu_tensor *tu_nan_product(tu_term *x, unsigned axes)
{
    x = in_memory(x);
    return tu_product_of(may_have_nan(x) ? TU_NOTATION(FILLED, x, tu_term_real(1)) : x, axes);
}

/* The zero makes it f64, as the sum might overflow a narrower type. */
static tu_term *wide_mean(tu_term *x, unsigned axes, tu_term *counts)
{
    tu_term *zero = tu_term_of(tu_tensor_zeros(TU_F64, TU_SCALAR));
    return TU_APPLY(TU_EW_DIVIDE, fold((folding){TU_TALLY_SUM, FILLED, x, zero, axes}), counts);
}

tu_tensor *tu_nan_mean(tu_term *x, unsigned axes)
{
    if (!may_have_nan(x))
        return tu_mean(in_memory(x), axes);
    tu_term *values = for_many_passes(x);
    return tu_term_value_as(wide_mean(values, axes, count_numbers(values, axes)), x->dtype);
}

tu_tensor *tu_nan_variance(tu_term *x, unsigned axes, double lost, bool as_root)
{
    if (!may_have_nan(x))
        return tu_variance(in_memory(x), axes, lost, as_root);
    tu_term *values = for_many_passes(x);
    tu_term *counts = count_numbers(values, axes);
    tu_term *mean = tu_term_of(tu_tape_detach(tu_term_value(wide_mean(values, axes, counts))));
    if (!mean)
        return NULL;
    tu_term *scatter =
        fold((folding){TU_TALLY_SUM, "square(abs(where(isnan(a), 0, a - b)))", values, mean, axes});
    tu_term *variance = TU_NOTATION("a / where(greater(b, maximum(c, 0)), b - c, y)", scatter,
                                    counts, tu_term_real(lost), tu_term_real(NAN));
    /* As for tu_variance, the gradient at 0 is 0. */
    if (as_root)
        variance = TU_NOTATION("where(equal(a, 0), 0, sqrt(where(equal(a, 0), 1, a)))", variance);
    return tu_term_value_as(variance, tu_real_dtype(x->dtype));
}

/* Only a result that equals the filling can have come of NaN alone. */
static tu_tensor *extreme(tu_term *x, unsigned axes, bool is_greatest)
{
    if (!may_have_nan(x))
        return (is_greatest ? tu_greatest : tu_least)(in_memory(x), axes);
    x = for_many_passes(x);
    tu_term *filling = tu_term_real(is_greatest ? -INFINITY : INFINITY);
    tu_term *found =
        fold((folding){is_greatest ? TU_TALLY_MAX : TU_TALLY_MIN, FILLED, x, filling, axes});
    const tu_tensor *is_in_doubt = tu_any(TU_APPLY(TU_EW_EQUAL, found, filling), ~0U);
    if (is_in_doubt && *(const bool *)is_in_doubt->data)
        found = TU_APPLY(TU_EW_WHERE, count_numbers(x, axes), found, tu_term_real(NAN));
    return is_in_doubt ? tu_term_value(found) : NULL;
}

tu_tensor *tu_nan_least(tu_term *x, unsigned axes)
{
    return extreme(x, axes, false);
}

tu_tensor *tu_nan_greatest(tu_term *x, unsigned axes)
{
    return extreme(x, axes, true);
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
