/* The index arithmetic of the GPU's threads. It is plain C, so the tests also run it on a CPU. */
#ifndef TU_KERNEL_CUDA_INDICES_H
#define TU_KERNEL_CUDA_INDICES_H

#include "kernel/cuda/module.h"

#ifdef __CUDA_ARCH__
#define TU_UNROLLED _Pragma("unroll")
#else
#define TU_UNROLLED
#endif

enum { LAST_AXIS = TU_CUDA_AXES - 1 };

TU_ANY_DEVICE uint32_t divide(uint32_t number, tu_divisor divisor)
{
    return ((uint32_t)((uint64_t)number * divisor.factor >> 32) + number) >> divisor.shift;
}

/* Takes the lowest digit off a number. */
TU_ANY_DEVICE uint32_t take_digit(uint32_t *number, tu_divisor base)
{
    const uint32_t whole = *number;
    *number = divide(whole, base);
    return whole - *number * base.value;
}

/* The index of the cell that stands at a coordinate, or -1 for a zero. */
TU_ANY_DEVICE int64_t cell_at(const tu_cuda_axis *axis, tu_border border, int64_t coordinate)
{
    if (border != TU_BORDER_ZERO && (coordinate < 0 || coordinate >= axis->size) &&
        coordinate >= axis->padded_begin && coordinate < axis->padded_end)
        coordinate = tu_border_fold(border, coordinate, axis->size);
    const int64_t index = coordinate - axis->begin;
    return index >= 0 && index < axis->count.value ? index : -1;
}

TU_ANY_DEVICE uint32_t mirrored(const tu_cuda_tiling *tiling, int axis, uint32_t position)
{
    return tiling->is_mirrored && position > 0 ? tiling->axes[axis].length.value - position
                                               : position;
}

typedef struct {
    uint32_t batch;
    uint32_t at[TU_CUDA_AXES];
    uint32_t group;
    uint32_t channel;
} cell;

TU_ANY_DEVICE int64_t offset_of(const tu_cuda_array *array, const cell *where)
{
    int64_t offset =
        array->first + where->batch * array->batch_stride +
        (where->group * array->channels.value + where->channel) * array->channel_stride;
    TU_UNROLLED
    for (int axis = 0; axis < TU_CUDA_AXES; axis++)
        offset += where->at[axis] * array->axes[axis].stride;
    return offset;
}

static inline uint32_t cells_in(const tu_cuda_array *array)
{
    uint32_t count = array->batch.value * array->groups.value * array->channels.value;
    for (int axis = 0; axis < TU_CUDA_AXES; axis++)
        count *= array->axes[axis].count.value;
    return count;
}

/* Cells are numbered so that neighbouring threads write neighbouring addresses. */
TU_ANY_DEVICE cell cell_numbered(const tu_cuda_array *array, uint32_t number)
{
    const bool has_channels_last = array->channel_stride == 1;
    cell where = {0};
    where.channel = take_digit(&number, array->bunch);
    if (has_channels_last)
        where.group = take_digit(&number, array->groups);
    TU_UNROLLED
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        where.at[axis] = take_digit(&number, array->axes[axis].count);
    if (!has_channels_last) {
        where.channel += take_digit(&number, array->bunches) * array->bunch.value;
        where.group = take_digit(&number, array->groups);
    }
    where.batch = number;
    return where;
}

/* For the element of the tiles with this number: gives its offset there, and returns that of its
 * cell in the array, or -1 for a zero. */
