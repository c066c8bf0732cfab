/* Pools floats in windows that lie side by side like tiles: one pass over memory each way. */
#ifndef TU_OP_POOL_TILES_H
#define TU_OP_POOL_TILES_H

#include "op/pool/rows.h"

/* Whether the windows are small tiles without padding, and the channels fill vectors. */
bool tu_pool_has_tiles(const tu_tensor *x, const tu_pool_plan *plan);

/* As tu_pool_rows, where that holds. */
tu_tensor *tu_pool_in_tiles(tu_tensor *x, const tu_pool_plan *plan, const tu_shape *shape);

#endif
