#include "op/conv/geometry.h"

#include <inttypes.h>

#include "core/loop.h"

/* Beyond this, a last axis is more likely a stack's width than colours. */
enum { MOST_GUESSED_CHANNELS = 4 };

enum { LIKELY_USES = 32 };

bool tu_conv_spatial_count(const tu_conv_options *options, const tu_shape *filter, int *count)
{
    const tu_axes *given = options->layout ? options->layout : options->filter_layout;
    const bool is_layer = options->depthwise || filter->rank > TU_MAX_SPATIAL;
    *count = given ? given->spatial_count : filter->rank - (is_layer ? 2 : 0);
    const int least = *count + (options->depthwise ? 2 : 0);
    if (*count >= 1 && *count <= TU_MAX_SPATIAL && filter->rank >= least &&
        filter->rank <= *count + 2)
        return true;
    if (given)
        return tu_fail("with %d spatial ax%cs the filter needs %d to %d axes, but it is %s", *count,
                       *count == 1 ? 'i' : 'e', least, *count + 2, TU_SHAPE_TEXT(filter));
    return tu_fail("the filter needs %d to 5 axes, but it is %s", options->depthwise ? 3 : 1,
                   TU_SHAPE_TEXT(filter));
}

/* In a filter's axes, `channel` is i and `batch` is o. A kernel per channel has just one. */
static bool find_filter_axes(const tu_conv_options *options, const tu_axes *input,
                             const tu_shape *filter, tu_axes *axes)
{
    const int count = input->spatial_count;
    if (options->filter_layout) {
        *axes = *options->filter_layout;
        return filter->rank == axes->rank ||
               tu_fail("--filter-layout names %d axes, but the filter is %s", axes->rank,
                       TU_SHAPE_TEXT(filter));
    }
    const bool is_layer = filter->rank == count + 2;
    const bool channels_first = is_layer && !options->depthwise && input->channel >= 0 &&
                                input->channel < input->spatial[0];
    *axes = *input;
    axes->rank = filter->rank;
    axes->channel = channels_first ? 1 : filter->rank > count ? count : -1;
    axes->batch = channels_first ? 0 : is_layer ? count + 1 : -1;
    for (int i = 0; i < count; i++)
        axes->spatial[i] = i + (channels_first ? 2 : 0);
    return true;
}

/* Spatial axes are matched by their letters. */
static void order_filter(const tu_axes *input, const tu_axes *filter, int *order)
{
    int count = 0;
    for (; count < input->spatial_count; count++) {
        for (int i = 0; i < filter->spatial_count; i++) {
            if (filter->letter[i] == input->letter[count])
                order[count] = filter->spatial[i];
        }
    }
    if (filter->channel >= 0)
        order[count++] = filter->channel;
    if (filter->batch >= 0)
        order[count] = filter->batch;
}

static int64_t size_at(const tu_shape *shape, int axis)
{
    return axis < 0 ? 1 : shape->dim[axis];
}

static bool count_channels(tu_conv_geometry *g, const tu_conv_options *options,
                           const tu_shape *filter, const tu_axes *axes)
{
    tu_conv_problem *p = &g->problem;
    const int64_t channels = size_at(&g->input, g->axes.channel);
    const int64_t ins = size_at(filter, axes->channel);
    const int64_t outs = size_at(filter, axes->batch);
    const int others = axes->rank - axes->spatial_count;
    p->shares_filter = others == 0;
    p->in = 1;
    p->out = 1;
    if (others < 2) {
        p->groups = p->shares_filter ? channels : ins * outs;
    } else if (options->depthwise) {
        p->groups = ins;
        p->out = outs;
    } else {
        p->groups = options->groups;
        p->in = ins;
        p->out = outs / p->groups;
    }
    if (options->groups != 1 && options->groups != p->groups)
        return tu_fail_usage("--groups %" PRId64
                             " needs a layer's filter, with axes o and i, not %s",
                             options->groups, TU_SHAPE_TEXT(filter));
    if (others == 2 && !options->depthwise && outs % p->groups != 0)
        return tu_fail("the filter %s has %" PRId64 " outputs, which do not divide into %" PRId64
                       " groups",
                       TU_SHAPE_TEXT(filter), outs, p->groups);
    if (others == 0 && !options->layout && channels > MOST_GUESSED_CHANNELS)
        return tu_fail("under the kernel %s, the last axis of the input %s would be %" PRId64
                       " channels; say which axis is which with --layout, such as nhw or hwc",
                       TU_SHAPE_TEXT(filter), TU_SHAPE_TEXT(&g->input), channels);
    const int64_t needed = p->groups * (options->transpose ? p->out : p->in);
    return channels == needed ||
           tu_fail("the input %s has %" PRId64 " channel%s, but the filter %s takes %" PRId64
                   "; see --layout, --filter-layout and --groups",
                   TU_SHAPE_TEXT(&g->input), channels, channels == 1 ? "" : "s",
                   TU_SHAPE_TEXT(filter), needed);
}

/* The size that gives this many outputs: the least, or for same padding the greatest. */
static int64_t default_source_size(const tu_window_spec *spec, int axis, int64_t outputs,
                                   int64_t window)
{
    const tu_window_axis *along = &spec->axes[axis];
    if (spec->pad == TU_PAD_SAME)
        return outputs * along->stride;
    const int64_t extent = (window - 1) * along->dilation + 1;
    const int64_t padding =
        spec->pad == TU_PAD_FULL ? 2 * (extent - 1) : along->before + along->after;
    return tu_max((outputs - 1) * along->stride + extent - padding - tu_window_overhang(spec, axis),
                  1);
}

