/* Points: as discs, or where there are too many for that, as their density. */
#include "op/draw/chart.h"
#include "op/draw/colour.h"

enum { MOST_DISCS = 20000, MOST_LARGE_DISCS = 300, MOST_MIDDLING_DISCS = 3000 };

/* So that a lone point among millions is still seen. */
static const double least_opacity = 0.3;

typedef struct {
    tu_canvas canvas; /* Clipped to the marks' area. */
    tu_rect area;
    const tu_chart *chart;
} cloud;

/* False for one that is not finite, or lies outside the area. */
static bool point_at(const cloud *self, int64_t index, tu_canvas_point *point, tu_colour *colour)
{
    const tu_panel *panel = self->chart->panel;
    const int64_t series = tu_series_count(panel);
    const int64_t row = index / series;
    const double x = panel->x ? tu_shown_at(panel->x, row) : (double)row;
    point->x = tu_axis_place(&self->chart->across, self->area, x);
    point->y = tu_axis_place(&self->chart->up, self->area, tu_shown_at(panel->values, index));
    *colour = tu_distinct_colour(panel->groups ? (int64_t)tu_shown_at(panel->groups, row)
                                               : index % series);
    return point->x >= (double)self->area.x && point->y >= (double)self->area.y &&
           point->x <= (double)(self->area.x + self->area.width) &&
           point->y <= (double)(self->area.y + self->area.height);
}

static void draw_discs(const cloud *self, int64_t count)
{
    const double size = count <= MOST_LARGE_DISCS ? 5 : count <= MOST_MIDDLING_DISCS ? 3.2 : 2;
    const double opacity = count <= MOST_LARGE_DISCS ? 1 : count <= MOST_MIDDLING_DISCS ? 0.7 : 0.5;
    tu_canvas glaze = self->canvas;
    glaze.transparency = 1 - opacity;
    for (int64_t i = 0; i < count; i++) {
        tu_canvas_point point;
        tu_colour colour = 0;
        if (point_at(self, i, &point, &colour))
            tu_draw_disc(&glaze, point, size * glaze.text_scale, colour);
    }
}

typedef struct {
    int64_t count;
    int64_t sums[3]; /* Of the points' colours. */
} spot;

/* Its points' mean colour: faint for few, and dark for the most. */
static void draw_spot(const cloud *self, tu_rect place, const spot *own, int64_t most)
{
    const tu_colour mean =
        tu_rgb((uint8_t)(own->sums[0] / own->count), (uint8_t)(own->sums[1] / own->count),
               (uint8_t)(own->sums[2] / own->count));
    const double level = most > 1 ? log((double)own->count) / log((double)most) : 0.5;
    const double faintest = tu_is_terminal(&self->canvas) ? 2 * least_opacity : least_opacity;
    const tu_colour colour =
        level < 0.5
            ? tu_mix_colours(self->canvas.paper, mean, faintest + (1 - faintest) * 2 * level)
            : tu_mix_colours(mean, self->canvas.ink, 1.4 * (level - 0.5));
    tu_draw_fill(&self->canvas, place, colour);
}

static bool draw_density(const cloud *self, int64_t count)
{
    TU_SCOPE;
    const tu_rect *area = &self->area;
    const int64_t side = tu_is_terminal(&self->canvas) ? 1 : 2;
    const int64_t columns = tu_ceil_div(area->width, side);
    const int64_t rows = tu_ceil_div(area->height, side);
    spot *spots = tu_alloc((size_t)(rows * columns), sizeof *spots);
    int64_t most = 0;
    for (int64_t i = 0; spots && i < count; i++) {
        tu_canvas_point point;
        tu_colour colour = 0;
        if (!point_at(self, i, &point, &colour))
            continue;
        spot *own = &spots[tu_min(((int64_t)point.y - area->y) / side, rows - 1) * columns +
                           tu_min(((int64_t)point.x - area->x) / side, columns - 1)];
        own->count++;
        most = tu_max(most, own->count);
        for (int channel = 0; channel < 3; channel++)
            own->sums[channel] += tu_channel_of(colour, channel);
    }
    for (int64_t i = 0; spots && i < rows * columns; i++) {
        const tu_rect place = {area->x + i % columns * side, area->y + i / columns * side, side,
                               side};
        if (spots[i].count > 0)
            draw_spot(self, place, &spots[i], most);
    }
    return spots;
}

bool tu_draw_scatter(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                     const tu_look *look)
{
    tu_chart chart = {panel, look, tu_place_axis(canvas, panel, look),
                      tu_value_axis(canvas, panel, look)};
    chart.up.is_whole = !look->has_range && tu_are_whole(panel->values);
    const tu_rect inner = tu_draw_chart(canvas, &chart, area, 0);
    const cloud self = {tu_canvas_within(canvas, inner), inner, &chart};
    const int64_t count = panel->values->count;
    if (count > MOST_DISCS || tu_is_terminal(canvas))
        return draw_density(&self, count);
    draw_discs(&self, count);
    return true;
}
