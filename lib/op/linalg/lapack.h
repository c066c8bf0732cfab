/* LAPACK's routines on stacks of matrices, on all threads. Each matrix stays on one, so results do
 * not depend on their number. OpenBLAS is loaded on first use. */
#ifndef TU_OP_LINALG_LAPACK_H
#define TU_OP_LINALG_LAPACK_H

#include "core/tensor.h"

typedef enum {
    TU_LAPACK_LU,       /* `a` becomes L and U, and `values` the sign of the exchanges of rows. */
    TU_LAPACK_SOLVE,    /* `right` becomes the solution. */
    TU_LAPACK_CHOLESKY, /* The lower triangle of `a` becomes the factor. */
    TU_LAPACK_QR,       /* The upper triangle of `a` becomes R, and `left` Q. */
    TU_LAPACK_EIGEN,    /* Of the lower triangle: `values`, and if `left` is `a`, the vectors. */
    TU_LAPACK_SVD,      /* `values`, and both `left` and `right` or neither. */
} tu_lapack_routine;

/* Stacks of as many matrices, all f64 or all c128, and each transposed, as Fortran has them. Any
 * may be overwritten. Those that a routine does not use are NULL. */
typedef struct {
    tu_tensor *a;
    tu_tensor *values; /* Always f64. */
    tu_tensor *left;
    tu_tensor *right;
} tu_lapack_stacks;

/* It does nothing if `a` is empty. The last two routines need finite numbers. */
bool tu_lapack_run(tu_lapack_routine routine, const tu_lapack_stacks *stacks);

#endif
