#include "op/linalg/linalg.h"

#include "core/tape.h"
#include "op/array/matmul.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/array/view.h"
#include "op/linalg/lapack.h"
#include "op/linalg/matrices.h"

/* A formula of x as a, and of each element's depth below the diagonal as b. */
static tu_tensor *by_depth(const char *formula, tu_tensor *x)
{
    return tu_term_value(TU_NOTATION(formula, tu_term_of(x), tu_depth_below_diagonal(x)));
}

/* The matrix that the lower triangle stands for. So only that gets a gradient. */
static tu_tensor *hermitian_of(tu_tensor *a)
{
    a = tu_wide_matrices(a, true);
    return tu_term_value(TU_NOTATION("where(greater(b, 0), a, where(equal(b, 0), real(a), c))",
                                     tu_term_of(a), tu_depth_below_diagonal(a),
                                     tu_term_of(tu_adjoint(a))));
}

/* The factor L changes by L * low(inv(L) * change * inv(L)'), where `low` takes the lower triangle
 * with half of the diagonal. */
static bool cholesky_backward(const tu_backward *step, tu_tensor **dx)
{
    tu_tensor *upper = tu_adjoint(step->output);
    tu_tensor *inner =
        by_depth("where(less(b, 0), 0, where(equal(b, 0), a / 2, a))", tu_matmul(upper, step->dy));
    dx[0] = tu_adjoint(tu_solve(upper, tu_adjoint(tu_solve(upper, inner))));
    return dx[0];
}

tu_tensor *tu_cholesky(tu_tensor *a)
{
    a = tu_is_tracked(a) ? hermitian_of(a) : tu_wide_matrices(a, true);
    const tu_lapack_stacks work = {tu_fortran_copy(a)};
    if (!work.a || !tu_lapack_run(TU_LAPACK_CHOLESKY, &work))
        return NULL;
    return tu_tape_record(by_depth("where(less(b, 0), 0, a)", tu_transposed(work.a)),
                          &(tu_operation){"cholesky", cholesky_backward, TU_INPUTS(a)});
}

/* LAPACK may never end on anything else. */
static bool is_finite(tu_tensor *a)
{
    const tu_tensor *holds = tu_all(TU_APPLY(TU_EW_ISFINITE, tu_term_of(a)), ~0U);
    return holds && (*(const bool *)holds->data || tu_fail("the matrix has NaN or infinity"));
}

static tu_tensor *without_gradient(tu_tensor *factor, const char *name, tu_tensor *a)
{
    return tu_tape_record(factor, &(tu_operation){name, NULL, TU_INPUTS(a)});
}

static tu_tensor *new_values(const tu_tensor *a)
{
    const tu_shape shape = tu_stack_shape(a, TU_SHAPE(tu_min(tu_row_count(a), tu_column_count(a))));
    return tu_tensor_new(TU_F64, &shape);
}

static bool eigenvalues_backward(const tu_backward *step, tu_tensor **dx)
{
    tu_factors eigen;
    if (tu_hermitian_eigen(step->inputs[0], TU_ALL_VECTORS, &eigen))
        dx[0] = tu_matmul(tu_scale_columns(eigen.left, step->dy), tu_adjoint(eigen.left));
    return dx[0];
}

bool tu_hermitian_eigen(tu_tensor *a, tu_vectors vectors, tu_factors *factors)
{
    if (!is_finite(a = hermitian_of(a)))
        return false;
    tu_lapack_stacks work = {tu_fortran_copy(a), new_values(a)};
    work.left = vectors == TU_NO_VECTORS ? NULL : work.a;
    if (!work.a || !work.values || !tu_lapack_run(TU_LAPACK_EIGEN, &work))
        return false;
    *factors = (tu_factors){
        without_gradient(tu_transposed(work.left), "an eigenvector", a),
        tu_tape_record(work.values, &(tu_operation){"eigh", eigenvalues_backward, TU_INPUTS(a)})};
    return factors->values && (factors->left || !work.left);
}

bool tu_qr(tu_tensor *a, tu_vectors vectors, tu_factors *factors)
{
    if (!(a = tu_wide_matrices(a, false)))
        return false;
    const int64_t rows = tu_row_count(a);
    const int64_t inner = vectors == TU_ALL_VECTORS ? rows : tu_min(rows, tu_column_count(a));
    tu_lapack_stacks work = {tu_fortran_copy(a)};
    if (!work.a || (vectors != TU_NO_VECTORS && !(work.left = tu_identities(a, inner, rows))) ||
        !tu_lapack_run(TU_LAPACK_QR, &work))
        return false;
    tu_view top = tu_view_of(work.a);
    tu_view_narrow(&top, a->shape.rank - 1, 0, inner, 1);
    tu_tensor *r = by_depth("where(greater(b, 0), 0, a)", tu_transposed(tu_view_tensor(&top)));
    *factors = (tu_factors){without_gradient(tu_transposed(work.left), "qr", a),
                            .right = without_gradient(r, "qr", a)};
    return factors->right && (factors->left || !work.left);
}

static bool singular_values_backward(const tu_backward *step, tu_tensor **dx)
{
    tu_factors svd;
    if (tu_svd(step->inputs[0], TU_REDUCED_VECTORS, &svd))
        dx[0] = tu_matmul(tu_scale_columns(svd.left, step->dy), svd.right);
    return dx[0];
}

bool tu_svd(tu_tensor *a, tu_vectors vectors, tu_factors *factors)
{
    if (!is_finite(a = tu_wide_matrices(a, false)))
        return false;
    const int64_t rows = tu_row_count(a);
    const int64_t columns = tu_column_count(a);
    const int64_t most = vectors == TU_ALL_VECTORS ? INT64_MAX : tu_min(rows, columns);
    tu_lapack_stacks work = {tu_fortran_copy(a), new_values(a)};
    if (vectors != TU_NO_VECTORS &&
        !((work.left = tu_identities(a, tu_min(rows, most), rows)) &&
          (work.right = tu_identities(a, columns, tu_min(columns, most)))))
        return false;
    if (!work.a || !work.values || !tu_lapack_run(TU_LAPACK_SVD, &work))
        return false;
    *factors = (tu_factors){
        without_gradient(tu_transposed(work.left), "a singular vector", a),
        tu_tape_record(work.values, &(tu_operation){"svd", singular_values_backward, TU_INPUTS(a)}),
        without_gradient(tu_transposed(work.right), "a singular vector", a)};
    return factors->values && (!work.left || (factors->left && factors->right));
}
