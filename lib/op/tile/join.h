/* Puts one picture together from its tiles, which may come in any order. */
#ifndef TU_OP_TILE_JOIN_H
#define TU_OP_TILE_JOIN_H

#include "op/tile/fit.h"

typedef struct {
    tu_tile_change change;
    double fill; /* For where no tile has come. */
    double least_overlap;
} tu_join_options;

/* A counted object. It borrows the options. */
typedef struct tu_joiner tu_joiner;

/* For the picture of this tile, which it does not take yet. */
tu_joiner *tu_joiner_new(const tu_record *tile, const tu_tile_place *place,
                         const tu_join_options *options);

/* A bad tile leaves it as it was. */
bool tu_join_tile(tu_joiner *joiner, const tu_record *tile, const tu_tile_place *place);

int64_t tu_tiles_missing(const tu_joiner *joiner);

/* The picture, once at least one tile was taken. An error names it. */
tu_record *tu_joined_picture(const tu_joiner *joiner);

/* Gives the record a key, which is what the tiles' keys start with, if they have any. */
bool tu_name_after_tiles(const tu_joiner *joiner, tu_record *picture);

#endif
