#include "op/pool/pool.h"

#include "op/array/tally.h"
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

/* A call on one input. */
typedef struct {
    const tu_pool_options *options;
    tu_axes axes;
    tu_pool_axis windows[TU_MAX_SPATIAL];
} pooling;

static unsigned spatial_set(const tu_axes *axes)
{
    unsigned set = 0;
    for (int i = 0; i < axes->spatial_count; i++)
        set |= 1U << axes->spatial[i];
    return set;
}

/* The spatial axes are neighbours, from `first` on. */
static tu_tensor *pool_neighbours(tu_tensor *x, int first, const pooling *self)
{
    if (!x)
        return NULL;
    const int count = self->axes.spatial_count;
    tu_shape shape = x->shape;
    tu_pool_plan plan = {self->options->is_mean,
                         {one_window_over(1), one_window_over(1), one_window_over(1)},
                         tu_shape_product(&shape, first + count, shape.rank)};
    if (self->options->is_global) {
        plan.axes[2] = one_window_over(tu_shape_product(&shape, first, first + count));
        if (plan.axes[2].size == 0)
            return tu_fail_null("the shape %s has no pixels to pool", TU_SHAPE_TEXT(&shape));
        for (int i = 0; i < count; i++)
            tu_shape_remove(&shape, first);
        return tu_pool_rows(x, &plan, &shape);
    }
    for (int i = 0; i < count; i++) {
        plan.axes[TU_MAX_SPATIAL - count + i] = self->windows[i];
        shape.dim[first + i] = self->windows[i].outputs;
    }
    return (tu_pool_has_tiles(x, &plan) ? tu_pool_in_tiles : tu_pool_rows)(x, &plan, &shape);
}

static bool is_scattered(const tu_axes *axes)
{
    return axes->spatial[axes->spatial_count - 1] - axes->spatial[0] >= axes->spatial_count;
}

