/* What the operators of attention share. */
#ifndef TU_ONNX_HEADS_H
#define TU_ONNX_HEADS_H

#include "core/tensor.h"

/* (batch, length, heads * width) as (batch, length, heads, width). Fails for any other rank, or
 * unless there are so many heads, of a width above 0. Gives NULL for NULL. */
tu_tensor *tu_split_heads(tu_tensor *x, int64_t heads);

#endif
