/* Where the tiles of a picture lie. Tiles are numbered in C order, and all have one size. */
#ifndef TU_OP_TILE_GRID_H
#define TU_OP_TILE_GRID_H

#include "core/util.h"
#include "op/window.h"

typedef struct {
    int axes;
    int64_t whole[TU_MAX_SPATIAL];
    int64_t size[TU_MAX_SPATIAL]; /* At most `whole`, unless it pads. */
    int64_t step[TU_MAX_SPATIAL];
    bool pads; /* The last tile reaches past the edge. Else it is moved back to end there. */
} tu_tile_grid;

int64_t tu_tiles_along(const tu_tile_grid *grid, int axis);
int64_t tu_tile_count(const tu_tile_grid *grid);
int64_t tu_tile_start(const tu_tile_grid *grid, int axis, int64_t index);

/* Between a tile's number and its index along each axis. */
void tu_tile_indices(const tu_tile_grid *grid, int64_t number, int64_t *indices);
int64_t tu_tile_number(const tu_tile_grid *grid, const int64_t *indices);

/* The indices of all tiles that reach between two positions, and perhaps of one more. */
tu_range tu_tiles_between(const tu_tile_grid *grid, int axis, double low, double high);

/* How a field lies on the grid. A stage may have changed the length of its tiles. */
typedef struct {
    tu_tile_grid grid;
    tu_axes axes;
    int64_t length[TU_MAX_SPATIAL];
    bool is_trimmed; /* They lost or gained a border. Else they were scaled. */
} tu_tile_fit;

/* For tiles that are as they were cut, and have no other axes. */
tu_tile_fit tu_plain_fit(const tu_tile_grid *grid);

bool tu_fit_is_resized(const tu_tile_fit *fit);

/* In the field's own cells: the whole axis; and a tile's place, which may reach past that. */
int64_t tu_fit_whole(const tu_tile_fit *fit, int axis);
tu_range tu_fit_span(const tu_tile_fit *fit, int axis, int64_t index);

/* The shape of the whole field of which this is a tile. */
tu_shape tu_fit_shape(const tu_tile_fit *fit, const tu_shape *tile);

#endif
