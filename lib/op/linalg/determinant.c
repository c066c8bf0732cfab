#include "op/linalg/linalg.h"

#include <complex.h>
#include <math.h>

#include "core/tape.h"
#include "op/array/matmul.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/layout.h"
#include "op/linalg/lapack.h"
#include "op/linalg/matrices.h"

/* A product whose exponent is kept apart, so that it cannot overflow on the way. */
typedef struct {
    double fraction;
    long exponent;
} product;

static product times(product so_far, double factor)
{
    int more = 0;
    const double fraction = frexp(so_far.fraction * factor, &more);
    return (product){fraction, so_far.exponent + (isfinite(fraction) ? more : 0)};
}

/* Each determinant's sign, and its size or the logarithm of that. */
static bool multiply_pivots(tu_tensor *a, bool as_logarithm, tu_tensor **signs, tu_tensor **sizes)
{
    const tu_shape stack = tu_stack_shape(a, TU_SCALAR);
    const tu_lapack_stacks lu = {tu_fortran_copy(a), tu_tensor_new(TU_F64, &stack)};
    *signs = tu_tensor_new(a->dtype, &stack);
    *sizes = lu.values;
    if (!lu.a || !*signs || !*sizes || !tu_lapack_run(TU_LAPACK_LU, &lu))
        return false;
    const int64_t side = tu_row_count(a);
    const bool is_complex = tu_is_complex(a->dtype);
    for (int64_t i = 0; i < lu.values->count; i++) {
        double *value = (double *)lu.values->data + i;
        double complex sign = side > 0 ? *value : 1;
        product size = {1, 0};
        for (int64_t at = i * side * side, k = 0; k < side; k++, at += side + 1) {
            const double complex pivot =
                is_complex ? ((double complex *)lu.a->data)[at] : ((double *)lu.a->data)[at];
            const double length = cabs(pivot);
            sign *=
                is_complex && length > 0 ? pivot / length : (creal(pivot) > 0) - (creal(pivot) < 0);
            size = times(size, length);
        }
        sign = isnan(size.fraction) ? NAN : sign == 0 ? 0 : sign;
        if (is_complex)
            ((double complex *)(*signs)->data)[i] = sign;
        else
            ((double *)(*signs)->data)[i] = creal(sign);
        *value = as_logarithm ? log(size.fraction) + (double)size.exponent * M_LN2
                              : scalbln(size.fraction, size.exponent);
    }
    return true;
}

static tu_tensor *scale_matrices(tu_tensor *x, tu_term *factors)
{
    if (!x)
        return NULL;
    const tu_shape shape = tu_stack_shape(x, TU_SHAPE(1, 1));
    return tu_term_value(TU_APPLY(TU_EW_MULTIPLY, tu_term_of(x),
                                  tu_term_of(tu_reshape(tu_term_value(factors), &shape))));
}

static tu_tensor *products_of_others(const tu_tensor *values)
{
    const int64_t side = tu_column_count(values);
    const double *all = values->data;
    tu_tensor *products = tu_tensor_like(values, &values->shape);
    for (int64_t i = 0; products && i < values->count; i++) {
        product others = {1, 0};
        for (int64_t k = i - i % side; k < i - i % side + side; k++)
            others = times(others, k == i ? 1 : all[k]);
        ((double *)products->data)[i] = scalbln(others.fraction, others.exponent);
    }
    return products;
}

/* The conjugates of the cofactors, which singular matrices have too. */
static tu_tensor *cofactors_by_svd(tu_tensor *a)
{
    tu_factors svd;
    if (!tu_svd(a, TU_REDUCED_VECTORS, &svd))
        return NULL;
    return scale_matrices(
        tu_matmul(tu_scale_columns(svd.left, products_of_others(svd.values)), svd.right),
        TU_NOTATION("conj(a * b)", tu_term_of(tu_determinant(svd.left)),
                    tu_term_of(tu_determinant(svd.right))));
}

static bool determinant_backward(const tu_backward *step, tu_tensor **dx)
{
    tu_term *y = tu_term_of(step->output);
    const tu_tensor *has_zero = tu_any(TU_NOTATION("equal(a, 0)", y), ~0U);
    if (!has_zero)
        return false;
    tu_term *g = tu_term_of(step->dy);
    dx[0] = *(const bool *)has_zero->data
                ? scale_matrices(cofactors_by_svd(step->inputs[0]), g)
                : scale_matrices(tu_adjoint(tu_inverse(step->inputs[0])),
                                 TU_NOTATION("g * conj(y)", .y = y, .g = g));
    return dx[0];
}

tu_tensor *tu_determinant(tu_tensor *a)
{
    tu_tensor *signs = NULL;
    tu_tensor *sizes = NULL;
    if (!(a = tu_wide_matrices(a, true)) || !multiply_pivots(a, false, &signs, &sizes))
        return NULL;
    return tu_tape_record(
        tu_term_value(TU_APPLY(TU_EW_MULTIPLY, tu_term_of(signs), tu_term_of(sizes))),
        &(tu_operation){"det", determinant_backward, TU_INPUTS(a)});
}

static bool logarithm_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = scale_matrices(tu_adjoint(tu_inverse(step->inputs[0])), tu_term_of(step->dy));
    return dx[0];
}

/* A complex sign turns by the imaginary part of the logarithm's change. */
static bool sign_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = scale_matrices(tu_adjoint(tu_inverse(step->inputs[0])),
                           TU_NOTATION("complex(0, imag(g * conj(y)))",
                                       .y = tu_term_of(step->output), .g = tu_term_of(step->dy)));
    return dx[0];
}

bool tu_log_determinant(tu_tensor *a, tu_tensor **sign, tu_tensor **logarithm)
{
    if (!(a = tu_wide_matrices(a, true)) || !multiply_pivots(a, true, sign, logarithm))
        return false;
    if (tu_is_complex(a->dtype))
        *sign = tu_tape_record(*sign, &(tu_operation){"slogdet", sign_backward, TU_INPUTS(a)});
    *logarithm =
        tu_tape_record(*logarithm, &(tu_operation){"slogdet", logarithm_backward, TU_INPUTS(a)});
    return *sign && *logarithm;
}
