#include "op/draw/marks.h"

#include <stdio.h>
#include <string.h>

#include "op/draw/colour.h"
#include "op/draw/lettering.h"

enum { RAMP_LETTERS = 4, LONGEST_NAME = 16, KEY_DIGITS = 3 };

/* With a dark rim, so that it shows on any picture. */
static void draw_rimmed_text(const tu_canvas *canvas, int64_t x, int64_t y, const char *text,
                             tu_colour colour)
{
    for (int i = 0; i < 9 && !tu_is_terminal(canvas); i++)
        tu_draw_text(canvas, x + i % 3 - 1, y + i / 3 - 1, text, TU_BLACK);
    tu_draw_text(canvas, x, y, text, colour);
}

/* The greatest of 1, 2 and 5 times a power of ten that is not above this. */
static double round_length(double most)
{
    const double power = pow(10, floor(log10(most)));
    return power * (most >= 5 * power ? 5 : most >= 2 * power ? 2 : 1);
}

static void draw_scale_bar(const tu_canvas *canvas, tu_rect area, const tu_panel *panel)
{
    const double whole = panel->pixel_width * (double)panel->values->shape.dim[1];
    if (!isnormal(whole) || !isnormal(whole / 1000))
        return;
    const double length = round_length(whole * 0.3);
    char text[96];
    snprintf(text, sizeof text, "%g%s%s", length, *panel->unit ? " " : "", panel->unit);
    const int64_t line = tu_line_height(canvas);
    const int64_t margin = tu_letter_width(canvas);
    const int64_t thickness = tu_max(line / 4, 1);
    const int64_t width = llrint(length / whole * (double)area.width);
    const int64_t widest = tu_max(width, tu_text_width(canvas, text));
    if (width < 2 || widest + 2 * margin > area.width || 2 * line + margin > area.height)
        return;
    const int64_t left = area.x + area.width - margin - widest;
    const tu_rect bar = {left + (widest - width) / 2, area.y + area.height - margin - thickness,
                         width, thickness};
    if (!tu_is_terminal(canvas))
        tu_draw_fill(canvas, (tu_rect){bar.x - 1, bar.y - 1, width + 2, thickness + 2}, TU_BLACK);
    tu_draw_fill(canvas, bar, TU_WHITE);
    draw_rimmed_text(canvas, left + (widest - tu_text_width(canvas, text)) / 2, bar.y - line, text,
                     TU_WHITE);
}

static void draw_sides(const tu_canvas *canvas, tu_rect area, const char *sides)
{
    const int64_t letter = tu_letter_width(canvas);
    const int64_t line = tu_line_height(canvas);
    const int64_t across = area.width - letter;
    const int64_t down = area.height - line;
    const int64_t places[][2] = {{letter / 2, down / 2},
                                 {across - letter / 2, down / 2},
                                 {across / 2, letter / 3},
                                 {across / 2, down}};
    for (size_t i = 0; i < TU_COUNT(places) && area.height >= 5 * line; i++)
        draw_rimmed_text(canvas, area.x + places[i][0], area.y + places[i][1],
                         (const char[]){sides[i], '\0'}, TU_WHITE);
}

void tu_draw_measures(const tu_canvas *canvas, tu_rect area, const tu_panel *panel)
{
    const tu_canvas inside = tu_canvas_within(canvas, area);
    if (panel->pixel_width > 0)
        draw_scale_bar(&inside, area, panel);
    if (*panel->sides)
        draw_sides(&inside, area, panel->sides);
}

/* A ramp of colour, and after it "NAME: LOW to HIGH". */
typedef struct {
    char text[256];
    tu_colour colour;
    int64_t width;
} key_entry;

static int64_t entry_count(const tu_panel *panel)
{
    return panel->paint == TU_PAINT_CHANNELS ? tu_channel_count(panel->values) : 1;
}

static key_entry entry_for(const tu_canvas *canvas, const tu_panel *panel, int64_t channel)
{
    TU_SCOPE;
    const tu_scale *scale = &panel->scales[channel];
    const bool is_named = panel->paint == TU_PAINT_CHANNELS;
    const char *name =
        is_named ? tu_name_at(canvas, panel->column_names, channel, LONGEST_NAME) : "";
    key_entry entry = {.colour = tu_channel_colour(channel, entry_count(panel))};
    snprintf(entry.text, sizeof entry.text, "%s%.64s%s%s to %s%s",
             is_named && !panel->column_names ? "c=" : "", name, is_named ? ": " : "",
             tu_short_number(scale->low, KEY_DIGITS).text,
             tu_short_number(scale->high, KEY_DIGITS).text, scale->is_logarithmic ? ", log" : "");
    entry.width = (RAMP_LETTERS + 1) * tu_letter_width(canvas) + tu_text_width(canvas, entry.text);
    return entry;
}

static void draw_ramp(const tu_canvas *canvas, int64_t x, int64_t y, tu_colour colour)
{
    const int64_t width = RAMP_LETTERS * tu_letter_width(canvas);
    const int64_t line = tu_line_height(canvas);
    for (int64_t i = 0; i < width; i++)
        tu_draw_fill(canvas, (tu_rect){x + i, y + line / 8, 1, line - line / 3},
                     tu_mix_colours(TU_BLACK, colour, (double)i / (double)(width - 1)));
    if (!tu_is_terminal(canvas))
        tu_draw_frame(canvas, (tu_rect){x - 1, y + line / 8 - 1, width + 2, line - line / 3 + 2}, 1,
                      0x808080);
}

void tu_draw_key_along(const tu_canvas *canvas, tu_rect strip, const tu_panel *panel)
{
    const int64_t letter = tu_letter_width(canvas);
    int64_t x = strip.x + !tu_is_terminal(canvas);
    for (int64_t i = 0; i < entry_count(panel); i++) {
        const key_entry entry = entry_for(canvas, panel, i);
        if (x + entry.width > strip.x + strip.width)
            return;
        draw_ramp(canvas, x, strip.y, entry.colour);
        tu_draw_text(canvas, x + (RAMP_LETTERS + 1) * letter, strip.y, entry.text, canvas->ink);
        x += entry.width + 3 * letter;
    }
}

/* Words in each channel's colour, which hide less than ramps would. */
void tu_draw_key_inside(const tu_canvas *canvas, tu_rect area, const tu_panel *panel)
{
    const int64_t letter = tu_letter_width(canvas);
    const int64_t line = tu_least_line_height(canvas);
    for (int64_t i = 0; i < entry_count(panel) && 3 * entry_count(panel) * line <= area.height;
         i++) {
        const key_entry entry = entry_for(canvas, panel, i);
        const int64_t width = tu_text_width(canvas, entry.text) + letter;
        if (width <= area.width)
            draw_rimmed_text(canvas, area.x + area.width - width, area.y + letter / 2 + i * line,
                             entry.text, tu_mix_colours(entry.colour, TU_WHITE, 0.25));
    }
}
