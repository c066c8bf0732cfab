/* The per-box fields of a picture's tiles. */
#ifndef TU_OP_TILE_CUT_OBJECTS_H
#define TU_OP_TILE_CUT_OBJECTS_H

#include "core/record.h"
#include "op/tile/grid.h"

/* Whether the record has fields with places in the picture. Else its per-box fields, such as the
 * `scores` of a classifier, are like any other. */
bool tu_has_objects(const tu_record *record);

/* The scope owns it. It borrows the picture and the grid, which has two axes. */
typedef struct tu_object_cutter tu_object_cutter;
const tu_object_cutter *tu_object_cutter_new(const tu_record *picture, const tu_tile_grid *grid,
                                             double min_visible);

/* Replaces them in a copy of the picture's record, and adds box_tile. */
bool tu_cut_objects(const tu_object_cutter *cutter, int64_t number, tu_record *tile);

#endif
