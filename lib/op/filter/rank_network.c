#include "op/filter/rank.h"

enum {
    MOST_WIRES = 256,
    MOST_COMPARATORS = 16 * MOST_WIRES, /* Batcher's network for that many has fewer. */
    PLANE_BYTES = 32 << 10,
    ROWS = 8,
    PLANES = 8,
};

typedef struct {
    int square_side; /* If it is the median of 3 by 3 or 5 by 5 pixels; else 0. */
    tu_selection selection;
} network;

static int square_side_of(const tu_footprint *footprint, int64_t rank)
{
    const int64_t side = tu_footprint_side(footprint, TU_W);
    const bool is_square = !footprint->is_ball && tu_footprint_side(footprint, TU_D) == 1 &&
                           tu_footprint_side(footprint, TU_H) == side;
    return is_square && (side == 3 || side == 5) && rank == side * side / 2 ? (int)side : 0;
}

/* Batcher's odd-even merge sort. */
static int64_t list_comparators(int wires, tu_comparator *list)
{
    int64_t count = 0;
    for (int sorted = 1; sorted < wires; sorted *= 2) {
        for (int gap = sorted; gap > 0; gap /= 2) {
            for (int low = 0; low + gap < wires; low++) {
                const bool is_in_one_merge = (low ^ (low + gap)) < 2 * sorted;
                if (is_in_one_merge && (low & gap) == (gap == sorted ? 0 : gap))
                    list[count++] = (tu_comparator){(uint16_t)low, (uint16_t)(low + gap)};
            }
        }
    }
    return count;
}

/* Keeps only the comparators that lead to the result. */
static bool build(tu_selection *selection)
{
    tu_comparator *list = tu_scratch(MOST_COMPARATORS * sizeof *list);
    if (!list)
        return false;
    const int64_t all = list_comparators((int)selection->wire_count, list);
    bool matters[MOST_WIRES] = {0};
    matters[selection->result] = true;
    int64_t first = all;
    for (int64_t i = all - 1; i >= 0; i--) {
        if (matters[list[i].low] || matters[list[i].high]) {
            matters[list[i].low] = matters[list[i].high] = true;
            list[--first] = list[i];
        }
    }
    selection->comparators = list + first;
    selection->comparator_count = all - first;
    return true;
}

static void list_offsets(const tu_sweep *sweep, const int64_t strides[3], int64_t *offsets)
{
    const tu_footprint *footprint = sweep->footprint;
    const int64_t *before = footprint->before;
    for (int64_t d = -before[TU_D]; d <= footprint->after[TU_D]; d++) {
        for (int64_t h = -before[TU_H]; h <= footprint->after[TU_H]; h++) {
            const tu_range chord = tu_footprint_chord(footprint, TU_W, (int64_t[]){d, h, 0});
            const int64_t row =
                (d + before[TU_D]) * strides[TU_D] + (h + before[TU_H]) * strides[TU_H];
            for (int64_t w = chord.begin; w < chord.end; w++)
                *offsets++ = (row + (w + before[TU_W]) * strides[TU_W]) / sweep->item_size;
        }
    }
}

/* A plane goes through the kernel as one line, so that short rows fill its vectors too. */
static bool filter_tile(const void *context, const tu_sweep_tile *tile)
{
    const network *self = context;
    const tu_sweep *sweep = tile->sweep;
    const tu_range *along = tile->along;
    const tu_local_keys *keys = tu_local_keys_of((size_t)sweep->item_size);
    tu_padded_tile padded;
    if (!tu_tile_gather(tile, &padded))
        return false;
    const int64_t pitch = padded.strides[TU_H];
    const int64_t room = tu_range_length(along[TU_H]) * pitch + TU_NETWORK_SLACK;
    const int64_t count = (tu_range_length(along[TU_H]) - 1) * pitch / sweep->item_size +
                          tu_range_length(along[TU_W]) * sweep->channels;
    char *plane = tu_scratch((size_t)room);
    void *scratch =
        tu_scratch((size_t)(self->square_side ? self->square_side * room
                                              : self->selection.wire_count * TU_NETWORK_SLACK));
    if (!plane || !scratch)
        return false;
    int64_t offsets[MOST_WIRES];
    tu_selection selection = self->selection;
    selection.offsets = offsets;
    list_offsets(sweep, padded.strides, offsets);
    for (int64_t d = along[TU_D].begin; d < along[TU_D].end; d++) {
        const char *from = padded.corner + (d - along[TU_D].begin) * padded.strides[TU_D];
        if (self->square_side)
            keys->square_median(from, self->square_side, pitch / sweep->item_size, sweep->channels,
                                plane, count, scratch);
        else
            keys->select(&selection, from, plane, count, scratch);
        for (int64_t h = along[TU_H].begin; h < along[TU_H].end; h++)
            tu_tile_put(tile, d, h, plane + (h - along[TU_H].begin) * pitch);
    }
    return true;
}

bool tu_rank_by_network(tu_sweep *sweep, int64_t rank, double most, tu_tensor **y)
{
    const tu_footprint *footprint = sweep->footprint;
    network self = {square_side_of(footprint, rank),
                    {.wire_count = tu_footprint_count(footprint), .result = rank}};
    if (self.selection.wire_count > MOST_WIRES)
        return true;
    if (!self.square_side && !build(&self.selection))
        return false;
    const int64_t lanes = tu_local_kernel()->vector_bytes / sweep->item_size;
    if ((double)self.selection.comparator_count > most * (double)lanes)
        return true;
    /* Long rows are the fastest to fetch, and short ones keep several planes in the cache. */
    const bool is_deep = footprint->before[TU_D] > 0;
    const int64_t rows =
        tu_min(is_deep ? 4 * ROWS : ROWS, tu_range_length(sweep->axes[TU_H].output));
    const int64_t sides[] = {
        is_deep ? PLANES : 1, rows,
        tu_max(PLANE_BYTES / rows / sweep->pixel_size, 8 * footprint->before[TU_W])};
    return (*y = tu_sweep_run(sweep, sides, filter_tile, &self));
}
