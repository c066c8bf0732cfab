/* The objects that tiles bring back, before they are merged. */
#ifndef TU_OP_TILE_PIECES_H
#define TU_OP_TILE_PIECES_H

#include "op/tile/fit.h"
#include "op/tile/match.h"
#include "op/tile/origin.h"

/* Those of one tile. A counted object. */
typedef struct {
    tu_object object;
    int64_t indices[TU_MAX_SPATIAL];
    int64_t count;
    tu_record *fields;  /* The per-box fields, in the picture's pixels; without `masks`. */
    tu_tensor *origins; /* Of tu_piece_origin. */
    tu_tensor *masks;   /* As they came, or NULL. */
    tu_tile_fit masks_fit;
    tu_tile_fit frame; /* That of the coordinates. */
    tu_tile_view view;
} tu_tile_pieces;

/* For a tile that has objects. `image` is the fit of the picture that they are drawn on. */
tu_tile_pieces *tu_take_pieces(const tu_record *tile, const tu_tile_place *place,
                               const tu_tile_fit *image, tu_tile_change change);

/* Joins the rows of one per-box field. Outlines are padded, and may be NULL for `counts[i]` blank
 * rows. It may change the list. */
tu_tensor *tu_concatenate_rows(const char *name, tu_tensor **parts, const int64_t *counts,
                               size_t count);

/* The per-box fields of the whole picture, from one or more tiles in their order. Objects that
 * were cut come in their old order, and others best first. */
tu_record *tu_merge_pieces(tu_tile_pieces *const *tiles, size_t count, double least_overlap);

#endif
