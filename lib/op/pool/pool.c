#include "op/pool/pool.h"

#include "op/cast.h"
#include "op/layout.h"
#include "op/pool/tiles.h"

static tu_pool_axis one_window_over(int64_t size)
{
    return (tu_pool_axis){.size = size, .outputs = 1, .window = size, .stride = 1};
}

static tu_pool_axis without_empty_windows(const tu_window_axis *axis)
{
    const int64_t first = tu_max(0, tu_ceil_div(axis->before - axis->window + 1, axis->stride));
    const int64_t end = tu_min(axis->output, tu_ceil_div(axis->size + axis->before, axis->stride));
    return (tu_pool_axis){.size = axis->size,
                          .outputs = axis->size > 0 ? tu_max(0, end - first) : 0,
                          .window = axis->window,
                          .stride = axis->stride,
                          .start = first * axis->stride - axis->before};
}

/* The spatial axes are neighbours, from `first` on. */
static tu_tensor *pool_neighbours(tu_tensor *x, int first, const tu_pool_options *options)
{
    if (!x)
        return NULL;
    const int count = options->spatial_count;
    tu_shape shape = x->shape;
    tu_pool_plan plan = {options->is_mean,
                         {one_window_over(1), one_window_over(1), one_window_over(1)},
                         tu_shape_product(&shape, first + count, shape.rank)};
    if (options->is_global) {
        plan.axes[2] = one_window_over(tu_shape_product(&shape, first, first + count));
        if (plan.axes[2].size == 0)
            return tu_fail_null("the shape %s has no pixels to pool", TU_SHAPE_TEXT(&shape));
        for (int i = 0; i < count; i++)
            tu_shape_remove(&shape, first);
        return tu_pool_rows(x, &plan, &shape);
    }
    for (int i = 0; i < count; i++) {
        tu_window_axis fitted;
        if (!tu_window_fit(&options->spec, i, shape.dim[first + i], options->window[i], &fitted))
            return NULL;
        plan.axes[TU_MAX_SPATIAL - count + i] = without_empty_windows(&fitted);
        shape.dim[first + i] = plan.axes[TU_MAX_SPATIAL - count + i].outputs;
    }
    return (tu_pool_has_tiles(x, &plan) ? tu_pool_in_tiles : tu_pool_rows)(x, &plan, &shape);
}

/* For a layout such as hcw: the other axes go first meanwhile. */
static tu_tensor *pool_scattered(tu_tensor *x, const tu_axes *axes, const tu_pool_options *options)
{
    const int others = axes->rank - axes->spatial_count;
    int order[TU_MAX_RANK] = {0};
    int back[TU_MAX_RANK] = {0};
    for (int axis = 0, other = 0, spatial = others; axis < axes->rank; axis++) {
        back[axis] = axis == axes->batch || axis == axes->channel ? other++ : spatial++;
        order[back[axis]] = axis;
    }
    tu_tensor *y = pool_neighbours(tu_permute(x, order), others, options);
    return options->is_global ? y : tu_permute(y, back);
}

/* A type without kernels of its own is held exactly by the one that it computes in. */
static tu_dtype working_dtype(tu_dtype dtype, bool is_mean)
{
    if (!is_mean && dtype == TU_BOOL)
        return TU_U8;
    return !is_mean && tu_pool_kernel()->max[dtype] ? dtype : tu_compute_dtype(dtype);
}

/* Feature maps come in every shape, but 3,H,W is as likely to be PyTorch's colour picture. */
static bool may_be_rgb_planes(const tu_shape *shape)
{
    enum { LEAST_SIDE = 32 };
    const int64_t *end = shape->dim + shape->rank;
    return shape->rank >= 3 && end[-3] == 3 && tu_min(end[-2], end[-1]) >= LEAST_SIDE;
}

tu_tensor *tu_pool(tu_tensor *x, const tu_pool_options *options)
{
    tu_axes axes;
    if (!x || !tu_axes_of(&x->shape, options->layout, options->spatial_count, &axes))
        return NULL;
    if (!options->layout && options->spatial_count == 2 && may_be_rgb_planes(&x->shape))
        return tu_fail_null("the last axis of %s would be channels, but looks like the width; say "
                            "which axis is which with --layout, such as %s",
                            TU_SHAPE_TEXT(&x->shape),
                            x->shape.rank == 3 ? "chw, nhw or hwc" : "nchw or nhwc");
    if (x->dtype == TU_TEXT || (tu_is_complex(x->dtype) && !options->is_mean))
        return tu_fail_null("%s takes %snumbers, not %s", options->is_mean ? "avg" : "max",
                            options->is_mean ? "" : "real ", tu_dtype_name(x->dtype));
    tu_tensor *in = tu_convert(x, working_dtype(x->dtype, options->is_mean));
    const int count = axes.spatial_count;
    tu_tensor *y = axes.spatial[count - 1] - axes.spatial[0] == count - 1
                       ? pool_neighbours(in, axes.spatial[0], options)
                       : pool_scattered(in, &axes, options);
    return tu_convert(y, options->is_mean ? tu_result_dtype(x->dtype) : x->dtype);
}
