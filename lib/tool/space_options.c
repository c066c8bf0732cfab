#include "tool/space_options.h"

#include <math.h>
#include <string.h>

#include "call/stage.h"
#include "core/sound.h"
#include "core/sparse_fields.h"

enum { MOST_GUESSED_CHANNELS = 4 };

bool tu_check_layout_option(const char *layout)
{
    if (layout && !tu_is_layout(layout))
        return tu_fail_usage("the layout '%s' must be of the letters n t c d h w, each once",
                             layout);
    return !layout || tu_spatial_axes_of(layout).count > 0 ||
           tu_fail_usage("the layout '%s' lacks d, h or w", layout);
}

static const char *likely_layout(const tu_shape *shape)
{
    if (shape->rank == 3)
        return shape->dim[2] <= MOST_GUESSED_CHANNELS ? "hwc" : NULL;
    return shape->rank == 1 ? "w" : shape->rank == 2 ? "hw" : NULL;
}

/* The channels of a sound, and the sounds of a batch, are no neighbours. The layout is left as it
 * is for anything else. */
static bool find_sound_layout(const tu_record *record, const tu_field *field, const tu_shape *shape,
                              const char **layout)
{
    const tu_field *rate = tu_may_be_sound(field) ? tu_rate_field(record) : NULL;
    if (!rate)
        return true;
    const int batch = tu_batch_rank(shape, &rate->tensor->shape);
    const int own = shape->rank - batch;
    if (own > 2)
        return true;
    const bool is_spectrogram = tu_record_rate(record) && tu_record_get(record, "bin_hz");
    const char *letters = own == 1                                   ? "w"
                          : is_spectrogram                           ? "hw"
                          : shape->dim[batch + 1] <= TU_FEW_CHANNELS ? "wc"
                                                                     : NULL;
    if (!letters)
        return tu_fail("the axes of the sound %s are in doubt; say which is which with --layout, "
                       "such as wc for channels or hw for a spectrogram",
                       TU_SHAPE_TEXT(shape));
    char leading[TU_MAX_RANK + 1] = "";
    memset(leading, 'n', (size_t)batch);
    *layout = tu_sprintf("%s%s", leading, letters);
    return *layout;
}

bool tu_call_space(const tu_call *call, const tu_record *record, const tu_field *field,
                   const char *layout, tu_space *space)
{
    const tu_tensor *tensor = field->tensor;
    const tu_shape *shape = call->slab ? &call->slab->whole : &tensor->shape;
    *space = tu_record_space(record, tensor);
    const char *sparse = tu_sparse_owner(record, field->name);
    if (sparse)
        return tu_refuse_sparse(sparse);
    if (layout && strlen(layout) != (size_t)shape->rank)
        return tu_fail("--layout names %zu axes, but the input is %s", strlen(layout),
                       TU_SHAPE_TEXT(shape));
    if (!layout && *space->layout)
        return tu_spatial_axes_of(space->layout).count > 0 ||
               tu_fail("the layout '%s' lacks d, h or w; name the axes to work along with --layout",
                       space->layout);
    if (!layout && !find_sound_layout(record, field, shape, &layout))
        return false;
    if (!layout && !(layout = likely_layout(shape)))
        return tu_fail("the axes of %s are in doubt; say which is which with --layout, such as %s",
                       TU_SHAPE_TEXT(shape), shape->rank == 3 ? "dhw or nhw" : "tdhw or nhwc");
    *space = tu_space_relabelled(space, layout);
    return true;
}

bool tu_plan_frames(const tu_call *call, const tu_record *record, const tu_field *field,
                    const char *layout, tu_cuts *cuts)
{
    tu_space space;
    if (!tu_call_space(call, record, field, layout, &space))
        return false;
    *cuts =
        tu_plan_elementwise(field->tensor, space.rank - tu_spatial_axes_of(space.layout).axis[0]);
    return true;
}

static bool parse_length(const char *text, double *value, const char **unit)
{
    size_t size = strlen(text);
    while (size > 0 && !strchr("0123456789.", text[size - 1]))
        size--;
    const char *number = tu_sprintf("%.*s", (int)size, text);
    *unit = text + size + strspn(text + size, " ");
    if (strcmp(*unit, "px") == 0)
        *unit = "";
    return number && tu_parse_real(number, value) && isfinite(*value) && *value >= 0;
}

bool tu_parse_lengths(const char *option, const char *text, tu_lengths *lengths)
{
    *lengths = (tu_lengths){.option = option};
    tu_words words;
    if (!text || !tu_split(text, ',', &words))
        return !text;
    if (words.count > TU_MAX_SPATIAL)
        return tu_fail_usage("%s has at most %d values, not %zu", option, TU_MAX_SPATIAL,
                             words.count);
    for (; (size_t)lengths->count < words.count; lengths->count++) {
        const int i = lengths->count;
        if (!parse_length(words.items[i], &lengths->value[i], &lengths->unit[i]))
            return tu_fail_usage("%s takes lengths such as 2 or .5um, not '%s'", option, text);
    }
    return true;
}

/* Of one pixel along an axis, in this unit. */
static bool pixel_length(const tu_space *space, int axis, const char *unit, double *length)
{
    *length = space->spacing[axis];
    if (isnan(*length))
        return tu_fail("a length in %s needs a spacing and a unit, and axis %c has none; give it "
                       "in pixels, or set the fields with tmath",
                       unit, space->layout[axis]);
    if (!*space->unit)
        return tu_fail("the input has a spacing, but does not tell its unit; set that first, as "
                       "with tmath 'unit = \"%s\"'",
                       unit);
    if (strcmp(unit, space->unit) != 0)
        *length *= tu_unit_metres(space->unit) / tu_unit_metres(unit);
    return !isnan(*length) ||
           tu_fail("a length in '%s' cannot be converted to the input's '%s'", unit, space->unit);
}

bool tu_lengths_in_pixels(const tu_lengths *lengths, const tu_space *space,
                          double pixels[TU_MAX_SPATIAL])
{
    const tu_spatial_axes axes = tu_spatial_axes_of(space->layout);
    if (lengths->count != 1 && lengths->count != axes.count)
        return tu_fail("%s has %d values, but the layout %s has %d spatial axes", lengths->option,
                       lengths->count, space->layout, axes.count);
    for (int i = 0; i < axes.count; i++) {
        const int given = lengths->count == 1 ? 0 : i;
        double pixel = 1;
        if (*lengths->unit[given] &&
            !pixel_length(space, axes.axis[i], lengths->unit[given], &pixel))
            return tu_fail_in("%s", lengths->option);
        pixels[i] = lengths->value[given] / pixel;
    }
    return true;
}
