/* Groups of one channel, summed directly, a vector of groups at a time. */
#include <math.h>
#include <string.h>

#include "op/conv/direct.h"

enum { BOX_BYTES = 160 << 10, LEAST_PIXELS = 64, WIDEST = 32 };

static tu_grid grid_of(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t pixel_bytes = tu_conv_bytes(p, tu_conv_padded(p, p->groups));
    return tu_grid_for(p, tu_max(BOX_BYTES / pixel_bytes, LEAST_PIXELS), WIDEST,
                       (int64_t[]){1, 1, 1, 1});
}

static double cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    if (!tu_conv_is_depthwise(p))
        return INFINITY;
    const double vectors = (double)tu_ceil_div(p->groups, run->loops->lanes);
    const double moving =
        2 * tu_conv_reads_per_output(p) * tu_conv_copy_cost(run, &run->job->x, p->groups) +
        tu_conv_copy_cost(run, &run->job->y, p->groups);
    return (double)tu_conv_pixels(p) *
           (vectors * (0.8 * (double)tu_conv_taps(p) + 2) + (double)p->groups * moving +
            (p->groups % run->loops->lanes ? 12 : 0));
}

static tu_packing packing_of(const tu_conv_run *run)
{
    return (tu_packing){tu_conv_taps(run->problem), run->problem->groups, run->loops->lanes};
}

static tu_tensor *pack_filter(const void *context)
{
    const tu_conv_run *run = context;
    const tu_packing packing = packing_of(run);
    tu_tensor *packed = tu_tensor_new(run->problem->dtype, TU_SHAPE(tu_packed_size(&packing)));
    if (packed)
        tu_pack_rows(run, &packing, packed->data, (tu_range){0, packing.rows},
                     tu_filter_matrix(run, 0, 0));
    return packed;
}

static bool compute_box(const tu_direct *self, const tu_box *box, const tu_conv_view *y)
{
    const tu_packing packing = packing_of(self->run);
    tu_box_input input;
    if (!tu_box_input_make(&input, self->run, box, TU_READS_CHANNELS,
                           (tu_range){0, packing.columns}))
        return false;
    tu_conv_product product = {.rows = tu_box_volume(box->count),
                               .a = input.data,
                               .a_rows = input.positions,
                               .a_depth = input.taps,
                               .bias = self->bias,
                               .c = y->data,
                               .c_rows = tu_box_offsets(box->count, y->stride)};
    tu_product_use_packed(&product, &packing, self->filter);
    if (product.c_rows)
        self->run->loops->lanewise(&product);
    return product.c_rows;
}

static bool forward(tu_conv_run *run)
{
    const tu_tensor *packed = tu_conv_prepared(run, pack_filter, run);
    return packed &&
           tu_direct_forward(&(tu_direct){run, grid_of(run), packed->data, .compute = compute_box,
                                          .reading = TU_READS_CHANNELS});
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
                               .c_rows = targets,
                               .accumulates = true};
    product.c = sums;
    self->run->loops->lanewise(&product);
    return true;
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const tu_direct self = {run, grid_of(run)};
    const char *sums =
        tu_sum_over_boxes(run, self.grid.count, gradient->count, add_box_gradient, &self);
    return sums && memcpy(gradient->data, sums, tu_tensor_size(gradient));
}

const tu_conv_method tu_direct_depthwise = {"direct, across channels", TU_CONV_DIRECT, cost,
                                            forward, filter_gradient};
