/* Tensors that are stacked or joined only as the result is read. */
#ifndef TU_OP_BATCH_STORED_H
#define TU_OP_BATCH_STORED_H

#include "core/stored.h"

/* Whether it is large, and takes no memory where it lies. */
bool tu_is_at_rest(const tu_tensor *tensor);

/* The parts are numeric, have one type and fit together; none is read once. With `stacks`, the axis
 * is 0, and new. A small result is plain, and any other stored. */
tu_tensor *tu_join_on_demand(tu_tensor *const *parts, int64_t count, int axis, bool stacks);

#endif
