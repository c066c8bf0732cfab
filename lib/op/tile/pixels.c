#include "op/tile/pixels.h"

#include <math.h>
#include <string.h>

#include "core/array.h"
#include "core/loop.h"
#include "core/threads.h"
#include "op/cast.h"
#include "op/layout.h"

enum { BYTES_PER_TASK = 128 << 10 };

/* A weight for where a tile counts only if no other has come; and a share too small to matter. */
static const double faint = 1e-30;
static const double negligible = 1e-12;

tu_tensor *tu_filled_like(const tu_tensor *model, const tu_shape *shape, double fill)
{
    if (model->dtype == TU_TEXT)
        return tu_tensor_new_text(model->item_size, shape);
    if (fill == 0)
        return tu_tensor_zeros(model->dtype, shape);
    tu_tensor *value = (tu_is_inexact(model->dtype) ? tu_convert : tu_convert_exactly)(
        tu_tensor_from(TU_F64, &(tu_shape){0}, &fill), model->dtype);
    return value ? tu_broadcast_to(value, shape)
                 : tu_fail_null("--fill %g does not fit in %s; give another, or tcast f32 first",
                                fill, tu_dtype_name(model->dtype));
}

/* The part of a tile that lies within the whole field. */
typedef struct {
    tu_shape shape;
    char *first; /* Its first element in the whole. */
    int64_t strides[TU_MAX_RANK];
} window;

static window window_of(const tu_tensor *whole, const tu_tile_fit *fit, const int64_t *indices)
{
    window part = {whole->shape, whole->data};
    tu_tensor_strides(whole, part.strides);
    for (int axis = 0; axis < fit->grid.axes; axis++) {
        const int at = fit->axes.spatial[axis];
        const tu_range span = tu_fit_span(fit, axis, indices[axis]);
        const int64_t begin = tu_min(span.begin, whole->shape.dim[at]);
        part.shape.dim[at] = tu_min(span.end, whole->shape.dim[at]) - begin;
        part.first += begin * part.strides[at];
    }
    return part;
}

tu_tensor *tu_crop_tile(tu_tensor *whole, const tu_tile_fit *fit, const int64_t *indices,
                        double fill)
{
    if (!whole)
        return NULL;
    const window part = window_of(whole, fit, indices);
    tu_shape shape = whole->shape;
    for (int axis = 0; axis < fit->grid.axes; axis++)
        shape.dim[fit->axes.spatial[axis]] = fit->length[axis];
    if (tu_shape_equal(&shape, &whole->shape))
        return whole;
    tu_tensor *tile = tu_shape_equal(&shape, &part.shape) ? tu_tensor_like(whole, &shape)
                                                          : tu_filled_like(whole, &shape, fill);
    if (!tile)
        return NULL;
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(tile, strides);
    tu_loop loop = {.shape = part.shape};
    tu_loop_add_strided(&loop, tile->data, strides);
    tu_loop_add_strided(&loop, part.first, part.strides);
    tu_loop_copy(&loop, whole->item_size);
    return tile;
}

/* From 0 to 1 across the middle half of an overlap. The outer quarter has the worst of what a
 * filter's padding does to a tile. */
static double ramp(double depth, int64_t overlap)
{
    return overlap > 0 ? fmin(fmax(2 * depth / (double)overlap - 0.5, 0), 1) : 1;
}

/* The weights of the tile `index` along an axis, for each cell of a span; 0 outside that tile. */
static const double *weigh(const tu_mosaic *mosaic, int axis, int64_t index, tu_range cells)
{
    const tu_tile_fit *fit = &mosaic->fit;
    const int64_t count = tu_tiles_along(&fit->grid, axis);
    const tu_range span = tu_fit_span(fit, axis, index);
    const int64_t before = index > 0 ? tu_fit_span(fit, axis, index - 1).end - span.begin : 0;
    const int64_t after =
        index + 1 < count ? span.end - tu_fit_span(fit, axis, index + 1).begin : 0;
    double *weights = tu_alloc((size_t)(cells.end - cells.begin), sizeof *weights);
    for (int64_t at = tu_max(cells.begin, span.begin); weights && at < tu_min(cells.end, span.end);
         at++) {
        const double depth = (double)(at - span.begin) + 0.5;
        const double rest = (double)(span.end - at) - 0.5;
        /* Ties go to the later tile, in whatever order they come. */
        weights[at - cells.begin] = mosaic->laying == TU_LAY_BLENDING
                                        ? fmax(ramp(depth, before) * ramp(rest, after), faint)
                                        : fmin(depth, rest) + (double)index / (double)count / 4;
    }
    return weights;
}

