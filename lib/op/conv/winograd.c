/* 3x3 layers by Winograd's F(4x4, 3x3): 36 products for 16 outputs, in place of 144. A box of
 * tiles is transformed, multiplied and transformed back while it is in the cache. The taps of a
 * third axis count as further input channels. */
#include <math.h>

#include "core/threads.h"
#include "op/conv/pack.h"
#include "op/conv/patch.h"

enum { TILE = 4, POINTS = 36, TAPS = 9, BOX_BYTES = 512 << 10, LEAST_TILES = 24, MOST_TILES = 96 };

typedef struct {
    tu_conv_run *run;
    tu_grid grid;
    int64_t depth; /* Input channels of all planes. */
    tu_packing packing;
    const char *filter;
    const char *bias;
} winograd;

/* A matrix for each point, with a row of whole vectors for each tile. */
typedef struct {
    char *data;
    int64_t tiles;
    int64_t row;
    int64_t point;
} points;

static winograd plan(tu_conv_run *run, int64_t box_bytes)
{
    const tu_conv_problem *p = run->problem;
    const int64_t depth = p->axes[1].window * p->in;
    const int64_t tile_bytes = tu_conv_bytes(p, POINTS * (depth + p->out));
    /* A large filter is read from afar for each box, so it wants more tiles. */
    const int64_t least = depth * p->out > 128 * 128 ? 2 * LEAST_TILES : LEAST_TILES;
    const int64_t tiles = tu_clamp(box_bytes / tile_bytes, least + TU_PRODUCT_ROWS, MOST_TILES);
    const tu_grid grid =
        tu_grid_for(p, tiles * TILE * TILE, tiles * TILE, (int64_t[]){1, 1, TILE, TILE});
    return (winograd){run, grid, depth, {depth, p->out, run->loops->panel}};
}

bool tu_winograd_applies(const tu_conv_problem *problem)
{
    for (int axis = 2; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &problem->axes[axis];
        if (along->window != 3 || along->stride != 1 || along->dilation != 1)
            return false;
    }
    return true;
}

static double cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    if (!tu_winograd_applies(p))
        return INFINITY;
    const winograd self = plan(run, BOX_BYTES);
    const int64_t tiles = tu_box_volume(self.grid.size) / (TILE * TILE);
    const double ins = (double)tu_ceil_div(self.depth, run->loops->lanes);
    const double outs = (double)tu_ceil_div(p->out, run->loops->lanes);
    const double weights = POINTS * (double)tu_packed_size(&self.packing);
    const double products = POINTS * fmax(outs * 0.44, 0.95) * (double)(self.depth + 6);
    const double transforms =
        150 * (ins + outs) + (p->out % run->loops->lanes ? 200 : 0) +
        26 * (double)self.depth * tu_conv_copy_cost(run, &run->job->x, p->in) +
        16 * (double)p->out * tu_conv_copy_cost(run, &run->job->y, p->out);
    const double box = (double)tu_round_up(tiles, TU_PRODUCT_ROWS) * products +
                       (double)tiles * transforms + weights * (double)tu_conv_bytes(p, 1) / 32 +
                       6000;
    return (double)p->groups *
           ((double)self.grid.count * box + 0.8 * tu_conv_preparation_cost(p, weights));
}

typedef struct {
    const winograd *self;
    int64_t stride;
    char *taps;
    char *points;
} filter_job;

static bool transform_filter_range(void *context, tu_range range)
{
    const filter_job *work = context;
    const tu_conv_run *run = work->self->run;
    const int64_t offset = tu_conv_bytes(run->problem, range.begin);
    run->loops->winograd_filter(work->taps + offset, work->points + offset, work->stride,
                                range.end - range.begin);
    return true;
}

static int64_t filter_stride(const winograd *self)
{
    const tu_conv_problem *p = self->run->problem;
    return tu_conv_staggered(p, p->groups * tu_packed_size(&self->packing));
}

static bool pack_tap(void *context, int64_t tap)
{
    const filter_job *work = context;
    const winograd *self = work->self;
    const tu_conv_problem *p = self->run->problem;
    for (int64_t group = 0; group < p->groups; group++) {
        const int64_t offset = tap * work->stride + group * tu_packed_size(&self->packing);
        for (int64_t plane = 0; plane < p->axes[1].window; plane++)
            tu_pack_rows(self->run, &self->packing, work->taps + tu_conv_bytes(p, offset),
                         (tu_range){plane * p->in, (plane + 1) * p->in},
                         tu_filter_matrix(self->run, (plane * TAPS + tap) * p->in, group * p->out));
    }
    return true;
}

/* For each point, each group's packed matrix. */
static tu_tensor *transform_filter(const void *context)
{
    const winograd *self = context;
    const tu_conv_problem *p = self->run->problem;
    const int64_t stride = filter_stride(self);
    tu_tensor *all = tu_tensor_new(p->dtype, TU_SHAPE(POINTS, stride));
    filter_job work = {self, stride, tu_conv_scratch(p, TAPS * stride), all ? all->data : NULL};
    const int64_t count = p->groups * tu_packed_size(&self->packing);
    return all && work.taps && tu_parallel_for(TAPS, pack_tap, &work) &&
                   tu_parallel_ranges(count, 2048, transform_filter_range, &work)
               ? all
               : NULL;
}

