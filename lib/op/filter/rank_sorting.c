#include <string.h>

#include "kernel/ranks.h"
#include "op/filter/rank.h"

enum { NARROW_DIGIT = 8, WIDE_DIGIT = 11, FEW_CELLS = 4096, HALF = 32, COLUMNS = 16 };

/* One channel of a tile, as an array of its own. Windows step along h, and along d from one plane
 * to the next. So a tile that is a single row is taken for a column. */
typedef struct {
    const tu_sweep_tile *tile;
    tu_footprint footprint;
    bool is_turned;
    int64_t outputs[3];
    int64_t sides[3]; /* With the border. */
    int64_t count;

    uint64_t *keys;
    uint64_t *items[2]; /* Half of a key above a place; and room to sort them. */
    int16_t *runs;
    uint32_t *places;
    tu_ranked_cells cells;
    tu_window_faces faces[2]; /* For steps along d and h. */
    tu_rank_guesses guesses;
    tu_rank_guesses first_guesses; /* Those of the plane's first row. */
    uint32_t *found;
} work;

static bool is_turned(const tu_footprint *footprint)
{
    return tu_footprint_side(footprint, TU_D) * tu_footprint_side(footprint, TU_H) == 1;
}

static int own_axis(const work *self, int axis)
{
    return self->is_turned && axis != TU_D ? TU_H + TU_W - axis : axis;
}

static int64_t index_of(const work *self, const int64_t at[3])
{
    return (at[TU_D] * self->sides[TU_H] + at[TU_H]) * self->sides[TU_W] + at[TU_W];
}

static uint32_t place_of(const work *self, int64_t d, int64_t h, int64_t w)
{
    return (uint32_t)(d << self->cells.shift[TU_D] | h << self->cells.shift[TU_H] | w);
}

static inline int64_t index_of_place(const work *self, uint32_t place)
{
    const int *shift = self->cells.shift;
    return index_of(self, (int64_t[]){place >> shift[TU_D],
                                      (place & ((1U << shift[TU_D]) - 1)) >> shift[TU_H],
                                      place & ((1U << shift[TU_H]) - 1)});
}

static int bit_count(uint64_t value)
{
    return value == 0 ? 0 : 64 - __builtin_clzll(value);
}

/* Setting up */

static void lay_out(work *self)
{
    const tu_footprint *given = self->tile->sweep->footprint;
    tu_ranked_cells *cells = &self->cells;
    self->count = 1;
    for (int axis = TU_W, shift = 0; axis >= TU_D; axis--) {
        const int own = own_axis(self, axis);
        self->footprint.before[axis] = given->before[own];
        self->footprint.after[axis] = given->after[own];
        self->outputs[axis] = tu_range_length(self->tile->along[own]);
        self->sides[axis] = self->outputs[axis] + tu_footprint_side(given, own) - 1;
        self->count *= self->sides[axis];
        cells->shift[axis] = shift;
        cells->span |= (uint32_t)(tu_footprint_side(given, own) - 1) << shift;
        cells->weights[axis] = (float)given->weights[own];
        shift += bit_count((uint64_t)self->sides[axis] - 1);
        cells->guards |= 1U << shift++;
    }
    cells->is_ball = given->is_ball;
    cells->run_count = tu_ceil_div(self->count, TU_RANK_RUN);
}

static bool list_faces(work *self, int axis)
{
    const tu_footprint *footprint = &self->footprint;
    const int other = TU_D + TU_H - axis;
    const int64_t most = tu_footprint_side(footprint, other) * tu_footprint_side(footprint, TU_W);
    if (self->outputs[axis] == 1)
        return true;
    int32_t *offsets = tu_scratch(2 * (size_t)most * sizeof *offsets);
    if (!offsets)
        return false;
    tu_window_faces *faces = &self->faces[axis];
    *faces = (tu_window_faces){offsets, offsets + most};
    const int64_t centre = index_of(self, footprint->before);
    int64_t at[3] = {0};
    for (at[other] = -footprint->before[other]; at[other] <= footprint->after[other]; at[other]++) {
        for (at[TU_W] = -footprint->before[TU_W]; at[TU_W] <= footprint->after[TU_W]; at[TU_W]++) {
            const tu_range chord = tu_footprint_chord(footprint, axis, at);
            if (chord.begin == chord.end)
                continue;
            at[axis] = chord.end - 1;
            offsets[faces->count] = (int32_t)(centre + index_of(self, at));
            at[axis] = chord.begin - 1;
            offsets[most + faces->count++] = (int32_t)(centre + index_of(self, at));
        }
    }
    return true;
}

