/* A canvas as text for a terminal with 24-bit colour. */
#ifndef TU_OP_DRAW_TERMINAL_H
#define TU_OP_DRAW_TERMINAL_H

#include "core/text.h"
#include "op/draw/canvas.h"

/* Two rows of pixels to a line, as half blocks. The canvas must be a terminal's. */
tu_text *tu_terminal_text(const tu_canvas *canvas);

#endif