static bool new_points(const tu_conv_problem *p, points *fresh, const tu_box *box, int64_t channels)
{
    fresh->tiles = box->count[0] * box->count[1] * tu_ceil_div(box->count[2], TILE) *
                   tu_ceil_div(box->count[3], TILE);
    fresh->row = tu_conv_pitch(p, tu_conv_padded(p, channels));
    fresh->point = tu_conv_staggered(p, fresh->tiles * fresh->row);
    fresh->data = tu_conv_scratch(p, POINTS * fresh->point);
    return fresh->data;
}

static int64_t rows_of_tiles(const tu_box *box)
{
    return box->count[0] * box->count[1] * tu_ceil_div(box->count[2], TILE);
}

static tu_winograd_row row_of_tiles(const tu_conv_problem *p, const tu_box *box, int64_t index,
                                    const tu_conv_view *view, const points *all, int64_t channels)
{
    const int64_t down = tu_ceil_div(box->count[2], TILE);
    const int64_t across = tu_ceil_div(box->count[3], TILE);
    const int64_t position[] = {index / down / box->count[1], index / down % box->count[1],
                                index % down * TILE, 0};
    return (tu_winograd_row){.pixels = tu_view_at(p, view, position, 0).data,
                             .row = view->stride[2],
                             .pixel = view->stride[3],
                             .points = all->data + tu_conv_bytes(p, index * across * all->row),
                             .point = all->point,
                             .tile = all->row,
                             .tiles = across,
                             .channels = channels,
                             .height = tu_min(TILE, box->count[2] - position[2]),
                             .width = box->count[3]};
}

static bool gather_plane(const winograd *self, const tu_box *box, int64_t group, int64_t plane,
                         const int64_t *size, const tu_conv_view *to)
{
    const tu_conv_problem *p = self->run->problem;
    const tu_conv_view x = tu_view_at(p, &self->run->job->x, NULL, group * p->in);
    const tu_conv_view channels = tu_view_at(p, to, NULL, plane * p->in);
    tu_patch patch = {0};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &p->axes[axis];
        const int64_t first = along->start + box->first[axis] * along->stride +
                              (axis == 1 ? plane * along->dilation : 0);
        if (!tu_patch_add(&patch, p, axis, first, along->stride, size[axis]))
            return false;
    }
    tu_patch_gather(&patch, p, &channels, &x, p->in);
    return true;
}

static bool transform_input(const winograd *self, const tu_box *box, int64_t group, points *input)
{
    const tu_conv_problem *p = self->run->problem;
    if (!new_points(p, input, box, self->depth))
        return false;
    TU_SCOPE;
    const int64_t size[] = {box->count[0], box->count[1], tu_round_up(box->count[2], TILE) + 2,
                            tu_round_up(box->count[3], TILE) + 2};
    tu_conv_view patch;
    bool ok = tu_view_new(p, &patch, size, self->depth);
    for (int64_t plane = 0; ok && plane < p->axes[1].window; plane++)
        ok = gather_plane(self, box, group, plane, size, &patch);
    for (int64_t i = 0; ok && i < rows_of_tiles(box); i++) {
        const tu_winograd_row row = row_of_tiles(p, box, i, &patch, input, self->depth);
        self->run->loops->winograd_input(&row);
    }
    return ok;
}

/* The same product at every point. */
typedef struct {
    const tu_conv_run *run;
    tu_conv_product first;
    int64_t a_point;
    int64_t b_point;
    int64_t c_point;
} point_products;

static bool multiply_points(void *context, tu_range range)
{
    const point_products *work = context;
    const tu_conv_problem *p = work->run->problem;
    for (int64_t point = range.begin; point < range.end; point++) {
        tu_conv_product product = work->first;
        product.a = (const char *)product.a + tu_conv_bytes(p, point * work->a_point);
        product.b = (const char *)product.b + tu_conv_bytes(p, point * work->b_point);
        product.c = (char *)product.c + tu_conv_bytes(p, point * work->c_point);
        work->run->loops->dense(&product);
    }
    return true;
}

static bool run_products(point_products *work)
{
    return work->first.a_rows && work->first.a_depth && work->first.c_rows &&
           tu_parallel_ranges(POINTS, 3, multiply_points, work);
}

static bool transform_output(const winograd *self, const tu_box *box, int64_t group,
                             const points *output)
{
    tu_conv_run *run = self->run;
    const tu_conv_problem *p = run->problem;
    const tu_conv_view y = tu_view_at(p, &run->job->y, box->first, group * p->out);
    tu_conv_view target = y;
    if (y.channel != 1 && !tu_view_new(p, &target, box->count, p->out))
        return false;
    for (int64_t i = 0; i < rows_of_tiles(box); i++) {
        tu_winograd_row row = row_of_tiles(p, box, i, &target, output, p->out);
        row.bias = self->bias ? self->bias + tu_conv_bytes(p, group * p->out) : NULL;
        if (!run->loops->winograd_output(&row))
            run->is_tainted = true;
    }
    if (y.channel != 1)
        tu_box_copy(p, &y, &target, box->count, p->out);
    return true;
}

