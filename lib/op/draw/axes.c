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

/* How the names of an axis are set. */
typedef struct {
    int64_t count; /* Of its rows; 0 if it must do with numbers. */
    int64_t stride;
    int64_t letters; /* Of the longest. */
    bool is_upright;
} name_plan;

static name_plan plan_names(const tu_canvas *canvas, const tu_axis *axis, int64_t length)
{
    TU_SCOPE;
    if (!axis->names || length < 1)
        return (name_plan){0};
    const int64_t letter = tu_letter_width(canvas);
    name_plan plan = {llrint(axis->scale.high + 0.5)};
    plan.stride = tu_ceil_div(plan.count * tu_least_line_height(canvas), length);
    /* The margin is planned before the length is known, so it allows for any stride. */
    for (int64_t i = 0; i < plan.count && plan.letters < axis->most_letters; i++) {
        const char *name = tu_name_at(canvas, axis->names, i, axis->most_letters);
        plan.letters = tu_max(plan.letters, tu_text_width(canvas, name) / letter);
    }
    const int64_t room = length / plan.count / letter - 1;
    if (axis->side != TU_SIDE_BOTTOM || plan.letters <= room)
        return plan;
    plan.is_upright = !tu_is_terminal(canvas);
    return plan.is_upright ? plan : (name_plan){room >= 2 ? plan.count : 0, 1, room};
}

/* The room for the axis's own name. */
static int64_t name_room(const tu_canvas *canvas, const tu_axis *axis)
{
    const int64_t line = tu_line_height(canvas);
    return axis->name && *axis->name ? line + line / 4 : 0;
}

static int64_t label_margin(const tu_canvas *canvas, const tu_axis *axis, int64_t length)
{
    const name_plan names = plan_names(canvas, axis, length);
    if (axis->side == TU_SIDE_BOTTOM && !names.is_upright)
        return tick_length(canvas) + tu_line_height(canvas) + tu_is_terminal(canvas);
    const int64_t letter = tu_letter_width(canvas);
    return tick_length(canvas) + (letter + 1) / 2 +
           (names.count ? names.letters : ticks_for(canvas, axis, length).longest) * letter;
}

int64_t tu_axis_margin(const tu_canvas *canvas, const tu_axis *axis, int64_t length)
{
    return label_margin(canvas, axis, length) + name_room(canvas, axis);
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
                 y - tu_text_middle(canvas), label, canvas->ink);
}

static void draw_tick_upright(const tu_canvas *canvas, const tu_axis *axis, tu_rect area, int64_t x,
                              const char *label)
{
    const int64_t top = area.y + area.height + tick_length(canvas) + tu_letter_width(canvas) / 2;
    draw_tick_below(canvas, axis, area, x, "");
    tu_draw_upright_text(canvas, x - tu_text_middle(canvas), top + tu_text_width(canvas, label),
                         label, canvas->ink);
}

static int64_t pixel_of(const tu_axis *axis, tu_rect area, double value)
{
    const bool is_below = axis->side == TU_SIDE_BOTTOM;
    const int64_t first = is_below ? area.x : area.y;
    const int64_t last = first + (is_below ? area.width : area.height) - 1;
    return (int64_t)fmin(fmax(tu_axis_place(axis, area, value), (double)first), (double)last);
}

static void draw_name(const tu_canvas *canvas, const tu_axis *axis, tu_rect area, int64_t margin)
{
    const int64_t line = tu_line_height(canvas);
    if (axis->side == TU_SIDE_BOTTOM) {
        const int64_t y = area.y + area.height + tu_axis_margin(canvas, axis, area.width) - line;
        tu_draw_caption(canvas, (tu_rect){area.x, y, area.width, line}, axis->name);
        return;
    }
    const int64_t pitch = tu_is_terminal(canvas) ? line : tu_letter_width(canvas);
    const char *name = tu_shortened(axis->name, area.height / pitch);
    const int64_t length = tu_text_width(canvas, name) / tu_letter_width(canvas) * pitch;
    tu_draw_upright_text(canvas, area.x - margin, area.y + (area.height + length) / 2, name,
                         canvas->ink);
}

void tu_draw_axis(const tu_canvas *canvas, const tu_axis *axis, tu_rect area, int64_t margin)
{
    TU_SCOPE;
    const bool is_below = axis->side == TU_SIDE_BOTTOM;
    const int64_t length = is_below ? area.width : area.height;
    const name_plan names = plan_names(canvas, axis, length);
    const tu_ticks ticks = names.count ? (tu_ticks){0} : ticks_for(canvas, axis, length);
    __typeof__(draw_tick_below) *draw_tick = names.is_upright ? draw_tick_upright
                                             : is_below       ? draw_tick_below
                                                              : draw_tick_beside;
    for (int i = 0; i < ticks.count; i++)
        draw_tick(canvas, axis, area, pixel_of(axis, area, ticks.values[i]), ticks.labels[i]);
    for (int64_t i = 0; i < names.count; i += names.stride)
        draw_tick(canvas, axis, area, pixel_of(axis, area, (double)i),
                  tu_name_at(canvas, axis->names, i, names.letters));
    if (name_room(canvas, axis) > 0)
        draw_name(canvas, axis, area, margin);
}
