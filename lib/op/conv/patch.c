#include "op/conv/patch.h"

#include <string.h>

/* Whether the cells go on where the last piece ends; a single cell can still take any step. */
static bool extend(tu_cells *last, const tu_cells *cells)
{
    if (last->source < 0 || cells->source < 0)
        return last->source < 0 && cells->source < 0;
    const int64_t step = last->count == 1 ? cells->source - last->source : last->step;
    if (cells->source != last->source + last->count * step ||
        (cells->count > 1 && cells->step != step))
        return false;
    last->step = step;
    return true;
}

static bool append(tu_patch *patch, int axis, tu_cells cells)
{
    const int64_t pieces = patch->pieces[axis];
    patch->count[axis] += cells.count;
    if (cells.count == 0)
        return true;
    if (pieces > 0 && extend(&patch->cells[axis][pieces - 1], &cells)) {
        patch->cells[axis][pieces - 1].count += cells.count;
        return true;
    }
    if (pieces == patch->room[axis]) {
        patch->room[axis] = 2 * pieces + 4;
        tu_cells *larger = tu_alloc((size_t)patch->room[axis], sizeof cells);
        if (!larger)
            return false;
        if (pieces > 0)
            memcpy(larger, patch->cells[axis], (size_t)pieces * sizeof cells);
        patch->cells[axis] = larger;
    }
    patch->cells[axis][patch->pieces[axis]++] = cells;
    return true;
}

static bool append_zeros(tu_patch *patch, int axis, int64_t count)
{
    return append(patch, axis, (tu_cells){-1, 0, count});
}

static bool add_outside(tu_patch *patch, const tu_conv_problem *problem, int axis, int64_t first,
                        int64_t step, int64_t count)
{
    if (problem->border == TU_BORDER_ZERO)
        return append_zeros(patch, axis, count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t cell =
            tu_conv_source(&problem->axes[axis], problem->border, first + i * step);
        if (!append(patch, axis, (tu_cells){cell, 0, 1}))
            return false;
    }
    return true;
}

bool tu_patch_add(tu_patch *patch, const tu_conv_problem *problem, int axis, int64_t first,
                  int64_t step, int64_t count)
{
    const tu_range present = problem->axes[axis].present;
    const int64_t begin = tu_clamp(tu_ceil_div(present.begin - first, step), 0, count);
    const int64_t end = tu_clamp(tu_ceil_div(present.end - first, step), begin, count);
    return add_outside(patch, problem, axis, first, step, begin) &&
           append(patch, axis,
                  (tu_cells){first + begin * step - present.begin, step, end - begin}) &&
           add_outside(patch, problem, axis, first + end * step, step, count - end);
}

bool tu_patch_of_tile(tu_patch *patch, const tu_conv_problem *problem, const tu_box *box,
                      const int64_t count[TU_CONV_AXES])
{
    *patch = (tu_patch){0};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &problem->axes[axis];
        const int64_t first = along->start + box->first[axis] * along->stride;
        const int64_t read = tu_min(tu_conv_span(along, box->count[axis]), count[axis]);
        if (!tu_patch_add(patch, problem, axis, first, 1, read) ||
            !append_zeros(patch, axis, count[axis] - read))
            return false;
    }
    return true;
}

/* Taps that read the same cells share them if they overlap, so the patch is never larger than the
 * input that it covers, nor than im2col's. */
static bool add_taps(tu_patch *patch, const tu_conv_problem *problem, int axis, const tu_box *box,
                     int64_t *tap_at)
{
    const tu_conv_axis *along = &problem->axes[axis];
    const int64_t period = tu_conv_tap_period(along);
    const int64_t outputs = box->count[axis];
    const int64_t fresh = tu_min(tu_conv_tap_gap(along), outputs);
    for (int64_t phase = 0; phase < tu_min(period, along->window); phase++) {
        for (int64_t tap = phase; tap < along->window; tap += period) {
            const int64_t shared = tap == phase ? 0 : outputs - fresh;
            const int64_t first =
                along->start + (box->first[axis] + shared) * along->stride + tap * along->dilation;
            tap_at[tap] = patch->count[axis] - shared;
            if (!tu_patch_add(patch, problem, axis, first, along->stride, outputs - shared))
                return false;
        }
    }
    return true;
}

