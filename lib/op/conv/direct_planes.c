/* Direct sums with a vector of neighbouring pixels at a time: for few outputs, and for channels
 * that come first. */
#include <string.h>

#include "op/conv/direct.h"
#include "op/conv/share.h"

enum { BOX_BYTES = 96 << 10, LEAST_PIXELS = 256, WIDEST = 512, WIDEST_OF_MANY = 64 };

/* Channels that lie together are turned into planes by the vector, so small groups join up. */
static int64_t groups_at_once(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t wanted = tu_ceil_div(2 * run->loops->lanes, tu_min(p->in, p->out));
    return run->job->x.channel == 1 ? tu_ceil_div(p->groups, tu_max(p->groups / wanted, 1)) : 1;
}

static tu_grid grid_of(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t channels = groups_at_once(run) * tu_max(p->in, p->out);
    const int64_t pixels = tu_max(BOX_BYTES / tu_conv_bytes(p, channels), LEAST_PIXELS);
    return tu_grid_for(p, pixels, channels > 4 ? WIDEST_OF_MANY : WIDEST,
                       (int64_t[]){1, 1, 1, run->loops->lanes});
}

/* The cycles for each element that goes between a view and planes. */
static double turning_cost(const tu_conv_run *run, const tu_conv_view *view, int64_t channels,
                           int64_t width)
{
    const int64_t lanes = run->loops->lanes;
    if (view->channel == 1 && channels >= lanes && width >= lanes)
        return 6 * tu_conv_vector_share(run);
    return width < lanes ? 1.5 : tu_conv_copy_cost(run, view, 1);
}

/* The cycles for one vector of pixels, tap and input. */
static double step_cost(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    static const double rest[TU_PRODUCT_ROWS] = {0, 0.9, 1.3, 1.8, 2.2, 2.8};
    const int64_t panels = p->out / TU_PRODUCT_ROWS;
    if (run->is_gradient)
        return (double)p->out;
    return 3.2 * (double)panels + rest[p->out % TU_PRODUCT_ROWS];
}

static double cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const tu_grid grid = grid_of(run);
    const int64_t width = p->axes[TU_CONV_WIDTH].output;
    const int64_t together = groups_at_once(run);
    const double rows = (double)tu_conv_pixels(p) / (double)width;
    const double vectors = (double)tu_ceil_div(width, run->loops->lanes);
    const double reads = tu_conv_reads_per_box(p, &grid) * (double)p->in;
    const double per_row = run->job->x.channel == 1 ? 40 * reads / (double)(together * p->in) +
                                                          8 * (reads + (double)p->out)
                                                    : 40 * reads + 15 * (double)p->out;
    const double moving =
        reads * turning_cost(run, &run->job->x, together * p->in, width) +
        (double)p->out * turning_cost(run, &run->job->y, together * p->out, width);
    const double depth = (double)(tu_conv_taps(p) * p->in);
    const double sums = depth * step_cost(run) + 3 * (double)p->out + 4;
    const double weights = depth * (double)(p->groups * p->out);
    const double lanes = run->is_gradient ? (double)run->loops->lanes : 1;
    return rows * (double)p->groups * (vectors * sums + (double)width * moving + per_row) +
           (double)grid.count * (run->is_gradient ? 5 : 0.3) * weights +
           tu_conv_preparation_cost(p, 2 * weights * lanes);
}

static tu_packing packing_of(const tu_conv_problem *p)
{
    return (tu_packing){tu_conv_taps(p) * p->in, p->out, TU_PRODUCT_ROWS};
}

/* A box's planes with rows of whole vectors. */
static tu_conv_view new_planes(const tu_conv_run *run, const tu_box *box, int64_t channels,
                               int64_t size[TU_CONV_AXES])
{
    const tu_conv_problem *p = run->problem;
    memcpy(size, box->count, sizeof box->count);
    size[TU_CONV_WIDTH] = tu_conv_padded(p, size[TU_CONV_WIDTH]);
    const int64_t pitch = tu_conv_staggered(p, tu_box_volume(size));
    tu_conv_view planes = tu_view_dense(tu_conv_scratch(p, channels * pitch), size, 1);
    planes.channel = pitch;
    return planes;
}

static tu_range groups_from(const tu_conv_run *run, int64_t first)
{
    return (tu_range){first, tu_min(first + groups_at_once(run), run->problem->groups)};
}

static bool read_groups(tu_box_input *input, const tu_conv_run *run, const tu_box *box,
                        tu_range groups)
{
    const int64_t in = run->problem->in;
    return tu_box_input_make(input, run, box, TU_READS_PIXELS,
                             (tu_range){groups.begin * in, groups.end * in});
}

