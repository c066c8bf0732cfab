#include "format/volume/imagej.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/element.h"
#include "io/unicode.h"

/* Programs other than ImageJ sign with this version. */
#define SIGNATURE "ImageJ=1.11a\n"

/* Reading */

/* Where the key's value starts, or NULL. */
static const char *find_value(const char *description, const char *key)
{
    if (strncmp(description, "ImageJ=", 7) != 0 && strncmp(description, "SCIFIO=", 7) != 0)
        return NULL;
    const size_t length = strlen(key);
    for (const char *line = strchr(description, '\n'); line; line = strchr(line + 1, '\n')) {
        if (strncmp(line + 1, key, length) == 0 && line[length + 1] == '=')
            return line + length + 2;
    }
    return NULL;
}

static int64_t size_of(const char *description, const char *key, int64_t otherwise)
{
    const char *value = find_value(description, key);
    return value ? strtoll(value, NULL, 10) : otherwise;
}

static double step_of(const char *description, const char *key, double otherwise)
{
    const char *value = find_value(description, key);
    return value ? fabs(strtod(value, NULL)) : otherwise;
}

/* The description is Java's: Latin-1, with \uXXXX for the rest. Others write UTF-8. */
static const char *text_of(const char *description, const char *key, const char *otherwise)
{
    const char *value = find_value(description, key);
    tu_text *text = value ? tu_text_new() : NULL;
    if (!text)
        return otherwise;
    value += strspn(value, " ");
    size_t length = strcspn(value, "\r\n");
    while (length > 0 && value[length - 1] == ' ')
        length--;
    const bool is_utf8 = tu_is_utf8((tu_bytes){(const unsigned char *)value, length});
    for (size_t at = 0; at < length; at++) {
        char digits[5] = "";
        if (at + 6 <= length && strncmp(value + at, "\\u", 2) == 0)
            memcpy(digits, value + at + 2, 4);
        if (strspn(digits, "0123456789ABCDEFabcdef") == 4) {
            tu_text_add_code_point(text, (uint32_t)strtoul(digits, NULL, 16));
            at += 5;
        } else if (is_utf8) {
            tu_text_add(text, value + at, 1);
        } else {
            tu_text_add_code_point(text, (unsigned char)value[at]);
        }
    }
    return length > 0 ? tu_text_string(text) : otherwise;
}

int64_t tu_imagej_count(const char *description)
{
    return size_of(description, "images", 0);
}

/* A pixel's side. The resolution is exact only as the file has it. */
static tu_tiff_axis pixel_axis(const tu_tiff_pages *pages, int axis, const char *unit)
{
    tu_tiff_axis side = {axis == WIDTH ? 'w' : 'h', pages->page.shape.dim[axis], NAN, unit};
    const double step = tu_tiff_inverse_rational(
        pages->file->source, axis == WIDTH ? TIFFTAG_XRESOLUTION : TIFFTAG_YRESOLUTION);
    const int64_t tagged = tu_tiff_tag(pages->file, TIFFTAG_RESOLUTIONUNIT);
    if (tagged == RESUNIT_CENTIMETER && (!unit || strcmp(unit, "um") == 0))
        return (tu_tiff_axis){side.letter, side.size, unit ? step * 1e4 : step, unit ? unit : "cm"};
    if (unit || (tagged == RESUNIT_NONE && step != 1))
        side.step = step;
    return side;
}

/* Frames, slices and channels, the slowest first. */
static void read_page_axes(const char *text, const char *unit, tu_tiff_axis axes[3])
{
    /* ImageJ itself leaves out a spacing of 1. */
    const bool is_own = strncmp(text, SIGNATURE, strlen(SIGNATURE)) != 0;
    const tu_tiff_axis known[] = {
        {'c', size_of(text, "channels", 1)},
        {'d', size_of(text, "slices", 1), step_of(text, "spacing", is_own && unit ? 1 : NAN),
         text_of(text, "zunit", unit)},
        {'t', size_of(text, "frames", 1), step_of(text, "finterval", NAN),
         text_of(text, "tunit", NULL)},
    };
    const char *order = text_of(text, "order", NULL);
    if (!order || tu_choice_index("ctz|zct|ztc|tcz|tzc", order) < 0)
        order = "czt";
    for (int i = 0; i < 3; i++)
        axes[2 - i] = known[order[i] == 'c' ? 0 : order[i] == 'z' ? 1 : 2];
}