bool tu_patch_of_box(tu_patch *patch, const tu_conv_problem *problem, const tu_box *box,
                     int64_t *tap_at[TU_CONV_AXES])
{
    *patch = (tu_patch){0};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        tap_at[axis] = tu_alloc((size_t)problem->axes[axis].window, sizeof(int64_t));
        if (!tap_at[axis] || !add_taps(patch, problem, axis, box, tap_at[axis]))
            return false;
    }
    return true;
}

typedef struct {
    const tu_patch *patch;
    const tu_conv_problem *problem;
    int64_t channels;
    bool adds_back;
    int64_t count[TU_CONV_AXES];
} gathering;

/* Each combination of one piece per axis is a box. `from` is NULL once a piece is zeros. */
static void gather_axis(gathering *g, int axis, tu_conv_view to, const tu_conv_view *from)
{
    if (axis == TU_CONV_AXES) {
        if (!g->adds_back)
            tu_box_copy(g->problem, &to, from, g->count, g->channels);
        else if (from)
            tu_box_add(g->problem, from, &to, g->count, g->channels);
        return;
    }
    if (!from) {
        g->count[axis] = g->patch->count[axis];
        gather_axis(g, axis + 1, to, NULL);
        return;
    }
    for (int64_t i = 0; i < g->patch->pieces[axis]; i++) {
        const tu_cells *cells = &g->patch->cells[axis][i];
        tu_conv_view piece = *from;
        piece.data += tu_conv_bytes(g->problem, tu_max(cells->source, 0) * from->stride[axis]);
        piece.stride[axis] *= cells->step;
        g->count[axis] = cells->count;
        gather_axis(g, axis + 1, to, cells->source < 0 ? NULL : &piece);
        to.data += tu_conv_bytes(g->problem, cells->count * to.stride[axis]);
    }
}

void tu_patch_gather(const tu_patch *patch, const tu_conv_problem *problem, const tu_conv_view *to,
                     const tu_conv_view *from, int64_t channels)
{
    gather_axis(&(gathering){patch, problem, channels, false}, 0, *to, from);
}

void tu_patch_add_back(const tu_patch *patch, const tu_conv_problem *problem,
                       const tu_conv_view *from, const tu_conv_view *to, int64_t channels)
{
    gather_axis(&(gathering){patch, problem, channels, true}, 0, *from, to);
}

/* Of each cell along an axis, in bytes; NO_CELL for a zero. */
static const int64_t NO_CELL = INT64_MIN;

static int64_t *cell_offsets(const tu_patch *patch, int axis, int64_t stride)
{
    int64_t *offsets = tu_scratch((size_t)patch->count[axis] * sizeof *offsets);
    int64_t *next = offsets;
    for (int64_t piece = 0; offsets && piece < patch->pieces[axis]; piece++) {
        const tu_cells cells = patch->cells[axis][piece];
        for (int64_t i = 0; i < cells.count; i++)
            *next++ = cells.source < 0 ? NO_CELL : (cells.source + i * cells.step) * stride;
    }
    return offsets;
}

const char **tu_patch_places(const tu_patch *patch, const tu_conv_problem *problem,
                             const tu_conv_view *from, const char *zeros)
{
    const int64_t *at[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        if (!(at[axis] = cell_offsets(patch, axis, tu_conv_bytes(problem, from->stride[axis]))))
            return NULL;
    }
    const char **places = tu_scratch((size_t)tu_box_volume(patch->count) * sizeof *places);
    if (!places)
        return NULL;
    const char **next = places;
    TU_EACH_ROW (n, d, h, patch->count) {
        const bool is_there = at[0][n] != NO_CELL && at[1][d] != NO_CELL && at[2][h] != NO_CELL;
        const char *row = is_there ? from->data + at[0][n] + at[1][d] + at[2][h] : NULL;
        for (int64_t w = 0; w < patch->count[3]; w++)
            *next++ = row && at[3][w] != NO_CELL ? row + at[3][w] : zeros;
    }
    return places;
}