TU_ANY_DEVICE int64_t source_of(const tu_cuda_tiling *tiling, uint32_t number, uint32_t *in_tiles)
{
    const tu_cuda_array *array = &tiling->array;
    uint32_t phase[TU_CUDA_AXES];
    uint32_t residue[TU_CUDA_AXES];
    uint32_t tile[TU_CUDA_AXES];
    cell where = {0};
    where.channel = take_digit(&number, array->bunch);
    /* With the channels apart, threads go along the row, so that both sides use whole sectors. */
    const bool goes_along_row = array->channel_stride != 1 && array->bunch.value > 1;
    const uint32_t column =
        goes_along_row ? take_digit(&number, tiling->axes[LAST_AXIS].length) : 0;
    if (array->channel_stride != 1)
        where.channel += take_digit(&number, array->bunches) * array->bunch.value;
    TU_UNROLLED
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        phase[axis] = take_digit(&number, tiling->axes[axis].phases);
    where.group = take_digit(&number, array->groups);
    TU_UNROLLED
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        residue[axis] = take_digit(&number, tiling->axes[axis].residues);
        tile[axis] = take_digit(&number, tiling->axes[axis].tiles);
    }
    where.batch = take_digit(&number, array->batch);
    *in_tiles =
        where.batch * tiling->batch_stride + where.group * tiling->group_stride + where.channel;
    bool is_zero = false;
    TU_UNROLLED
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        const tu_cuda_lattice *l = &tiling->axes[axis];
        const uint32_t j =
            axis == LAST_AXIS && goes_along_row ? column : take_digit(&number, l->length);
        const uint32_t step = residue[axis] + (tile[axis] * l->advance.value + j) * l->gap.value;
        const int64_t index =
            cell_at(&array->axes[axis], array->border,
                    l->origin + (int64_t)step * l->pitch.value + phase[axis] * l->phase_pitch);
        is_zero |= j >= l->used || index < 0;
        where.at[axis] = (uint32_t)index;
        *in_tiles += mirrored(tiling, axis, j) * l->position_stride +
                     (tile[axis] * l->residues.value + residue[axis]) * l->residue_stride +
                     phase[axis] * l->phase_stride;
    }
    return is_zero ? -1 : offset_of(array, &where);
}

/* Where a cell lies in the tiles of one axis: at `offset`, then at `count - 1` more, `step` on. */
typedef struct {
    uint32_t offset;
    uint32_t step;
    uint32_t count;
} copies;

TU_ANY_DEVICE copies copies_of(const tu_cuda_tiling *tiling, int axis, uint32_t index)
{
    const tu_cuda_lattice *l = &tiling->axes[axis];
    int64_t distance = tiling->array.axes[axis].begin + index - l->origin;
    copies found = {0};
    for (uint32_t phase = 0; phase < l->phases.value; phase++, distance -= l->phase_pitch) {
        uint32_t number = (uint32_t)distance;
        if (distance < 0 || distance > INT32_MAX || take_digit(&number, l->pitch) != 0)
            continue;
        const uint32_t residue = take_digit(&number, l->gap);
        const uint32_t first = number < l->used ? 0 : divide(number - l->used, l->advance) + 1;
        const uint32_t beyond = divide(number, l->advance) + 1;
        const uint32_t end = beyond < l->tiles.value ? beyond : l->tiles.value;
        const uint32_t tile_stride = l->residues.value * l->residue_stride;
        const uint32_t position = mirrored(tiling, axis, number - first * l->advance.value);
        found.offset = position * l->position_stride + first * tile_stride +
                       residue * l->residue_stride + phase * l->phase_stride;
        found.step = tile_stride - l->advance.value * l->position_stride;
        found.count = residue < l->residues.value && first < end ? end - first : 0;
    }
    return found;
}

/* The unit that goes to this place of a transposed matrix. */
TU_ANY_DEVICE uint32_t transposed_from(const tu_cuda_exchange *exchange, uint32_t place)
{
    const uint32_t unit = take_digit(&place, exchange->run);
    const uint32_t row = take_digit(&place, exchange->rows);
    return (row * exchange->columns + place) * exchange->run.value + unit;
}

/* On one axis, the cells of the three arrays that one term of a sum joins. `other` runs over the
 * filter, or over y if the filter is the target. Only x's may be -1, for a zero. */
TU_ANY_DEVICE bool join(const tu_cuda_sums *sums, int axis, uint32_t target, uint32_t other,
                        int64_t at[TU_CUDA_ARRAYS])
{
    const tu_cuda_window *window = &sums->windows[axis];
    const tu_cuda_array *x = &sums->arrays[TU_CUDA_X];
    at[TU_CUDA_FILTER] = sums->target == TU_CUDA_FILTER ? target : other;
    at[TU_CUDA_Y] = sums->target == TU_CUDA_FILTER ? other : target;
    const int64_t first = window->start + at[TU_CUDA_FILTER] * window->dilation;
    if (sums->target != TU_CUDA_X) {
        at[TU_CUDA_X] = cell_at(&x->axes[axis], x->border, first + at[TU_CUDA_Y] * window->stride);
        return true;
    }
    const int64_t distance = x->axes[axis].begin + target - first;
    at[TU_CUDA_X] = target;
    at[TU_CUDA_Y] = distance / window->stride;
    return distance >= 0 && distance % window->stride == 0 &&
           at[TU_CUDA_Y] < sums->arrays[TU_CUDA_Y].axes[axis].count.value;
}

#endif
