#include "op/conv/winograd_tiles.h"

#include "core/threads.h"
#include "op/conv/doubt.h"
#include "op/conv/patch.h"

enum {
    TILE = TU_WINOGRAD_TILE,
    POINTS = TU_WINOGRAD_POINTS,
    BOX_BYTES = 512 << 10,
    LEAST_TILES = 30,
    MOST_TILES = 96,
    LARGE_FILTER = 4 << 20, /* In bytes, at the points. */
    LARGE_KEPT_FILTER = 10 << 20,
    STREAMED_BOX_TILES = 16,
    BATCH_BYTES = 6 << 20,
    MOST_BATCH_TILES = 192,
};

static int64_t tiles_in(const int64_t count[TU_CONV_AXES])
{
    return count[0] * count[1] * tu_ceil_div(count[2], TILE) * tu_ceil_div(count[3], TILE);
}

static int64_t phases_along(const tu_conv_problem *p, int axis)
{
    return tu_min(p->axes[axis].dilation, p->axes[axis].output);
}

static int64_t tiles_per_box(const tu_winograd *self, int64_t filter_bytes)
{
    const tu_conv_problem *p = self->run->problem;
    /* For the gradient, each box passes over all the sums. */
    const int64_t bytes = self->run->is_gradient ? 2 * BOX_BYTES : BOX_BYTES;
    /* A filter beyond the cache is read from afar for each box, so it wants more tiles. */
    const int64_t least = filter_bytes > LARGE_FILTER / 2 ? 54 : LEAST_TILES;
    if (self->is_streamed)
        return STREAMED_BOX_TILES;
    return tu_clamp(bytes / tu_conv_bytes(p, POINTS * (self->depth + p->out)), least, MOST_TILES);
}

tu_winograd tu_winograd_plan(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    tu_winograd self = {run, p->axes[1].window * p->in, .phase = *p};
    int64_t outputs[TU_CONV_AXES] = {p->axes[0].output, p->axes[1].output};
    for (int axis = 2; axis < TU_CONV_AXES; axis++) {
        outputs[axis] = tu_ceil_div(p->axes[axis].output, p->axes[axis].dilation);
        self.phase.axes[axis].output = outputs[axis];
    }
    const int64_t phases = phases_along(p, 2) * phases_along(p, 3);
    const int64_t filter_bytes = tu_conv_bytes(p, POINTS * self.depth * p->out);
    self.tiles = phases * tiles_in(outputs);
    const int64_t most_whole = p->uses > 1                ? LARGE_KEPT_FILTER
                               : self.tiles <= MOST_TILES ? LARGE_FILTER / 4
                                                          : LARGE_FILTER;
    self.is_streamed = filter_bytes > most_whole && p->out >= 2 * run->loops->panel;
    const int64_t tiles = tiles_per_box(&self, filter_bytes);
    self.grid =
        tu_grid_for(&self.phase, tiles * TILE * TILE, tiles * TILE, (int64_t[]){1, 1, TILE, TILE});
    self.boxes = phases * self.grid.count;
    const int64_t per_batch = tu_clamp(BATCH_BYTES / tu_conv_bytes(p, POINTS * self.depth),
                                       MOST_BATCH_TILES / 3, MOST_BATCH_TILES);
    self.batches = self.is_streamed ? tu_ceil_div(self.tiles, per_batch) : self.boxes;
    return self;
}

/* Its outputs lie the dilation apart. A late phase's box may be empty. */
static tu_box box_at(const tu_winograd *self, int64_t index)
{
    const tu_conv_problem *p = self->run->problem;
    const int64_t across = phases_along(p, 3);
    const int64_t phases = phases_along(p, 2) * across;
    const int64_t phase[] = {0, 0, index % phases / across, index % across};
    tu_box box = tu_grid_box(&self->phase, &self->grid, index / phases);
    for (int axis = 2; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &p->axes[axis];
        box.first[axis] = box.first[axis] * along->dilation + phase[axis];
        box.count[axis] = tu_clamp(tu_ceil_div(along->output - box.first[axis], along->dilation), 0,
                                   box.count[axis]);
    }
    return box;
}

static tu_conv_view outputs_of(const tu_conv_run *run, const tu_box *box, int64_t channel)
{
    tu_conv_view y = tu_view_at(run->problem, &run->job->y, box->first, channel);
    for (int axis = 2; axis < TU_CONV_AXES; axis++)
        y.stride[axis] *= phases_along(run->problem, axis);
    return y;
}

