/* What the operations of op/linalg/ share. A matrix is in the last two axes. Each function gives
 * NULL for NULL, and what it computes is recorded on the tape. */
#ifndef TU_OP_LINALG_MATRICES_H
#define TU_OP_LINALG_MATRICES_H

#include "op/array/term.h"

static inline int64_t tu_row_count(const tu_tensor *x)
{
    return x->shape.dim[x->shape.rank - 2];
}

static inline int64_t tu_column_count(const tu_tensor *x)
{
    return x->shape.dim[x->shape.rank - 1];
}

/* Fails unless x has matrices, or square ones, and gives it as f64 or c128. */
tu_tensor *tu_wide_matrices(tu_tensor *x, bool are_square);

/* The shape of x's stack, with these axes in the place of the last two. */
tu_shape tu_stack_shape(const tu_tensor *x, const tu_shape *each);

tu_tensor *tu_transposed(tu_tensor *x);
tu_tensor *tu_adjoint(tu_tensor *x);

/* A transposed copy for LAPACK to overwrite. It is not tracked. */
tu_tensor *tu_fortran_copy(tu_tensor *x);

/* Identity matrices of this size, which may be overwritten: one for each of x's, in its type. */
tu_tensor *tu_identities(const tu_tensor *x, int64_t rows, int64_t columns);

/* For each element of a matrix of x: its row less its column. */
tu_term *tu_depth_below_diagonal(const tu_tensor *x);

/* Each column of x times its element of the vector. */
tu_tensor *tu_scale_columns(tu_tensor *x, tu_tensor *factors);

#endif
