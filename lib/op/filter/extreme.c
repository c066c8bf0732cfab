/* A box is separable. A ball is a stack of slices across w, each inside the next towards the
 * middle. So for a row of balls, the extremes of each slice follow from those of the last and the
 * few chords along d by which it has grown; and those of the chords, from the next shorter. */
#include "op/filter/extreme.h"

#include "op/filter/separable.h"

enum { DISK_ROW_BYTES = 2048, BALL_ROW_BYTES = 512, LEAST_ROWS = 32, PLANES = 8 };

/* It lies at this offset along h, and has so many cells on each side of the middle plane. */
typedef struct {
    int64_t h;
    int64_t half;
} chord;

typedef struct {
    tu_row_fold *fold;
    chord *chords;   /* Those that are new in each slice, from the outermost. */
    int64_t *ends;   /* Where the chords of each slice end. */
    int64_t slices;  /* How many differ. */
    int64_t *placed; /* Which slice lies at each distance from the middle. */
} ball_plan;

static int64_t half_chord(const tu_footprint *ball, int64_t h, int64_t w)
{
    return w > ball->after[TU_W] ? -1
                                 : tu_footprint_chord(ball, TU_D, (int64_t[]){0, h, w}).end - 1;
}

static bool plan_ball(const tu_footprint *ball, ball_plan *plan)
{
    const int64_t *reach = ball->after;
    const int64_t most = tu_footprint_side(ball, TU_H) * (tu_min(reach[TU_D], reach[TU_W]) + 1);
    plan->chords = tu_alloc((size_t)most, sizeof *plan->chords);
    plan->ends = tu_alloc((size_t)reach[TU_W] + 1, sizeof *plan->ends);
    plan->placed = tu_alloc((size_t)reach[TU_W] + 1, sizeof *plan->placed);
    if (!plan->chords || !plan->ends || !plan->placed)
        return false;
    for (int64_t w = reach[TU_W], count = 0; w >= 0; w--) {
        const int64_t before = count;
        for (int64_t h = -reach[TU_H]; h <= reach[TU_H]; h++) {
            if (half_chord(ball, h, w) > half_chord(ball, h, w + 1))
                plan->chords[count++] = (chord){h, half_chord(ball, h, w)};
        }
        if (count > before)
            plan->ends[plan->slices++] = count;
        plan->placed[w] = plan->slices - 1;
    }
    return true;
}

typedef struct {
    const ball_plan *plan;
    const tu_sweep_tile *tile;
    tu_padded_tile padded;
    const char **planes; /* The extremes of the chords of each length around the present plane. */
    char *plane_room;
    char *slices; /* A padded row for each. */
    int64_t pitch;
    const void **rows;
} work;

static void fold_chords(const work *self, int64_t plane)
{
    const tu_sweep *sweep = self->tile->sweep;
    const int64_t reach = sweep->footprint->after[TU_D];
    const int64_t stride = self->padded.strides[TU_D];
    const char *middle = self->planes[0] = self->padded.corner + (plane + reach) * stride;
    for (int64_t half = 1; half <= reach; half++) {
        char *to = self->plane_room + (half - 1) * stride;
        const void *rows[] = {self->planes[half - 1], middle - half * stride,
                              middle + half * stride};
        self->plan->fold(rows, 3, to, stride / sweep->item_size);
        self->planes[half] = to;
    }
}

static void fold_row(const work *self, int64_t row, void *out)
{
    const ball_plan *plan = self->plan;
    const tu_sweep *sweep = self->tile->sweep;
    const int64_t *reach = sweep->footprint->after;
    const int64_t stride = self->padded.strides[TU_H];
    for (int64_t slice = 0, next = 0; slice < plan->slices; slice++) {
        int64_t count = 0;
        if (slice > 0)
            self->rows[count++] = self->slices + (slice - 1) * self->pitch;
        for (; next < plan->ends[slice]; next++) {
            const chord *own = &plan->chords[next];
            self->rows[count++] = self->planes[own->half] + (row + reach[TU_H] + own->h) * stride;
        }
        plan->fold(self->rows, count, self->slices + slice * self->pitch,
                   stride / sweep->item_size);
    }
    int64_t count = 0;
    for (int64_t w = -reach[TU_W]; w <= reach[TU_W]; w++) {
        const int64_t slice = plan->placed[w < 0 ? -w : w];
        if (slice >= 0)
            self->rows[count++] =
                self->slices + slice * self->pitch + (w + reach[TU_W]) * sweep->pixel_size;
    }
    plan->fold(self->rows, count, out, tu_range_length(self->tile->along[TU_W]) * sweep->channels);
}

static bool filter_by_ball(const void *plan, const tu_sweep_tile *tile)
{
    const int64_t *reach = tile->sweep->footprint->after;
    work self = {plan, tile};
    if (!tu_tile_gather(tile, &self.padded))
        return false;
    self.pitch = tu_row_pitch(self.padded.strides[TU_H]);
    self.planes = tu_alloc((size_t)reach[TU_D] + 1, sizeof *self.planes);
    self.plane_room = tu_scratch((size_t)(reach[TU_D] * self.padded.strides[TU_D]));
    self.slices = tu_scratch((size_t)(self.plan->slices * self.pitch));
    self.rows = tu_alloc((size_t)(2 * tu_max(reach[TU_H], reach[TU_W]) + 2), sizeof *self.rows);
    if (!self.planes || !self.plane_room || !self.slices || !self.rows)
        return false;
    for (int64_t d = tile->along[TU_D].begin; d < tile->along[TU_D].end; d++) {
        fold_chords(&self, d - tile->along[TU_D].begin);
        for (int64_t h = tile->along[TU_H].begin; h < tile->along[TU_H].end; h++) {
            char *out = tu_tile_output(tile, d, h);
            fold_row(&self, h - tile->along[TU_H].begin, out);
            tu_tile_put(tile, d, h, out);
        }
    }
    return true;
}

tu_tensor *tu_filter_extreme(const tu_excerpt *excerpt, const tu_footprint *footprint,
                             bool is_greatest)
{
    tu_sweep sweep;
    if (!tu_sweep_begin(&sweep, excerpt, footprint,
                        is_greatest ? TU_AS_KEYS : TU_AS_KEYS_NAN_LEAST))
        return NULL;
    const tu_local_keys *keys = tu_local_keys_of(excerpt->x->item_size);
    ball_plan plan = {is_greatest ? keys->greatest : keys->least};
    if (!footprint->is_ball)
        return tu_filter_separably(&sweep, &(tu_separable){.fold = plan.fold});
    const int64_t *reach = footprint->after;
    const int64_t row_bytes = reach[TU_D] > 0 ? BALL_ROW_BYTES : DISK_ROW_BYTES;
    const int64_t sides[] = {reach[TU_D] > 0 ? PLANES : 1, tu_max(LEAST_ROWS, 2 * reach[TU_H]),
                             tu_max(row_bytes / sweep.pixel_size, 8 * reach[TU_W])};
    return plan_ball(footprint, &plan) ? tu_sweep_run(&sweep, sides, filter_by_ball, &plan) : NULL;
}
