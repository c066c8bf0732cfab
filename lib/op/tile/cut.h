/* Cuts a record into tiles, each a sample of its own. */
#ifndef TU_OP_TILE_CUT_H
#define TU_OP_TILE_CUT_H

#include "op/tile/place.h"

typedef struct {
    int axes; /* How many `size` and `overlap` have; 0 if their first serves any number. */
    int64_t size[TU_MAX_SPATIAL];
    int64_t overlap[TU_MAX_SPATIAL];
    const char *layout; /* NULL if none was given. */
    bool pads;
    double fill;
    double min_visible;
} tu_cut_options;

/* The scope owns it. It borrows the picture and the options. */
typedef struct tu_cutter tu_cutter;

/* The first of the fields gives the grid, and the others must fit it; without any, `size` does.
 * The tiles' keys start with `name`. All that may be wrong with the record shows here. */
const tu_cutter *tu_cutter_new(const tu_record *picture, const tu_words *fields, const char *name,
                               int64_t position, const tu_cut_options *options);

int64_t tu_cutter_tiles(const tu_cutter *cutter);
tu_record *tu_cut_tile(const tu_cutter *cutter, int64_t number);

#endif
