#include "op/array/reduce.h"

#include <math.h>

#include "core/tape.h"
#include "op/array/fold.h"
#include "op/array/notation.h"
#include "op/cast.h"
#include "op/layout.h"

typedef struct {
    unsigned axes;
    double divisor;
} reduction;

static double folded_count(const tu_term *x, unsigned axes)
{
    double count = 1;
    for (int axis = 0; axis < x->shape.rank; axis++)
        count *= axes >> axis & 1 ? (double)x->shape.dim[axis] : 1;
    return count;
}

static bool is_numeric(const tu_term *x)
{
    return x && (x->dtype != TU_TEXT || tu_fail("it takes numbers, not text"));
}

/* Only the tape needs all of x at once. */
static tu_tensor *reduce(tu_fold fold, tu_term *x, reduction how, tu_dtype dtype,
                         tu_backward_function *backward)
{
    if (x->is_tracked && !tu_term_value(x))
        return NULL;
    tu_term *totals = tu_term_of(tu_term_fold(fold, x, how.axes));
    if (how.divisor != 1)
        totals = TU_APPLY(TU_EW_DIVIDE, totals, tu_term_real(how.divisor));
    return tu_tape_record(
        tu_term_value_as(totals, dtype),
        &(tu_operation){"a reduction", backward, TU_INPUTS(x->tensor), TU_SAVED(how)});
}

static bool sum_backward(const tu_backward *step, tu_tensor **dx)
{
    const reduction *how = step->saved;
    tu_term *each = tu_term_of(step->dy);
    if (how->divisor != 1)
        each = TU_APPLY(TU_EW_DIVIDE, each, tu_term_real(how->divisor));
    const tu_tensor *x = step->inputs[0];
    dx[0] = tu_broadcast_to(tu_term_value_as(each, tu_compute_dtype(x->dtype)), &x->shape);
    return dx[0];
}

tu_tensor *tu_sum(tu_term *x, unsigned axes)
{
    if (!is_numeric(x))
        return NULL;
    return reduce(TU_FOLD_SUM, x, (reduction){axes, 1}, tu_promote(TU_AS_ARITHMETIC, &x, 1),
                  sum_backward);
}

/* Gives x in the type that it is computed in, and the type of a float result. */
static tu_term *as_floating(tu_term *x, tu_dtype *result)
{
    if (!is_numeric(x))
        return NULL;
    *result = tu_promote(TU_AS_FLOATING, &x, 1);
    return tu_term_cast(x, tu_work_dtype(*result));
}

static tu_tensor *divided_sum(tu_term *x, unsigned axes, double divisor)
{
    return x ? reduce(TU_FOLD_SUM, x, (reduction){axes, divisor}, x->dtype, sum_backward) : NULL;
}

tu_tensor *tu_mean(tu_term *x, unsigned axes)
{
    tu_dtype dtype = TU_F64;
    x = as_floating(x, &dtype);
    return x ? reduce(TU_FOLD_SUM, x, (reduction){axes, folded_count(x, axes)}, dtype, sum_backward)
             : NULL;
}

/* Each factor gets the product of the others, which dividing cannot give where there are zeros. */
static bool product_backward(const tu_backward *step, tu_tensor **dx)
{
    const unsigned axes = ((const reduction *)step->saved)->axes;
    tu_term *x = tu_term_of(step->inputs[0]);
    tu_tensor *zeros = tu_term_fold(TU_FOLD_SUM, TU_NOTATION("equal(a, 0)", x), axes);
    tu_tensor *rest =
        tu_term_fold(TU_FOLD_PRODUCT, TU_NOTATION("where(equal(a, 0), 1, a)", x), axes);
    tu_term *gradient =
        TU_NOTATION("where(equal(b, equal(a, 0)), g * conj(c / where(equal(a, 0), 1, a)), 0)", x,
                    tu_term_of(zeros), tu_term_of(rest), .g = tu_term_of(step->dy));
    dx[0] = tu_term_value_as(gradient, step->dy->dtype);
    return dx[0];
}

/* One factor of 0 stands for all, so that the others cannot overflow before they meet it. */
static tu_term *with_zeros_spread(tu_term *x, unsigned axes)
{
    return TU_APPLY(TU_EW_WHERE, tu_term_of(tu_all(x, axes)), x, tu_term_integer(0));
}

tu_tensor *tu_product_of(tu_term *x, unsigned axes)
{
    if (is_numeric(x) && tu_is_integer(x->dtype))
        x = with_zeros_spread(x, axes);
    if (!is_numeric(x))
        return NULL;
    return reduce(TU_FOLD_PRODUCT, x, (reduction){axes, 1}, tu_promote(TU_AS_ARITHMETIC, &x, 1),
                  product_backward);
}

