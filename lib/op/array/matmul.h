/* np.matmul, recorded on the tape. */
#ifndef TU_OP_ARRAY_MATMUL_H
#define TU_OP_ARRAY_MATMUL_H

#include "core/tensor.h"

/* Both are i64, f32, f64, c64 or c128, and of one type. Gives NULL for NULL. */
tu_tensor *tu_matmul(tu_tensor *a, tu_tensor *b);

/* A stack of matrices, each to be used as it is or transposed. A vector is never transposed. */
typedef struct {
    tu_tensor *tensor;
    bool transposed;
} tu_factor;

tu_tensor *tu_multiply_factors(tu_factor a, tu_factor b);

#endif
