/* Decides how records are to be shown, and keeps their panels until they are drawn. */
#ifndef TU_OP_DRAW_GALLERY_H
#define TU_OP_DRAW_GALLERY_H

#include "op/draw/sheet.h"

typedef enum {
    TU_VIEW_AUTO,
    TU_VIEW_IMAGE,
    TU_VIEW_HEAT,
    TU_VIEW_PLOT,
    TU_VIEW_TABLE, /* Each column of a matrix is plotted against the first. */
} tu_gallery_view;

/* A counted object. */
typedef struct tu_gallery tu_gallery;

/* It keeps at most `most` panels. */
tu_gallery *tu_gallery_new(tu_gallery_view view, int64_t most);

/* Adds the fields that match the patterns, or with none, what the record is about. A batch gives a
 * panel for each row, and a scalar one more point of the plot of that name. */
bool tu_gallery_add(tu_gallery *gallery, const tu_record *record, const tu_words *patterns);

/* Whether something was left out for lack of room. */
bool tu_gallery_overflows(const tu_gallery *gallery);

/* Draws what was added, after which nothing more may be. With nothing, it fails. */
bool tu_gallery_draw(tu_gallery *gallery, const tu_sheet_options *options, tu_canvas *canvas);

#endif
