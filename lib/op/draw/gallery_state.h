/* What the files that make up op/draw/gallery.h share. */
#ifndef TU_OP_DRAW_GALLERY_STATE_H
#define TU_OP_DRAW_GALLERY_STATE_H

#include "op/draw/gallery.h"
#include "op/draw/gathering.h"

/* A scalar field over the stream. */
typedef struct {
    char *name;
    const char *x_name;
    TU_ARRAY(double) x;
    TU_ARRAY(double) y;
} tu_series;

struct tu_gallery {
    tu_object object;
    const tu_gallery_options *options;
    tu_gathering *gathering;
    bool overflows;
    int64_t records;
    TU_ARRAY(tu_panel) panels;
    TU_ARRAY(tu_series) log;
};

/* Notes an overflow if there is none. */
bool tu_gallery_has_room(tu_gallery *self);

/* Adds the panel, and retains what it points to. NULL values or title fail with the earlier error.
 */
bool tu_gallery_keep(tu_gallery *self, tu_panel panel, const char *title);

/* Adds the panels of a numeric field that has axes. */
bool tu_gallery_add_tiles(tu_gallery *self, const tu_record *record, const char *name);

/* What to call a record that has no key. The scope owns it. */
const char *tu_place_of(const tu_record *record);

#endif
