/* Few channels, summed directly, a vector of neighbouring pixels at a time. */
#include "op/conv/direct.h"

enum { BOX_BYTES = 64 << 10, LEAST_PIXELS = 512, WIDEST = 512 };

static tu_grid grid_of(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t pixels = tu_max(BOX_BYTES / tu_conv_bytes(p, p->in), LEAST_PIXELS);
    return tu_grid_for(p, pixels, WIDEST, (int64_t[]){1, 1, 1, run->loops->lanes});
}

static double cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const tu_conv_axis *width = &p->axes[TU_CONV_WIDTH];
    const double rows = (double)tu_conv_pixels(p) / (double)width->output;
    const double vectors = (double)tu_ceil_div(width->output, run->loops->lanes);
    const double per_row = 25 * (double)(p->in + p->out);
    const double moving =
        tu_conv_reads_per_output(p) * (double)p->in * tu_conv_copy_cost(run, &run->job->x, 1) +
        (double)p->out * tu_conv_copy_cost(run, &run->job->y, 1);
    const double depth = (double)(tu_conv_taps(p) * p->in);
    const double sums = (double)p->out * ((depth * (double)p->out > 4096 ? 2 : 1.05) * depth + 7);
    const double spread =
        depth * (double)((p->shares_filter ? 1 : p->groups * p->out) * run->loops->lanes);
    return rows * (double)p->groups * (vectors * sums + (double)width->output * moving + per_row) +
           tu_conv_preparation_cost(p, spread);
}

/* Repeats each of so many values across a vector. */
static void spread(const tu_conv_run *run, char *vectors, tu_pixels values, int64_t count)
{
    tu_pixels to = {NULL, run->loops->lanes, 1};
    to.data = vectors;
    values.channel = 0;
    run->loops->copy(&to, &values, count, run->loops->lanes);
}

static tu_tensor *spread_filter(const void *context)
{
    const tu_conv_run *run = context;
    const tu_conv_problem *p = run->problem;
    const int64_t rows = tu_conv_taps(p) * p->in;
    const int64_t columns = p->shares_filter ? 1 : p->groups * p->out;
    tu_tensor *vectors = tu_tensor_new(p->dtype, TU_SHAPE(columns, rows, run->loops->lanes));
    for (int64_t column = 0; vectors && column < columns; column++)
        spread(run, (char *)vectors->data + (size_t)column * tu_tensor_row_size(vectors),
               tu_filter_matrix(run, 0, column), rows);
    return vectors;
}

/* A box's plane with rows of whole vectors. */
static tu_conv_view new_plane(const tu_conv_run *run, const tu_box *box, int64_t size[TU_CONV_AXES])
{
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        size[axis] = box->count[axis];
    size[TU_CONV_WIDTH] = tu_conv_padded(run->problem, size[TU_CONV_WIDTH]);
    return tu_view_dense(tu_conv_scratch(run->problem, tu_box_volume(size)), size, 1);
}

static bool compute_group(const tu_direct *self, const tu_box *box, const tu_conv_view *y,
                          int64_t group)
{
    TU_SCOPE;
    const tu_conv_run *run = self->run;
    const tu_conv_problem *p = run->problem;
    const int64_t lanes = run->loops->lanes;
    const tu_packing packing = {tu_conv_taps(p) * p->in, lanes, lanes};
    const bool is_in_place =
        y->stride[TU_CONV_WIDTH] == 1 && box->count[TU_CONV_WIDTH] % lanes == 0;
    int64_t size[TU_CONV_AXES];
    const tu_conv_view plane = is_in_place ? *y : new_plane(run, box, size);
    char *bias = tu_conv_scratch(p, lanes);
    tu_box_input input;
    if (!plane.data || !bias ||
        !tu_box_input_make(&input, run, box, TU_READS_PIXELS,
                           (tu_range){group * p->in, (group + 1) * p->in}))
        return false;
    const int64_t steps[] = {plane.stride[0], plane.stride[1], plane.stride[2], lanes};
    tu_conv_product product = {.rows = tu_box_volume(input.count),
                               .a = input.data,
                               .a_rows = input.positions,
                               .a_depth = input.taps,
                               .bias = self->bias ? bias : NULL,
                               .c_rows = tu_box_offsets(input.count, steps)};
    for (int64_t channel = group * p->out; product.c_rows && channel < (group + 1) * p->out;
         channel++) {
        const tu_conv_view target = tu_view_at(p, y, NULL, channel);
        const int64_t column = p->shares_filter ? 0 : channel;
        if (self->bias)
            spread(run, bias, (tu_pixels){(char *)run->job->bias->data + tu_conv_bytes(p, channel)},
                   1);
        tu_product_use_packed(&product, &packing,
                              self->filter + tu_conv_bytes(p, column * tu_packed_size(&packing)));
        product.c = is_in_place ? target.data : plane.data;
        run->loops->lanewise(&product);
        if (!is_in_place)
            tu_box_copy(p, &target, &plane, box->count, 1);
    }
    return product.c_rows;
}