static bool new_guesses(const work *self, tu_rank_guesses *guesses)
{
    const size_t count = (size_t)self->outputs[TU_W] + TU_RANK_SLACK;
    return (guesses->pivots = tu_alloc(count, sizeof(int16_t))) &&
           (guesses->below = tu_alloc(count, sizeof(int32_t)));
}

static bool allocate(work *self)
{
    const size_t count = (size_t)self->count;
    if (!(self->keys = tu_scratch(count * sizeof(uint64_t))) ||
        !(self->items[0] = tu_scratch(count * sizeof(uint64_t))) ||
        !(self->items[1] = tu_scratch(count * sizeof(uint64_t))) ||
        !(self->runs = tu_scratch((count + TU_RANK_SLACK) * sizeof(int16_t))) ||
        !(self->places = tu_scratch((count + TU_RANK_RUN) * sizeof(uint32_t))))
        return false;
    memset(self->places + count, 0, TU_RANK_RUN * sizeof(uint32_t));
    self->cells.places = self->places;
    self->found =
        tu_scratch((size_t)(self->outputs[TU_H] * self->outputs[TU_W]) * sizeof(uint32_t));
    return self->found && new_guesses(self, &self->guesses) &&
           new_guesses(self, &self->first_guesses);
}

/* Sorting */

static inline uint64_t load_key(const char *from, int64_t size)
{
    return size == 1   ? *(const uint8_t *)from
           : size == 2 ? *(const uint16_t *)from
           : size == 4 ? *(const uint32_t *)from
                       : *(const uint64_t *)from;
}

static inline void store_key(char *to, uint64_t key, int64_t size)
{
    if (size == 1)
        *(uint8_t *)to = (uint8_t)key;
    else if (size == 2)
        *(uint16_t *)to = (uint16_t)key;
    else if (size == 4)
        *(uint32_t *)to = (uint32_t)key;
    else
        *(uint64_t *)to = key;
}

/* Returns the bits in which keys differ. */
static uint64_t read_keys(const work *self, const tu_padded_tile *padded, int64_t channel)
{
    const int64_t size = self->tile->sweep->item_size;
    const char *corner = padded->corner + channel * size;
    const int64_t width = self->sides[own_axis(self, TU_W)];
    const int64_t step = padded->strides[TU_W];
    const int shift = self->cells.shift[own_axis(self, TU_W)];
    const uint64_t first = load_key(corner, size);
    uint64_t *keys = self->keys;
    uint64_t *items = self->items[0];
    uint64_t differing = 0;
    for (int64_t d = 0; d < self->sides[TU_D]; d++) {
        for (int64_t h = 0; h < self->sides[own_axis(self, TU_H)]; h++) {
            const char *from = corner + d * padded->strides[TU_D] + h * padded->strides[TU_H];
            uint64_t place = place_of(self, d, h, 0);
            for (int64_t w = 0; w < width; w++, place += 1U << shift) {
                const uint64_t key = *keys++ = load_key(from + w * step, size);
                *items++ = key << HALF | place;
                differing |= key ^ first;
            }
        }
    }
    return differing;
}

static void sort_by_digit(work *self, int shift, int bits)
{
    uint32_t starts[1 << WIDE_DIGIT];
    const uint64_t mask = (1U << bits) - 1;
    const int64_t count = self->count;
    uint64_t *from = self->items[0];
    uint64_t *to = self->items[1];
    memset(starts, 0, sizeof *starts << bits);
    for (int64_t i = 0; i < count; i++)
        starts[from[i] >> shift & mask]++;
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        const uint32_t members = starts[digit];
        starts[digit] = start;
        start += members;
    }
    for (int64_t i = 0; i < count; i++)
        to[starts[from[i] >> shift & mask]++] = from[i];
    self->items[0] = to;
    self->items[1] = from;
}

/* By radix, over only the bits that differ. */
static void sort_items(work *self, uint32_t differing)
{
    if (differing == 0)
        return;
    const int end = bit_count(differing);
    int shift = __builtin_ctz(differing);
    const int widest = self->count > FEW_CELLS ? WIDE_DIGIT : NARROW_DIGIT + 1;
    for (int64_t passes = tu_ceil_div(end - shift, widest); passes > 0; passes--) {
        const int bits = (int)tu_ceil_div(end - shift, passes);
        sort_by_digit(self, HALF + shift, bits);
        shift += bits;
    }
}

