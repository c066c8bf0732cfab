/* A run of points becomes a table of taps, which is used at once. The grid's gradient comes from
 * the same with the slopes of one axis's weights in their place. */
#include "op/resample/grid_sample.h"

#include <inttypes.h>

#include "core/tape.h"
#include "core/threads.h"
#include "kernel/border.h"
#include "kernel/filter.h"
#include "op/array/join.h"
#include "op/array/reduce.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/resample/blend.h"

enum { MOST_AXIS_TAPS = 4, TAPS_PER_RUN = 1 << 13, MOST_POINT_TAPS = 1 << 16, NO_AXIS = -1 };

typedef struct {
    tu_grid_options options;
    const tu_tensor *x;
    const tu_tensor *grid; /* f32 or f64. */
    int axes;
    int sloped;     /* The coordinate to differentiate by, or NO_AXIS. */
    int64_t points; /* For each item of the batch, */
    int64_t cells;  /* as are these. */
    int64_t point_taps;
    const tu_tensor *dy;
    tu_tensor *out;
} sampling;

typedef struct {
    int count;
    int64_t cells[MOST_AXIS_TAPS];
    double weights[MOST_AXIS_TAPS];
} axis_taps;

static int taps_of(tu_interpolation mode)
{
    return mode == TU_CUBIC ? 4 : mode == TU_LINEAR ? 2 : 1;
}

static double cells_per_unit(tu_grid_units units, int64_t length)
{
    return units == TU_GRID_CELLS ? 1 : (double)(length - (units == TU_GRID_CORNERS)) / 2;
}

/* In cells, and brought near enough to be counted in integers; NaN if it is nowhere. */
static double place_of(const sampling *job, int64_t index, int64_t length)
{
    const tu_grid_options *options = &job->options;
    const bool is_single = job->grid->dtype == TU_F32;
    double place = is_single ? (double)((const float *)job->grid->data)[index]
                             : ((const double *)job->grid->data)[index];
    if (options->units != TU_GRID_CELLS)
        place = place * cells_per_unit(options->units, length) + (double)(length - 1) / 2;
    /* What is a tie in the grid's precision is one. */
    if (options->mode == TU_NEAREST)
        place = rint(is_single ? (double)(float)place : place);
    const double beyond = (double)(length + MOST_AXIS_TAPS);
    if (!(fabs(place) > beyond))
        return place;
    if (options->padding != TU_OUTSIDE_REFLECTION)
        return copysign(beyond, place);
    return fmod(place, 2 * (double)tu_max(length - (options->units != TU_GRID_EDGES), 1));
}

static double cubic_slope(double offset)
{
    const double a = TU_SHARP_CUBIC;
    const double x = fabs(offset);
    const double slope = x < 1 ? (3 * (a + 2) * x - 2 * (a + 3)) * x : a * ((3 * x - 10) * x + 8);
    return offset < 0 ? -slope : slope;
}

/* The weight, or its slope, of a cell that lies `offset` before the point. */
static double weight_at(tu_interpolation mode, double offset, bool is_sloped)
{
    if (mode == TU_LINEAR)
        return !is_sloped ? 1 - fabs(offset) : offset < 0 ? 1 : -1;
    if (mode == TU_CUBIC)
        return is_sloped ? cubic_slope(offset) : tu_cubic_weight(fabs(offset), TU_SHARP_CUBIC);
    return !is_sloped;
}

/* Padding makes some taps fall on one cell. They are joined, so that opposite weights cancel. */
static void add_padded(axis_taps *taps, int64_t cell, double weight)
{
    int at = 0;
    while (at < taps->count && taps->cells[at] != cell)
        at++;
    if (at == taps->count) {
        taps->cells[taps->count++] = cell;
        taps->weights[at] = 0;
    }
    taps->weights[at] += weight;
}