bool tu_points_new(const tu_conv_problem *problem, tu_points *points, int64_t rows,
                   int64_t channels)
{
    points->row = tu_conv_pitch(problem, tu_conv_padded(problem, channels));
    points->point = tu_conv_staggered(problem, rows * points->row);
    points->data = tu_conv_scratch(problem, POINTS * points->point);
    return points->data;
}

/* A box of a batch. */
typedef struct {
    const tu_conv_run *run;
    tu_box box;
    int64_t first_tile;
    int64_t rows; /* Of tiles. */
} place;

static place place_of(const tu_winograd_batch *batch, int64_t index)
{
    const tu_box box = box_at(batch->plan, batch->boxes.begin + index);
    const int64_t rows = box.count[0] * box.count[1] * tu_ceil_div(box.count[2], TILE);
    return (place){batch->plan->run, box, batch->first_tile[index], box.count[3] ? rows : 0};
}

static tu_winograd_row row_of_tiles(const place *at, int64_t index, const tu_conv_view *view,
                                    const tu_points *all, int64_t channels)
{
    const tu_conv_problem *p = at->run->problem;
    const tu_box *box = &at->box;
    const int64_t down = tu_ceil_div(box->count[2], TILE);
    const int64_t across = tu_ceil_div(box->count[3], TILE);
    const int64_t position[] = {index / down / box->count[1], index / down % box->count[1],
                                index % down * TILE, 0};
    const int64_t tile = at->first_tile + index * across;
    return (tu_winograd_row){.pixels = tu_view_at(p, view, position, 0).data,
                             .row = view->stride[2],
                             .pixel = view->stride[3],
                             .points = all->data + tu_conv_bytes(p, tile * all->row),
                             .point = all->point,
                             .tile = all->row,
                             .tiles = across,
                             .channels = channels,
                             .height = tu_min(TILE, box->count[2] - position[2]),
                             .width = box->count[3]};
}

static bool gather_plane(const place *at, int64_t group, int64_t plane, const int64_t *size,
                         const tu_conv_view *to)
{
    const tu_conv_problem *p = at->run->problem;
    const tu_conv_view x = tu_view_at(p, &at->run->job->x, NULL, group * p->in);
    const tu_conv_view channels = tu_view_at(p, to, NULL, plane * p->in);
    tu_patch patch = {0};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &p->axes[axis];
        const int64_t first = along->start + at->box.first[axis] * along->stride +
                              (axis == 1 ? plane * along->dilation : 0);
        if (!tu_patch_add(&patch, p, axis, first, axis < 2 ? along->stride : along->dilation,
                          size[axis]))
            return false;
    }
    tu_patch_gather(&patch, p, &channels, &x, p->in);
    return true;
}

/* No tile reaches beyond a plane of its box. Returns the peak of one, in an array of this size. */
static double plane_of(const place *at, int64_t index, const tu_conv_view *view,
                       const int64_t *size, int64_t channels, tu_box *plane)
{
    const tu_conv_problem *p = at->run->problem;
    const int64_t position[] = {index / size[1], index % size[1], 0, 0};
    const tu_conv_view values = tu_view_at(p, view, position, 0);
    *plane = at->box;
    for (int axis = 0; axis < 2; axis++) {
        plane->first[axis] += position[axis];
        plane->count[axis] = 1;
    }
    return tu_box_peak(p, &values, (int64_t[]){1, 1, size[2], size[3]}, tu_conv_padded(p, channels),
                       INFINITY);
}

static bool read_input(const tu_winograd_batch *batch, const place *at)
{
    TU_SCOPE;
    const tu_conv_problem *p = at->run->problem;
    const int64_t *count = at->box.count;
    const int64_t size[] = {count[0], count[1], tu_round_up(count[2], TILE) + 2,
                            tu_round_up(count[3], TILE) + 2};
    tu_conv_view patch;
    bool ok = tu_view_new(p, &patch, size, batch->plan->depth);
    for (int64_t plane = 0; ok && plane < p->axes[1].window; plane++)
        ok = gather_plane(at, batch->group, plane, size, &patch);
    for (int64_t i = 0; ok && i < size[0] * size[1]; i++) {
        tu_box plane;
        const double peak = plane_of(at, i, &patch, size, batch->plan->depth, &plane);
        ok = tu_doubt_input(at->run, &plane, batch->group, &peak, 1);
    }
    for (int64_t i = 0; ok && i < at->rows; i++) {
        const tu_winograd_row row = row_of_tiles(at, i, &patch, &batch->input, batch->plan->depth);
        at->run->loops->winograd_input(&row);
    }
    return ok;
}

