#include "tool/window_options.h"

#include <string.h>

#include "call/axis_fields.h"
#include "call/options.h"
#include "core/tape.h"
#include "tool/space_options.h"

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
        if (!axes || !tu_check_layout_option(options->layout))
            return false;
        *axes = tu_axes_in(options->layout);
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

const tu_axes *tu_window_layout(const tu_window_options *options, const tu_call *call,
                                const tu_record *record, const tu_field *field, tu_own_layout *own)
{
    *own->letters = 0;
    if (options->axes || !tu_record_get(record, "layout"))
        return options->axes;
    /* Another field shares the described one's layout if all of it has that shape. */
    const tu_tensor whole = tu_whole_input(call, field);
    const tu_space space =
        tu_record_space(record, field == tu_described_field(record) ? field->tensor : &whole);
    memcpy(own->letters, space.layout, sizeof own->letters);
    own->axes = tu_axes_in(own->letters);
    return *own->letters ? &own->axes : NULL;
}

/* Keeps the last spatial axes, and where those are too few, takes the last others, but not a
 * pixel's colours. */
static bool suggest_layout(char *layout, int axes)
{
    int lacking = axes - tu_spatial_axes_of(layout).count;
    int named = 0;
    for (int axis = (int)strlen(layout) - 1; axis >= 0; axis--) {
        const bool is_spatial = tu_is_spatial_letter(layout[axis]);
        const bool is_added =
            !is_spatial && lacking > 0 && (layout[axis] != 'c' || layout[axis + 1]);
        lacking -= is_added;
        if (is_spatial || is_added)
            layout[axis] = "whdn"[named < axes ? named++ : TU_MAX_SPATIAL];
    }
    return named == axes;
}

bool tu_refuse_layout(const tu_own_layout *own, const char *what, int axes)
{
    tu_own_layout other = *own;
    if (suggest_layout(other.letters, axes))
        return tu_fail("%s is %d-D, but the input's layout is %s; --layout %s would suit it", what,
                       axes, own->letters, other.letters);
    return tu_fail("%s is %d-D, but the input's layout is %s, with too few axes; add one, as by "
                   "tmath 'x[None]', and name them with --layout",
                   what, axes, own->letters);
}

const tu_field *tu_cut_field(const tu_call *call, const tu_record *record)
{
    tu_words names;
    return tu_call_fields(call, record, &names) ? tu_record_field(record, names.items[0]) : NULL;
}

bool tu_may_go_in_tiles(const tu_call *call, const tu_field *field)
{
    const tu_tensor *x = field->tensor;
    return call->may_store && !call->slab && x->dtype != TU_TEXT && !tu_is_tracked(x) &&
           tu_tensor_size(x) >= TU_LEAST_CUT;
}

tu_tensor *tu_tell_halo(const tu_call *call, const tu_field *field, tu_tensor *result,
                        const tu_axes *layout, int spatial_count, const tu_halo *halo)
{
    tu_axes axes;
    if (!tu_axes_of(&field->tensor->shape, layout, spatial_count, &axes))
        return NULL;
    tu_window_spec spec = {TU_PAD_GIVEN};
    for (int i = 0; i < axes.spatial_count; i++) {
        spec.axes[i] = halo->axes[axes.spatial[i]];
        /* Only the first window's place matters, and it must fit whatever the rounding was. */
        spec.axes[i].after = tu_window_extent(&spec.axes[i]) + tu_max(-spec.axes[i].before, 0);
    }
    return tu_tell_windows(call, field, result, layout, spatial_count, &spec, halo->is_transposed);
}

tu_tensor tu_whole_input(const tu_call *call, const tu_field *field)
{
    const tu_tensor *x = field->tensor;
    return (tu_tensor){.dtype = x->dtype,
                       .item_size = x->item_size,
                       .shape = call->slab ? call->slab->whole : x->shape};
}
