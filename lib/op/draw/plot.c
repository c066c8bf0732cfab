/* Vectors as lines over axes. */
#include <inttypes.h>
#include <stdio.h>

#include "op/draw/axes.h"
#include "op/draw/colour.h"
#include "op/draw/lettering.h"
#include "op/draw/panel.h"

enum { PIXELS_PER_MARKER = 12, MOST_IN_LEGEND = 12 };

/* Joins points as they come. Those in one column of pixels become a single upright stroke, so a
 * long series costs little and keeps its peaks. */
typedef struct {
    tu_canvas canvas;
    double thickness;
    tu_colour colour;
    int64_t joined; /* Points since the last gap. */
    tu_canvas_point last;
    double top;
    double bottom;
} pen;

static void finish_column(const pen *self)
{
    const double x = floor(self->last.x) + 0.5;
    if (self->bottom > self->top)
        tu_draw_line(&self->canvas, (tu_canvas_point){x, self->top},
                     (tu_canvas_point){x, self->bottom}, self->thickness, self->colour);
}

static void lift(pen *self)
{
    if (self->joined > 0) {
        finish_column(self);
        tu_draw_disc(&self->canvas, self->last, self->thickness * (self->joined == 1 ? 2 : 1),
                     self->colour);
    }
    self->joined = 0;
}

static void move_to(pen *self, tu_canvas_point point)
{
    /* A terminal's pixels are so large that a line between two looks like a smear. */
    if (tu_is_terminal(&self->canvas))
        point = (tu_canvas_point){floor(point.x) + 0.5, floor(point.y) + 0.5};
    if (self->joined > 0 && floor(point.x) == floor(self->last.x)) {
        self->top = fmin(self->top, point.y);
        self->bottom = fmax(self->bottom, point.y);
        self->last.y = point.y;
    } else {
        if (self->joined > 0) {
            finish_column(self);
            tu_draw_line(&self->canvas, self->last, point, self->thickness, self->colour);
        }
        self->top = self->bottom = point.y;
        self->last = point;
    }
    self->joined++;
}

static int64_t series_count(const tu_panel *panel)
{
    return panel->values->shape.rank == 2 ? panel->values->shape.dim[1] : 1;
}

static void draw_series(const tu_canvas *canvas, tu_rect area, const tu_axis *across,
                        const tu_axis *up, const tu_panel *panel, int64_t series)
{
    const int64_t count = panel->values->shape.dim[0];
    const bool has_markers = !tu_is_terminal(canvas) && count * PIXELS_PER_MARKER <= area.width;
    pen line = {.canvas = tu_canvas_within(canvas, area),
                .thickness = count > area.width ? 1 : fmax(1, 1.2 * canvas->text_scale),
                .colour = tu_distinct_colour(series)};
    for (int64_t i = 0; i < count; i++) {
        const double x = panel->x ? tu_shown_at(panel->x, i) : (double)i * panel->x_step;
        const double y = tu_shown_at(panel->values, i * series_count(panel) + series);
        const tu_canvas_point point = {tu_axis_place(across, area, x), tu_axis_place(up, area, y)};
        if (!isfinite(point.x) || !isfinite(point.y)) {
            lift(&line);
            continue;
        }
        move_to(&line, point);
        if (has_markers)
            tu_draw_disc(&line.canvas, point, 3 * line.thickness, line.colour);
    }
    lift(&line);
}

static void draw_legend(const tu_canvas *canvas, tu_rect area, int64_t count)
{
    int64_t x = area.x + area.width;
    for (int64_t series = count - 1; series >= 0; series--) {
        char label[24];
        snprintf(label, sizeof label, " %" PRId64 " ", series);
        tu_rect patch = tu_tag_size(canvas, label);
        x -= patch.width;
        patch.x = x;
        patch.y = area.y;
        tu_draw_tag(canvas, patch, label, tu_distinct_colour(series));
    }
}

static tu_axis value_axis(const tu_canvas *canvas, const tu_panel *panel, const tu_look *look)
{
    const tu_scale scale = tu_look_scale(look, panel->values);
    return (tu_axis){TU_SIDE_LEFT, look->has_range ? scale : tu_scale_padded(scale, 0.05),
                     !tu_is_inexact(panel->values->dtype) && !look->has_range,
                     .has_grid = !tu_is_terminal(canvas)};
}

static tu_axis place_axis(const tu_canvas *canvas, const tu_panel *panel)
{
    const int64_t count = panel->values->shape.dim[0];
    tu_axis axis = {TU_SIDE_BOTTOM,
                    {count > 1 ? 0 : -1, (double)tu_max(count - 1, 1) * panel->x_step},
                    panel->x_step == 1,
                    .has_grid = !tu_is_terminal(canvas)};
    if (panel->x) {
        axis.scale = tu_scale_of(panel->x, false);
        axis.is_whole = true;
        for (int64_t i = 0; i < count && axis.is_whole; i++)
            axis.is_whole = tu_shown_at(panel->x, i) == floor(tu_shown_at(panel->x, i));
    }
    axis.scale = tu_scale_padded(axis.scale, 0.02);
    return axis;
}

int64_t tu_plot_left_margin(const tu_canvas *canvas, int64_t height, const tu_panel *panel,
                            const tu_look *look)
{
    const tu_axis up = value_axis(canvas, panel, look);
    return tu_axis_margin(canvas, &up, height);
}

void tu_draw_plot(const tu_canvas *canvas, tu_rect area, int64_t left_margin, const tu_panel *panel,
                  const tu_look *look)
{
    const tu_axis up = value_axis(canvas, panel, look);
    const tu_axis across = place_axis(canvas, panel);
    const int64_t line = tu_line_height(canvas);
    const int64_t below = tu_axis_margin(canvas, &across, area.width);
    tu_rect inner = {area.x + left_margin, area.y + line / 2, area.width - left_margin - 1,
                     area.height - line / 2 - below - (panel->x_name ? line : 0)};
    if (inner.width < area.width / 3 || inner.height < 2 * line) {
        inner = area;
    } else {
        tu_draw_frame(
            canvas, (tu_rect){inner.x - 1, inner.y - 1, inner.width + 2, inner.height + 2}, 1,
            tu_mix_colours(canvas->ink, canvas->paper, tu_is_terminal(canvas) ? 0.85 : 0.4));
        tu_draw_axis(canvas, &up, inner);
        tu_draw_axis(canvas, &across, inner);
        if (panel->x_name)
            tu_draw_caption(canvas,
                            (tu_rect){inner.x, inner.y + inner.height + below, inner.width, line},
                            panel->x_name);
    }
    const int64_t count = series_count(panel);
    for (int64_t series = 0; series < count; series++)
        draw_series(canvas, inner, &across, &up, panel, series);
    if (count > 1 && count <= MOST_IN_LEGEND && !look->hides_labels)
        draw_legend(canvas, inner, count);
}