static bool read_gradient(const tu_winograd_batch *batch, const place *at)
{
    const tu_conv_problem *p = at->run->problem;
    const tu_conv_view dy = outputs_of(at->run, &at->box, batch->group * p->out);
    const int64_t *count = at->box.count;
    const int64_t size[] = {count[0], count[1], tu_round_up(count[2], TILE),
                            tu_round_up(count[3], TILE)};
    tu_conv_view tiles;
    if (!tu_view_new(p, &tiles, size, p->out))
        return false;
    tu_box_copy_padded(p, &tiles, size, &dy, count, p->out);
    const tu_range channels = {batch->group * p->out, (batch->group + 1) * p->out};
    for (int64_t i = 0; i < size[0] * size[1]; i++) {
        tu_box plane;
        const double peak = plane_of(at, i, &tiles, size, p->out, &plane);
        tu_doubt_gradient(at->run, &plane, channels, peak);
    }
    for (int64_t i = 0; i < at->rows; i++) {
        const tu_winograd_row row = row_of_tiles(at, i, &tiles, &batch->gradient, p->out);
        at->run->loops->winograd_output_adjoint(&row);
    }
    return true;
}

static bool read_box(void *context, int64_t index)
{
    const tu_winograd_batch *batch = context;
    const place at = place_of(batch, index);
    return at.rows == 0 ||
           (read_input(batch, &at) && (!at.run->is_gradient || read_gradient(batch, &at)));
}

bool tu_winograd_read(tu_winograd_batch *batch, const tu_winograd *plan, int64_t index)
{
    const tu_conv_problem *p = plan->run->problem;
    const int64_t number = index / p->groups;
    const tu_range boxes = plan->is_streamed
                               ? (tu_range){number * plan->boxes / plan->batches,
                                            (number + 1) * plan->boxes / plan->batches}
                               : (tu_range){number, number + 1};
    const int64_t count = boxes.end - boxes.begin;
    *batch = (tu_winograd_batch){plan, index % p->groups, boxes,
                                 tu_alloc((size_t)count, sizeof(int64_t))};
    for (int64_t i = 0; batch->first_tile && i < count; i++) {
        const tu_box box = box_at(plan, boxes.begin + i);
        batch->first_tile[i] = batch->tiles;
        batch->tiles += tiles_in(box.count);
    }
    return batch->first_tile && tu_points_new(p, &batch->input, batch->tiles, plan->depth) &&
           (!plan->run->is_gradient || tu_points_new(p, &batch->gradient, batch->tiles, p->out)) &&
           tu_parallel_for(count, read_box, batch);
}

bool tu_winograd_write(const tu_winograd_batch *batch, const tu_points *points, tu_range channels,
                       const char *bias)
{
    const tu_conv_run *run = batch->plan->run;
    const tu_conv_problem *p = run->problem;
    const int64_t first = batch->group * p->out + channels.begin;
    const int64_t count = channels.end - channels.begin;
    for (int64_t index = 0; index < batch->boxes.end - batch->boxes.begin; index++) {
        TU_SCOPE;
        const place at = place_of(batch, index);
        if (at.rows == 0)
            continue;
        const tu_conv_view y = outputs_of(run, &at.box, first);
        tu_conv_view target = y;
        if (y.channel != 1 && !tu_view_new(p, &target, at.box.count, count))
            return false;
        for (int64_t i = 0; i < at.rows; i++) {
            tu_winograd_row row = row_of_tiles(&at, i, &target, points, count);
            row.bias = bias ? bias + tu_conv_bytes(p, first) : NULL;
            run->loops->winograd_output(&row);
        }
        if (y.channel != 1)
            tu_box_copy(p, &y, &target, at.box.count, count);
        if (!tu_conv_finish_box(run, &at.box))
            return false;
    }
    return true;
}

static bool multiply_points(void *context, tu_range range)
{
    const tu_point_products *work = context;
    const tu_conv_problem *p = work->run->problem;
    for (int64_t point = range.begin; point < range.end; point++) {
        tu_conv_product product = work->first;
        product.a = (const char *)product.a + tu_conv_bytes(p, point * work->a_point);
        product.b = (const char *)product.b + tu_conv_bytes(p, point * work->b_point);
        product.c = (char *)product.c + tu_conv_bytes(p, point * work->c_point);
        product.upcoming += (uintptr_t)tu_conv_bytes(p, point * work->upcoming_point);
        work->run->loops->dense(&product);
    }
    return true;
}

bool tu_points_multiply(tu_point_products *products)
{
    return products->first.a_rows && products->first.a_depth && products->first.c_rows &&
           tu_parallel_ranges(POINTS, 3, multiply_points, products);
}