static bool compute_box(const tu_direct *self, const tu_box *box, const tu_conv_view *y)
{
    bool ok = true;
    for (int64_t group = 0; ok && group < self->run->problem->groups; group++)
        ok = compute_group(self, box, y, group);
    return ok;
}

static bool forward(tu_conv_run *run)
{
    const tu_tensor *vectors = tu_conv_prepared(run, spread_filter, run);
    return vectors &&
           tu_direct_forward(&(tu_direct){run, grid_of(run), vectors->data, .compute = compute_box,
                                          .reading = TU_READS_PIXELS});
}

/* The sums are a vector for each element of the filter. */
static bool add_group_gradient(const tu_conv_run *run, const tu_box *box, int64_t group, char *sums)
{
    TU_SCOPE;
    const tu_conv_problem *p = run->problem;
    const int64_t lanes = run->loops->lanes;
    const int64_t rows = tu_conv_taps(p) * p->in;
    int64_t size[TU_CONV_AXES];
    const tu_conv_view plane = new_plane(run, box, size);
    const int64_t *targets = tu_even_offsets(rows, p->groups * p->out * lanes);
    tu_box_input input;
    if (!plane.data || !targets ||
        !tu_box_input_make(&input, run, box, TU_READS_PIXELS,
                           (tu_range){group * p->in, (group + 1) * p->in}))
        return false;
    tu_conv_product product = {rows,
                               tu_box_volume(input.count),
                               lanes,
                               .a = input.data,
                               .a_rows = input.taps,
                               .a_depth = input.positions,
                               .b = plane.data,
                               .b_row = lanes,
                               .c_rows = targets,
                               .accumulates = true};
    for (int64_t channel = group * p->out; channel < (group + 1) * p->out; channel++) {
        const tu_conv_view dy = tu_view_at(p, &run->job->y, box->first, channel);
        tu_box_copy_padded(p, &plane, size, &dy, box->count, 1);
        product.c = sums + tu_conv_bytes(p, channel * lanes);
        run->loops->lanewise(&product);
    }
    return true;
}

static bool add_box_gradient(const void *context, int64_t index, char *sums)
{
    const tu_direct *self = context;
    const tu_box box = tu_grid_box(self->run->problem, &self->grid, index);
    bool ok = true;
    for (int64_t group = 0; ok && group < self->run->problem->groups; group++)
        ok = add_group_gradient(self->run, &box, group, sums);
    return ok;
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const int64_t lanes = run->loops->lanes;
    const tu_direct self = {run, grid_of(run)};
    char *sums =
        tu_sum_over_boxes(run, self.grid.count, gradient->count * lanes, add_box_gradient, &self);
    if (sums)
        tu_box_add(run->problem, &(tu_conv_view){gradient->data, {0, 0, 0, 1}, 0},
                   &(tu_conv_view){sums, {0, 0, 0, lanes}, 1},
                   (int64_t[]){1, 1, 1, gradient->count}, lanes);
    return sums;
}

const tu_conv_method tu_direct_planes = {"direct, across pixels", TU_CONV_DIRECT, cost, forward,
                                         filter_gradient};