static double count_pages(const tu_tiff_axis axes[3])
{
    return axes[0].size < 1 || axes[1].size < 1 || axes[2].size < 1
               ? 0
               : (double)axes[0].size * (double)axes[1].size * (double)axes[2].size;
}

bool tu_imagej_describe(tu_tiff_series *series, const tu_tiff_pages *pages)
{
    TU_SCOPE;
    const char *text = pages->description;
    const char *unit = text_of(text, "unit", NULL);
    if (!unit && !find_value(text, "images"))
        return true;
    tu_tiff_axis axes[6] = {{'n', 1}};
    read_page_axes(text, unit, axes + 1);
    axes[4] = pixel_axis(pages, HEIGHT, text_of(text, "yunit", unit));
    axes[5] = pixel_axis(pages, WIDTH, unit);
    const double count = (double)series->count;
    const int64_t samples = series->page.shape.dim[PLANES] * series->page.shape.dim[SAMPLES];
    /* Bio-Formats counts a pixel's samples as channels. */
    for (int i = 1; i <= 3; i++) {
        if (axes[i].letter == 'c' && axes[i].size == samples && count_pages(axes + 1) != count)
            axes[i].size = 1;
    }
    const int64_t images = tu_imagej_count(text);
    if (count_pages(axes + 1) == 1)
        axes[0].size = images > 1 && images != series->count * samples ? images : series->count;
    if (count_pages(axes + 1) * (double)axes[0].size != count)
        return series->count == 1 ||
               tu_fail("the ImageJ description does not fit the file's %" PRId64
                       " pages; FILE:" TU_TIFF_ALL_PAGES " reads them as they lie",
                       series->count);
    tu_tiff_series_describe(series, axes, TU_COUNT(axes));
    return true;
}

const char *tu_imagej_irreplaceable(const tu_tiff_pages *pages)
{
    if (tu_imagej_has_notes(pages, "roi |over"))
        return "its selection or overlay";
    return find_value(pages->description, "cf") ? "the calibration of its values" : NULL;
}

/* Writing */

/* The fraction nearest to 1 / step, by its continued fraction; 0 if none is near. Older versions of
 * ImageJ take its parts as signed. */
static int64_t resolution_of(double step)
{
    int64_t above[2] = {0, 1};
    int64_t below[2] = {1, 0};
    for (long double rest = 1 / (long double)step; rest <= INT32_MAX;) {
        const int64_t whole = (int64_t)rest;
        const int64_t next_above = whole * above[1] + above[0];
        const int64_t next_below = whole * below[1] + below[0];
        if (next_above > INT32_MAX || next_below > INT32_MAX)
            break;
        above[0] = above[1];
        below[0] = below[1];
        above[1] = next_above;
        below[1] = next_below;
        if (rest == whole || (next_above > 0 && (double)next_below / (double)next_above == step))
            break;
        rest = 1 / (rest - whole);
    }
    return above[1] > 0 && fabs((double)below[1] / (double)above[1] - step) <= 1e-12 * step
               ? tu_tiff_rational(above[1], below[1])
               : 0;
}

/* The axes that ImageJ is told of; -1 for each that there is not. */
typedef struct {
    int images; /* Of a stack that has none of the next three. */
    int frames;
    int slices;
    int channels;
    int height;
    int width;
    int samples;
} hyperstack;

static bool find_axes(const tu_tensor *tensor, const tu_space *space, hyperstack *axes)
{
    const int64_t *dim = tensor->shape.dim;
    const int c = tu_space_axis(space, 'c');
    const bool is_rgb = c == space->rank - 1 && dim[c] == 3 && tensor->dtype == TU_U8;
    *axes = (hyperstack){-1,
                         tu_space_axis(space, 't'),
                         tu_space_axis(space, 'd'),
                         is_rgb ? -1 : c,
                         tu_space_axis(space, 'h'),
                         tu_space_axis(space, 'w'),
                         is_rgb ? c : -1};
    for (int axis = 0; axis < space->rank; axis++) {
        if (space->layout[axis] != 'n' || dim[axis] == 1)
            continue;
        const bool is_alone = axes->frames < 0 && axes->slices < 0;
        if (axes->images >= 0 || axes->channels >= 0 ||
            !(is_alone || (is_rgb && axis + 1 == axes->height)))
            return false;
        /* Channels of RGB pictures are read as n. */
        *(is_alone ? &axes->images : &axes->channels) = axis;
    }
    return axes->height >= 0 && axes->width >= 0;
}

