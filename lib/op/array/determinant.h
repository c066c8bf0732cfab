/* np.linalg.det, recorded on the tape. */
#ifndef TU_OP_ARRAY_DETERMINANT_H
#define TU_OP_ARRAY_DETERMINANT_H

#include "core/tensor.h"

/* Of the square matrices of floats in the last two axes. Gives NULL for NULL. */
tu_tensor *tu_determinant(tu_tensor *x);

#endif
