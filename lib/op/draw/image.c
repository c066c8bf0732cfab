/* Tensors as pixels. */
#include <string.h>

#include "op/draw/colour.h"
#include "op/draw/panel.h"

enum { CHECKER_SIZE = 8 };

static tu_range covered(int64_t pixel, int64_t pixels, int64_t size)
{
    if (size > pixels)
        return (tu_range){pixel * size / pixels, (pixel + 1) * size / pixels};
    const int64_t under_centre = (2 * pixel + 1) * size / (2 * pixels);
    return (tu_range){under_centre, under_centre + 1};
}

static int64_t channels_of(const tu_tensor *values)
{
    return values->shape.rank == 3 ? values->shape.dim[2] : 1;
}

void tu_sample_area(const tu_tensor *values, tu_rect area, int64_t x, int64_t y, double *channels)
{
    const int64_t *dim = values->shape.dim;
    const int64_t count = channels_of(values);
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

static bool looks_like_bytes(tu_scale extent)
{
    return extent.low > -50 && extent.high < 305 && extent.high > 25;
}

/* Values that look like the usual 0 to 1 or 0 to 255 keep their brightness; others are stretched.
 * Resampling may overshoot a little. */
static tu_scale usual_scale(const tu_tensor *values)
{
    if (values->dtype == TU_U8)
        return (tu_scale){0, UINT8_MAX, false};
    const tu_scale scale = tu_extent_of(values, false);
    if (scale.low > -0.2 && scale.high < 1.2 && (scale.high > 0.1 || scale.low == scale.high))
        return (tu_scale){0, 1, false};
    if (looks_like_bytes(scale))
        return (tu_scale){0, UINT8_MAX, false};
    return tu_scale_of(values, false);
}

/* The last channel has a scale of its own, whatever range the colours are shown in. */
static tu_scale opacity_scale(const tu_tensor *values)
{
    if (values->dtype == TU_U8)
        return (tu_scale){0, UINT8_MAX, false};
    const int64_t count = channels_of(values);
    double low = INFINITY;
    double high = -INFINITY;
    for (int64_t i = count - 1; i < values->count; i += count) {
        low = fmin(low, tu_shown_at(values, i));
        high = fmax(high, tu_shown_at(values, i));
    }
    if (low > -0.2 && high < 1.2)
        return (tu_scale){0, 1, false};
    if (values->dtype == TU_U16)
        return (tu_scale){0, high > UINT8_MAX ? UINT16_MAX : UINT8_MAX, false};
    return looks_like_bytes((tu_scale){low, high, false}) ? (tu_scale){0, UINT8_MAX, false}
                                                          : usual_scale(values);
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
    const int64_t count = channels_of(values);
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

void tu_draw_image(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                   const tu_look *look)
{
    const bool is_rescaled = look->has_range || look->range.is_logarithmic;
    if (!is_rescaled && copy_pixels(canvas, area, panel->values))
        return;
    const tu_scale scale =
        is_rescaled ? tu_look_scale(look, panel->values) : usual_scale(panel->values);
    const int64_t count = channels_of(panel->values);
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
