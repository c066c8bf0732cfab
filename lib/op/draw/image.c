/* Tensors as pixels. */
#include <string.h>

#include "op/draw/colour.h"
#include "op/draw/contrast.h"

enum { CHECKER_SIZE = 8 };

static tu_range covered(int64_t pixel, int64_t pixels, int64_t size)
{
    if (size > pixels)
        return (tu_range){pixel * size / pixels, (pixel + 1) * size / pixels};
    const int64_t under_centre = (2 * pixel + 1) * size / (2 * pixels);
    return (tu_range){under_centre, under_centre + 1};
}

void tu_sample_area(const tu_tensor *values, tu_rect area, int64_t x, int64_t y, double *channels)
{
    const int64_t *dim = values->shape.dim;
    const int64_t count = tu_channel_count(values);
    const tu_range rows = covered(y, area.height, dim[0]);
    const tu_range columns = covered(x, area.width, dim[1]);
    for (int64_t c = 0; c < count; c++) {
        double sum = 0;
        for (int64_t row = rows.begin; row < rows.end; row++) {
            for (int64_t column = columns.begin; column < columns.end; column++)
                sum += tu_shown_at(values, (row * dim[1] + column) * count + c);
        }
        channels[c] = sum / (double)((rows.end - rows.begin) * (columns.end - columns.begin));
    }
}

/* The last channel has a scale of its own, whatever range the colours are shown in. */
static tu_scale opacity_scale(const tu_tensor *values)
{
    if (values->dtype == TU_U8)
        return (tu_scale){0, UINT8_MAX, false};
    const int64_t count = tu_channel_count(values);
    tu_scale own = {INFINITY, -INFINITY, false};
    tu_extend(&own, values, count - 1, count);
    if (own.low > -0.2 && own.high < 1.2)
        return (tu_scale){0, 1, false};
    if (values->dtype == TU_U16)
        return (tu_scale){0, own.high > UINT8_MAX ? UINT16_MAX : UINT8_MAX, false};
    const tu_scale all = tu_extent_of(values, false);
    tu_scale scale;
    return tu_usual_scale(own, &scale) || tu_usual_scale(all, &scale) ? scale : tu_scale_over(all);
}

static double clamped_level(const tu_scale *scale, double value)
{
    const double level = tu_scale_level(scale, value);
    return level > 1 ? 1 : level > 0 ? level : 0;
}

static tu_colour colour_of(const double *channels, int64_t count, const tu_scale *scale)
{
    uint8_t rgb[3];
    for (int c = 0; c < 3; c++) {
        const double value = channels[count >= 3 ? c : 0];
        if (isnan(value))
            return TU_MISSING_COLOUR;
        rgb[c] = (uint8_t)lrint(clamped_level(scale, value) * UINT8_MAX);
    }
    return tu_rgb(rgb[0], rgb[1], rgb[2]);
}

/* Bytes of grey or colour that are shown as they are, like a video's frames, need no arithmetic. */
static bool copy_pixels(const tu_canvas *canvas, tu_rect area, const tu_tensor *values)
{
    const tu_rect shown = tu_rect_overlap(area, canvas->clip);
    const int64_t count = tu_channel_count(values);
    if (values->dtype != TU_U8 || count % 2 == 0 || area.height != values->shape.dim[0] ||
        area.width != values->shape.dim[1] ||
        shown.width * shown.height != area.width * area.height)
        return false;
    for (int64_t y = 0; y < area.height; y++) {
        const uint8_t *from = (const uint8_t *)values->data + y * area.width * count;
        uint8_t *to = tu_canvas_pixel(canvas, area.x, area.y + y);
        if (count == 3)
            memcpy(to, from, 3 * (size_t)area.width);
        for (int64_t x = 0; count == 1 && x < area.width; x++)
            memset(to + 3 * x, from[x], 3);
    }
    return true;
}

static tu_colour sum_of_channels(const double *channels, int64_t count, const tu_scale *scales)
{
    double light[3] = {0};
    for (int64_t channel = 0; channel < count; channel++) {
        const double level = clamped_level(&scales[channel], channels[channel]);
        for (int c = 0; c < 3; c++)
            light[c] += level * tu_channel_of(tu_channel_colour(channel, count), c);
    }
    for (int c = 0; c < 3; c++)
        light[c] = rint(fmin(light[c], UINT8_MAX));
    return tu_rgb((uint8_t)light[0], (uint8_t)light[1], (uint8_t)light[2]);
}

static void draw_channels(const tu_canvas *canvas, tu_rect area, const tu_panel *panel)
{
    for (int64_t y = 0; y < area.height; y++) {
        for (int64_t x = 0; x < area.width; x++) {
            double channels[TU_MOST_TINTS] = {0};
            tu_sample_area(panel->values, area, x, y, channels);
            tu_draw_pixel(canvas, area.x + x, area.y + y,
                          sum_of_channels(channels, tu_channel_count(panel->values), panel->scales),
                          1);
        }
    }
}

/* The mean of two labels is none, so each pixel shows the one under its centre. */
static void draw_labels(const tu_canvas *canvas, tu_rect area, const tu_tensor *values)
{
    const int64_t *dim = values->shape.dim;
    for (int64_t y = 0; y < area.height; y++) {
        const int64_t row = (2 * y + 1) * dim[0] / (2 * area.height);
        for (int64_t x = 0; x < area.width; x++) {
            const int64_t at = row * dim[1] + (2 * x + 1) * dim[1] / (2 * area.width);
            const double label = tu_shown_at(values, at * tu_channel_count(values));
            const tu_colour colour = !(fabs(label) < 0x1p62) ? TU_MISSING_COLOUR
                                     : label == 0            ? TU_BLACK
                                                             : tu_distinct_colour((int64_t)label);
            tu_draw_pixel(canvas, area.x + x, area.y + y, colour, 1);
        }
    }
}

static void draw_picture(const tu_canvas *canvas, tu_rect area, const tu_panel *panel)
{
    const tu_scale scale = panel->scales[0];
    const bool is_as_stored = scale.low == 0 && scale.high == UINT8_MAX;
    if (is_as_stored && copy_pixels(canvas, area, panel->values))
        return;
    const int64_t count = tu_channel_count(panel->values);
    const tu_scale opacity = count % 2 == 0 ? opacity_scale(panel->values) : scale;
    for (int64_t y = 0; y < area.height; y++) {
        for (int64_t x = 0; x < area.width; x++) {
            double channels[4] = {0};
            tu_sample_area(panel->values, area, x, y, channels);
            tu_colour colour = colour_of(channels, count, &scale);
            if (count % 2 == 0) {
                const bool is_dark = (x / CHECKER_SIZE + y / CHECKER_SIZE) % 2;
                colour = tu_mix_colours(is_dark ? 0x999999 : 0xCCCCCC, colour,
                                        clamped_level(&opacity, channels[count - 1]));
            }
            tu_draw_pixel(canvas, area.x + x, area.y + y, colour, 1);
        }
    }
}

void tu_draw_image(const tu_canvas *canvas, tu_rect area, const tu_panel *panel)
{
    if (panel->paint == TU_PAINT_CHANNELS)
        draw_channels(canvas, area, panel);
    else if (panel->paint == TU_PAINT_LABELS)
        draw_labels(canvas, area, panel->values);
    else
        draw_picture(canvas, area, panel);
}