static void find_taps(const tu_grid_options *options, double place, int64_t length, bool is_sloped,
                      axis_taps *taps)
{
    const int count = taps_of(options->mode);
    const int64_t whole = (int64_t)place;
    const int64_t first = whole - (place < (double)whole) - (count - 1) / 2;
    const bool is_inside = first >= 0 && first + count <= length;
    const tu_border border = options->padding == TU_OUTSIDE_BORDER ? TU_BORDER_EDGE
                             : options->units == TU_GRID_EDGES     ? TU_BORDER_SYMMETRIC
                                                                   : TU_BORDER_REFLECT;
    taps->count = 0;
    for (int64_t cell = first; cell < first + count; cell++) {
        const double weight = weight_at(options->mode, place - (double)cell, is_sloped);
        if (is_inside) {
            taps->cells[taps->count] = cell;
            taps->weights[taps->count++] = weight;
        } else if (cell >= 0 && cell < length) {
            add_padded(taps, cell, weight);
        } else if (options->padding != TU_OUTSIDE_ZEROS) {
            add_padded(taps, tu_border_fold(border, cell, length), weight);
        }
    }
}

/* Adds every combination of the taps of the axes from `axis` on. */
static void add_products(const sampling *job, const axis_taps *taps, int axis, int64_t outer,
                         double weight, tu_blend_table *table)
{
    const axis_taps *own = &taps[axis];
    const int64_t first = outer * job->x->shape.dim[1 + axis];
    for (int i = 0; i < own->count; i++) {
        if (axis == job->axes - 1)
            tu_blend_add(table, first + own->cells[i], weight * own->weights[i]);
        else
            add_products(job, taps, axis + 1, first + own->cells[i], weight * own->weights[i],
                         table);
    }
}

static void add_point(const sampling *job, int64_t item, int64_t point, tu_blend_table *table)
{
    axis_taps taps[TU_MAX_RANK];
    double weight = 1;
    taps[0].count = 0;
    for (int coordinate = 0; coordinate < job->axes; coordinate++) {
        const int axis = job->axes - 1 - coordinate;
        const int64_t length = job->x->shape.dim[1 + axis];
        const double place = place_of(job, point * job->axes + coordinate, length);
        if (isnan(place)) {
            /* The point weighs no cell, so it must not spoil any cell's gradient. */
            tu_blend_add(table, 0, job->dy ? 0 : NAN);
            return;
        }
        if (coordinate == job->sloped)
            weight = cells_per_unit(job->options.units, length);
        find_taps(&job->options, place, length, coordinate == job->sloped, &taps[axis]);
    }
    add_products(job, taps, 0, item, weight, table);
}

/* Samples these points into `out`; or if there is a `dy`, adds their part of x's gradient. */
static bool run_points(void *context, tu_range points)
{
    const sampling *job = context;
    const int64_t count = points.end - points.begin;
    tu_blend_table table;
    if (!tu_blend_start(&table, job->x->dtype, count) ||
        !tu_blend_reserve(&table, count * job->point_taps))
        return false;
    for (int64_t point = points.begin; point < points.end; point++) {
        add_point(job, point / job->points, point, &table);
        tu_blend_end_sum(&table);
    }
    const tu_blend_sums sums = tu_blend_part(&table, (tu_range){0, count});
    const size_t size = (size_t)job->x->shape.dim[job->axes + 1] * job->x->item_size;
    const int64_t width = (int64_t)(size / table.weights->item_size);
    const size_t offset = (size_t)points.begin * size;
    const tu_blend_loops *loops = tu_blend_loops_for(&table);
    if (job->dy)
        loops->spread(&sums, (const char *)job->dy->data + offset, width, job->out->data);
    else
        loops->gather(&sums, job->x->data, width, (char *)job->out->data + offset);
    return true;
}

static int64_t points_per_run(const sampling *job)
{
    return tu_ceil_div(TAPS_PER_RUN, job->point_taps);
}

/* Points of one item may share cells, so they are added in order. */
static bool spread_item(void *context, int64_t item)
{
    const sampling *job = context;
    const int64_t end = (item + 1) * job->points;
    for (int64_t point = item * job->points; point < end; point += points_per_run(job)) {
        TU_SCOPE;
        if (!run_points(context, (tu_range){point, tu_min(point + points_per_run(job), end)}))
            return false;
    }
    return true;
}

static sampling plan(const tu_tensor *x, const tu_tensor *grid, const tu_grid_options *options)
{
    sampling job = {*options, x, grid, x->shape.rank - 2, NO_AXIS, .point_taps = 1};
    job.points = tu_shape_product(&grid->shape, 1, grid->shape.rank - 1);
    job.cells = tu_shape_product(&x->shape, 1, x->shape.rank - 1);
    for (int axis = 1; axis <= job.axes; axis++)
        job.point_taps *= tu_clamp(x->shape.dim[axis], 1, taps_of(options->mode));
    return job;
}

