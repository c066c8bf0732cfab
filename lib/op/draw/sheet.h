/* Lays panels out and draws them. */
#ifndef TU_OP_DRAW_SHEET_H
#define TU_OP_DRAW_SHEET_H

#include "op/draw/panel.h"

typedef struct {
    tu_look look;
    bool is_terminal;
    int64_t height; /* The most that the picture may have, in pixels; both 0 for a natural size. */
    int64_t width;
    int64_t columns; /* 0 to choose. */
    bool
        is_frame; /* Of a video, whose size must be steady, and even unless it is an image's own. */
    const char *title; /* These may be NULL. */
    const char *x_name;
    const char *y_name;
} tu_sheet_options;

/* One panel by itself, or several in a grid with their titles. The scope owns the pixels. */
bool tu_draw_sheet(const tu_panel *panels, int64_t count, const tu_sheet_options *options,
                   tu_canvas *canvas);

#endif
