/* Writing into a copy of a tensor at given positions, recorded on the tape. */
#ifndef TU_OP_ARRAY_SCATTER_H
#define TU_OP_ARRAY_SCATTER_H

#include "core/tensor.h"

/* What becomes of an element and all the updates that meet it. */
typedef enum {
    TU_SCATTER_LAST, /* Only this one takes text and complex numbers. */
    TU_SCATTER_SUM,
    TU_SCATTER_PRODUCT,  /* Integers wrap around. */
    TU_SCATTER_GREATEST, /* Ties share the gradient equally. */
    TU_SCATTER_LEAST,
    TU_SCATTER_MEAN, /* That of integers is rounded down. */
} tu_scattering;

/* The updates have x's type, and the shape of tu_take(x, positions, 0, depth); no position is
 * TU_NOWHERE. Where it computes, integers and bool give i64. Gives NULL for NULL. */
tu_tensor *tu_scatter(tu_tensor *x, tu_tensor *positions, int depth, tu_tensor *updates,
                      tu_scattering how);

#endif