static bool extreme_backward(const tu_backward *step, tu_tensor **dx)
{
    tu_term *ties = TU_NOTATION("bitwise_or(equal(a, y), isnan(a))", tu_term_of(step->inputs[0]),
                                .y = tu_term_of(step->output));
    if (!tu_term_value(ties))
        return false;
    tu_tensor *counts = tu_term_fold(TU_FOLD_SUM, ties, ((const reduction *)step->saved)->axes);
    dx[0] = tu_term_value(
        TU_NOTATION("where(a, g / b, 0)", ties, tu_term_of(counts), .g = tu_term_of(step->dy)));
    return dx[0];
}

static tu_tensor *extreme(tu_fold fold, tu_term *x, unsigned axes)
{
    if (!is_numeric(x))
        return NULL;
    if (folded_count(x, axes) == 0)
        return tu_fail_null("an empty axis of %s has no least or greatest element",
                            TU_SHAPE_TEXT(&x->shape));
    return reduce(fold, x, (reduction){axes, 1}, x->dtype, extreme_backward);
}

tu_tensor *tu_least(tu_term *x, unsigned axes)
{
    return extreme(TU_FOLD_MIN, x, axes);
}

tu_tensor *tu_greatest(tu_term *x, unsigned axes)
{
    return extreme(TU_FOLD_MAX, x, axes);
}

tu_tensor *tu_any(tu_term *x, unsigned axes)
{
    return tu_term_fold(TU_FOLD_MAX, tu_term_truth(x), axes);
}

tu_tensor *tu_all(tu_term *x, unsigned axes)
{
    return tu_term_fold(TU_FOLD_MIN, tu_term_truth(x), axes);
}

/* The shift cancels, so no gradient needs to pass through it. */
tu_tensor *tu_logsumexp(tu_term *x, unsigned axes)
{
    tu_dtype dtype = TU_F64;
    x = as_floating(x, &dtype);
    if (!tu_term_value(x))
        return NULL;
    tu_term *shift =
        TU_NOTATION("where(isfinite(a), a, 0)", tu_term_of(tu_term_fold(TU_FOLD_MAX, x, axes)));
    tu_tensor *total = tu_sum(TU_NOTATION("exp(a - b)", x, shift), axes);
    return tu_term_value_as(TU_NOTATION("log(a) + b", tu_term_of(total), shift), dtype);
}

static tu_term *squared_size(tu_term *x)
{
    if (x && tu_is_complex(x->dtype))
        return TU_NOTATION("square(real(a)) + square(imag(a))", x);
    return TU_APPLY(TU_EW_SQUARE, x);
}

/* As in PyTorch, the gradient at 0 is 0. */
static tu_term *flat_power(tu_term *x, double exponent)
{
    return TU_NOTATION("where(equal(a, 0), power(0, b), power(where(equal(a, 0), 1, a), b))", x,
                       tu_term_real(exponent));
}

/* The distances sum to zero, so no gradient needs to pass through the mean. */
tu_tensor *tu_variance(tu_term *x, unsigned axes, double lost, bool as_root)
{
    tu_dtype dtype = TU_F64;
    x = as_floating(x, &dtype);
    tu_term *mean = tu_term_of(tu_tape_detach(tu_mean(x, axes)));
    if (!mean)
        return NULL;
    tu_term *variance = tu_term_of(divided_sum(squared_size(TU_APPLY(TU_EW_SUBTRACT, x, mean)),
                                               axes, fmax(folded_count(x, axes) - lost, 0)));
    return tu_term_value_as(as_root ? flat_power(variance, 0.5) : variance, tu_real_dtype(dtype));
}

tu_tensor *tu_vector_norm(tu_term *x, unsigned axes, double order)
{
    /* Of integers, these two are a count and a sum, which f32 would round. */
    if (x && (order == 0 || order == 1) && !tu_is_inexact(x->dtype) && x->dtype != TU_TEXT &&
        !x->is_weak)
        x = tu_term_cast(x, TU_F64);
    tu_dtype dtype = TU_F64;
    x = as_floating(x, &dtype);
    tu_term *size = TU_APPLY(TU_EW_ABS, x);
    tu_term *norm = NULL;
    if (order == 0) {
        norm = tu_term_of(tu_sum(tu_term_truth(x), axes));
    } else if (isinf(order)) {
        norm = tu_term_of(order > 0 ? tu_greatest(size, axes) : tu_least(size, axes));
    } else if (order < 1) {
        norm = flat_power(tu_term_of(tu_sum(flat_power(size, order), axes)), 1 / order);
    } else {
        tu_term *powers =
            order == 2 ? squared_size(x) : TU_APPLY(TU_EW_POWER, size, tu_term_real(order));
        norm = flat_power(tu_term_of(tu_sum(powers, axes)), 1 / order);
    }
    return tu_term_value_as(norm, tu_real_dtype(dtype));
}
