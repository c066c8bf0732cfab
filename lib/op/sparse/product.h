/* The product of a sparse tensor and a dense matrix or vector, recorded on the tape. */
#ifndef TU_OP_SPARSE_PRODUCT_H
#define TU_OP_SPARSE_PRODUCT_H

#include "op/sparse/sparse.h"

/* Computes in `work`, which is i64, f32, f64, c64 or c128. Only the rows of w that x has entries
 * for are read. Gives NULL for NULL. */
tu_tensor *tu_sparse_matmul(const tu_sparse *x, tu_tensor *w, tu_dtype work);

#endif
