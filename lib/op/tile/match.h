/* Finds the boxes of different tiles that are one object. Two tiles can agree only about what both
 * show, so boxes are compared within the overlap of their tiles: there, a whole object and a piece
 * that a seam has cut look the same, and a small object inside a large one does not. */
#ifndef TU_OP_TILE_MATCH_H
#define TU_OP_TILE_MATCH_H

#include "op/box/list.h"
#include "op/image/pixels.h"
#include "op/mask/outlines.h"

/* A tile, in the picture's pixels. Sides are in the order x0, y0, x1, y1. */
typedef struct {
    double box[4];
    double own[4];   /* The part that no other tile shows. */
    bool is_seam[4]; /* Else it is the picture's edge. */
    double slack;    /* A detector's box may end so far short of a seam that cuts its object. */
} tu_tile_view;

typedef struct {
    const tu_box_list *list; /* With scores. Only its kept rows are matched. */
    const tu_tile_view *const *views;
    const uint64_t *kinds;      /* Boxes of different kinds never match. */
    const tu_outline *outlines; /* Or NULL. */
    const double *corners;      /* Of oriented boxes, or NULL. */
    tu_size frame;
    double least_overlap;
} tu_matching;

bool tu_is_cut_at(const tu_tile_view *view, const double box[4], int side);

/* `next` links the rows of each object in a ring, and this joins rings. No ring gets two rows of
 * one tile, and the best matches come first. */
bool tu_match_pieces(const tu_matching *pieces, int64_t *next);

#endif