static void add_unit(tu_text *text, const char *unit)
{
    tu_text_printf(text, "unit=");
    for (tu_bytes rest = tu_string_bytes(*unit ? unit : "pixel"); rest.size > 0;) {
        uint32_t code = '?';
        const size_t size = tu_next_code_point(rest.data, rest.size, &code);
        if (code < ' ' || code > '~' || code == '\\')
            tu_text_printf(text, "\\u%04" PRIX32, code <= UINT16_MAX ? code : '?');
        else
            tu_text_printf(text, "%c", (char)code);
        rest = tu_bytes_from(rest, size ? size : 1);
    }
    tu_text_printf(text, "\n");
}

static bool has_step(const tu_space *space, int axis)
{
    return axis >= 0 && !isnan(space->spacing[axis]);
}

static const char *description_of(const tu_shape *shape, const tu_space *space,
                                  const hyperstack *axes, int64_t pages)
{
    enum { MOST_COMPOSED = 7 };
    tu_text *text = tu_text_new();
    if (!text)
        return NULL;
    tu_text_printf(text, SIGNATURE "images=%" PRId64 "\n", pages);
    const char *const keys[] = {"channels", "slices", "frames"};
    const int counted[] = {axes->channels, axes->slices, axes->frames};
    for (size_t i = 0; i < TU_COUNT(keys); i++) {
        if (counted[i] >= 0 && shape->dim[counted[i]] > 1)
            tu_text_printf(text, "%s=%" PRId64 "\n", keys[i], shape->dim[counted[i]]);
    }
    if (axes->images < 0)
        tu_text_printf(text, "hyperstack=true\n");
    if (axes->channels >= 0 && axes->samples < 0)
        tu_text_printf(text, "mode=%s\n",
                       shape->dim[axes->channels] <= MOST_COMPOSED ? "composite" : "grayscale");
    if (has_step(space, axes->slices) || has_step(space, axes->height) ||
        has_step(space, axes->width))
        add_unit(text, space->unit);
    if (has_step(space, axes->slices))
        tu_text_printf(text, "spacing=%s\n",
                       tu_number_format(space->spacing[axes->slices], TU_F64).text);
    if (has_step(space, axes->frames))
        tu_text_printf(text, "finterval=%s\n",
                       tu_number_format(space->spacing[axes->frames], TU_F64).text);
    return tu_text_string(text);
}

bool tu_imagej_plan(const tu_tensor *tensor, const tu_space *space, tu_tiff_plan *plan)
{
    const tu_dtype type = tensor->dtype;
    const int64_t *dim = tensor->shape.dim;
    hyperstack axes;
    if ((type != TU_U8 && type != TU_U16 && type != TU_I16 && type != TU_F32) ||
        tensor->count == 0 || !find_axes(tensor, space, &axes))
        return false;
    *plan = (tu_tiff_plan){.has_samples = axes.samples >= 0, .is_for_imagej = true};
    const int sides[] = {axes.width, axes.height};
    for (int i = 0; i < 2; i++) {
        if (has_step(space, sides[i]) &&
            !(plan->resolution[i] = resolution_of(space->spacing[sides[i]])))
            return false;
    }
    int count = 0;
    for (int axis = 0; axis < space->rank; axis++) {
        if (space->layout[axis] == 'n' && axis != axes.channels)
            plan->order[count++] = axis;
    }
    const int named[] = {axes.frames, axes.slices, axes.channels,
                         axes.height, axes.width,  axes.samples};
    for (size_t i = 0; i < TU_COUNT(named); i++) {
        if (named[i] >= 0)
            plan->order[count++] = named[i];
    }
    const int64_t page = dim[axes.height] * dim[axes.width] * (plan->has_samples ? 3 : 1);
    plan->description = description_of(&tensor->shape, space, &axes, tensor->count / page);
    /* A page is one array in Java. */
    return page * (int64_t)tensor->item_size <= INT32_MAX;
}
