/* What lets a reader measure a picture: a scale bar, the body's sides, and a key to the colours. */
#ifndef TU_OP_DRAW_MARKS_H
#define TU_OP_DRAW_MARKS_H

#include "op/draw/panel.h"

/* Over a picture that fills the area: the bar and the sides, as far as the panel has them. */
void tu_draw_measures(const tu_canvas *canvas, tu_rect area, const tu_panel *panel);

/* Each channel's colours with the values at their ends: along a strip below the pictures, or in
 * the top right corner of a lone one. */
void tu_draw_key_along(const tu_canvas *canvas, tu_rect strip, const tu_panel *panel);
void tu_draw_key_inside(const tu_canvas *canvas, tu_rect area, const tu_panel *panel);

#endif