/* A tile's weight at a cell is the product of those along each axis. */
typedef struct {
    const double *along[TU_MAX_SPATIAL];
} weighting;

/* A row runs along the last spatial axis, and each of its cells has all the axes behind that. */
typedef struct {
    const tu_mosaic *mosaic;
    const tu_tensor *tile;
    window part;
    int64_t tile_strides[TU_MAX_RANK];
    int last;
    TU_ARRAY(weighting)
    weightings; /* The tile's own, and those of its neighbours that have come. */
} laying;

static tu_range neighbours_along(const tu_tile_fit *fit, int axis, int64_t index)
{
    const tu_range own = tu_fit_span(fit, axis, index);
    tu_range near = {index, index + 1};
    while (near.begin > 0 && tu_fit_span(fit, axis, near.begin - 1).end > own.begin)
        near.begin--;
    while (near.end < tu_tiles_along(&fit->grid, axis) &&
           tu_fit_span(fit, axis, near.end).begin < own.end)
        near.end++;
    return near;
}

/* Goes through the neighbours along this axis and the later ones. */
static bool find_weightings(laying *job, const int64_t *own, int axis, int64_t *indices,
                            weighting found)
{
    const tu_tile_fit *fit = &job->mosaic->fit;
    if (axis == fit->grid.axes) {
        const int64_t number = tu_tile_number(&fit->grid, indices);
        if (number == tu_tile_number(&fit->grid, own))
            job->weightings.items[0] = found;
        return !job->mosaic->has_come[number] || tu_array_push(&job->weightings, found);
    }
    const tu_range near = neighbours_along(fit, axis, own[axis]);
    for (indices[axis] = near.begin; indices[axis] < near.end; indices[axis]++) {
        found.along[axis] =
            weigh(job->mosaic, axis, indices[axis], tu_fit_span(fit, axis, own[axis]));
        if (!found.along[axis] || !find_weightings(job, own, axis + 1, indices, found))
            return false;
    }
    return true;
}

/* What the tile has of each cell of a row. Most rows have the same as the row before. */
typedef struct {
    double *factors; /* Of each weighting, from the axes before the last. */
    double *shares;
    int64_t *ends; /* Of the stretch from each cell on whose shares are all 0, all 1, or neither. */
} row_shares;

static bool update_factors(const laying *job, const int64_t *position, double *factors)
{
    const tu_axes *axes = &job->mosaic->fit.axes;
    bool has_changed = false;
    for (size_t i = 0; i < job->weightings.count; i++) {
        double factor = 1;
        for (int axis = 0; axis < axes->spatial_count - 1; axis++)
            factor *= job->weightings.items[i].along[axis][position[axes->spatial[axis]]];
        has_changed |= factor != factors[i];
        factors[i] = factor;
    }
    return has_changed;
}

static double share_of(double own, double others, bool blends)
{
    if (!blends || others <= own * negligible || own <= others * negligible)
        return own > others;
    return own / (own + others);
}

static int kind_of(double share)
{
    return (share > 0) + (share == 1);
}

static void share_out(const laying *job, row_shares *row)
{
    const int axis = job->mosaic->fit.grid.axes - 1;
    const int64_t length = job->part.shape.dim[job->last];
    const bool blends = job->mosaic->laying == TU_LAY_BLENDING;
    double *shares = memset(row->shares, 0, (size_t)length * sizeof *shares);
    for (size_t i = 1; i < job->weightings.count; i++) {
        const double *weights = job->weightings.items[i].along[axis];
        const double factor = row->factors[i];
        for (int64_t x = 0; factor > 0 && x < length; x++) {
            const double weight = factor * weights[x];
            shares[x] = blends ? shares[x] + weight : weight > shares[x] ? weight : shares[x];
        }
    }
    const double *own = job->weightings.items[0].along[axis];
    for (int64_t x = length; x-- > 0;) {
        shares[x] = share_of(row->factors[0] * own[x], shares[x], blends);
        const bool goes_on = x + 1 < length && kind_of(shares[x]) == kind_of(shares[x + 1]);
        row->ends[x] = goes_on ? row->ends[x + 1] : x + 1;
    }
}

/* Unlike old + share * (new - old), this keeps an infinity. */
static inline double mix(double old, double fresh, double share)
{
    return old * (1 - share) + fresh * share;
}