/* For a layout such as hcw: the other axes go first meanwhile. */
static tu_tensor *pool_scattered(tu_tensor *x, const pooling *self)
{
    const tu_axes *axes = &self->axes;
    const int others = axes->rank - axes->spatial_count;
    int order[TU_MAX_RANK] = {0};
    int back[TU_MAX_RANK] = {0};
    for (int axis = 0, other = 0, spatial = others; axis < axes->rank; axis++) {
        back[axis] = spatial_set(axes) >> axis & 1 ? spatial++ : other++;
        order[back[axis]] = axis;
    }
    tu_tensor *y = pool_neighbours(tu_permute(x, order), others, self);
    return self->options->is_global ? y : tu_permute(y, back);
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

static tu_dtype result_dtype(tu_dtype dtype, bool is_mean)
{
    return is_mean ? tu_result_dtype(dtype) : dtype;
}

static bool check_input(const tu_shape *shape, tu_dtype dtype, const tu_pool_options *options)
{
    if (!options->layout && options->spatial_count == 2 && may_be_rgb_planes(shape))
        return tu_fail("the last axis of %s would be channels, but looks like the width; say "
                       "which axis is which with --layout, such as %s",
                       TU_SHAPE_TEXT(shape), shape->rank == 3 ? "chw, nhw or hwc" : "nchw or nhwc");
    return (dtype != TU_TEXT && (!tu_is_complex(dtype) || options->is_mean)) ||
           tu_fail("%s takes %snumbers, not %s", options->is_mean ? "avg" : "max",
                   options->is_mean ? "" : "real ", tu_dtype_name(dtype));
}

static bool fit(const tu_shape *shape, tu_dtype dtype, const tu_pool_options *options,
                pooling *self)
{
    self->options = options;
    if (!tu_axes_of(shape, options->layout, options->spatial_count, &self->axes) ||
        !check_input(shape, dtype, options))
        return false;
    for (int i = 0; i < self->axes.spatial_count; i++) {
        const int64_t size = shape->dim[self->axes.spatial[i]];
        tu_window_axis fitted;
        if (!options->is_global &&
            !tu_window_fit(&options->spec, i, size, options->window[i], &fitted))
            return false;
        self->windows[i] =
            options->is_global ? one_window_over(size) : without_empty_windows(&fitted);
    }
    return true;
}

static void narrow(pooling *self, const tu_slab *slab)
{
    for (int i = 0; i < self->axes.spatial_count && self->axes.spatial[i] < slab->output.rank;
         i++) {
        const tu_range input = slab->input.along[self->axes.spatial[i]];
        const tu_range output = slab->output.along[self->axes.spatial[i]];
        tu_pool_axis *window = &self->windows[i];
        window->start += output.begin * window->stride - input.begin;
        window->size = tu_range_length(input);
        window->outputs = tu_range_length(output);
    }
}

tu_tensor *tu_pool_slab(tu_tensor *x, const tu_pool_options *options, const tu_slab *slab)
{
    pooling self;
    if (!x || !fit(slab ? &slab->whole : &x->shape, x->dtype, options, &self))
        return NULL;
    if (slab)
        narrow(&self, slab);
    tu_tensor *in = tu_convert(x, working_dtype(x->dtype, options->is_mean));
    tu_tensor *y = is_scattered(&self.axes) ? pool_scattered(in, &self)
                                            : pool_neighbours(in, self.axes.spatial[0], &self);
    return tu_convert(y, result_dtype(x->dtype, options->is_mean));
}

tu_tensor *tu_pool(tu_tensor *x, const tu_pool_options *options)
{
    return tu_pool_slab(x, options, NULL);
}

/* Large inputs */

static tu_halo halo_of(const tu_tensor *whole, const pooling *self)
{
    const bool is_mean = self->options->is_mean;
    tu_halo halo = tu_halo_of(whole, working_dtype(whole->dtype, is_mean),
                              result_dtype(whole->dtype, is_mean));
    halo.uncut = self->options->is_global ? spatial_set(&self->axes) : 0;
    if (is_scattered(&self->axes)) {
        halo.input_size += halo.working_size;
        halo.output_size += halo.working_size;
    }
    for (int i = 0; i < self->axes.spatial_count; i++) {
        const tu_pool_axis *a = &self->windows[i];
        halo.axes[self->axes.spatial[i]] =
            (tu_window_axis){a->size, a->window, a->stride, 1, -a->start, .output = a->outputs};
    }
    return halo;
}

bool tu_pool_halo(const tu_tensor *whole, const tu_pool_options *options, tu_halo *halo)
{
    pooling self;
    if (!fit(&whole->shape, whole->dtype, options, &self))
        return false;
    *halo = halo_of(whole, &self);
    return true;
}

/* A global window's axes stay meanwhile, 1 long. */
static tu_tensor *pool_tile(const void *options, tu_tensor *input, const tu_slab *place)
{
    const tu_shape shape = tu_section_shape(&place->output);
    return tu_reshape(tu_pool_slab(input, options, place), &shape);
}

typedef struct {
    tu_tally *tally;
    tu_shape whole;
    tu_shape totals;
    unsigned axes;
} folding;

static bool fold_slab(void *context, tu_tensor *slab, const tu_section *section)
{
    const folding *self = context;
    tu_section totals = *section;
    int64_t before = 0;
    for (int axis = 0; axis < section->rank; axis++) {
        if (self->axes >> axis & 1) {
            before = before * self->whole.dim[axis] + section->along[axis].begin;
            totals.along[axis] = (tu_range){0, 1};
        }
    }
    return tu_tally_add(self->tally, slab, self->axes,
                        tu_section_span(&totals, &self->totals).begin, before);
}

/* One pass in order, for a global window with few results. */
static tu_tensor *pool_by_folding(tu_tensor *x, const pooling *self, const tu_shape *totals)
{
    const bool is_mean = self->options->is_mean;
    folding fold = {tu_tally_new(is_mean ? TU_TALLY_MEAN : TU_TALLY_MAX, x->dtype, totals),
                    x->shape, *totals, spatial_set(&self->axes)};
    const tu_cuts cuts = tu_cuts_of(&x->shape, TU_SLAB_SIZE / (int64_t)x->item_size, 0);
    if (!fold.tally || !tu_each_slab(x, &cuts, fold_slab, &fold))
        return NULL;
    const int64_t pixels = x->count / tu_shape_product(totals, 0, totals->rank);
    return tu_convert(tu_tally_result(fold.tally, pixels, 0), result_dtype(x->dtype, is_mean));
}

tu_tensor *tu_pool_large(tu_tensor *x, const tu_pool_options *options)
{
    pooling self;
    if (!x || !fit(&x->shape, x->dtype, options, &self))
        return NULL;
    const tu_halo halo = halo_of(x, &self);
    const tu_shape tile = tu_plan_halo(&halo).tile;
    tu_shape shape = tu_halo_outputs(&halo);
    const bool folds = options->is_global && tu_tensor_size(x) > TU_MOST_HELD &&
                       tu_shape_product(&shape, 0, shape.rank) <= TU_SLAB_SIZE;
    if (!folds && tile.rank == 0)
        return tu_pool(tu_settled(x), options);
    tu_tensor *y = folds ? pool_by_folding(x, &self, &shape)
                         : tu_compute_in_tiles(x, &halo, &tile, pool_tile, options);
    for (int i = self.axes.spatial_count - 1; options->is_global && i >= 0; i--)
        tu_shape_remove(&shape, self.axes.spatial[i]);
    return tu_reshape(y, &shape);
}
