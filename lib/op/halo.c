#include "op/halo.h"

#include <math.h>

enum {
    SLAB_BYTES = 6 << 20,
    DEEP_SLAB_BYTES = 32 << 20, /* What a slab may grow to for the sake of a deep window, */
    MEMORY_BYTES = 168 << 20,   /* and all that is held at once, for a very deep one. */
    TILE_BYTES = 80 << 20,
    SHORTEST_RUN = 32 << 10, /* Below this, a tile is slow to read and write. */
    SLAB_TO_HALO = 6,
    MOST_READINGS = 6,
};

tu_halo tu_halo_of(const tu_tensor *input, tu_dtype working, tu_dtype result)
{
    const int64_t size = (int64_t)tu_dtype_size(working);
    tu_halo halo = {input->shape.rank, .most_readings = MOST_READINGS, .working_size = size,
                    .input_size = size + (input->dtype == working ? 0 : (int64_t)input->item_size),
                    .output_size = size + (result == working ? 0 : (int64_t)tu_dtype_size(result))};
    for (int axis = 0; axis < halo.rank; axis++) {
        const int64_t length = input->shape.dim[axis];
        halo.axes[axis] = (tu_window_axis){length, 1, 1, 1, 0, 0, length};
    }
    return halo;
}

static int64_t input_length(const tu_halo *halo, int axis)
{
    return halo->is_transposed ? halo->axes[axis].output : halo->axes[axis].size;
}

