/* Means are a table of taps. For maxima, the winning cells are found first, and then taken. */
#include "op/resample/regions.h"

#include <inttypes.h>

#include "core/tape.h"
#include "core/threads.h"
#include "kernel/filter.h"
#include "op/array/take.h"
#include "op/array/term.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/resample/blend.h"

enum { DOWN, ACROSS, MOST_SAMPLES = 1 << 12, MOST_CHOSEN_SAMPLES = 64 };

#define FARTHEST_EDGE 0x1p40

typedef struct {
    const tu_regions *regions;
    const tu_alignment *alignment; /* NULL for whole cells. */
    tu_tensor *x;
    const double *boxes;
    const int64_t *items;
    tu_shape shape; /* Of the result. */

    const double *values; /* These three serve maxima. */
    tu_tensor *winners;
    tu_tensor *weights;
} pooling;

/* One box along one axis. */
typedef struct {
    double begin;
    double size;
    int64_t bins;
    int64_t samples; /* In each bin. */
    int64_t length;  /* Of x's axis. */
} side;

static double edge_of(const pooling *job, int64_t box, int axis, bool is_end)
{
    return job->boxes[4 * box + 2 * is_end + (axis == DOWN)] * job->regions->scale;
}

static bool find_side(const pooling *job, int64_t box, int axis, side *self)
{
    const tu_alignment *how = job->alignment;
    const double begin = edge_of(job, box, axis, false);
    const double end = edge_of(job, box, axis, true);
    if (!(fabs(begin) < FARTHEST_EDGE && fabs(end) < FARTHEST_EDGE))
        return tu_fail("box %" PRId64 " runs from %g to %g", box, begin, end);
    *self = (side){begin, end - begin, job->shape.dim[1 + axis], 0, job->x->shape.dim[1 + axis]};
    if (!how) {
        self->begin = round(begin);
        self->size = fmax(round(end) - self->begin + 1, 1);
        return true;
    }
    if (how->is_centred)
        self->begin -= 0.5;
    else
        self->size = fmax(self->size, 1);
    const float cells_per_bin = (float)(fmax(self->size, 0) / (double)self->bins);
    self->samples = how->samples > 0 ? how->samples : (int64_t)ceilf(cells_per_bin);
    return self->samples <= MOST_SAMPLES || tu_fail("a bin of box %" PRId64 " would have %" PRId64
                                                    " samples to a side; the limit is %d",
                                                    box, self->samples, MOST_SAMPLES);
}

/* A sample lies `share` of the way from a cell to the next. False if it is too far outside. */
static bool place_sample(const side *self, int64_t bin, int64_t sample, int64_t *cell,
                         double *share)
{
    const double bins = (double)bin + ((double)sample + 0.5) / (double)self->samples;
    const double place = self->begin + bins * self->size / (double)self->bins;
    const double inside = tu_confine(place, 0, (double)(self->length - 1));
    *cell = (int64_t)inside;
    *share = inside - (double)*cell;
    return place >= -1 && place <= (double)self->length;
}

/* Writes the mean weight of each cell in the range that it returns. There is room for one more
 * than the axis has. */
static tu_range weigh_bin(const side *self, int64_t bin, double *weights)
{
    tu_range cells = {self->length, 0};
    int64_t cell = 0;
    double share = 0;
    for (int64_t sample = 0; sample < self->samples; sample++) {
        if (place_sample(self, bin, sample, &cell, &share))
            cells =
                (tu_range){tu_min(cells.begin, cell), tu_max(cells.end, cell + 1 + (share > 0))};
    }
    for (cell = cells.begin; cell < cells.end; cell++)
        weights[cell] = 0;
    for (int64_t sample = 0; sample < self->samples; sample++) {
        if (!place_sample(self, bin, sample, &cell, &share))
            continue;
        weights[cell] += (1 - share) / (double)self->samples;
        weights[cell + 1] += share / (double)self->samples;
    }
    return (tu_range){tu_min(cells.begin, cells.end), cells.end};
}

static int64_t cell_at(const pooling *job, int64_t box, int64_t y, int64_t x)
{
    return (job->items[box] * job->x->shape.dim[1] + y) * job->x->shape.dim[2] + x;
}

