/* Real matrix products by the library's own kernels, on the calling thread. They need no loading,
 * and copy only the factors that are worth it. */
#ifndef TU_OP_ARRAY_PRODUCT_H
#define TU_OP_ARRAY_PRODUCT_H

#include "op/blas.h"

/* Working space for products of one type and layout, and up to one size. The scope owns it. */
typedef struct tu_multiplier tu_multiplier;

/* The type is f32 or f64, and no side is 0. */
tu_multiplier *tu_multiplier_new(const tu_product *largest);

void tu_multiply_with(const tu_multiplier *multiplier, const tu_product *product);

#endif
