/* Which axes of a volume or a spectrogram a tile shows, and what its record says of them. */
#ifndef TU_OP_DRAW_PLANE_H
#define TU_OP_DRAW_PLANE_H

#include "op/draw/naming.h"

enum { TU_NO_AXIS = -1 };

typedef struct {
    int rows;
    int columns;
    int channels; /* Or TU_NO_AXIS. */
    bool flips_rows;
    bool flips_columns;
    tu_panel model; /* What each of its panels starts as. */
} tu_plane;

static inline bool tu_plane_has(const tu_plane *plane, int axis)
{
    return axis == plane->rows || axis == plane->columns || axis == plane->channels;
}

/* False, and no error, unless the record or the view says more of the field's axes than its shape
 * does, or it is too large to be shown as it is. `view` is the one that was asked for. */
bool tu_find_plane(tu_gallery_view view, const tu_record *record, const char *name,
                   const tu_space *space, tu_plane *plane);

/* Whether the record has objects, which go by rows of a batch and by pixels. */
bool tu_shows_objects(const tu_record *record);

/* The field `rate` or `bin_hz`, of the first record if it is a batch; 0 if there is none. */
double tu_hertz_of(const tu_record *record, const char *name);

/* What an axis with a spacing is measured in; NULL if it has none. */
const char *tu_unit_along(const tu_space *space, int axis);

#endif
