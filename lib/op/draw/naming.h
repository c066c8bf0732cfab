/* The choices of a call that say what is shown, and what its parts are called. */
#ifndef TU_OP_DRAW_NAMING_H
#define TU_OP_DRAW_NAMING_H

#include "op/draw/panel.h"

typedef enum {
    TU_VIEW_AUTO,
    TU_VIEW_IMAGE,
    TU_VIEW_CHANNELS,
    TU_VIEW_LABELS,
    TU_VIEW_HEAT,
    TU_VIEW_PLOT,
    TU_VIEW_TABLE, /* Each column of a matrix is plotted against the first. */
    TU_VIEW_HIST,
    TU_VIEW_SCATTER,
    TU_VIEW_BAR,
} tu_gallery_view;

typedef struct {
    tu_gallery_view view;
    int64_t most;     /* Panels. */
    int64_t bins;     /* 0 to choose. */
    tu_tensor *names; /* A vector of text that stands in for any other names, or NULL. */
} tu_gallery_options;

/* The given names, else the record's `classes` if that is a list of names; else NULL. */
tu_tensor *tu_names_of_classes(const tu_gallery_options *options, const tu_record *record);

/* The given names. It fails unless they are as many as these things, such as "bars". */
tu_tensor *tu_names_for(const tu_gallery_options *options, int64_t count, const char *things);

/* Either may be NULL, which leaves that axis as it is. */
void tu_name_axes(tu_panel *panel, const char *x_name, const char *y_name);

/* Says so in the panel if any value is not shown. */
void tu_note_left_out(tu_panel *panel, int64_t left_out, int64_t all);

#endif
