/* np.einsum, recorded on the tape. */
#ifndef TU_OP_ARRAY_EINSUM_H
#define TU_OP_ARRAY_EINSUM_H

#include "core/tensor.h"

/* The operands have one type, as for tu_matmul. They are multiplied in pairs, each time the pair
 * whose product is smallest beside its factors. Gives NULL if any is NULL. */
tu_tensor *tu_einsum(const char *subscripts, tu_tensor *const *operands, size_t count);

#endif
