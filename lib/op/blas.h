/* Matrix products by OpenBLAS, which is loaded on first use and runs on the calling thread. */
#ifndef TU_OP_BLAS_H
#define TU_OP_BLAS_H

#include "core/tensor.h"

/* A matrix in row-major memory, to be used as it is or transposed. */
typedef struct {
    const void *data;
    int64_t row_stride; /* In elements, of the matrix as stored. */
    bool transposed;
} tu_matrix;

/* c (rows x columns) = a (rows x depth) times b (depth x columns), or += that. */
typedef struct {
    tu_dtype dtype; /* f32, f64, c64 or c128. */
    int64_t rows;
    int64_t columns;
    int64_t depth;
    tu_matrix a;
    tu_matrix b;
    void *c;
    int64_t c_row_stride;
    bool accumulates;
} tu_product;

bool tu_blas_multiply(const tu_product *product);

#endif
