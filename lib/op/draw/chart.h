/* What stands around the marks of a plot, of bars or of points: axes, their names, and a legend. */
#ifndef TU_OP_DRAW_CHART_H
#define TU_OP_DRAW_CHART_H

#include "op/draw/axes.h"
#include "op/draw/panel.h"

typedef struct {
    const tu_panel *panel;
    const tu_look *look;
    tu_axis across;
    tu_axis up;
} tu_chart;

/* The columns of a panel's values, each of which has a colour. */
static inline int64_t tu_series_count(const tu_panel *panel)
{
    return panel->values->shape.rank == 2 ? panel->values->shape.dim[1] : 1;
}

/* Axes for the panel's values, and for its `x`, with a little room around them. */
tu_axis tu_value_axis(const tu_canvas *canvas, const tu_panel *panel, const tu_look *look);
tu_axis tu_place_axis(const tu_canvas *canvas, const tu_panel *panel, const tu_look *look);

/* Draws it with at least this margin, and gives the part of the area that is left for the marks. */
tu_rect tu_draw_chart(const tu_canvas *canvas, const tu_chart *chart, tu_rect area,
                      int64_t left_margin);

#endif
