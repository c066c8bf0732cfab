/* The values of tiles: taking them out of a whole field, and laying them into one. */
#ifndef TU_OP_TILE_PIXELS_H
#define TU_OP_TILE_PIXELS_H

#include "core/tensor.h"
#include "op/tile/grid.h"

/* A tensor of the model's type that holds one value. Text is empty. */
tu_tensor *tu_filled_like(const tu_tensor *model, const tu_shape *shape, double fill);

/* The tile with these indices. What reaches past the edge is filled. */
tu_tensor *tu_crop_tile(tu_tensor *whole, const tu_tile_fit *fit, const int64_t *indices,
                        double fill);

typedef enum {
    TU_LAY_BLENDING, /* For floats: a mean, by weights that fade towards a tile's edge. */
    TU_LAY_NEAREST,  /* Each cell is that of the tile whose centre is nearest. */
    TU_LAY_NONZERO,  /* Any value but 0 covers what is there. */
} tu_laying;

typedef struct {
    tu_tensor *whole;
    tu_tile_fit fit;
    tu_laying laying;
    const bool *has_come; /* For each tile, whether it was laid before; NULL for the last way. */
} tu_mosaic;

/* The tile must have the type of the whole, and the shape that the fit expects. After each one the
 * whole is finished, so it needs no sums or weights beside it; and where tiles agree it has their
 * very bits. */
bool tu_lay_tile(const tu_mosaic *mosaic, const tu_tensor *tile, const int64_t *indices);

#endif
