/* Which of a record's fields are shown, and as what. */
#ifndef TU_OP_DRAW_SUBJECT_H
#define TU_OP_DRAW_SUBJECT_H

#include "op/draw/naming.h"

/* A numeric field of this rank, or NULL. */
tu_tensor *tu_numbers_of(const tu_record *record, const char *name, int rank);

/* The view that was asked for, else the one that suits the field. */
tu_gallery_view tu_view_for(tu_gallery_view view, const tu_record *record, const char *name);

/* The most axes that one panel has; any before those are a batch's. */
int tu_panel_rank(tu_gallery_view view, const tu_shape *shape);

/* Fails because this field is text. */
bool tu_refuse_text(const char *name);

/* As tu_record_select, but no glob takes the fields that describe axes. */
bool tu_select_data(const tu_record *record, const tu_words *patterns, tu_words *names);

/* A log has nothing but scalars; or stacked, vectors with one named step. */
bool tu_is_log(const tu_record *record);

/* What a histogram, points or bars are made of: the numbers among those chosen; else all of a log,
 * else x and y for points, else the main field. */
bool tu_fields_to_gather(tu_gallery_view view, const tu_record *record, const tu_words *patterns,
                         tu_words *names);

#endif
