/* Decides how records are to be shown, and keeps their panels until they are drawn. */
#ifndef TU_OP_DRAW_GALLERY_H
#define TU_OP_DRAW_GALLERY_H

#include "op/draw/naming.h"
#include "op/draw/sheet.h"

/* A counted object. */
typedef struct tu_gallery tu_gallery;

/* The options must outlive it. */
tu_gallery *tu_gallery_new(const tu_gallery_options *options);

/* Adds the fields that match the patterns, or with none, what the record is about. A batch gives a
 * panel for each row, and a scalar one more point of the plot of that name. A histogram and
 * points take in the whole stream. */
bool tu_gallery_add(tu_gallery *gallery, const tu_record *record, const tu_words *patterns);

/* Whether something was left out for lack of room. */
bool tu_gallery_overflows(const tu_gallery *gallery);

/* Draws what was added, after which nothing more may be. With nothing, it fails. */
bool tu_gallery_draw(tu_gallery *gallery, const tu_sheet_options *options, tu_canvas *canvas);

#endif