static tu_tensor *sample(sampling job)
{
    tu_shape shape = job.grid->shape;
    shape.dim[shape.rank - 1] = job.x->shape.dim[job.axes + 1];
    job.out = tu_tensor_new(job.x->dtype, &shape);
    if (!job.out || job.out->count == 0)
        return job.out;
    return tu_parallel_ranges(shape.dim[0] * job.points, points_per_run(&job), run_points, &job)
               ? job.out
               : NULL;
}

static tu_tensor *input_gradient(sampling job, const tu_tensor *dy)
{
    job.dy = dy;
    job.out = tu_tensor_zeros(job.x->dtype, &job.x->shape);
    if (!job.out || dy->count == 0)
        return job.out;
    return tu_parallel_for(job.x->shape.dim[0], spread_item, &job) ? job.out : NULL;
}

static tu_tensor *grid_gradient(sampling job, tu_tensor *dy)
{
    const int last = dy->shape.rank - 1;
    tu_tensor *parts[TU_MAX_RANK];
    for (job.sloped = 0; job.sloped < job.axes; job.sloped++) {
        TU_SCOPE;
        tu_term *products = TU_APPLY(TU_EW_MULTIPLY, tu_term_of(dy), tu_term_of(sample(job)));
        parts[job.sloped] = tu_escape(tu_sum(products, 1U << last));
        if (!parts[job.sloped])
            return NULL;
    }
    return tu_convert(tu_concatenate(parts, (size_t)job.axes, last), job.grid->dtype);
}

static bool grid_sample_backward(const tu_backward *step, tu_tensor **dx)
{
    const sampling job = plan(step->inputs[0], step->inputs[1], step->saved);
    if (step->wanted[0]) {
        dx[0] = input_gradient(job, step->dy);
        if (!dx[0])
            return false;
    }
    if (!step->wanted[1] || job.options.mode == TU_NEAREST)
        return true;
    dx[1] = grid_gradient(job, step->dy);
    return dx[1];
}

static bool check_operands(const tu_tensor *x, const tu_tensor *grid)
{
    const tu_shape *shape = &grid->shape;
    if (x->dtype > TU_F64 || grid->dtype > TU_F64)
        return tu_fail("sampling takes real numbers, not %s",
                       tu_dtype_name(x->dtype > TU_F64 ? x->dtype : grid->dtype));
    if (x->shape.rank < 3 || shape->rank < 2 || shape->dim[shape->rank - 1] != x->shape.rank - 2)
        return tu_fail("a grid of shape %s does not have a coordinate for each axis of %s between "
                       "the batch and the channels",
                       TU_SHAPE_TEXT(shape), TU_SHAPE_TEXT(&x->shape));
    if (shape->dim[0] != x->shape.dim[0])
        return tu_fail("there are %" PRId64 " grids for a batch of %" PRId64, shape->dim[0],
                       x->shape.dim[0]);
    return true;
}

tu_tensor *tu_grid_sample(tu_tensor *x, tu_tensor *grid, const tu_grid_options *options)
{
    if (!x || !grid || !check_operands(x, grid))
        return NULL;
    tu_tensor *values = tu_convert(x, tu_compute_dtype(x->dtype));
    tu_tensor *points = tu_convert(grid, tu_compute_dtype(grid->dtype));
    if (!values || !points)
        return NULL;
    const sampling job = plan(values, points, options);
    if (job.cells == 0 && grid->count > 0)
        return tu_fail_null("there is nothing to sample in shape %s", TU_SHAPE_TEXT(&x->shape));
    if (job.point_taps > MOST_POINT_TAPS)
        return tu_fail_null("%d axes are too many to interpolate along", job.axes);
    tu_tensor *y =
        tu_tape_record(sample(job), &(tu_operation){"grid_sample", grid_sample_backward,
                                                    TU_INPUTS(values, points), TU_SAVED(*options)});
    return tu_convert(y, tu_result_dtype(x->dtype));
}
