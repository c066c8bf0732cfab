/* Lines of UTF-8 text: drawn in pixels, or on a terminal's canvas left to the terminal. */
#ifndef TU_OP_DRAW_LETTERING_H
#define TU_OP_DRAW_LETTERING_H

#include "op/draw/canvas.h"

/* The room for one character, with its margins. */
int64_t tu_letter_width(const tu_canvas *canvas);
int64_t tu_line_height(const tu_canvas *canvas);

/* How far the middle of the letters is below the top of their line. */
int64_t tu_text_middle(const tu_canvas *canvas);

/* How closely lines may follow each other. */
int64_t tu_least_line_height(const tu_canvas *canvas);

int64_t tu_text_width(const tu_canvas *canvas, const char *text);

/* Whether the font has all of its characters. */
bool tu_can_letter(const tu_canvas *canvas, const char *text);

/* x and y are the top left corner of the line's room. */
void tu_draw_text(const tu_canvas *canvas, int64_t x, int64_t y, const char *text,
                  tu_colour colour);

/* The same turned to run upward from x, y, the bottom left corner. A terminal has it run
 * down to there, a letter to a line. */
void tu_draw_upright_text(const tu_canvas *canvas, int64_t x, int64_t y, const char *text,
                          tu_colour colour);

/* The text in at most so many letters, without its middle if need be. The scope owns it. */
const char *tu_shortened(const char *text, int64_t letters);

/* One of the names, which may be NULL, shortened; or its number, if the font cannot spell it. */
const char *tu_name_at(const tu_canvas *canvas, const tu_tensor *names, int64_t index,
                       int64_t letters);

/* Text in the canvas's ink, centred across the area; if it is too long, its end. */
void tu_draw_caption(const tu_canvas *canvas, tu_rect area, const char *text);

/* A tag is text on a patch of colour. The first gives the patch's size, at 0, 0. */
tu_rect tu_tag_size(const tu_canvas *canvas, const char *text);
void tu_draw_tag(const tu_canvas *canvas, tu_rect patch, const char *text, tu_colour colour);

#endif
