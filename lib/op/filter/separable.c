#include "op/filter/separable.h"

#include <string.h>

enum {
    ROW_BYTES = 4096,
    LEAST_ROWS = 32,
    MOST_PLANES = 16,
    LONGEST_PLAIN_FOLD = 7,
    RADIX = 4,
    MOST_LEVELS = 10, /* Enough for the longest window. */
};

typedef struct {
    const tu_separable *passes;
    const tu_sweep_tile *tile;
    const tu_sweep *sweep;
    const tu_local_reals *reals;
    int64_t sides[3];   /* Of the window. */
    int64_t read_count; /* The elements of a row, without the border. */
    int64_t pitch;      /* Of every scratch row, each of which has room for the border. */

    const void **planes; /* After the pass along d: each plane's rows that are read. */
    const void **inputs; /* The arguments of one pass. */
    void **outputs;
    char *spare; /* A row for a running fold, and one for each level of a fold along w. */
    char *lines; /* Some rows between the passes along h and w. */
} work;

static char *new_rows(const work *self, int64_t count)
{
    return tu_scratch((size_t)(count * self->pitch));
}

static bool is_idle(const work *self, int axis)
{
    return self->passes->fold ? self->sides[axis] == 1 : !self->passes->weights[axis];
}

static bool folds_in_blocks(const tu_separable *passes, int64_t side)
{
    return passes->fold && side > LONGEST_PLAIN_FOLD;
}

static void fold_two(const work *self, const void *a, const void *b, void *out)
{
    self->passes->fold((const void *[]){a, b}, 2, out, self->read_count);
}

/* By van Herk, Gil and Werman: in blocks as long as the window, each window is the end of one block
 * and the start of the next. These outputs begin in one block, which has `split` of their rows. */
static void fold_block(const work *self, const void *const *rows, int64_t side, int64_t split,
                       void *const *outs, int64_t count)
{
    const void *running = rows[split - 1];
    for (int64_t row = split - 2; row >= 0; row--) {
        void *to = row < count ? outs[row] : self->spare;
        fold_two(self, running, rows[row], to);
        running = to;
    }
    running = NULL;
    for (int64_t row = split; row < side + count - 1; row++) {
        const int64_t out = row - (side - 1);
        if (running)
            fold_two(self, running, rows[row], self->spare);
        running = running ? self->spare : rows[row];
        if (out >= 0)
            fold_two(self, out == split - 1 ? rows[out] : outs[out], running, outs[out]);
    }
}

/* Along d or h. Blocks lie where they would in the whole tensor, which fixes how sums round. */
static void pass_across(const work *self, int axis, const void *const *rows, tu_range range)
{
    const int64_t side = self->sides[axis];
    const int64_t count = tu_range_length(range);
    if (is_idle(self, axis)) {
        for (int64_t i = 0; i < count; i++)
            memcpy(self->outputs[i], rows[i], (size_t)(self->read_count * self->sweep->item_size));
    } else if (!self->passes->fold) {
        self->reals->weigh_rows(rows, self->passes->weights[axis], side, self->outputs, count,
                                self->read_count);
    } else if (!folds_in_blocks(self->passes, side)) {
        for (int64_t i = 0; i < count; i++)
            self->passes->fold(rows + i, side, self->outputs[i], self->read_count);
    } else {
        for (int64_t i = 0, split = 0; i < count; i += split) {
            split = tu_round_up(range.begin + i + 1, side) - (range.begin + i);
            fold_block(self, rows + i, side, split, self->outputs + i, tu_min(split, count - i));
        }
    }
}

/* Each level folds RADIX windows of the one before, and the side's digits say how many of each
 * level's make up the whole. */
