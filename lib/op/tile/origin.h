/* The text in box_tile, by which a piece of an object knows the whole. Cutting rounds, clips and
 * changes types, so only a copy can give an object back exactly. The text has the object's row,
 * and for each field of its geometry a checksum of the piece and that copy. */
#ifndef TU_OP_TILE_ORIGIN_H
#define TU_OP_TILE_ORIGIN_H

#include "core/record.h"

/* The per-box fields that cutting changes. Stored tiles depend on this order. */
typedef enum {
    TU_GEOMETRY_BOXES,
    TU_GEOMETRY_POLYGONS,
    TU_GEOMETRY_RUNS,
    TU_GEOMETRY_KEYPOINTS,
    TU_GEOMETRY_PARTS,
    TU_GEOMETRY_AREA,
    TU_GEOMETRY_MASKS,
    TU_GEOMETRY_FIELDS,
} tu_geometry_field;

extern const char *const tu_geometry_names[TU_GEOMETRY_FIELDS];

/* The geometry of all objects of a picture, packed. The scope owns it. */
typedef struct tu_origins tu_origins;
const tu_origins *tu_pack_origins(const tu_record *picture, int64_t count);

/* The field for a tile whose pieces are of the objects in these rows. */
tu_tensor *tu_describe_pieces(const tu_origins *origins, const tu_record *tile, const int64_t *rows,
                              int64_t count);

typedef struct {
    int64_t object; /* -1 if the piece does not know. */
    bool has_new_box;
    bool is_unchanged;
} tu_piece_origin;

/* For a row of a tile whose per-box fields are sound. */
bool tu_read_origin(const tu_record *tile, int64_t row, tu_piece_origin *origin);

/* The whole object's row of a field, with a first axis of 1. It is NULL if there is no copy. */
bool tu_unpack_origin(const tu_tensor *origins, int64_t row, tu_geometry_field field,
                      tu_tensor **whole);

#endif
