#include "op/draw/canvas.h"

#include <math.h>
#include <string.h>

#include "op/draw/colour.h"

tu_canvas tu_canvas_style(bool is_terminal, double text_scale)
{
    if (is_terminal)
        return (tu_canvas){.paper = 0x16181C, .ink = 0xD8DADF, .faint = 0x2C3036};
    return (tu_canvas){
        .text_scale = text_scale, .paper = TU_WHITE, .ink = 0x202226, .faint = 0xE4E6EA};
}

bool tu_canvas_allocate(tu_canvas *canvas, int64_t height, int64_t width)
{
    if (tu_is_terminal(canvas)) {
        height = tu_round_up(height, 2);
        canvas->cells = tu_alloc((size_t)(height / 2 * width), sizeof *canvas->cells);
        if (!canvas->cells)
            return false;
    }
    canvas->pixels = tu_tensor_new(TU_U8, TU_SHAPE(height, width, 3));
    canvas->clip = (tu_rect){0, 0, width, height};
    if (canvas->pixels)
        tu_draw_fill(canvas, canvas->clip, canvas->paper);
    return canvas->pixels;
}

tu_rect tu_rect_overlap(tu_rect a, tu_rect b)
{
    const int64_t x = tu_max(a.x, b.x);
    const int64_t y = tu_max(a.y, b.y);
    return (tu_rect){x, y, tu_max(tu_min(a.x + a.width, b.x + b.width) - x, 0),
                     tu_max(tu_min(a.y + a.height, b.y + b.height) - y, 0)};
}

tu_canvas tu_canvas_within(const tu_canvas *canvas, tu_rect area)
{
    tu_canvas part = *canvas;
    part.clip = tu_rect_overlap(canvas->clip, area);
    return part;
}

uint8_t *tu_canvas_pixel(const tu_canvas *canvas, int64_t x, int64_t y)
{
    return (uint8_t *)canvas->pixels->data + 3 * (y * canvas->pixels->shape.dim[1] + x);
}

tu_colour tu_colour_at(const tu_canvas *canvas, int64_t x, int64_t y)
{
    const uint8_t *pixel = tu_canvas_pixel(canvas, x, y);
    return tu_rgb(pixel[0], pixel[1], pixel[2]);
}

void tu_draw_pixel(const tu_canvas *canvas, int64_t x, int64_t y, tu_colour colour, double opacity)
{
    const tu_rect *clip = &canvas->clip;
    if (x < clip->x || x >= clip->x + clip->width || y < clip->y || y >= clip->y + clip->height)
        return;
    if (opacity < 1)
        colour = tu_mix_colours(tu_colour_at(canvas, x, y), colour, opacity);
    uint8_t *pixel = tu_canvas_pixel(canvas, x, y);
    for (int channel = 0; channel < 3; channel++)
        pixel[channel] = tu_channel_of(colour, channel);
}

void tu_draw_fill(const tu_canvas *canvas, tu_rect area, tu_colour colour)
{
    area = tu_rect_overlap(area, canvas->clip);
    if (area.width == 0 || area.height == 0)
        return;
    for (int64_t x = area.x; x < area.x + area.width; x++)
        tu_draw_pixel(canvas, x, area.y, colour, 1);
    for (int64_t y = area.y + 1; y < area.y + area.height; y++)
        memcpy(tu_canvas_pixel(canvas, area.x, y), tu_canvas_pixel(canvas, area.x, area.y),
               3 * (size_t)area.width);
}

void tu_draw_frame(const tu_canvas *canvas, tu_rect outer, int64_t thickness, tu_colour colour)
{
    const tu_canvas inside = tu_canvas_within(canvas, outer);
    const int64_t right = outer.x + outer.width - thickness;
    const int64_t bottom = outer.y + outer.height - thickness;
    tu_draw_fill(&inside, (tu_rect){outer.x, outer.y, outer.width, thickness}, colour);
    tu_draw_fill(&inside, (tu_rect){outer.x, bottom, outer.width, thickness}, colour);
    tu_draw_fill(&inside, (tu_rect){outer.x, outer.y, thickness, outer.height}, colour);
    tu_draw_fill(&inside, (tu_rect){right, outer.y, thickness, outer.height}, colour);
}

/* The pixels of [first, first + size) within `reach` of the span from a to b. */
static tu_range pixels_near(double a, double b, double reach, int64_t first, int64_t size)
{
    const double last = (double)(first + size);
    return (tu_range){(int64_t)fmin(fmax(floor(fmin(a, b) - reach), (double)first), last),
                      (int64_t)fmin(fmax(ceil(fmax(a, b) + reach), (double)first), last)};
}

/* The x at which a line passes a height, or that of its end nearest to it. */
static double crossing(tu_canvas_point from, tu_canvas_point along, double y)
{
    return from.x + along.x * fmin(fmax((y - from.y) / along.y, 0), 1);
}

void tu_draw_line(const tu_canvas *canvas, tu_canvas_point from, tu_canvas_point to,
                  double thickness, tu_colour colour)
{
    const double reach = thickness / 2 + 0.5;
    const tu_canvas_point along = {to.x - from.x, to.y - from.y};
    const double squared_length = along.x * along.x + along.y * along.y;
    if (!isfinite(squared_length))
        return;
    const tu_rect *clip = &canvas->clip;
    const tu_range rows = pixels_near(from.y, to.y, reach, clip->y, clip->height);
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const tu_range columns =
            pixels_near(crossing(from, along, (double)y - reach),
                        crossing(from, along, (double)y + 1 + reach), reach, clip->x, clip->width);
        for (int64_t x = columns.begin; x < columns.end; x++) {
            const tu_canvas_point offset = {(double)x + 0.5 - from.x, (double)y + 0.5 - from.y};
            const double projected = (offset.x * along.x + offset.y * along.y) / squared_length;
            const double nearest = projected > 1 ? 1 : projected > 0 ? projected : 0;
            const tu_canvas_point away = {offset.x - nearest * along.x,
                                          offset.y - nearest * along.y};
            const double cover = reach - sqrt(away.x * away.x + away.y * away.y);
            if (cover > 0)
                tu_draw_pixel(canvas, x, y, colour, fmin(cover, 1) * (1 - canvas->transparency));
        }
    }
}

void tu_draw_disc(const tu_canvas *canvas, tu_canvas_point centre, double diameter,
                  tu_colour colour)
{
    tu_draw_line(canvas, centre, centre, diameter, colour);
}