static void blend_value(tu_dtype dtype, char *to, const char *from, double share)
{
    const tu_cast_kernels *kernel = tu_cast_kernel();
    double values[2];
    kernel->widen(dtype, to, &values[0], 1);
    kernel->widen(dtype, from, &values[1], 1);
    kernel->narrow(dtype, &(double){mix(values[0], values[1], share)}, to, 1);
}

static void blend_cells(tu_dtype dtype, char *to, const char *from, const double *shares,
                        int64_t cells, int64_t cell_size)
{
    const size_t size = tu_dtype_size(dtype);
    if (memcmp(to, from, (size_t)(cells * cell_size)) == 0)
        return;
    for (int64_t cell = 0; cell < cells; cell++) {
        for (const char *end = from + cell_size; from < end; from += size, to += size) {
            if (dtype == TU_F32 && memcmp(to, from, sizeof(float)) != 0)
                *(float *)to = (float)mix(*(float *)to, *(const float *)from, shares[cell]);
            else if (dtype != TU_F32 && memcmp(to, from, size) != 0)
                blend_value(dtype, to, from, shares[cell]);
        }
    }
}

static void lay_row(const laying *job, const row_shares *row, char *to, const char *from)
{
    const int64_t cell_size = job->tile_strides[job->last];
    for (int64_t x = 0; x < job->part.shape.dim[job->last]; x = row->ends[x]) {
        const int64_t cells = row->ends[x] - x;
        if (row->shares[x] == 1)
            memcpy(to + x * cell_size, from + x * cell_size, (size_t)(cells * cell_size));
        else if (row->shares[x] > 0)
            blend_cells(tu_real_dtype(job->tile->dtype), to + x * cell_size, from + x * cell_size,
                        row->shares + x, cells, cell_size);
    }
}

static bool lay_rows(void *context, tu_range rows)
{
    const laying *job = context;
    const size_t length = (size_t)job->part.shape.dim[job->last];
    row_shares row = {tu_alloc(job->weightings.count, sizeof(double)),
                      tu_alloc(length, sizeof(double)), tu_alloc(length, sizeof(int64_t))};
    if (!row.factors || !row.shares || !row.ends)
        return false;
    for (int64_t number = rows.begin; number < rows.end; number++) {
        int64_t position[TU_MAX_RANK] = {0};
        char *to = job->part.first;
        const char *from = job->tile->data;
        for (int64_t axis = job->last, rest = number; axis-- > 0;) {
            position[axis] = rest % job->part.shape.dim[axis];
            rest /= job->part.shape.dim[axis];
            to += position[axis] * job->part.strides[axis];
            from += position[axis] * job->tile_strides[axis];
        }
        if (update_factors(job, position, row.factors))
            share_out(job, &row);
        lay_row(job, &row, to, from);
    }
    return true;
}

static bool cover_run(void *context, const tu_run *run)
{
    const size_t size = *(const size_t *)context;
    for (int64_t i = 0; i < run->count; i++) {
        const char *from = run->at[1] + i * run->step[1];
        char bits = 0;
        for (size_t k = 0; k < size; k++)
            bits = (char)(bits | from[k]);
        if (bits)
            memcpy(run->at[0] + i * run->step[0], from, size);
    }
    return true;
}

static bool lay_nonzero(const laying *job)
{
    tu_loop loop = {.shape = job->part.shape};
    tu_loop_add_strided(&loop, job->part.first, job->part.strides);
    tu_loop_add_strided(&loop, job->tile->data, job->tile_strides);
    return tu_loop_run(&loop, cover_run, &(size_t){job->tile->item_size});
}

bool tu_lay_tile(const tu_mosaic *mosaic, const tu_tensor *tile, const int64_t *indices)
{
    const tu_axes *axes = &mosaic->fit.axes;
    laying job = {mosaic, tile, window_of(mosaic->whole, &mosaic->fit, indices),
                  .last = axes->spatial[axes->spatial_count - 1]};
    TU_SCOPE;
    tu_tensor_strides(tile, job.tile_strides);
    const tu_shape *shape = &job.part.shape;
    if (tu_shape_product(shape, 0, shape->rank) == 0)
        return true;
    if (mosaic->laying == TU_LAY_NONZERO)
        return lay_nonzero(&job);
    const int64_t row_size = shape->dim[job.last] * job.tile_strides[job.last];
    return tu_array_scoped(&job.weightings) && tu_array_push(&job.weightings, (weighting){0}) &&
           find_weightings(&job, indices, 0, (int64_t[TU_MAX_SPATIAL]){0}, (weighting){0}) &&
           tu_parallel_ranges(tu_shape_product(shape, 0, job.last), 1 + BYTES_PER_TASK / row_size,
                              lay_rows, &job);
}
