/* A matrix as colours, with numbered or named rows and columns and a colour bar. */
#include "op/draw/axes.h"
#include "op/draw/colour.h"
#include "op/draw/lettering.h"
#include "op/draw/panel.h"

/* A matrix that is longer than this for its breadth is stretched to fill the area. */
enum { MOST_ELONGATION = 4 };

enum { MOST_DIGITS = 3, LEAST_DIGITS = 2, MOST_NAME_LETTERS = 24 };

/* Only if all of them fit their cells. */
static void draw_values(const tu_canvas *canvas, tu_rect area, const tu_tensor *values,
                        const tu_scale *scale)
{
    const int64_t *dim = values->shape.dim;
    const int64_t line = tu_line_height(canvas);
    if (area.height / dim[0] < line)
        return;
    int digits = MOST_DIGITS;
    for (int64_t i = 0; i < values->count; i++) {
        while (tu_text_width(canvas, tu_short_number(tu_shown_at(values, i), digits).text) >=
               area.width / dim[1]) {
            if (--digits < LEAST_DIGITS)
                return;
        }
    }
    for (int64_t i = 0; i < values->count; i++) {
        const tu_number_text cell = tu_short_number(tu_shown_at(values, i), digits);
        const int64_t x = area.x + (2 * (i % dim[1]) + 1) * area.width / (2 * dim[1]);
        const int64_t y = area.y + (2 * (i / dim[1]) + 1) * area.height / (2 * dim[0]);
        const tu_colour under = tu_heat_colour(tu_scale_level(scale, tu_shown_at(values, i)));
        tu_draw_text(canvas, x - tu_text_width(canvas, cell.text) / 2, y - line / 2, cell.text,
                     tu_contrasting_colour(under));
    }
}

static void draw_cells(const tu_canvas *canvas, tu_rect area, const tu_tensor *values,
                       const tu_scale *scale)
{
    for (int64_t y = 0; y < area.height; y++) {
        for (int64_t x = 0; x < area.width; x++) {
            double value = 0;
            tu_sample_area(values, area, x, y, &value);
            tu_draw_pixel(canvas, area.x + x, area.y + y,
                          tu_heat_colour(tu_scale_level(scale, value)), 1);
        }
    }
}

static void draw_bar(const tu_canvas *canvas, tu_rect bar)
{
    for (int64_t y = 0; y < bar.height; y++)
        tu_draw_fill(canvas, (tu_rect){bar.x, bar.y + y, bar.width, 1},
                     tu_heat_colour(1 - (double)y / (double)tu_max(bar.height - 1, 1)));
}

/* A point on the bar says that values go on beyond that end. */
static void draw_points(const tu_canvas *canvas, tu_rect bar, const tu_panel *panel)
{
    const tu_scale *scale = &panel->scales[0];
    const tu_scale extent = tu_extent_of(panel->values, scale->is_logarithmic);
    const int64_t length = tu_line_height(canvas) / 2;
    for (int64_t i = 0; i < length; i++) {
        const int64_t inset = (i + 1) * bar.width / (2 * length + 1);
        const int64_t width = bar.width - 2 * inset;
        if (extent.high > scale->high)
            tu_draw_fill(canvas, (tu_rect){bar.x + inset, bar.y - 1 - i, width, 1},
                         tu_heat_colour(1));
        if (extent.low < scale->low)
            tu_draw_fill(canvas, (tu_rect){bar.x + inset, bar.y + bar.height + i, width, 1},
                         tu_heat_colour(0));
    }
}

/* The largest part of the room with cells of their true proportions, centred across it. */
static tu_rect fitted(tu_rect room, const tu_panel *panel)
{
    const double rows =
        (double)panel->values->shape.dim[0] * (panel->stretch > 0 ? panel->stretch : 1);
    const double columns = (double)panel->values->shape.dim[1];
    if (panel->runs_up || rows > MOST_ELONGATION * columns || columns > MOST_ELONGATION * rows)
        return room;
    const int64_t width = tu_clamp((int64_t)((double)room.height * columns / rows), 1, room.width);
    const int64_t height = tu_clamp((int64_t)((double)room.width * rows / columns), 1, room.height);
    return (tu_rect){room.x + (room.width - width) / 2, room.y, width, height};
}

static tu_axis axis_of(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                       const tu_look *look, tu_side side)
{
    const bool is_rows = side == TU_SIDE_LEFT;
    const tu_tensor *names = is_rows ? panel->row_names : panel->column_names;
    const int64_t room = tu_is_terminal(canvas) ? area.width : tu_min(area.width, area.height);
    const double step = is_rows ? panel->y_step : panel->x_step;
    return (tu_axis){side,
                     {-0.5 * step, ((double)panel->values->shape.dim[!is_rows] - 0.5) * step},
                     step == floor(step),
                     .runs_down = is_rows && !panel->runs_up,
                     .name = is_rows ? panel->y_name : panel->x_name,
                     .names = look->hides_labels || step != 1 ? NULL : names,
                     .most_letters =
                         tu_clamp(room * 2 / 7 / tu_letter_width(canvas), 1, MOST_NAME_LETTERS)};
}

void tu_draw_heat_map(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                      const tu_look *look)
{
    const tu_tensor *values = panel->values;
    const tu_axis rows = axis_of(canvas, area, panel, look, TU_SIDE_LEFT);
    const tu_axis columns = axis_of(canvas, area, panel, look, TU_SIDE_BOTTOM);
    const tu_axis key = {TU_SIDE_RIGHT, panel->scales[0],
                         !tu_is_inexact(values->dtype) && !look->has_range};
    const int64_t letter = tu_letter_width(canvas);
    const int64_t top = tu_line_height(canvas) / 2;
    const int64_t left = tu_axis_margin(canvas, &rows, area.height);
    const int64_t right = 4 * letter + tu_axis_margin(canvas, &key, area.height);
    tu_rect room = {area.x + left, area.y + top, area.width - left - right,
                    area.height - top - tu_axis_margin(canvas, &columns, area.width)};
    /* Names that fit across the whole area may not fit across the map. */
    if (room.width > 0 && room.height > 0)
        room.height =
            area.height - top - tu_axis_margin(canvas, &columns, fitted(room, panel).width);
    if (room.width < area.width / 3 || room.height < 2 * tu_line_height(canvas)) {
        draw_cells(canvas, fitted(area, panel), values, &key.scale);
        return;
    }
    const tu_rect map = fitted(room, panel);
    const tu_rect bar = {map.x + map.width + 2 * letter, map.y, 2 * letter, map.height};
    draw_cells(canvas, map, values, &key.scale);
    if (!look->hides_labels)
        draw_values(canvas, map, values, &key.scale);
    draw_bar(canvas, bar);
    if (!look->has_range)
        draw_points(canvas, bar, panel);
    tu_draw_axis(canvas, &rows, map, left);
    tu_draw_axis(canvas, &columns, map, 0);
    tu_draw_axis(canvas, &key, bar, 0);
}
