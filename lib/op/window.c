#include "op/window.h"

#include <inttypes.h>
#include <string.h>

static tu_axes read_axes(const char *layout, char channel)
{
    tu_axes axes = {.batch = -1, .channel = -1};
    for (const char *at = layout; *at; at++, axes.rank++) {
        if (tu_is_spatial_letter(*at)) {
            axes.letter[axes.spatial_count] =
                (*at > 'd' && strchr(layout, 'd')) + (*at > 'h' && strchr(layout, 'h'));
            axes.spatial[axes.spatial_count++] = axes.rank;
        } else if (*at == channel) {
            axes.channel = axes.rank;
        } else if (axes.batch < 0) {
            axes.batch = axes.rank;
        } else {
            axes.further_batches |= 1U << axes.rank;
        }
    }
    return axes;
}

tu_axes tu_axes_in(const char *layout)
{
    return read_axes(layout, 'c');
}

bool tu_axes_parse(const char *layout, const char *others, tu_axes *axes)
{
    for (const char *at = layout; *at; at++) {
        if (strchr(at + 1, *at) || !(tu_is_spatial_letter(*at) || strchr(others, *at)))
            return tu_fail_usage("the layout '%s' must be of the letters %c %c d h w, each once",
                                 layout, others[0], others[1]);
    }
    *axes = read_axes(layout, others[1]);
    return axes->spatial_count > 0 || tu_fail_usage("the layout '%s' lacks d, h or w", layout);
}

bool tu_axes_of(const tu_shape *shape, const tu_axes *layout, int spatial_count, tu_axes *axes)
{
    if (layout) {
        *axes = *layout;
        return shape->rank == layout->rank || tu_fail("--layout names %d axes, but the input is %s",
                                                      layout->rank, TU_SHAPE_TEXT(shape));
    }
    const int others = shape->rank - spatial_count;
    if (others < 0 || others > 2)
        return tu_fail("a %d-dimensional window needs an input of %d to %d axes, not %s",
                       spatial_count, spatial_count, spatial_count + 2, TU_SHAPE_TEXT(shape));
    *axes = (tu_axes){.rank = shape->rank,
                      .batch = others == 2 ? 0 : -1,
                      .channel = others > 0 ? shape->rank - 1 : -1,
                      .spatial_count = spatial_count};
    for (int i = 0; i < spatial_count; i++) {
        axes->spatial[i] = i + (others == 2);
        axes->letter[i] = i;
    }
    return true;
}

static void pad_to_same(const tu_window_spec *spec, tu_window_axis *axis)
{
    axis->output = tu_ceil_div(axis->size, axis->stride);
    const int64_t reach = (axis->output - 1) * axis->stride + tu_window_extent(axis);
    const int64_t total = tu_max(reach - axis->size, 0);
    axis->before = (total + spec->odd_cell_first) / 2;
    axis->after = total - axis->before;
}

int64_t tu_window_overhang(const tu_window_spec *spec, int axis)
{
    const int64_t stride = spec->axes[axis].stride;
    const int64_t by_rounding[] = {0, stride / 2, stride - 1};
    return by_rounding[spec->rounding];
}

bool tu_window_fit(const tu_window_spec *spec, int axis, int64_t size, int64_t window,
                   tu_window_axis *fitted)
{
    *fitted = spec->axes[axis];
    fitted->size = size;
    fitted->window = window;
    if (window < 1 || window > ((int64_t)1 << 48) / fitted->dilation)
        return tu_fail("a window of %" PRId64 " cells, %" PRId64 " apart, is impossible", window,
                       fitted->dilation);
    if (spec->pad == TU_PAD_SAME) {
        pad_to_same(spec, fitted);
        return true;
    }
    const int64_t extent = tu_window_extent(fitted);
    if (spec->pad != TU_PAD_GIVEN) {
        fitted->before = spec->pad == TU_PAD_FULL ? extent - 1 : 0;
        fitted->after = fitted->before;
    }
    const int64_t padded = size + fitted->before + fitted->after;
    fitted->output =
        tu_floor_div(padded - extent + tu_window_overhang(spec, axis), fitted->stride) + 1;
    return fitted->output > 0 ||
           tu_fail("the window spans %" PRId64 " on spatial axis %d, which is larger than the "
                   "input's %" PRId64 "; --pad would make room",
                   extent, axis, padded);
}
