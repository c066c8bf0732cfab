#include "op/draw/terminal.h"

#include "op/draw/colour.h"

enum { UPPER_HALF_BLOCK = 0x2580, FOREGROUND = 38, BACKGROUND = 48, NO_COLOUR = 1 << 24 };

static void change_colour(tu_text *text, int layer, tu_colour *current, tu_colour wanted)
{
    if (*current != wanted)
        tu_text_printf(text, "\033[%d;2;%d;%d;%dm", layer, tu_channel_of(wanted, 0),
                       tu_channel_of(wanted, 1), tu_channel_of(wanted, 2));
    *current = wanted;
}

tu_text *tu_terminal_text(const tu_canvas *canvas)
{
    const int64_t *dim = canvas->pixels->shape.dim;
    const tu_cell *cell = canvas->cells;
    tu_text *text = tu_text_new();
    for (int64_t y = 0; text && y < dim[0]; y += 2) {
        tu_colour foreground = NO_COLOUR;
        tu_colour background = NO_COLOUR;
        for (int64_t x = 0; x < dim[1]; x++, cell++) {
            const tu_colour upper = tu_colour_at(canvas, x, y);
            const tu_colour lower = tu_colour_at(canvas, x, y + 1);
            change_colour(text, FOREGROUND, &foreground, cell->code ? cell->colour : upper);
            change_colour(text, BACKGROUND, &background,
                          cell->code ? tu_mix_colours(upper, lower, 0.5) : lower);
            tu_text_add_code_point(text, cell->code ? cell->code : UPPER_HALF_BLOCK);
        }
        tu_text_printf(text, "\033[0m\n");
    }
    return text;
}
