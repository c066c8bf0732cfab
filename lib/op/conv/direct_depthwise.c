/* Groups of one channel, summed directly, a vector of groups at a time. */
#include <math.h>

#include "op/conv/direct.h"
#include "op/conv/share.h"
#include "op/conv/slide.h"

enum { BOX_BYTES = 128 << 10, LEAST_PIXELS = 64, WIDEST = 64 };

static tu_grid grid_of(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t pixel_bytes = tu_conv_bytes(p, tu_conv_padded(p, p->groups));
    const int64_t pixels = tu_max(BOX_BYTES / pixel_bytes, LEAST_PIXELS);
    /* A few rows share the margin above and below them. */
    return tu_grid_for(p, pixels, tu_clamp(pixels / p->axes[2].window, 16, WIDEST),
                       (int64_t[]){1, 1, 1, 8});
}

static double cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    if (!tu_conv_is_depthwise(p))
        return INFINITY;
    const tu_grid grid = grid_of(run);
    const double vectors = (double)tu_ceil_div(p->groups, run->loops->lanes);
    const double tap = run->is_gradient ? 0.9 : tu_slide_cost(run, &p->axes[TU_CONV_WIDTH]);
    const double moving = (tu_conv_reads_per_box(p, &grid) + tu_conv_reads_per_output(p)) *
                              tu_conv_copy_cost(run, &run->job->x, p->groups) +
                          tu_conv_copy_cost(run, &run->job->y, p->groups);
    return (double)tu_conv_pixels(p) *
           (vectors * (tap * (double)tu_conv_taps(p) + 4) + (double)p->groups * moving +
            (p->groups < run->loops->lanes ? 12 : 0));
}

static int64_t filter_pitch(const tu_conv_problem *p)
{
    return tu_conv_pitch(p, tu_conv_padded(p, p->groups));
}

static tu_tensor *pack_filter(const void *context)
{
    const tu_conv_run *run = context;
    const tu_conv_problem *p = run->problem;
    const int64_t taps = tu_conv_taps(p);
    const tu_tensor *filter = tu_filter_arranged(run->job);
    tu_tensor *packed = filter ? tu_tensor_zeros(p->dtype, TU_SHAPE(taps, filter_pitch(p))) : NULL;
    if (packed)
        run->loops->copy(&(tu_pixels){packed->data, filter_pitch(p), 1},
                         &(tu_pixels){filter->data, filter->count / taps, !p->shares_filter}, taps,
                         p->groups);
    return packed;
}

static bool compute_box(const tu_direct *self, const tu_box *box, const tu_conv_view *y)
{
    const tu_conv_problem *p = self->run->problem;
    int64_t *tap_at[TU_CONV_AXES];
    tu_patch patch;
    tu_conv_view x;
    if (!tu_patch_of_box(&patch, p, box, tap_at) || !tu_view_new(p, &x, patch.count, p->groups))
        return false;
    tu_patch_gather(&patch, p, &x, &self->run->job->x, p->groups);
    tu_conv_slide slide = *(const tu_conv_slide *)self->plan;
    slide.columns = p->groups;
    slide.a_taps = tu_tap_offsets(p, tap_at, &x);
    slide.bias = self->bias;
    if (slide.a_taps)
        tu_slide_over(self->run, &slide, TU_CONV_WIDTH, &x, y, box->count);
    return slide.a_taps;
}

static bool forward(tu_conv_run *run)
{
    const tu_tensor *packed = tu_conv_prepared(run, pack_filter, run);
    tu_conv_slide slide = {.b = packed ? packed->data : NULL, .b_row = filter_pitch(run->problem)};
    run->finishes_boxes = true;
    return packed && tu_slide_plan(&slide, run->problem, TU_CONV_WIDTH) &&
           tu_direct_forward(&(tu_direct){run, grid_of(run), .compute = compute_box,
                                          .reading = TU_READS_CHANNELS, .plan = &slide});
}

static bool add_box_gradient(const void *context, int64_t index, char *sums)
{
    const tu_direct *self = context;
    const tu_conv_problem *p = self->run->problem;
    const tu_box box = tu_grid_box(p, &self->grid, index);
    const tu_range channels = {0, p->groups};
    const int64_t *targets = tu_even_offsets(tu_conv_taps(p), p->groups);
    tu_box_input input;
    tu_conv_view dy;
    if (!targets || !tu_box_input_make(&input, self->run, &box, TU_READS_CHANNELS, channels) ||
        !tu_direct_gradient_rows(self->run, &box, channels, &dy))
        return false;
    tu_conv_product product = {tu_conv_taps(p),
                               tu_box_volume(box.count),
                               p->groups,
                               .a = input.data,
                               .a_rows = input.taps,
                               .a_depth = input.positions,
                               .b = dy.data,
                               .b_row = dy.stride[TU_CONV_WIDTH],
                               .b_panel = self->run->loops->lanes,
                               .c_rows = targets};
    product.c = sums;
    self->run->loops->lanewise(&product);
    return true;
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const tu_direct self = {run, grid_of(run)};
    return tu_sum_over_boxes(run, self.grid.count, gradient->data, gradient->count,
                             add_box_gradient, &self);
}

const tu_conv_method tu_direct_depthwise = {"direct, across channels", TU_CONV_DIRECT, cost,
                                            forward, filter_gradient};
