#include "tool/window_options.h"

#include "call/options.h"

static bool parse_given_padding(tu_window_options *options)
{
    tu_words axes;
    if (!tu_split(options->pad, ',', &axes))
        return false;
    options->before = (tu_ints){tu_alloc(axes.count, sizeof(int64_t)), axes.count};
    options->after = (tu_ints){tu_alloc(axes.count, sizeof(int64_t)), axes.count};
    for (size_t i = 0; i < axes.count; i++) {
        tu_words sides;
        if (!options->before.items || !options->after.items ||
            !tu_split(axes.items[i], ':', &sides))
            return false;
        if (sides.count > 2 || !tu_parse_int(sides.items[0], &options->before.items[i]) ||
            !tu_parse_int(sides.items[sides.count - 1], &options->after.items[i]))
            return tu_fail_usage("--pad takes valid, same, full, or for each axis a number or "
                                 "BEFORE:AFTER, not '%s'",
                                 options->pad);
    }
    return true;
}

/* Lists that fit no input are a wrong call, whether or not a record comes. */
static bool check_lists(const tu_window_options *options)
{
    const size_t counts[] = {options->stride.count, options->dilation.count, options->before.count};
    int64_t longest = 1;
    for (size_t i = 0; i < TU_COUNT(counts); i++)
        longest = tu_clamp((int64_t)counts[i], longest, TU_MAX_SPATIAL);
    tu_window_spec spec;
    return tu_window_options_spec(
        options, options->axes ? options->axes->spatial_count : (int)longest, &spec);
}

bool tu_window_options_setup(tu_window_options *options)
{
    const int kind = tu_choice_index("valid|same|full", options->pad);
    options->pad_kind = kind < 0 ? TU_PAD_GIVEN : (tu_pad_kind)kind;
    if (kind < 0 && !parse_given_padding(options))
        return false;
    if (options->layout) {
        tu_axes *axes = tu_alloc(1, sizeof *axes);
        if (!axes || !tu_axes_parse(options->layout, "nc", axes))
            return false;
        options->axes = axes;
    }
    return check_lists(options);
}

static bool spread(const tu_ints *list, const char *option, int axes, int64_t least,
                   int64_t *values)
{
    return tu_ints_per_axis(list->count ? list : &(tu_ints){&least, 1}, option, axes, least,
                            values);
}

bool tu_window_options_spec(const tu_window_options *options, int axes, tu_window_spec *spec)
{
    int64_t stride[TU_MAX_SPATIAL];
    int64_t dilation[TU_MAX_SPATIAL];
    int64_t before[TU_MAX_SPATIAL];
    int64_t after[TU_MAX_SPATIAL];
    if (!spread(&options->stride, "--stride", axes, 1, stride) ||
        !spread(&options->dilation, "--dilation", axes, 1, dilation) ||
        !spread(&options->before, "--pad", axes, 0, before) ||
        !spread(&options->after, "--pad", axes, 0, after))
        return false;
    *spec = (tu_window_spec){.pad = options->pad_kind, .rounding = options->rounding};
    for (int i = 0; i < axes; i++)
        spec->axes[i] = (tu_window_axis){
            .stride = stride[i], .dilation = dilation[i], .before = before[i], .after = after[i]};
    return true;
}