static bool compute_groups(const tu_direct *self, const tu_box *box, const tu_conv_view *y,
                           tu_range groups)
{
    TU_SCOPE;
    const tu_conv_run *run = self->run;
    const tu_conv_problem *p = run->problem;
    const int64_t lanes = run->loops->lanes;
    const int64_t channels = (groups.end - groups.begin) * p->out;
    const tu_packing packing = packing_of(p);
    const tu_conv_view target = tu_view_at(p, y, NULL, groups.begin * p->out);
    const bool is_in_place =
        y->stride[TU_CONV_WIDTH] == 1 && box->count[TU_CONV_WIDTH] % lanes == 0 && channels == 1;
    int64_t size[TU_CONV_AXES];
    const tu_conv_view planes = is_in_place ? target : new_planes(run, box, channels, size);
    tu_box_input input;
    if (!planes.data || !read_groups(&input, run, box, groups))
        return false;
    const int64_t steps[] = {planes.stride[0], planes.stride[1], planes.stride[2], lanes};
    tu_conv_product product = {.rows = tu_box_volume(input.count),
                               .a_rows = input.positions,
                               .a_depth = input.taps,
                               .c_rows = tu_box_offsets(input.count, steps),
                               .c_column = planes.channel};
    if (!product.c_rows)
        return false;
    for (int64_t group = groups.begin, i = 0; group < groups.end; group++, i++) {
        product.a = input.data + tu_conv_bytes(p, i * p->in * input.channel);
        product.c = tu_view_at(p, &planes, NULL, i * p->out).data;
        product.bias = self->bias ? self->bias + tu_conv_bytes(p, group * p->out) : NULL;
        tu_product_use_packed(&product, &packing,
                              self->filter + tu_conv_bytes(p, group * tu_packed_size(&packing)));
        run->loops->by_pixels(&product);
    }
    if (!is_in_place)
        tu_box_copy(p, &target, &planes, box->count, channels);
    return true;
}

static bool compute_box(const tu_direct *self, const tu_box *box, const tu_conv_view *y)
{
    const tu_conv_run *run = self->run;
    bool ok = true;
    for (int64_t group = 0; ok && group < run->problem->groups; group += groups_at_once(run))
        ok = compute_groups(self, box, y, groups_from(run, group));
    return ok;
}

static bool forward(tu_conv_run *run)
{
    const tu_packing packing = packing_of(run->problem);
    const tu_tensor *packed = tu_packed_filter(run, &packing);
    return packed &&
           tu_direct_forward(&(tu_direct){run, grid_of(run), packed->data, .compute = compute_box,
                                          .reading = TU_READS_PIXELS});
}

/* The sums are a vector for each element of the filter. */
static bool add_gradient(const tu_conv_run *run, const tu_box *box, tu_range groups, char *sums)
{
    TU_SCOPE;
    const tu_conv_problem *p = run->problem;
    const int64_t lanes = run->loops->lanes;
    const int64_t rows = tu_conv_taps(p) * p->in;
    const int64_t channels = (groups.end - groups.begin) * p->out;
    int64_t size[TU_CONV_AXES];
    const tu_conv_view planes = new_planes(run, box, channels, size);
    const tu_conv_view dy = tu_view_at(p, &run->job->y, box->first, groups.begin * p->out);
    const int64_t *targets = tu_even_offsets(rows, p->groups * p->out * lanes);
    tu_box_input input;
    if (!planes.data || !targets || !read_groups(&input, run, box, groups))
        return false;
    tu_box_copy_padded(p, &planes, size, &dy, box->count, channels);
    tu_conv_product product = {rows,
                               tu_box_volume(input.count),
                               lanes,
                               .a_rows = input.taps,
                               .a_depth = input.positions,
                               .b_row = lanes,
                               .c_rows = targets};
    for (int64_t i = 0; i < channels; i++) {
        product.a = input.data + tu_conv_bytes(p, i / p->out * p->in * input.channel);
        product.b = tu_view_at(p, &planes, NULL, i).data;
        product.c = sums + tu_conv_bytes(p, (groups.begin * p->out + i) * lanes);
        run->loops->lanewise(&product);
    }
    return true;
}

static bool add_box_gradient(const void *context, int64_t index, char *sums)
{
    const tu_direct *self = context;
    const tu_conv_run *run = self->run;
    const tu_box box = tu_grid_box(run->problem, &self->grid, index);
    bool ok = true;
    for (int64_t group = 0; ok && group < run->problem->groups; group += groups_at_once(run))
        ok = add_gradient(run, &box, groups_from(run, group), sums);
    return ok;
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const int64_t lanes = run->loops->lanes;
    const tu_direct self = {run, grid_of(run)};
    char *sums = tu_sum_over_boxes(run, self.grid.count, NULL, gradient->count * lanes,
                                   add_box_gradient, &self);
    memset(gradient->data, 0, tu_tensor_size(gradient));
    if (sums)
        tu_box_add(run->problem, &(tu_conv_view){gradient->data, {0, 0, 0, 1}, 0},
                   &(tu_conv_view){sums, {0, 0, 0, lanes}, 1},
                   (int64_t[]){1, 1, 1, gradient->count}, lanes);
    return sums;
}

const tu_conv_method tu_direct_planes = {"direct, across pixels", TU_CONV_DIRECT, cost, forward,
                                         filter_gradient};