tu_shape tu_halo_outputs(const tu_halo *halo)
{
    tu_shape shape = {.rank = halo->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = halo->is_transposed ? halo->axes[axis].size : halo->axes[axis].output;
    return shape;
}

/* A transposed window that wraps has sums from both ends in one place. */
static bool is_uncut(const tu_halo *halo, int axis)
{
    const tu_window_axis *along = &halo->axes[axis];
    return (halo->uncut >> axis & 1) || (halo->is_transposed && halo->border == TU_BORDER_WRAP &&
                                         (along->before > 0 || along->after > 0));
}

/* What is needed */

static tu_range within(tu_range range, int64_t begin, int64_t end)
{
    range.begin = tu_clamp(range.begin, begin, end - 1);
    range.end = tu_clamp(range.end, range.begin + 1, end);
    return range;
}

static tu_range cells_under(const tu_window_axis *axis, tu_border border, tu_range outputs)
{
    tu_range cells = {outputs.begin * axis->stride - axis->before,
                      (outputs.end - 1) * axis->stride - axis->before + tu_window_extent(axis)};
    if (border == TU_BORDER_WRAP) {
        cells = within(cells, -axis->before, axis->size + axis->after);
        return tu_range_length(cells) < axis->size ? cells : (tu_range){0, axis->size};
    }
    /* A mirror at either end reads as far in as the padding reaches out. */
    if (border != TU_BORDER_ZERO) {
        cells.begin = tu_min(cells.begin, axis->size - 1 - axis->after);
        cells.end = tu_max(cells.end, 1 + axis->before);
    }
    return within(cells, 0, axis->size);
}

/* Those that hold these cells, or the border's copies of them. */
static tu_range windows_over(const tu_window_axis *axis, tu_border border, tu_range cells)
{
    if (border != TU_BORDER_ZERO && cells.begin <= axis->before)
        cells.begin = -axis->before;
    if (border != TU_BORDER_ZERO && axis->size - cells.end <= axis->after)
        cells.end = axis->size + axis->after;
    const int64_t first = cells.begin + axis->before - tu_window_extent(axis) + 1;
    return within((tu_range){tu_ceil_div(first, axis->stride),
                             tu_ceil_div(cells.end + axis->before, axis->stride)},
                  0, axis->output);
}

tu_section tu_halo_input(const tu_halo *halo, const tu_section *outputs)
{
    const tu_shape all = tu_halo_outputs(halo);
    tu_section input = {.rank = halo->rank};
    for (int axis = 0; axis < halo->rank; axis++) {
        if (axis >= outputs->rank || tu_range_length(outputs->along[axis]) == all.dim[axis])
            input.along[axis] = (tu_range){0, input_length(halo, axis)};
        else
            input.along[axis] = (halo->is_transposed ? windows_over : cells_under)(
                &halo->axes[axis], halo->border, outputs->along[axis]);
    }
    return input;
}

/* Planning. Counts are doubles, since a product of them may be beyond all measure. */

/* How many inputs so many consecutive outputs need, away from the ends. */
static double inputs_for(const tu_halo *halo, int axis, int64_t outputs)
{
    const tu_window_axis *along = &halo->axes[axis];
    const double stride = (double)along->stride;
    const double extent = (double)tu_window_extent(along);
    const double all = (double)input_length(halo, axis);
    if (outputs == (halo->is_transposed ? along->size : along->output))
        return all;
    return fmin(all, halo->is_transposed ? ceil(((double)outputs + extent - 1) / stride)
                                         : (double)(outputs - 1) * stride + extent);
}

/* The rows that one slab shares with the next, counted in outputs. */
static int64_t overlap_of(const tu_halo *halo, int axis)
{
    const tu_window_axis *along = &halo->axes[axis];
    return (tu_window_extent(along) - 1) / (halo->is_transposed ? 1 : along->stride);
}

/* What parts of one shape take. */
typedef struct {
    double inputs;
    double outputs;
    double readings; /* How often each element is given to one, on average. */
} cost;

static cost cost_of(const tu_halo *halo, const tu_shape *part)
{
    const tu_shape all = tu_halo_outputs(halo);
    cost total = {1, 1, 1};
    for (int axis = 0; axis < halo->rank; axis++) {
        const double inputs = inputs_for(halo, axis, part->dim[axis]);
        const double parts = (double)all.dim[axis] / (double)part->dim[axis];
        total.inputs *= inputs;
        total.outputs *= (double)part->dim[axis];
        total.readings *= fmax(inputs * parts / (double)input_length(halo, axis), 1);
    }
    return total;
}

static cost slab_cost(const tu_halo *halo, int axis, int64_t rows)
{
    tu_shape part = tu_halo_outputs(halo);
    for (int earlier = 0; earlier < axis; earlier++)
        part.dim[earlier] = 1;
    part.dim[axis] = rows;
    return cost_of(halo, &part);
}

static double working_bytes(const tu_halo *halo, cost part)
{
    return fmax(part.inputs, part.outputs) * (double)halo->working_size;
}

/* Beside a slab of input there are a row of it arriving, and up to three slabs of output: one being
 * computed, one being written, and a last one of another size. */
static bool fits_memory(const tu_halo *halo, int axis, int64_t rows)
{
    const cost slab = slab_cost(halo, axis, rows);
    const double arriving = overlap_of(halo, axis) ? slab.inputs / inputs_for(halo, axis, rows) : 0;
    return (slab.inputs + arriving) * (double)halo->input_size +
               slab.outputs * (double)halo->output_size * (rows > 1 ? 3 : 2) <=
           MEMORY_BYTES;
}

static int64_t rows_in_memory(const tu_halo *halo, int axis, int64_t all)
{
    int64_t fitting = 0;
    for (int64_t most = all; fitting < most;) {
        const int64_t rows = most - (most - fitting) / 2;
        if (fits_memory(halo, axis, rows))
            fitting = rows;
        else
            most = rows - 1;
    }
    return fitting;
}

/* It has no rows if not even one fits. */
static tu_halo_plan slabs_along(const tu_halo *halo, int axis)
{
    tu_halo_plan plan = {{tu_halo_outputs(halo)}};
    const int64_t all = plan.cuts.leading.dim[axis];
    const int64_t fitting = rows_in_memory(halo, axis, all);
    const int64_t overlap = overlap_of(halo, axis);
    const double row_bytes = working_bytes(halo, slab_cost(halo, axis, all)) / (double)all;
    const int64_t usual = tu_max((int64_t)(SLAB_BYTES / row_bytes), 1);
    const int64_t deep = tu_max((int64_t)(DEEP_SLAB_BYTES / row_bytes) - overlap, overlap);
    plan.cuts.leading.rank = axis + 1;
    plan.most_rows = tu_min(tu_max(deep, 1), fitting);
    plan.cuts.rows = tu_min(overlap ? tu_max(usual, SLAB_TO_HALO * overlap)
                                    : tu_ceil_div(all, tu_ceil_div(all, usual)),
                            plan.most_rows);
    return plan;
}

/* The first axis that will do, unless its slabs are large and those of a later one cost little. */
static tu_halo_plan plan_slabs(const tu_halo *halo)
{
    tu_halo_plan best = {0};
    for (int axis = 0; axis < halo->rank && !is_uncut(halo, axis); axis++) {
        const tu_halo_plan plan = slabs_along(halo, axis);
        if (plan.cuts.rows == 0)
            continue;
        const cost slab = slab_cost(halo, axis, plan.cuts.rows);
        if (slab.readings > (best.cuts.rows ? 1.5 : halo->most_readings))
            continue;
        best = plan;
        if (working_bytes(halo, slab) <= DEEP_SLAB_BYTES || tu_window_extent(&halo->axes[axis]) > 1)
            break;
    }
    return best;
}

static double held_bytes(const tu_halo *halo, const tu_shape *part)
{
    const cost total = cost_of(halo, part);
    return total.inputs * (double)halo->input_size + total.outputs * (double)halo->output_size;
}

static double tile_effort(const tu_halo *halo, const tu_shape *tile, const tu_shape *all)
{
    double run = (double)halo->working_size;
    for (int axis = halo->rank - 1; axis >= 0; axis--) {
        run *= (double)tile->dim[axis];
        if (tile->dim[axis] < all->dim[axis])
            break;
    }
    return cost_of(halo, tile).readings * fmax(1, pow(SHORTEST_RUN / run, .25));
}

/* Where it costs the least. Tiles much thinner than the window would save little. */
static bool halve(const tu_halo *halo, const tu_shape *all, tu_shape *tile)
{
    const tu_shape old = *tile;
    double least = INFINITY;
    for (int axis = 0; axis < halo->rank; axis++) {
        if (is_uncut(halo, axis) || old.dim[axis] <= tu_max(overlap_of(halo, axis), 1))
            continue;
        tu_shape half = old;
        half.dim[axis] = tu_ceil_div(old.dim[axis], 2);
        const double effort = tile_effort(halo, &half, all);
        if (effort < least) {
            least = effort;
            *tile = half;
        }
    }
    return least < INFINITY;
}

tu_halo_plan tu_plan_halo(const tu_halo *halo)
{
    const tu_shape all = tu_halo_outputs(halo);
    if (tu_shape_product(&all, 0, all.rank) == 0)
        return (tu_halo_plan){0};
    tu_halo_plan plan = plan_slabs(halo);
    if (plan.cuts.rows > 0 || held_bytes(halo, &all) <= MEMORY_BYTES)
        return plan;
    tu_shape tile = all;
    while (held_bytes(halo, &tile) > TILE_BYTES && halve(halo, &all, &tile))
        plan.tile = tile;
    return plan;
}
