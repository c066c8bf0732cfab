/* Scaled dot-product attention, recorded on the tape: softmax(scale query key' + mask) value.
 * The scores exist only a block at a time, on the way back too. */
#ifndef TU_OP_LAYER_ATTENTION_H
#define TU_OP_LAYER_ATTENTION_H

#include "core/tensor.h"

typedef struct {
    tu_tensor *mask;     /* NULL; floats to add; or bool, true where a query sees a key. */
    bool is_causal;      /* Query i sees only the keys up to i. */
    const double *scale; /* NULL for 1 / sqrt(E). */
} tu_attention_options;

/* From (..., L, E), (..., S, E) and (..., S, V), with a mask that broadcasts to (..., L, S), gives
 * (..., L, V) in the query's tu_result_dtype. The leading axes of all four broadcast. A query that
 * sees no key gives zeros. Gives NULL for NULL. */
tu_tensor *tu_attention(tu_tensor *query, tu_tensor *key, tu_tensor *value,
                        const tu_attention_options *options);

#endif