static bool forward_box(void *context, int64_t index)
{
    const winograd *self = context;
    const tu_conv_problem *p = self->run->problem;
    const int64_t group = index % p->groups;
    const tu_box box = tu_grid_box(p, &self->grid, index / p->groups);
    points input;
    points output;
    if (!transform_input(self, &box, group, &input) || !new_points(p, &output, &box, p->out))
        return false;
    point_products work = {self->run,
                           {.rows = input.tiles,
                            .a = input.data,
                            .a_rows = tu_even_offsets(input.tiles, input.row),
                            .a_depth = tu_even_offsets(self->depth, 1),
                            .c = output.data,
                            .c_rows = tu_even_offsets(output.tiles, output.row)},
                           input.point,
                           filter_stride(self),
                           output.point};
    tu_product_use_packed(&work.first, &self->packing,
                          self->filter + tu_conv_bytes(p, group * tu_packed_size(&self->packing)));
    work.first.columns = tu_conv_padded(p, p->out);
    return run_products(&work) && transform_output(self, &box, group, &output);
}

static bool forward(tu_conv_run *run)
{
    winograd self = plan(run, BOX_BYTES);
    const tu_tensor *filter = tu_conv_prepared(run, transform_filter, &self);
    self.filter = filter ? filter->data : NULL;
    return filter && tu_padded_bias(run, &self.bias) &&
           tu_parallel_for(self.grid.count * run->problem->groups, forward_box, &self);
}

static bool transform_gradient(const winograd *self, const tu_box *box, int64_t group, points *out)
{
    const tu_conv_problem *p = self->run->problem;
    const tu_conv_view dy = tu_view_at(p, &self->run->job->y, box->first, group * p->out);
    const int64_t size[] = {box->count[0], box->count[1], tu_round_up(box->count[2], TILE),
                            tu_round_up(box->count[3], TILE)};
    tu_conv_view tiles;
    if (!new_points(p, out, box, p->out) || !tu_view_new(p, &tiles, size, p->out))
        return false;
    tu_box_copy_padded(p, &tiles, size, &dy, box->count, p->out);
    for (int64_t i = 0; i < rows_of_tiles(box); i++) {
        const tu_winograd_row row = row_of_tiles(p, box, i, &tiles, out, p->out);
        self->run->loops->winograd_output_adjoint(&row);
    }
    return true;
}

/* The gradient collects at the points: for each, a plain matrix of whole vectors per group. */
static int64_t sums_stride(const winograd *self)
{
    const tu_conv_problem *p = self->run->problem;
    return tu_conv_staggered(p, p->groups * self->depth * tu_conv_padded(p, p->out));
}

static bool add_box_gradient(const void *context, int64_t index, char *sums)
{
    const winograd *self = context;
    const tu_conv_problem *p = self->run->problem;
    const int64_t group = index % p->groups;
    const tu_box box = tu_grid_box(p, &self->grid, index / p->groups);
    const int64_t columns = tu_conv_padded(p, p->out);
    points input;
    points dy;
    if (!transform_input(self, &box, group, &input) || !transform_gradient(self, &box, group, &dy))
        return false;
    point_products work = {self->run,
                           {self->depth, input.tiles, columns, .a = input.data,
                            .a_rows = tu_even_offsets(self->depth, 1),
                            .a_depth = tu_even_offsets(input.tiles, input.row), .b = dy.data,
                            .b_row = dy.row, .b_panel = self->run->loops->panel,
                            .c_rows = tu_even_offsets(self->depth, columns), .accumulates = true},
                           input.point,
                           dy.point,
                           sums_stride(self)};
    work.first.c = sums + tu_conv_bytes(p, group * self->depth * columns);
    return run_products(&work);
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const tu_conv_problem *p = run->problem;
    /* Each box passes over all the sums, so they are made larger. */
    const winograd self = plan(run, 2 * BOX_BYTES);
    const int64_t stride = sums_stride(&self);
    const char *sums = tu_sum_over_boxes(run, self.grid.count * p->groups, POINTS * stride,
                                         add_box_gradient, &self);
    char *taps = tu_conv_scratch(p, TAPS * stride);
    if (!sums || !taps)
        return false;
    run->loops->winograd_filter_adjoint(sums, taps, stride, stride);
    const int64_t row = tu_conv_padded(p, p->out);
    const int64_t columns = p->groups * p->out;
    const tu_conv_view from = {taps, {self.depth * row, p->in * row, stride, row}, 1};
    const tu_conv_view to = {
        gradient->data, {p->out, TAPS * p->in * columns, p->in * columns, columns}, 1};
    tu_box_copy(p, &to, &from, (int64_t[]){p->groups, p->axes[1].window, TAPS, p->in}, p->out);
    return true;
}

const tu_conv_method tu_winograd_layer = {"winograd", TU_CONV_WINOGRAD, cost, forward,
                                          filter_gradient};
