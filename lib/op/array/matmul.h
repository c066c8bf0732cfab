/* np.matmul, recorded on the tape. */
#ifndef TU_OP_ARRAY_MATMUL_H
#define TU_OP_ARRAY_MATMUL_H

#include "core/tensor.h"

/* Both are i64, f32, f64, c64 or c128, and of one type. Gives NULL for NULL. */
tu_tensor *tu_matmul(tu_tensor *a, tu_tensor *b);

#endif
