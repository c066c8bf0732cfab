/* Bars: one for each value, or for each bin of a histogram. */
#include <float.h>

#include "op/draw/chart.h"
#include "op/draw/colour.h"
#include "op/draw/lettering.h"

enum { DIGITS = 3, LEAST_PARTED_WIDTH = 6, MOST_NAME_LETTERS = 40 };

/* Of the room for a row, what its bars take. */
static const double filled_share = 0.76;

typedef struct {
    tu_canvas canvas; /* Clipped to the marks' area. */
    tu_rect area;
    const tu_panel *panel;
    const tu_axis *places;
    const tu_axis *lengths;
    bool lies; /* Named bars run to the right, so that their names can be read. */
} bars;

/* A bar starts at 0, or on a logarithmic scale a little below the least, or a count of 1. */
static tu_axis length_axis(const tu_canvas *canvas, const tu_panel *panel, const tu_look *look,
                           double headroom)
{
    tu_axis axis = tu_value_axis(canvas, panel, look);
    if (look->has_range)
        return axis;
    axis.is_whole = tu_are_whole(panel->values);
    const tu_scale extent = tu_extent_of(panel->values, look->range.is_logarithmic);
    tu_scale scale = tu_scale_of(panel->values, look->range.is_logarithmic);
    if (scale.is_logarithmic)
        scale.low = panel->x ? 0.6 : fmax(scale.low / 2, DBL_TRUE_MIN);
    else if (extent.low >= 0)
        scale = (tu_scale){0, extent.high > 0 ? fmin(extent.high, scale.high) : 1};
    else
        scale.high = extent.high > 0 ? scale.high : 0;
    axis.scale = tu_scale_padded(scale, headroom);
    axis.scale.low = scale.low < 0 ? tu_scale_padded(scale, 0.04).low : scale.low;
    return axis;
}

/* The pixels between two values on an axis: at least one, and within the area. */
static tu_range pixels_between(const bars *self, const tu_axis *axis, double from, double to)
{
    const bool is_level = axis->side == TU_SIDE_BOTTOM;
    const int64_t first = is_level ? self->area.x : self->area.y;
    const int64_t end = first + (is_level ? self->area.width : self->area.height);
    const double a = tu_axis_place(axis, self->area, from);
    const double b = tu_axis_place(axis, self->area, to);
    const int64_t begin = llrint(fmin(fmax(fmin(a, b), (double)first), (double)(end - 1)));
    return (tu_range){begin, llrint(fmax(fmin(fmax(a, b), (double)end), (double)(begin + 1)))};
}

/* The place of a share of a bar's breadth, where it is no bin. */
static double across_bar(const bars *self, int64_t index, double share)
{
    const int64_t series = tu_series_count(self->panel);
    const int64_t row = index / series;
    return (double)row + filled_share * (((double)(index % series) + share) / (double)series - 0.5);
}

static tu_range breadth_of(const bars *self, int64_t index)
{
    const tu_tensor *edges = self->panel->x;
    if (!edges)
        return pixels_between(self, self->places, across_bar(self, index, 0),
                              across_bar(self, index, 1));
    tu_range pixels = pixels_between(self, self->places, tu_shown_at(edges, index),
                                     tu_shown_at(edges, index + 1));
    pixels.end -=
        self->area.width / edges->count >= LEAST_PARTED_WIDTH && pixels.end > pixels.begin + 1;
    return pixels;
}

/* What has no length has no pixels, but still a place. */
static tu_rect bar_at(const bars *self, int64_t index)
{
    const double value = tu_shown_at(self->panel->values, index);
    const tu_scale *scale = &self->lengths->scale;
    const double base = fmin(fmax(0, scale->low), scale->high);
    const bool has_length =
        (value > base && base < scale->high) || (value < base && base > scale->low);
    const tu_range breadth = breadth_of(self, index);
    const tu_range length = pixels_between(self, self->lengths, base, has_length ? value : base);
    const int64_t size = has_length ? length.end - length.begin : 0;
    if (self->lies)
        return (tu_rect){length.begin, breadth.begin, size, breadth.end - breadth.begin};
    return (tu_rect){breadth.begin, length.begin, breadth.end - breadth.begin, size};
}

