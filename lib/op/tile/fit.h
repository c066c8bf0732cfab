/* Which fields of a record are pictures on the grid, and which of their axes are which. */
#ifndef TU_OP_TILE_FIT_H
#define TU_OP_TILE_FIT_H

#include "op/tile/place.h"

/* What has happened to tiles that come back in another size. */
typedef enum { TU_TILES_SCALED, TU_TILES_TRIMMED, TU_TILES_UNEXPLAINED } tu_tile_change;

/* For a field of the whole picture: its layout if it has the picture's size, else "". The scope
 * owns it. */
const char *tu_layout_to_cut(const tu_tile_place *place, const tu_field *field);

/* For a field of a tile. The axes of the fit have no rank if it is no picture. It fails if the
 * field is one, but its size has two readings. */
bool tu_fit_tile_field(const tu_tile_place *place, const tu_field *field, tu_tile_change change,
                       tu_tile_fit *fit);

#endif
