#include "op/draw/chart.h"

#include <inttypes.h>

#include "op/draw/colour.h"
#include "op/draw/lettering.h"

enum { MOST_LEGEND_LINES = 4, MOST_UNNAMED_IN_LEGEND = 12, LONGEST_IN_LEGEND = 28 };

tu_axis tu_value_axis(const tu_canvas *canvas, const tu_panel *panel, const tu_look *look)
{
    const tu_scale scale = tu_look_scale(look, panel->values);
    return (tu_axis){TU_SIDE_LEFT, look->has_range ? scale : tu_scale_padded(scale, 0.05),
                     !tu_is_inexact(panel->values->dtype) && !look->has_range,
                     .has_grid = !tu_is_terminal(canvas), .name = panel->y_name};
}

tu_axis tu_place_axis(const tu_canvas *canvas, const tu_panel *panel, const tu_look *look)
{
    const int64_t count = panel->values->shape.dim[0];
    const bool is_logarithmic = look->x_range.is_logarithmic;
    const double last = (double)tu_max(count - 1, 1 + is_logarithmic) * panel->x_step;
    tu_axis axis = {TU_SIDE_BOTTOM,
                    {count > 1 ? 0 : -1, last, is_logarithmic},
                    panel->x_step == 1,
                    .has_grid = !tu_is_terminal(canvas),
                    .name = panel->x_name};
    if (panel->x) {
        axis.scale = tu_scale_of(panel->x, is_logarithmic);
        axis.is_whole = tu_are_whole(panel->x);
    } else if (is_logarithmic) {
        axis.scale.low = panel->x_step;
    }
    axis.scale = look->has_x_range ? look->x_range : tu_scale_padded(axis.scale, 0.02);
    axis.is_whole &= !look->has_x_range;
    return axis;
}

static int64_t legend_entries(const tu_chart *chart)
{
    const tu_panel *panel = chart->panel;
    if (chart->look->hides_labels)
        return 0;
    if (panel->groups)
        return panel->groups_seen->count;
    const int64_t count = tu_series_count(panel);
    return count > 1 && (panel->column_names || count <= MOST_UNNAMED_IN_LEGEND) ? count : 0;
}

/* Lines of text above the marks, where they hide none. */
typedef struct {
    const tu_canvas *canvas;
    tu_rect room;
    bool draws;
    int64_t x;
    int64_t lines;
} legend;

/* A swatch, if there is a colour, and the text. It keeps `spare` pixels free on the last line. */
static bool add_entry(legend *self, const char *text, const tu_colour *colour, int64_t spare)
{
    const int64_t letter = tu_letter_width(self->canvas);
    const int64_t line = tu_line_height(self->canvas);
    const int64_t swatch = colour ? 2 * letter : 0;
    const int64_t width = swatch + tu_text_width(self->canvas, text);
    const bool is_last_line = (self->lines + 1) * line > self->room.height;
    if (self->lines == 0 || self->x + width + (is_last_line ? spare : 0) > self->room.width) {
        if (is_last_line)
            return false;
        self->lines++;
        self->x = 0;
    }
    const int64_t x = self->room.x + self->x;
    const int64_t y = self->room.y + (self->lines - 1) * line;
    self->x += width + 2 * letter;
    if (self->draws && colour)
        tu_draw_fill(self->canvas, (tu_rect){x, y + line / 6, letter * 5 / 4, line - line / 3},
                     *colour);
    if (self->draws)
        tu_draw_text(self->canvas, x + swatch, y, text, self->canvas->ink);
    return true;
}

/* Gives its height. */
static int64_t lay_out_legend(const tu_canvas *canvas, const tu_chart *chart, tu_rect area,
                              bool draws)
{
    TU_SCOPE;
    const tu_panel *panel = chart->panel;
    const int64_t line = tu_line_height(canvas);
    const int64_t count = legend_entries(chart);
    legend self = {canvas, area, draws};
    self.room.height = tu_min(area.height / 4, MOST_LEGEND_LINES * line);
    if (panel->note[0])
        add_entry(&self, panel->note, NULL, 0);
    for (int64_t i = 0; i < count; i++) {
        const int64_t number = panel->groups ? (int64_t)tu_shown_at(panel->groups_seen, i) : i;
        const tu_colour colour = tu_distinct_colour(number);
        const char *name = tu_name_at(canvas, panel->column_names, number, LONGEST_IN_LEGEND);
        const char *more = tu_sprintf("and %" PRId64 " more", count - i);
        const int64_t spare = more && i + 1 < count ? tu_text_width(canvas, more) : 0;
        if (add_entry(&self, name, &colour, spare + 2 * tu_letter_width(canvas)))
            continue;
        add_entry(&self, more ? more : "", NULL, 0);
        break;
    }
    return self.lines * line;
}

tu_rect tu_draw_chart(const tu_canvas *canvas, const tu_chart *chart, tu_rect area,
                      int64_t left_margin)
{
    const int64_t line = tu_line_height(canvas);
    const int64_t left = tu_max(left_margin, tu_axis_margin(canvas, &chart->up, area.height));
    tu_rect inner = {area.x + left, area.y, area.width - left - 1, area.height};
    const tu_rect above = inner;
    const int64_t top = lay_out_legend(canvas, chart, above, false) + line / 2;
    inner.y += top;
    inner.height -= top + tu_axis_margin(canvas, &chart->across, inner.width);
    if (inner.width < area.width / 3 || inner.height < 2 * line)
        return area;
    lay_out_legend(canvas, chart, above, true);
    tu_draw_frame(canvas, (tu_rect){inner.x - 1, inner.y - 1, inner.width + 2, inner.height + 2}, 1,
                  tu_mix_colours(canvas->ink, canvas->paper, tu_is_terminal(canvas) ? 0.85 : 0.4));
    tu_draw_axis(canvas, &chart->up, inner, left);
    tu_draw_axis(canvas, &chart->across, inner, 0);
    return inner;
}
