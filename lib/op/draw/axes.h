/* Ticks and their labels around a rectangle. */
#ifndef TU_OP_DRAW_AXES_H
#define TU_OP_DRAW_AXES_H

#include "op/draw/canvas.h"
#include "op/draw/scale.h"

typedef enum { TU_SIDE_BOTTOM, TU_SIDE_LEFT, TU_SIDE_RIGHT } tu_side;

typedef struct {
    tu_side side;
    tu_scale scale;
    bool is_whole;  /* Ticks are integers. */
    bool runs_down; /* As the rows of a matrix do. */
    bool has_grid;
    const char *name;       /* Of the whole axis; NULL or "" for none. */
    const tu_tensor *names; /* If not NULL, it runs over rows from 0, and ticks have these. */
    int64_t most_letters;   /* Of each of those. */
} tu_axis;

/* How far the ticks, labels and name of an axis this long stand out from its side. */
int64_t tu_axis_margin(const tu_canvas *canvas, const tu_axis *axis, int64_t length);

/* Where a value lies along the axis, in the canvas's coordinates. */
double tu_axis_place(const tu_axis *axis, tu_rect area, double value);

/* On the left, its name stands at the far side of `margin`. */
void tu_draw_axis(const tu_canvas *canvas, const tu_axis *axis, tu_rect area, int64_t margin);

#endif