static void fold_along(const work *self, const char *line, void *out, int64_t count)
{
    const void *parts[MOST_LEVELS * (RADIX - 1) + LONGEST_PLAIN_FOLD];
    int64_t part_count = 0;
    int64_t left = self->sides[TU_W];
    int64_t span = self->sweep->pixel_size;
    for (char *level = self->spare; left > LONGEST_PLAIN_FOLD; level += self->pitch) {
        for (; left % RADIX != 0; left--, line += span)
            parts[part_count++] = line;
        for (int i = 0; i < RADIX; i++)
            parts[part_count + i] = line + i * span;
        self->passes->fold(parts + part_count, RADIX, level,
                           count + (left - RADIX) * span / self->sweep->item_size);
        line = level;
        left /= RADIX;
        span *= RADIX;
    }
    for (; left > 0; left--, line += span)
        parts[part_count++] = line;
    self->passes->fold(parts, part_count, out, count);
}

static void pass_along(const work *self, const char *line, int64_t d, int64_t h)
{
    const tu_sweep *sweep = self->sweep;
    const tu_range along = self->tile->along[TU_W];
    const int64_t count = tu_range_length(along) * sweep->channels;
    char *out = tu_tile_output(self->tile, d, h);
    line += (along.begin - sweep->footprint->before[TU_W] - self->tile->padded[TU_W].begin) *
            sweep->pixel_size;
    if (is_idle(self, TU_W))
        memcpy(out, line, (size_t)(count * sweep->item_size));
    else if (self->passes->fold)
        fold_along(self, line, out, count);
    else
        self->reals->weigh_line(line, sweep->channels, self->passes->weights[TU_W],
                                self->sides[TU_W], out, count);
    if (self->passes->divisor > 1)
        self->reals->divide(out, self->passes->divisor, count);
    tu_tile_put(self->tile, d, h, out);
}

static bool make_planes(const work *self)
{
    const tu_sweep_tile *tile = self->tile;
    const int64_t depth = tu_range_length(tile->along[TU_D]);
    const int64_t height = tu_range_length(tile->read[TU_H]);
    const int64_t first = tile->along[TU_D].begin - self->sweep->footprint->before[TU_D];
    const int64_t input_count = depth + self->sides[TU_D] - 1;
    char *made = new_rows(self, depth * height);
    char *converted = new_rows(self, input_count);
    if (!made || !converted)
        return false;
    for (int64_t row = 0; row < height; row++) {
        const int64_t h = tile->read[TU_H].begin + row;
        for (int64_t i = 0; i < depth; i++) {
            void *room = self->outputs[i] = made + (i * height + row) * self->pitch;
            self->planes[i * height + row] =
                is_idle(self, TU_D) ? tu_tile_row(tile, first + i, h, room) : room;
        }
        if (is_idle(self, TU_D))
            continue;
        for (int64_t i = 0; i < input_count; i++)
            self->inputs[i] = tu_tile_row(tile, first + i, h, converted + i * self->pitch);
        pass_across(self, TU_D, self->inputs, tile->along[TU_D]);
    }
    return true;
}

/* How many rows go through the last two passes together. */
static int64_t group_of(const work *self)
{
    return folds_in_blocks(self->passes, self->sides[TU_H]) ? self->sides[TU_H] : TU_ROWS_WEIGHED;
}

static void finish_plane(const work *self, const void *const *rows, int64_t d)
{
    const tu_sweep_tile *tile = self->tile;
    const tu_range along = tile->along[TU_H];
    const int64_t left =
        (tile->read[TU_W].begin - tile->padded[TU_W].begin) * self->sweep->pixel_size;
    for (int64_t i = 0; i < tu_range_length(along) + self->sides[TU_H] - 1; i++) {
        int64_t h = along.begin - self->sweep->footprint->before[TU_H] + i;
        self->inputs[i] =
            tu_tile_locate(tile, TU_H, &h) ? rows[h - tile->read[TU_H].begin] : tile->zeros;
    }
    for (tu_range group = {along.begin}; group.begin < along.end; group.begin = group.end) {
        group.end = tu_min(tu_round_up(group.begin + 1, group_of(self)), along.end);
        for (int64_t i = 0; i < tu_range_length(group); i++)
            self->outputs[i] = self->lines + i * self->pitch + left;
        pass_across(self, TU_H, self->inputs + (group.begin - along.begin), group);
        for (int64_t i = 0; i < tu_range_length(group); i++)
            tu_tile_pad(tile, self->lines + i * self->pitch);
        for (int64_t i = 0; i < tu_range_length(group); i++)
            pass_along(self, self->lines + i * self->pitch, d, group.begin + i);
    }
}