static bool add_means(const pooling *job, int64_t box, double *const *weights,
                      tu_blend_table *table)
{
    side sides[2];
    if (!find_side(job, box, DOWN, &sides[DOWN]) || !find_side(job, box, ACROSS, &sides[ACROSS]))
        return false;
    for (int64_t row = 0; row < sides[DOWN].bins; row++) {
        const tu_range down = weigh_bin(&sides[DOWN], row, weights[DOWN]);
        for (int64_t column = 0; column < sides[ACROSS].bins; column++) {
            const tu_range across = weigh_bin(&sides[ACROSS], column, weights[ACROSS]);
            if (!tu_blend_reserve(table, (down.end - down.begin) * (across.end - across.begin)))
                return false;
            for (int64_t y = down.begin; y < down.end; y++) {
                for (int64_t x = across.begin; x < across.end; x++)
                    tu_blend_add(table, cell_at(job, box, y, x),
                                 weights[DOWN][y] * weights[ACROSS][x]);
            }
            tu_blend_end_sum(table);
        }
    }
    return true;
}

static tu_tensor *take_means(const pooling *job)
{
    const tu_shape *shape = &job->x->shape;
    double *const weights[] = {tu_alloc((size_t)shape->dim[1] + 1, sizeof(double)),
                               tu_alloc((size_t)shape->dim[2] + 1, sizeof(double))};
    tu_blend_table table;
    if (!weights[DOWN] || !weights[ACROSS] ||
        !tu_blend_start(&table, job->x->dtype, tu_shape_product(&job->shape, 0, 3)))
        return NULL;
    for (int64_t box = 0; box < job->shape.dim[0]; box++) {
        if (!add_means(job, box, weights, &table))
            return NULL;
    }
    const tu_shape cells = tu_shape_fold(shape, 3);
    const tu_blend_table *const tables[TU_MAX_RANK] = {&table};
    return tu_reshape(tu_blend(tu_reshape(job->x, &cells), tables), &job->shape);
}

/* The search for the greatest value of each channel in one bin. */
typedef struct {
    const pooling *job;
    int64_t box;
    bool has_begun;
    double *greatest;
    int64_t *winners;
    double *weights;
} contest;

/* A cell without weight stands for 0, and is not read. NaN wins. */
static void enter(contest *self, int64_t y, int64_t x, double weight)
{
    const int64_t channels = self->job->shape.dim[3];
    const int64_t first = cell_at(self->job, self->box, y, x) * channels;
    for (int64_t c = 0; c < channels; c++) {
        const double value = weight == 0 ? 0 : weight * self->job->values[first + c];
        if (self->has_begun && !(value > self->greatest[c]) && !isnan(value))
            continue;
        self->greatest[c] = value;
        self->winners[c] = weight == 0 ? TU_NOWHERE : first + c;
        self->weights[c] = weight;
    }
    self->has_begun = true;
}

/* Any sample outside counts as a 0. */
static void enter_samples(contest *self, const side *sides, int64_t row, int64_t column)
{
    int64_t inside = 0;
    int64_t y = 0;
    int64_t x = 0;
    double down = 0;
    double across = 0;
    for (int64_t i = 0; i < sides[DOWN].samples; i++) {
        if (!place_sample(&sides[DOWN], row, i, &y, &down))
            continue;
        for (int64_t j = 0; j < sides[ACROSS].samples; j++) {
            if (!place_sample(&sides[ACROSS], column, j, &x, &across))
                continue;
            enter(self, y, x, (1 - down) * (1 - across));
            enter(self, y, x + 1, (1 - down) * across);
            enter(self, y + 1, x, down * (1 - across));
            enter(self, y + 1, x + 1, down * across);
            inside++;
        }
    }
    if (inside < sides[DOWN].samples * sides[ACROSS].samples)
        enter(self, 0, 0, 0);
}

static tu_range cells_of(const side *self, int64_t bin)
{
    const double begin = floor((double)bin * self->size / (double)self->bins);
    const double end = ceil((double)(bin + 1) * self->size / (double)self->bins);
    return (tu_range){tu_max((int64_t)(self->begin + begin), 0),
                      tu_min((int64_t)(self->begin + end), self->length)};
}

static void enter_cells(contest *self, const side *sides, int64_t row, int64_t column)
{
    const tu_range down = cells_of(&sides[DOWN], row);
    const tu_range across = cells_of(&sides[ACROSS], column);
    for (int64_t y = down.begin; y < down.end; y++) {
        for (int64_t x = across.begin; x < across.end; x++)
            enter(self, y, x, 1);
    }
}

