/* What a tile says of itself, so that it can be put back. All of it is in fields, since nothing
 * else lasts through a batch; and in text, which stacks whatever its length. */
#ifndef TU_OP_TILE_PLACE_H
#define TU_OP_TILE_PLACE_H

#include "core/record.h"
#include "op/tile/grid.h"
#include "syntax/tree.h"

/* Text: a tu_tile_place as JSON. Its tensor has the picture's `source`. */
#define TU_TILE "tile"

/* Before the name of a field that is true only of the whole picture, such as its key or path. */
#define TU_SET_ASIDE "tile/"

/* The picture's affine, for tiles that lose their own in a batch. */
#define TU_WHOLE_AFFINE TU_SET_ASIDE "affine"

/* Text, N: the object of which each box is a piece (op/tile/origin.h). */
#define TU_BOX_TILE "box_tile"

typedef struct {
    int64_t picture; /* Its position among those that were cut. */
    tu_tile_grid grid;
    const char *layout;    /* That of the field which gave the grid. */
    const tu_tree *fields; /* Layouts by name; "" for a field that was not cut. */
    bool is_bare;
    int64_t indices[TU_MAX_SPATIAL];
} tu_tile_place;

/* Whether the space's d, h and w are in that order, as they must be for TU_WHOLE_AFFINE. */
bool tu_is_in_usual_order(const tu_space *space);

tu_tensor *tu_tile_place_text(const tu_tile_place *place);

/* The scope owns what it points to. */
bool tu_read_tile_place(const tu_record *tile, tu_tile_place *place);

/* A hash that the tiles of one picture share, and no others. For a tile whose place was read. */
uint64_t tu_picture_of_tile(const tu_record *tile);

/* Whether the record is a tile, or a batch of them, and the name one of the three kinds above. */
bool tu_is_tile_field(const tu_record *record, const char *name);

/* The name that a picture's field has in its tiles, and the way back. Tiles of tiles work, because
 * these set the fields above aside too. The scope owns the result. */
const char *tu_name_in_tile(const char *name);
const char *tu_name_in_picture(const char *name);

/* For a record that has been left with some fields of another. If that was a tile and its key or
 * its place is among them, adds the rest that joining needs. */
bool tu_keep_tile_fields(const tu_record *tile, tu_record *kept);

#endif
