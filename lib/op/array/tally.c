#include "op/array/tally.h"

#include <math.h>

#include "op/array/blocks.h"
#include "op/array/fold.h"
#include "op/array/notation.h"

struct tu_tally {
    tu_object object;
    tu_tally_kind kind;
    tu_dtype result;
    tu_tensor *totals;  /* For a variance, the means, */
    tu_tensor *scatter; /* and the sums of squared distances from them. */
};

static void destroy(void *object)
{
    const tu_tally *self = object;
    tu_release(self->totals);
    tu_release(self->scatter);
}

static tu_dtype result_dtype(tu_tally_kind kind, tu_dtype dtype)
{
    tu_term *values = &(tu_term){.dtype = dtype};
    if (kind == TU_TALLY_MIN || kind == TU_TALLY_MAX)
        return dtype;
    if (kind == TU_TALLY_ANY || kind == TU_TALLY_ALL)
        return TU_BOOL;
    const tu_dtype met =
        tu_promote(kind == TU_TALLY_SUM ? TU_AS_ARITHMETIC : TU_AS_FLOATING, &values, 1);
    return kind >= TU_TALLY_VARIANCE ? tu_real_dtype(met) : met;
}

static tu_fold fold_of(tu_tally_kind kind)
{
    if (kind == TU_TALLY_MIN || kind == TU_TALLY_ALL)
        return TU_FOLD_MIN;
    return kind == TU_TALLY_MAX || kind == TU_TALLY_ANY ? TU_FOLD_MAX : TU_FOLD_SUM;
}

static tu_dtype total_dtype(tu_tally_kind kind, tu_dtype dtype)
{
    return tu_is_complex(dtype) && fold_of(kind) == TU_FOLD_SUM
               ? TU_C128
               : tu_fold_total_dtype(fold_of(kind), result_dtype(kind, dtype));
}

int64_t tu_tally_item_size(tu_tally_kind kind, tu_dtype dtype)
{
    return (int64_t)(tu_dtype_size(total_dtype(kind, dtype)) +
                     (kind >= TU_TALLY_VARIANCE ? sizeof(double) : 0));
}

tu_tally *tu_tally_new(tu_tally_kind kind, tu_dtype dtype, const tu_shape *shape)
{
    if (dtype == TU_TEXT ||
        (tu_is_complex(dtype) && (kind == TU_TALLY_MIN || kind == TU_TALLY_MAX)))
        return tu_fail_null("it does not take %s", tu_dtype_name(dtype));
    tu_tally *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->kind = kind;
    self->result = result_dtype(kind, dtype);
    self->totals = tu_retain(tu_tensor_zeros(total_dtype(kind, dtype), shape));
    if (self->totals && kind >= TU_TALLY_VARIANCE)
        self->scatter = tu_retain(tu_tensor_zeros(TU_F64, shape));
    return self->totals && (self->scatter || kind < TU_TALLY_VARIANCE) ? self : NULL;
}

static tu_term *folded(tu_fold fold, tu_term *x, unsigned axes, int64_t count)
{
    return count == 1 ? x : tu_term_of(tu_term_fold(fold, x, axes));
}

/* The term may read the elements that it replaces. */
static bool store(tu_term *term, const tu_term *place)
{
    term = tu_term_cast(term, place->dtype);
    return term && tu_term_store(term, place->tensor);
}

static tu_term *squared_size(tu_term *x)
{
    return TU_NOTATION(
        x && tu_is_complex(x->dtype) ? "square(real(a)) + square(imag(a))" : "square(a)", x);
}

/* Chan's rule for two groups. */
static bool add_scatter(tu_term *x, unsigned axes, tu_term *means, tu_term *scatter, int64_t before)
{
    const int64_t count = x->count / means->count;
    const double share = (double)count / (double)(before + count);
    tu_term *own =
        TU_NOTATION("a / b", folded(TU_FOLD_SUM, x, axes, count), tu_term_real((double)count));
    tu_term *within = folded(TU_FOLD_SUM, squared_size(TU_NOTATION("a - b", x, own)), axes, count);
    tu_term *step = TU_NOTATION("a - b", own, means);
    return store(TU_NOTATION("y + a + b * c", within, squared_size(step),
                             tu_term_real((double)before * share), .y = scatter),
                 scatter) &&
           store(TU_NOTATION("y + a * b", step, tu_term_real(share), .y = means), means);
}

bool tu_tally_add(tu_tally *tally, tu_tensor *part, unsigned axes, int64_t first, int64_t before)
{
    TU_SCOPE;
    if (!part || part->count == 0)
        return part;
    const tu_shape shape = tu_shape_folded(&part->shape, axes);
    const tu_fold fold = fold_of(tally->kind);
    tu_term *totals = tu_term_of(tu_tensor_view(tally->totals, first, &shape));
    tu_term *x = tu_term_of(part);
    if (tally->kind == TU_TALLY_ANY || tally->kind == TU_TALLY_ALL)
        x = tu_term_truth(x);
    else if (totals && fold == TU_FOLD_SUM)
        x = tu_term_cast(x, totals->dtype);
    if (!x || !totals)
        return false;
    if (tally->scatter) {
        tu_term *scatter = tu_term_of(tu_tensor_view(tally->scatter, first, &shape));
        return scatter && add_scatter(x, axes, totals, scatter, before);
    }
    tu_term *own = folded(fold, x, axes, x->count / totals->count);
    const tu_elementwise merge = fold == TU_FOLD_SUM   ? TU_EW_ADD
                                 : fold == TU_FOLD_MIN ? TU_EW_MINIMUM
                                                       : TU_EW_MAXIMUM;
    return store(before == 0 ? own : TU_APPLY(merge, totals, own), totals);
}

bool tu_tally_add_slab(tu_tally *tally, tu_tensor *slab, unsigned axes, const tu_shape *whole,
                       const tu_section *section)
{
    int64_t first = 0;
    int64_t before = 0;
    for (int axis = 0; axis < section->rank; axis++) {
        int64_t *position = axes >> axis & 1 ? &before : &first;
        *position = *position * whole->dim[axis] + section->along[axis].begin;
    }
    return tu_tally_add(tally, slab, axes, first, before);
}

tu_tensor *tu_tally_result(const tu_tally *tally, int64_t count, double lost)
{
    tu_term *result = tu_term_of(tally->scatter ? tally->scatter : tally->totals);
    if (tally->scatter || tally->kind == TU_TALLY_MEAN)
        result = TU_NOTATION(tally->kind == TU_TALLY_DEVIATION ? "sqrt(a / b)" : "a / b", result,
                             tu_term_real(fmax((double)count - lost, 0)));
    return tu_term_value_as(result, tally->result);
}
