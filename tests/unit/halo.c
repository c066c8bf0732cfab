/* Random convolutions and poolings, in tiles of random shapes, against the same calls done whole.
 * Whole numbers make the two equal. */
#include "op/halo.h"

#include <math.h>

#include "check.h"
#include "core/element.h"
#include "core/random.h"
#include "op/conv/slab.h"
#include "op/pool/pool.h"

static const char *const layouts[] = {"w",    "hw",    "dhw",   "hwc",   "chw",   "nhcw",
                                      "cdhw", "tdchw", "tcnhw", "ntchw", "hnwcn", "cntw"};

static tu_random generator;

static int64_t between(int64_t least, int64_t most)
{
    return least + tu_random_below(&generator, most - least + 1);
}

static tu_tensor *digits(const tu_shape *shape)
{
    tu_tensor *x = tu_tensor_new(TU_F64, shape);
    for (int64_t i = 0; i < x->count; i++)
        ((double *)x->data)[i] = (double)between(-9, 9);
    return x;
}

static tu_shape random_shape(const char *layout)
{
    tu_shape shape = {0};
    for (; *layout; layout++)
        shape.dim[shape.rank++] = tu_is_spatial_letter(*layout) ? between(1, 12) : between(1, 3);
    return shape;
}

static tu_window_spec random_windows(int64_t most_dilation)
{
    tu_window_spec spec = {(tu_pad_kind)between(0, 3), (tu_size_rounding)between(0, 2)};
    const int64_t padding = between(0, 3) ? 3 : 15;
    for (int i = 0; i < TU_MAX_SPATIAL; i++)
        spec.axes[i] = (tu_window_axis){.stride = between(1, 3),
                                        .dilation = between(1, most_dilation),
                                        .before = between(0, padding),
                                        .after = between(0, padding)};
    return spec;
}

static void compare(tu_tensor *x, const tu_halo *halo, tu_tile_maker *make, const void *call,
                    const tu_tensor *want)
{
    tu_shape tile = tu_halo_outputs(halo);
    const bool wraps_back = halo->is_transposed && halo->border == TU_BORDER_WRAP;
    for (int axis = 0; axis < tile.rank; axis++) {
        const bool is_padded = halo->axes[axis].before > 0 || halo->axes[axis].after > 0;
        if (!(halo->uncut >> axis & 1) && !(wraps_back && is_padded))
            tile.dim[axis] = between(tile.dim[axis] / 6 + 1, tile.dim[axis]);
    }
    const tu_tensor *got = tu_settled(tu_compute_in_tiles(x, halo, &tile, make, call));
    CHECK(got && tu_shape_equal(&got->shape, &want->shape));
    for (int64_t i = 0; i < got->count; i++)
        CHECK(fabs(tu_real_at(got, i) - tu_real_at(want, i)) < 1e-9);
}

typedef struct {
    tu_tensor *filter;
    tu_tensor *bias;
    tu_conv_options options;
} convolution;

static tu_tensor *convolve(const void *context, tu_tensor *x, const tu_slab *slab)
{
    const convolution *call = context;
    return tu_conv(x, call->filter, call->bias, &call->options, slab);
}

/* These two tell whether the call was a possible one. */
static bool check_convolution(tu_tensor *x, const tu_axes *axes)
{
    static const tu_conv_algorithm algorithms[] = {TU_CONV_AUTO, TU_CONV_GEMM, TU_CONV_FFT};
    convolution call = {.options = {.layout = axes, .window = random_windows(3), .groups = 1}};
    call.options.border = (tu_border)between(0, 4);
    call.options.transpose = between(0, 2) == 0;
    call.options.algorithm = algorithms[between(0, 2)];
    tu_shape filter = {0};
    while (filter.rank < axes->spatial_count)
        filter.dim[filter.rank++] = between(1, 4);
    int64_t channels = axes->channel < 0 ? 1 : x->shape.dim[axes->channel];
    if (axes->channel >= 0 && between(0, 1)) {
        call.options.depthwise = true;
        filter.dim[filter.rank++] = channels;
        filter.dim[filter.rank++] = call.options.transpose ? 1 : between(1, 2);
        channels *= filter.dim[filter.rank - 1];
    }
    call.filter = digits(&filter);
    call.bias = digits(TU_SHAPE(channels));
    const tu_tensor *want = convolve(&call, x, NULL);
    if (!want)
        return false;
    tu_halo halo;
    CHECK(tu_conv_halo(x, call.filter, call.bias, &call.options, &halo));
    compare(x, &halo, convolve, &call, want);
    return true;
}

static tu_tensor *pool(const void *options, tu_tensor *x, const tu_slab *slab)
{
    return tu_pool_slab(x, options, slab);
}

static bool check_pooling(tu_tensor *x, const tu_axes *axes)
{
    tu_pool_options options = {between(0, 1), false, axes, axes->spatial_count};
    options.spec = random_windows(1);
    for (int i = 0; i < axes->spatial_count; i++)
        options.window[i] = between(1, 5);
    const tu_tensor *want = tu_pool(x, &options);
    if (!want || want->count == 0)
        return false;
    tu_halo halo;
    CHECK(tu_pool_halo(x, &options, &halo));
    compare(x, &halo, pool, &options, want);
    return true;
}

int main(void)
{
    int convolutions = 0;
    int poolings = 0;
    for (size_t round = 0; round < 1200; round++) {
        TU_SCOPE;
        const char *layout = layouts[round % TU_COUNT(layouts)];
        const tu_axes axes = tu_axes_in(layout);
        const tu_shape shape = random_shape(layout);
        convolutions += check_convolution(digits(&shape), &axes);
        poolings += check_pooling(digits(&shape), &axes);
    }
    CHECK(convolutions > 600 && poolings > 600);
    return 0;
}