static void sort_cells(work *self, uint64_t differing)
{
    sort_items(self, (uint32_t)differing);
    for (int64_t i = 0; differing >> HALF != 0 && i < self->count; i++) {
        const uint32_t place = (uint32_t)self->items[0][i];
        self->items[0][i] = self->keys[index_of_place(self, place)] >> HALF << HALF | place;
    }
    sort_items(self, (uint32_t)(differing >> HALF));
    const work own = *self; /* Which no store below can change. */
    for (int64_t i = 0; i < own.count; i++) {
        const uint32_t place = own.places[i] = (uint32_t)own.items[0][i];
        own.runs[index_of_place(&own, place)] = (int16_t)(i / TU_RANK_RUN + INT16_MIN);
    }
}

/* Searching */

static void copy_guesses(const work *self, tu_rank_guesses to, tu_rank_guesses from)
{
    memcpy(to.pivots, from.pivots, (size_t)self->outputs[TU_W] * sizeof *to.pivots);
    memcpy(to.below, from.below, (size_t)self->outputs[TU_W] * sizeof *to.below);
}

static void search_plane(const work *self, int64_t d)
{
    const tu_ranks_kernels *kernels = tu_ranks_kernel();
    const int64_t width = self->outputs[TU_W];
    for (int64_t w = 0; d == 0 && w < width; w++) {
        self->first_guesses.pivots[w] = INT16_MIN;
        self->first_guesses.below[w] = 0;
    }
    for (int64_t h = 0; h < self->outputs[TU_H]; h++) {
        const tu_rank_guesses guesses = h == 0 ? self->first_guesses : self->guesses;
        if (d > 0 || h > 0)
            kernels->recount(self->runs + index_of(self, (int64_t[]){d, h, 0}),
                             &self->faces[h == 0 ? TU_D : TU_H], guesses, width);
        kernels->search(&self->cells, place_of(self, d, h, 0), guesses, self->found + h * width,
                        width);
        if (h == 0)
            copy_guesses(self, self->guesses, guesses);
    }
}

/* A row stays in keys until it has its last channel. */
static void write_plane(const work *shared, int64_t plane, int64_t channel)
{
    const work self = *shared; /* Which no store below can change. */
    const tu_range *along = self.tile->along;
    const int64_t size = self.tile->sweep->item_size;
    const int64_t step = self.tile->sweep->pixel_size;
    const int64_t width = tu_range_length(along[TU_W]);
    const uint32_t *found = self.found;
    for (int64_t h = along[TU_H].begin; h < along[TU_H].end; h++) {
        char *row = tu_tile_output(self.tile, along[TU_D].begin + plane, h);
        for (int64_t w = 0; w < width; w++)
            store_key(row + w * step + channel * size, self.keys[index_of_place(&self, *found++)],
                      size);
        if (channel == self.tile->sweep->channels - 1)
            tu_tile_put(self.tile, along[TU_D].begin + plane, h, row);
    }
}

static bool filter_tile(const void *rank, const tu_sweep_tile *tile)
{
    const tu_footprint *footprint = tile->sweep->footprint;
    work self = {tile, *footprint, is_turned(footprint), .cells.rank = *(const int32_t *)rank};
    tu_padded_tile padded;
    lay_out(&self);
    if (!tu_tile_gather(tile, &padded) || !allocate(&self) || !list_faces(&self, TU_D) ||
        !list_faces(&self, TU_H))
        return false;
    for (int64_t channel = 0; channel < tile->sweep->channels; channel++) {
        sort_cells(&self, read_keys(&self, &padded, channel));
        for (int64_t d = 0; d < self.outputs[TU_D]; d++) {
            search_plane(&self, d);
            write_plane(&self, d, channel);
        }
    }
    return true;
}

/* A larger tile sorts fewer cells twice, but has more to pass over that are not in the window. */
static void choose_sides(const tu_footprint *footprint, int64_t sides[3])
{
    int64_t windows[3];
    for (int axis = 0; axis < 3; axis++) {
        windows[axis] = tu_footprint_side(footprint, axis);
        sides[axis] = windows[axis] == 1 ? 1 : 2 * windows[axis];
    }
    sides[TU_W] =
        is_turned(footprint) ? 4 * windows[TU_W] + 256 : tu_round_up(sides[TU_W], COLUMNS);
    for (;;) {
        int64_t cells = 1;
        for (int axis = 0; axis < 3; axis++)
            cells *= sides[axis] + windows[axis] - 1;
        if (cells <= TU_MOST_RANKED)
            return;
        for (int axis = 0; axis < 3; axis++)
            sides[axis] = tu_max(sides[axis] * 7 / 8, 1);
    }
}

tu_tensor *tu_rank_by_sorting(tu_sweep *sweep, int64_t rank)
{
    int64_t sides[3];
    choose_sides(sweep->footprint, sides);
    return tu_sweep_run(sweep, sides, filter_tile, &(int32_t){(int32_t)rank});
}