static bool find_winners(void *context, int64_t box)
{
    const pooling *job = context;
    const int64_t bins = tu_shape_product(&job->shape, 1, 3);
    const int64_t channels = job->shape.dim[3];
    double *greatest = tu_alloc((size_t)channels, sizeof *greatest);
    side sides[2];
    if (!greatest || !find_side(job, box, DOWN, &sides[DOWN]) ||
        !find_side(job, box, ACROSS, &sides[ACROSS]))
        return false;
    for (int64_t bin = 0; bin < bins; bin++) {
        const int64_t first = (box * bins + bin) * channels;
        contest search = {job,
                          box,
                          false,
                          greatest,
                          (int64_t *)job->winners->data + first,
                          (double *)job->weights->data + first};
        (job->alignment ? enter_samples : enter_cells)(&search, sides, bin / sides[ACROSS].bins,
                                                       bin % sides[ACROSS].bins);
        if (!search.has_begun)
            enter(&search, 0, 0, 0);
    }
    return true;
}

static tu_tensor *take_greatest(pooling *job)
{
    const tu_tensor *values = tu_convert(tu_tape_detach(job->x), TU_F64);
    job->winners = tu_tensor_new(TU_I64, &job->shape);
    job->weights = tu_tensor_new(TU_F64, &job->shape);
    if (!values || !job->winners || !job->weights)
        return NULL;
    job->values = values->data;
    if (!tu_parallel_for(job->shape.dim[0], find_winners, job))
        return NULL;
    const tu_dtype dtype = tu_result_dtype(job->x->dtype);
    return tu_term_value_as(TU_APPLY(TU_EW_MULTIPLY,
                                     tu_term_of(tu_take(job->x, job->winners, 0, 4)),
                                     tu_term_of(tu_convert(job->weights, dtype))),
                            dtype);
}

static bool check_operands(const tu_tensor *x, const tu_regions *regions)
{
    const tu_shape *boxes = &regions->boxes->shape;
    if (x->shape.rank != 4 || x->dtype > TU_F64)
        return tu_fail("regions are pooled from real numbers on 4 axes, not from %s on %d",
                       tu_dtype_name(x->dtype), x->shape.rank);
    if (boxes->rank != 2 || boxes->dim[1] != 4 || regions->items->count != boxes->dim[0])
        return tu_fail("the boxes have shape %s, and not a row of 4 for each of %" PRId64
                       " indices",
                       TU_SHAPE_TEXT(boxes), regions->items->count);
    if (regions->rows < 1 || regions->columns < 1)
        return tu_fail("a region cannot have %" PRId64 " by %" PRId64 " bins", regions->rows,
                       regions->columns);
    return true;
}

static tu_tensor *pool(tu_tensor *x, const tu_regions *regions, const tu_alignment *alignment)
{
    if (!x || !regions->boxes || !regions->items || !check_operands(x, regions))
        return NULL;
    const tu_tensor *boxes = tu_convert(tu_tape_detach(regions->boxes), TU_F64);
    const tu_tensor *items =
        tu_positions(tu_tape_detach(regions->items), x->shape.dim[0], TU_NEGATIVE_FAILS, NULL);
    if (!boxes || !items)
        return NULL;
    pooling job = {
        regions,     alignment,
        x,           boxes->data,
        items->data, *TU_SHAPE(items->count, regions->rows, regions->columns, x->shape.dim[3])};
    int64_t count = 0;
    if (!tu_shape_bytes(&job.shape, 1, &count))
        return NULL;
    if (count == 0 || x->count == 0)
        return tu_tensor_zeros(tu_result_dtype(x->dtype), &job.shape);
    return alignment && !alignment->takes_greatest ? take_means(&job) : take_greatest(&job);
}

tu_tensor *tu_align_regions(tu_tensor *x, const tu_regions *regions, const tu_alignment *how)
{
    if (how->samples > MOST_CHOSEN_SAMPLES)
        return tu_fail_null("a bin can be given at most %d samples to a side, not %" PRId64,
                            MOST_CHOSEN_SAMPLES, how->samples);
    return pool(x, regions, how);
}

tu_tensor *tu_pool_regions(tu_tensor *x, const tu_regions *regions)
{
    return pool(x, regions, NULL);
}
