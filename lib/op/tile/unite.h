/* The geometry of one object from that of its pieces. */
#ifndef TU_OP_TILE_UNITE_H
#define TU_OP_TILE_UNITE_H

#include "op/image/pixels.h"
#include "op/mask/outlines.h"
#include "op/tile/origin.h"

/* The pieces of a whole picture. */
typedef struct {
    const tu_record *fields;
    double (*boxes)[4];
    const tu_outline *outlines; /* Or NULL. */
    const double *corners;      /* Of oriented boxes, or NULL. */
    tu_size frame;
} tu_piece_geometry;

/* Sets one row of each field of geometry that the pieces have, but `masks`. Where these rows cannot
 * be combined, the first counts. */
bool tu_unite_pieces(const tu_piece_geometry *pieces, const int64_t *rows, int64_t count,
                     tu_record *object);

#endif
