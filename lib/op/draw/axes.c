#include "op/draw/axes.h"

#include "op/draw/lettering.h"

/* With the frame that it starts from. */
static int64_t tick_length(const tu_canvas *canvas)
{
    return 1 + tu_letter_width(canvas) / 2;
}

static tu_ticks ticks_for(const tu_canvas *canvas, const tu_axis *axis, int64_t length)
{
    const int64_t line = tu_line_height(canvas);
    if (axis->side != TU_SIDE_BOTTOM)
        return tu_scale_ticks(&axis->scale, tu_min(length / (2 * line), 8), axis->is_whole);
    const tu_ticks trial = tu_scale_ticks(&axis->scale, 10, axis->is_whole);
    const int64_t room = (trial.longest + 3) * tu_letter_width(canvas);
    return tu_scale_ticks(&axis->scale, tu_min(length / room, 10), axis->is_whole);
}

int64_t tu_axis_margin(const tu_canvas *canvas, const tu_axis *axis, int64_t length)
{
    if (axis->side == TU_SIDE_BOTTOM)
        return tick_length(canvas) + tu_line_height(canvas) + tu_is_terminal(canvas);
    const int64_t letter = tu_letter_width(canvas);
    return tick_length(canvas) + (letter + 1) / 2 +
           ticks_for(canvas, axis, length).longest * letter;
}

double tu_axis_place(const tu_axis *axis, tu_rect area, double value)
{
    const double level = tu_scale_level(&axis->scale, value);
    if (axis->side == TU_SIDE_BOTTOM)
        return (double)area.x + level * (double)area.width;
    return (double)area.y + (axis->runs_down ? level : 1 - level) * (double)area.height;
}

static void draw_tick_below(const tu_canvas *canvas, const tu_axis *axis, tu_rect area, int64_t x,
                            const char *label)
{
    const int64_t bottom = area.y + area.height;
    const int64_t width = tu_text_width(canvas, label);
    const int64_t left = tu_min(x - width / 2, canvas->clip.x + canvas->clip.width - width);
    if (axis->has_grid)
        tu_draw_fill(canvas, (tu_rect){x, area.y, 1, area.height}, canvas->faint);
    tu_draw_fill(canvas, (tu_rect){x, bottom, 1, tick_length(canvas)}, canvas->ink);
    tu_draw_text(canvas, left, bottom + tick_length(canvas), label, canvas->ink);
}

static void draw_tick_beside(const tu_canvas *canvas, const tu_axis *axis, tu_rect area, int64_t y,
                             const char *label)
{
    const int64_t length = tick_length(canvas);
    const int64_t gap = (tu_letter_width(canvas) + 1) / 2;
    const bool is_left = axis->side == TU_SIDE_LEFT;
    const int64_t x = is_left ? area.x - length : area.x + area.width;
    if (axis->has_grid)
        tu_draw_fill(canvas, (tu_rect){area.x, y, area.width, 1}, canvas->faint);
    tu_draw_fill(canvas, (tu_rect){x, y, length, 1}, canvas->ink);
    tu_draw_text(canvas, is_left ? x - gap - tu_text_width(canvas, label) : x + length + gap,
                 y - tu_max(tu_line_height(canvas) * 2 / 5, 1), label, canvas->ink);
}

void tu_draw_axis(const tu_canvas *canvas, const tu_axis *axis, tu_rect area)
{
    const bool is_below = axis->side == TU_SIDE_BOTTOM;
    const int64_t first = is_below ? area.x : area.y;
    const int64_t length = is_below ? area.width : area.height;
    const tu_ticks ticks = ticks_for(canvas, axis, length);
    for (int i = 0; i < ticks.count; i++) {
        const double place = tu_axis_place(axis, area, ticks.values[i]);
        const int64_t at = (int64_t)fmin(fmax(place, (double)first), (double)(first + length - 1));
        (is_below ? draw_tick_below : draw_tick_beside)(canvas, axis, area, at, ticks.labels[i]);
    }
}
