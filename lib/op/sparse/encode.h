/* Encodings of tokens, whose cost does not depend on how many there could be. The values of
 * `tokens` are positions below `length`, or TU_NOWHERE (op/array/take.h). NULL gives NULL. */
#ifndef TU_OP_SPARSE_ENCODE_H
#define TU_OP_SPARSE_ENCODE_H

#include "op/sparse/sparse.h"

/* f32, with a new last axis that holds 1 at each token. */
tu_sparse *tu_sparse_one_hot(const tu_sparse *tokens, int64_t length);

/* In place of the last axis: f32 1 at each token that occurs in it. */
tu_sparse *tu_sparse_multi_hot(const tu_sparse *tokens, int64_t length);

/* Likewise, the sum of its weights, of which there is one, or one for each entry. */
tu_sparse *tu_sparse_bincount(const tu_sparse *tokens, tu_tensor *weights, int64_t length);

#endif
