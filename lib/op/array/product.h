/* Matrix products on the calling thread. They copy only the factors that are worth it. */
#ifndef TU_OP_ARRAY_PRODUCT_H
#define TU_OP_ARRAY_PRODUCT_H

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

/* Working space for products of one type and layout, and up to one size. The scope owns it. */
typedef struct tu_multiplier tu_multiplier;

/* No side is 0. */
tu_multiplier *tu_multiplier_new(const tu_product *largest);

void tu_multiply_with(const tu_multiplier *multiplier, const tu_product *product);

/* Both of those, for a single product. */
bool tu_multiply(const tu_product *product);

#endif
