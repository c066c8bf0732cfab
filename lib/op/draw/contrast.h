/* Which values get which colours, in pictures and heat maps. */
#ifndef TU_OP_DRAW_CONTRAST_H
#define TU_OP_DRAW_CONTRAST_H

#include "op/draw/panel.h"

/* Sets their `scales`, which those of one field, type and shape share. Integers that prove to
 * number objects become pictures of labels. */
bool tu_choose_scales(tu_panel *panels, int64_t count, const tu_look *look);

/* 0 to 1 or 0 to 255 if values over this extent look so; else false. */
bool tu_usual_scale(tu_scale extent, tu_scale *scale);

#endif
