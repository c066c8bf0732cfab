/* Vectors as lines over axes. */
#include "op/draw/chart.h"
#include "op/draw/colour.h"

enum { PIXELS_PER_MARKER = 12 };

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
        const double y = tu_shown_at(panel->values, i * tu_series_count(panel) + series);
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

int64_t tu_plot_left_margin(const tu_canvas *canvas, int64_t height, const tu_panel *panel,
                            const tu_look *look)
{
    const tu_axis up = tu_value_axis(canvas, panel, look);
    return tu_axis_margin(canvas, &up, height);
}

void tu_draw_plot(const tu_canvas *canvas, tu_rect area, int64_t left_margin, const tu_panel *panel,
                  const tu_look *look)
{
    const tu_chart chart = {panel, look, tu_place_axis(canvas, panel, look),
                            tu_value_axis(canvas, panel, look)};
    const tu_rect inner = tu_draw_chart(canvas, &chart, area, left_margin);
    for (int64_t series = 0; series < tu_series_count(panel); series++)
        draw_series(canvas, inner, &chart.across, &chart.up, panel, series);
}
