/* np.linalg, on stacks of matrices in the last two axes, recorded on the tape. They take any
 * numbers, compute in f64 or c128, and give those. Each fails for NULL. */
#ifndef TU_OP_LINALG_LINALG_H
#define TU_OP_LINALG_LINALG_H

#include "core/tensor.h"

/* solve.c */

/* b has the type of a, and is one vector, or matrices whose stack broadcasts with a's. */
tu_tensor *tu_solve(tu_tensor *a, tu_tensor *b);
tu_tensor *tu_inverse(tu_tensor *a);

typedef struct {
    tu_tensor *solution;
    tu_tensor *residuals; /* Empty unless the columns are independent, and fewer than the rows. */
    tu_tensor *rank;
    tu_tensor *singular_values;
} tu_fit;

/* For one matrix, and a vector or matrix b of its type. Singular values up to `cutoff` times the
 * greatest count as 0. */
bool tu_least_squares(tu_tensor *a, tu_tensor *b, double cutoff, tu_fit *fit);

/* determinant.c */

tu_tensor *tu_determinant(tu_tensor *a);

/* The determinant's sign, and the logarithm of its size. */
bool tu_log_determinant(tu_tensor *a, tu_tensor **sign, tu_tensor **logarithm);

/* decompose.c. Q, R, eigenvectors and singular vectors have no gradient. */

typedef enum { TU_NO_VECTORS, TU_REDUCED_VECTORS, TU_ALL_VECTORS } tu_vectors;

/* A matrix as left * diag(values) * right. What is not there, or not asked for, is NULL. */
typedef struct {
    tu_tensor *left;
    tu_tensor *values;
    tu_tensor *right;
} tu_factors;

/* These two read only the lower triangle. Eigenvalues rise, and their vectors are `left`. */
tu_tensor *tu_cholesky(tu_tensor *a);
bool tu_hermitian_eigen(tu_tensor *a, tu_vectors vectors, tu_factors *factors);

bool tu_qr(tu_tensor *a, tu_vectors vectors, tu_factors *factors);
bool tu_svd(tu_tensor *a, tu_vectors vectors, tu_factors *factors);

#endif