static bool fit_axis(const tu_conv_options *options, int axis, int64_t given, int64_t window,
                     tu_window_axis *fitted)
{
    if (!options->transpose)
        return tu_window_fit(&options->window, axis, given, window, fitted);
    int64_t bytes = 0;
    const tu_window_axis *along = &options->window.axes[axis];
    if (!tu_shape_bytes(TU_SHAPE(given, along->stride), 1, &bytes) ||
        !tu_shape_bytes(TU_SHAPE(window, along->dilation), 1, &bytes))
        return false;
    const int64_t size = options->has_output_size
                             ? options->output_size[axis]
                             : default_source_size(&options->window, axis, given, window);
    return tu_window_fit(&options->window, axis, size, window, fitted) &&
           (fitted->output == given ||
            tu_fail("an output of %" PRId64 " on spatial axis %d goes with an input of %" PRId64
                    ", not %" PRId64 "; see --output-size and --pad",
                    size, axis, fitted->output, given));
}

static tu_conv_axis problem_axis(const tu_window_axis *a)
{
    return (tu_conv_axis){a->window, a->stride, a->dilation,  -a->before,
                          a->output, a->size,   {0, a->size}, {-a->before, a->size + a->after}};
}

static bool fit_axes(tu_conv_geometry *g, const tu_conv_options *options, const tu_shape *filter)
{
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const int64_t size = axis == 0 ? size_at(&g->input, g->axes.batch) : 1;
        g->problem.axes[axis] = problem_axis(&(tu_window_axis){size, 1, 1, 1, 0, 0, size});
    }
    for (int i = 0; i < g->axes.spatial_count; i++) {
        const int at = g->axes.spatial[i];
        tu_window_axis fitted;
        if (!fit_axis(options, i, g->input.dim[at], filter->dim[g->filter_order[i]], &fitted))
            return tu_fail_in("the input %s under the filter %s", TU_SHAPE_TEXT(&g->input),
                              TU_SHAPE_TEXT(filter));
        if (fitted.size == 0 && fitted.output > 0 && options->border != TU_BORDER_ZERO)
            return tu_fail("the empty input %s has no border to extend", TU_SHAPE_TEXT(&g->input));
        g->problem.axes[tu_conv_axis_of(&g->axes, i)] = problem_axis(&fitted);
        g->output.dim[at] = options->transpose ? fitted.size : fitted.output;
    }
    return true;
}

/* An input without channels gains that axis, last, if the filter makes several. */
static bool place_channels(tu_conv_geometry *g, const tu_conv_options *options)
{
    const tu_conv_problem *p = &g->problem;
    const int64_t channels = p->groups * (options->transpose ? p->in : p->out);
    if (g->axes.channel >= 0)
        g->output.dim[g->axes.channel] = channels;
    if (g->axes.channel >= 0 || channels == 1)
        return true;
    if (options->layout)
        return tu_fail("the filter makes %" PRId64 " channels, but --layout has no c", channels);
    g->axes.channel = g->axes.rank++;
    return tu_shape_insert(&g->input, g->axes.channel, 1) &&
           tu_shape_insert(&g->output, g->axes.channel, channels);
}

bool tu_conv_geometry_of(const tu_shape *input, const tu_shape *filter,
                         const tu_conv_options *options, tu_conv_geometry *geometry)
{
    *geometry = (tu_conv_geometry){
        .problem = {.border = options->border, .uses = options->is_reused ? LIKELY_USES : 1},
        .input = *input,
        .output = *input};
    int count = 0;
    int64_t bytes = 0;
    tu_axes filter_axes;
    if (!tu_conv_spatial_count(options, filter, &count) ||
        !tu_axes_of(input, options->layout, count, &geometry->axes) ||
        !find_filter_axes(options, &geometry->axes, filter, &filter_axes))
        return false;
    order_filter(&geometry->axes, &filter_axes, geometry->filter_order);
    return count_channels(geometry, options, filter, &filter_axes) &&
           fit_axes(geometry, options, filter) && place_channels(geometry, options) &&
           tu_shape_bytes(&geometry->output, 16, &bytes);
}

void tu_conv_use_strides(tu_conv_geometry *geometry, const tu_shape *filter,
                         const tu_conv_options *options)
{
    tu_conv_problem *p = &geometry->problem;
    const int spatial = geometry->axes.spatial_count;
    int64_t own[TU_MAX_RANK];
    tu_tensor_strides(&(tu_tensor){.item_size = 1, .shape = *filter}, own);
    tu_filter_strides s = {0};
    for (int i = 0; i < spatial; i++) {
        const int axis = tu_conv_axis_of(&geometry->axes, i);
        const int64_t step = own[geometry->filter_order[i]];
        s.tap[axis] = options->flip ? -step : step;
        s.first += options->flip ? (p->axes[axis].window - 1) * step : 0;
    }
    if (filter->rank > spatial)
        s.in = s.group = own[geometry->filter_order[spatial]];
    if (filter->rank > spatial + 1)
        s.out = own[geometry->filter_order[spatial + 1]];
    if (filter->rank > spatial + 1 && !options->depthwise)
        s.group = p->out * s.out;
    p->has_strides = true;
    p->strides = s;
}

tu_conv_view tu_conv_view_of(const tu_axes *axes, const tu_shape *shape, void *data)
{
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(&(tu_tensor){.item_size = 1, .shape = *shape}, strides);
    tu_conv_view view = {data, {axes->batch < 0 ? 0 : strides[axes->batch]}, 1};
    if (axes->channel >= 0 && shape->dim[axes->channel] > 1)
        view.channel = strides[axes->channel];
    for (int i = 0; i < axes->spatial_count; i++)
        view.stride[tu_conv_axis_of(axes, i)] = strides[axes->spatial[i]];
    return view;
}

int64_t tu_conv_output_channels(const tu_conv_geometry *geometry)
{
    return size_at(&geometry->output, geometry->axes.channel);
}
