#include "op/linalg/linalg.h"

#include "core/tape.h"
#include "op/array/matmul.h"
#include "op/array/notation.h"
#include "op/array/reduce.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/linalg/lapack.h"
#include "op/linalg/matrices.h"

static bool solve_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[1] = tu_solve(tu_adjoint(step->inputs[0]), step->dy);
    if (dx[1] && step->wanted[0])
        dx[0] = tu_term_value(
            TU_APPLY(TU_EW_NEGATIVE, tu_term_of(tu_matmul(dx[1], tu_adjoint(step->output)))));
    return dx[1] && (dx[0] || !step->wanted[0]);
}

/* The right-hand sides as matrices; a vector becomes one column. */
static tu_tensor *sides_for(const tu_tensor *a, tu_tensor *b)
{
    if (!a || !b)
        return NULL;
    tu_tensor *sides = b->shape.rank == 1 ? tu_reshape(b, TU_SHAPE(b->count, 1)) : b;
    if (sides && (sides->shape.rank == 0 || tu_row_count(sides) != tu_row_count(a)))
        return tu_fail_null("the shapes %s and %s do not have as many rows",
                            TU_SHAPE_TEXT(&a->shape), TU_SHAPE_TEXT(&b->shape));
    return tu_convert(sides, a->dtype);
}

static tu_tensor *in_form_of(const tu_tensor *b, tu_tensor *solution)
{
    if (!solution || b->shape.rank > 1)
        return solution;
    const tu_shape shape = tu_stack_shape(solution, TU_SHAPE(tu_row_count(solution)));
    return tu_reshape(solution, &shape);
}

static tu_tensor *stacked_as(tu_tensor *x, tu_shape stack)
{
    stack.dim[stack.rank++] = tu_row_count(x);
    stack.dim[stack.rank++] = tu_column_count(x);
    return tu_broadcast_to(x, &stack);
}

tu_tensor *tu_solve(tu_tensor *a, tu_tensor *b)
{
    a = tu_wide_matrices(a, true);
    tu_tensor *sides = sides_for(a, b);
    if (!sides)
        return NULL;
    tu_shape stack = tu_stack_shape(a, TU_SCALAR);
    const tu_shape other = tu_stack_shape(sides, TU_SCALAR);
    if (!tu_shape_broadcast(&stack, &other, &stack))
        return NULL;
    a = stacked_as(a, stack);
    sides = stacked_as(sides, stack);
    const tu_lapack_stacks work = {tu_fortran_copy(a), .right = tu_fortran_copy(sides)};
    if (!work.a || !work.right || !tu_lapack_run(TU_LAPACK_SOLVE, &work))
        return NULL;
    return in_form_of(
        b, tu_tape_record(tu_transposed(work.right),
                          &(tu_operation){"solve", solve_backward, TU_INPUTS(a, sides)}));
}

tu_tensor *tu_inverse(tu_tensor *a)
{
    a = tu_wide_matrices(a, true);
    return a ? tu_solve(a, tu_identities(a, tu_row_count(a), tu_row_count(a))) : NULL;
}

/* With P for the pseudo-inverse of a, whose rank must stay as it is: x = P b. */
static bool fit_backward(const tu_backward *step, tu_tensor **dx)
{
    tu_tensor *a = step->inputs[0];
    tu_tensor *x = step->output;
    tu_tensor *inverse = tu_matmul(step->inputs[2], step->inputs[3]);
    tu_tensor *back = tu_adjoint(inverse);
    dx[1] = tu_matmul(back, step->dy);
    tu_tensor *miss = tu_term_value(
        TU_APPLY(TU_EW_SUBTRACT, tu_term_of(step->inputs[1]), tu_term_of(tu_matmul(a, x))));
    tu_tensor *unseen =
        tu_term_value(TU_APPLY(TU_EW_SUBTRACT, tu_term_of(step->dy),
                               tu_term_of(tu_matmul(inverse, tu_matmul(a, step->dy)))));
    dx[0] = tu_term_value(
        TU_NOTATION("a + b - c", tu_term_of(tu_matmul(miss, tu_adjoint(tu_matmul(inverse, dx[1])))),
                    tu_term_of(tu_matmul(tu_matmul(back, x), tu_adjoint(unseen))),
                    tu_term_of(tu_matmul(dx[1], tu_adjoint(x)))));
    return dx[0];
}

static tu_tensor *reciprocals_above(const tu_tensor *values, double cutoff, int64_t *rank)
{
    const double *sizes = values->data;
    tu_tensor *reciprocals = tu_tensor_zeros(TU_F64, &values->shape);
    for (*rank = 0; reciprocals && *rank < values->count && sizes[*rank] > cutoff * sizes[0];
         ++*rank)
        ((double *)reciprocals->data)[*rank] = 1 / sizes[*rank];
    return reciprocals;
}

static tu_tensor *squared_misses(tu_tensor *a, tu_tensor *x, tu_tensor *sides)
{
    tu_term *miss = TU_APPLY(TU_EW_SUBTRACT, tu_term_of(sides), tu_term_of(tu_matmul(a, x)));
    return tu_reshape(tu_sum(TU_NOTATION("real(a * conj(a))", miss), 1),
                      TU_SHAPE(tu_column_count(sides)));
}

bool tu_least_squares(tu_tensor *a, tu_tensor *b, double cutoff, tu_fit *fit)
{
    a = tu_wide_matrices(a, false);
    tu_tensor *sides = sides_for(a, b);
    if (sides && (a->shape.rank > 2 || sides->shape.rank > 2))
        return tu_fail("it takes one matrix, not a stack");
    tu_factors svd;
    if (!sides || !tu_svd(a, TU_REDUCED_VECTORS, &svd))
        return false;
    int64_t rank = 0;
    /* The factors of the pseudo-inverse are applied in turn: their product would lose digits. */
    tu_tensor *first = tu_adjoint(tu_tape_detach(svd.left));
    tu_tensor *second = tu_scale_columns(tu_adjoint(tu_tape_detach(svd.right)),
                                         reciprocals_above(svd.values, cutoff, &rank));
    tu_tensor *x =
        tu_tape_record(tu_matmul(second, tu_matmul(first, tu_tape_detach(sides))),
                       &(tu_operation){"lstsq", fit_backward, TU_INPUTS(a, sides, second, first)});
    const bool has_residuals = rank == tu_column_count(a) && rank < tu_row_count(a);
    *fit =
        (tu_fit){in_form_of(b, x),
                 has_residuals ? squared_misses(a, x, sides) : tu_tensor_new(TU_F64, TU_SHAPE(0)),
                 tu_tensor_from(TU_I64, TU_SCALAR, &rank), svd.values};
    return fit->solution && fit->residuals && fit->rank;
}