static bool has_room_for_numbers(const bars *self)
{
    const tu_tensor *values = self->panel->values;
    const int64_t room = (self->lies ? self->area.height : self->area.width) / values->count;
    if (self->lies)
        return room >= tu_least_line_height(&self->canvas);
    for (int64_t i = 0; i < values->count; i++) {
        if (tu_text_width(&self->canvas, tu_short_number(tu_shown_at(values, i), DIGITS).text) >=
            room - tu_letter_width(&self->canvas) / 2)
            return false;
    }
    return true;
}

/* Beyond the bar's right or upper end, or on it if the area ends there. */
static void draw_number(const bars *self, int64_t index)
{
    const tu_canvas *canvas = &self->canvas;
    const double value = tu_shown_at(self->panel->values, index);
    const tu_number_text number = tu_short_number(value, DIGITS);
    const tu_rect bar = bar_at(self, index);
    const int64_t width = tu_text_width(canvas, number.text);
    const int64_t line = tu_line_height(canvas);
    const int64_t gap = (tu_letter_width(canvas) + 1) / 2;
    const int64_t x = self->lies ? bar.x + bar.width + gap : bar.x + (bar.width - width) / 2;
    const int64_t y = self->lies ? (int64_t)tu_axis_place(self->places, self->area,
                                                          across_bar(self, index, 0.5)) -
                                       tu_text_middle(canvas)
                                 : bar.y - line;
    if (value != 0 || !self->panel->x)
        tu_draw_text(canvas, tu_min(x, self->area.x + self->area.width - width),
                     self->lies ? y : tu_max(y, self->area.y), number.text, canvas->ink);
}

static tu_axis row_axis(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                        const tu_look *look)
{
    if (panel->x) {
        const tu_scale edges = tu_scale_of(panel->x, look->x_range.is_logarithmic);
        const bool is_lone = panel->values->count == 1 && edges.high - edges.low <= 1;
        return (tu_axis){TU_SIDE_BOTTOM, tu_scale_padded(edges, is_lone ? 3 : 0.02),
                         panel->counts_whole_numbers, .name = panel->x_name};
    }
    const int64_t letters = area.width * 2 / 5 / tu_letter_width(canvas);
    return (tu_axis){panel->row_names ? TU_SIDE_LEFT : TU_SIDE_BOTTOM,
                     {-0.5, (double)panel->values->shape.dim[0] - 0.5},
                     true,
                     .runs_down = true,
                     .name = panel->row_names ? panel->y_name : panel->x_name,
                     .names = look->hides_labels ? NULL : panel->row_names,
                     .most_letters = tu_min(letters, MOST_NAME_LETTERS)};
}

void tu_draw_bars(const tu_canvas *canvas, tu_rect area, const tu_panel *panel, const tu_look *look)
{
    const bool lies = panel->row_names;
    const tu_axis places = row_axis(canvas, area, panel, look);
    tu_axis lengths = length_axis(canvas, panel, look, lies ? 0.14 : 0.07);
    if (lies) {
        lengths.side = TU_SIDE_BOTTOM;
        lengths.name = panel->x_name;
    }
    const tu_chart chart = {panel, look, lies ? lengths : places, lies ? places : lengths};
    const tu_rect inner = tu_draw_chart(canvas, &chart, area, 0);
    const bars self = {tu_canvas_within(canvas, inner), inner, panel, &places, &lengths, lies};
    const int64_t count = panel->values->count;
    /* Among very many, most lie within the one drawn before. */
    tu_rect drawn = {0};
    for (int64_t i = 0; i < count; i++) {
        const tu_rect bar = bar_at(&self, i);
        const tu_rect common = tu_rect_overlap(bar, drawn);
        if (common.width * common.height == bar.width * bar.height)
            continue;
        tu_draw_fill(&self.canvas, bar, tu_distinct_colour(i % tu_series_count(panel)));
        drawn = bar;
    }
    const bool has_numbers = !look->hides_labels && has_room_for_numbers(&self);
    for (int64_t i = 0; has_numbers && i < count; i++)
        draw_number(&self, i);
}
