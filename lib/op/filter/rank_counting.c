#include <math.h>
#include <string.h>

#include "kernel/ranks.h"
#include "op/filter/rank.h"

enum { DIGITS = 16, LEAST_ROWS = 128, LEAST_COLUMNS = 256, TILE_TO_WINDOW = 4, PLANES = 4 };

double tu_counting_cost(const tu_sweep *sweep)
{
    const tu_footprint *footprint = sweep->footprint;
    if (sweep->item_size > 1 || footprint->is_ball || tu_footprint_count(footprint) > UINT16_MAX)
        return INFINITY;
    /* The counts of a tile's first row serve those below it, if there are any. */
    const bool is_one_row = tu_range_length(sweep->axes[TU_H].output) == 1;
    return (is_one_row ? 20 : 8) + 2 * (double)tu_footprint_side(footprint, TU_D);
}

typedef struct {
    const tu_sweep_tile *tile;
    int32_t rank;
    tu_padded_tile padded;
    tu_byte_columns columns;
} work;

/* Rows stay in keys until they have their last channel. */
static void filter_plane(const work *self, int64_t d, int64_t channel)
{
    const tu_ranks_kernels *kernels = tu_ranks_kernel();
    const tu_sweep *sweep = self->tile->sweep;
    const tu_range *along = self->tile->along;
    const int64_t *strides = self->padded.strides;
    const int64_t height = tu_footprint_side(sweep->footprint, TU_H);
    const uint8_t *plane =
        (const uint8_t *)self->padded.corner + (d - along[TU_D].begin) * strides[TU_D] + channel;
    memset(self->columns.high, 0,
           (size_t)((1 + DIGITS) * self->columns.pitch) * sizeof(tu_digit_counts));
    for (int64_t row = 0; row < tu_range_length(along[TU_H]) + height - 1; row++) {
        for (int64_t i = 0; i < tu_footprint_side(sweep->footprint, TU_D); i++) {
            const uint8_t *entering = plane + i * strides[TU_D] + row * strides[TU_H];
            kernels->count_row(&self->columns, entering,
                               row < height ? NULL : entering - height * strides[TU_H],
                               sweep->channels);
        }
        if (row < height - 1)
            continue;
        const int64_t h = along[TU_H].begin + row - (height - 1);
        char *out = tu_tile_output(self->tile, d, h);
        kernels->find_bytes(&self->columns, tu_footprint_side(sweep->footprint, TU_W), self->rank,
                            (uint8_t *)out + channel, sweep->channels);
        if (channel == sweep->channels - 1)
            tu_tile_put(self->tile, d, h, out);
    }
}

static bool filter_tile(const void *rank, const tu_sweep_tile *tile)
{
    work self = {tile, *(const int32_t *)rank};
    const int64_t count =
        tu_range_length(tile->along[TU_W]) + tu_footprint_side(tile->sweep->footprint, TU_W) - 1;
    const int64_t pitch =
        tu_row_pitch(count * (int64_t)sizeof(tu_digit_counts)) / (int64_t)sizeof(tu_digit_counts);
    tu_digit_counts *counts = tu_scratch((size_t)((1 + DIGITS) * pitch) * sizeof *counts);
    if (!counts || !tu_tile_gather(tile, &self.padded))
        return false;
    self.columns = (tu_byte_columns){counts, counts + pitch, count, pitch};
    for (int64_t d = tile->along[TU_D].begin; d < tile->along[TU_D].end; d++) {
        for (int64_t channel = 0; channel < tile->sweep->channels; channel++)
            filter_plane(&self, d, channel);
    }
    return true;
}

tu_tensor *tu_rank_by_counting(tu_sweep *sweep, int64_t rank)
{
    const tu_footprint *footprint = sweep->footprint;
    const int64_t sides[] = {
        tu_footprint_side(footprint, TU_D) > 1 ? PLANES : 1,
        tu_max(LEAST_ROWS, TILE_TO_WINDOW * tu_footprint_side(footprint, TU_H)),
        tu_max(LEAST_COLUMNS, TILE_TO_WINDOW * tu_footprint_side(footprint, TU_W))};
    return tu_sweep_run(sweep, sides, filter_tile, &(int32_t){(int32_t)rank});
}