static bool allocate(work *self)
{
    const tu_sweep_tile *tile = self->tile;
    const int64_t depth = tu_range_length(tile->along[TU_D]);
    const int64_t group = tu_min(group_of(self), tu_range_length(tile->along[TU_H]));
    const int64_t longest =
        tu_max(tu_range_length(tile->padded[TU_D]), tu_range_length(tile->padded[TU_H]));
    int64_t levels = 1;
    for (int64_t left = self->sides[TU_W]; folds_in_blocks(self->passes, left); left /= RADIX)
        levels++;
    self->planes = tu_alloc((size_t)(depth * tu_range_length(tile->read[TU_H])), sizeof(void *));
    self->inputs = tu_alloc((size_t)longest, sizeof(void *));
    self->outputs = tu_alloc((size_t)tu_max(depth, group), sizeof(void *));
    self->spare = new_rows(self, levels);
    self->lines = new_rows(self, group + 1);
    if (!self->planes || !self->inputs || !self->outputs || !self->spare || !self->lines)
        return false;
    /* The pass along h then writes whole lines of the cache. */
    self->lines +=
        (tile->padded[TU_W].begin - tile->read[TU_W].begin) * self->sweep->pixel_size & 63;
    return true;
}

static bool filter_tile(const void *passes, const tu_sweep_tile *tile)
{
    const tu_sweep *sweep = tile->sweep;
    work self = {passes, tile, sweep, tu_local_reals_of((size_t)sweep->item_size)};
    for (int axis = 0; axis < 3; axis++)
        self.sides[axis] = tu_footprint_side(sweep->footprint, axis);
    self.read_count = tu_range_length(tile->read[TU_W]) * sweep->channels;
    self.pitch = tu_row_pitch(tu_range_length(tile->padded[TU_W]) * sweep->pixel_size);
    if (!allocate(&self) || !make_planes(&self))
        return false;
    for (int64_t i = 0; i < tu_range_length(tile->along[TU_D]); i++)
        finish_plane(&self, self.planes + i * tu_range_length(tile->read[TU_H]),
                     tile->along[TU_D].begin + i);
    return true;
}

tu_tensor *tu_filter_separably(tu_sweep *sweep, const tu_separable *passes)
{
    const int64_t depth = tu_footprint_side(sweep->footprint, TU_D);
    const int64_t height = tu_footprint_side(sweep->footprint, TU_H);
    const int64_t width = tu_footprint_side(sweep->footprint, TU_W);
    const bool is_one_row = tu_range_length(sweep->axes[TU_H].output) == 1 && height * depth == 1;
    const int64_t row_bytes = is_one_row ? 4 * ROW_BYTES : depth > 1 ? ROW_BYTES / 4 : ROW_BYTES;
    /* More planes fetch each row less often, but their results no longer stay in the cache. */
    const int64_t planes = tu_min(tu_round_up(2 * (depth - 1), TU_ROWS_WEIGHED), MOST_PLANES);
    /* The rows that two tiles share cost most where they have been through a pass. */
    const int64_t sides[] = {planes, tu_max(LEAST_ROWS, (depth > 1 ? 12 : 4) * (height - 1)),
                             tu_max(row_bytes / sweep->pixel_size, 12 * (width - 1))};
    return tu_sweep_run(sweep, sides, filter_tile, passes);
}
