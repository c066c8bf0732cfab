#include "op/conv/fft_lanes.h"

#include <string.h>

#include "op/conv/doubt.h"

bool tu_lanes_plan(tu_lanes *self, tu_conv_run *run)
{
    *self = (tu_lanes){run, tu_fft_grid(run), .volume = tu_box_volume(run->tile)};
    self->pairs = tu_ceil_div(self->grid.count, 2);
    for (int axis = 1; axis < TU_CONV_AXES; axis++) {
        if (!tu_fft_plan_line(run->problem, run->tile[axis], &self->lines[axis]))
            return false;
    }
    return true;
}

double tu_lanes_cost(const tu_conv_run *run, const tu_fft_tile *tile, const tu_conv_view *view,
                     int64_t channels)
{
    const double lanes = (double)run->loops->lanes;
    const double bytes = tile->volume * 2 * lanes * (double)tu_conv_bytes(run->problem, 1);
    const double moving = 3 * lanes * tu_conv_copy_cost(run, view, channels);
    return tile->volume * (tile->line_cost + moving) * tu_fft_cache_factor(bytes) + 600;
}

/* An odd length of row keeps a column out of any one set of the cache. */
static int64_t pitch(const tu_lanes *plan)
{
    return plan->run->tile[TU_CONV_WIDTH] | 1;
}

static int64_t tile_elements(const tu_lanes *plan)
{
    return plan->run->tile[1] * plan->run->tile[2] * pitch(plan) * 2 * plan->run->loops->lanes;
}

bool tu_lanes_worker_start(tu_lanes_worker *worker, const tu_lanes *plan)
{
    const tu_conv_run *run = plan->run;
    const int64_t longest = tu_max(tu_max(run->tile[1], run->tile[2]), run->tile[3]);
    *worker = (tu_lanes_worker){plan, tu_conv_scratch(run->problem, tile_elements(plan)),
                                tu_conv_scratch(run->problem, 4 * longest * run->loops->lanes),
                                tu_conv_zeros(run->problem, run->loops->lanes)};
    return worker->tile && worker->scratch && worker->peaks;
}

bool tu_lanes_worker_move(tu_lanes_worker *worker, int64_t pair)
{
    const tu_conv_run *run = worker->plan->run;
    worker->tiles = (int)tu_min(2, worker->plan->grid.count - 2 * pair);
    for (int i = 0; i < worker->tiles; i++) {
        worker->boxes[i] = tu_grid_box(run->problem, &worker->plan->grid, 2 * pair + i);
        if (!tu_patch_of_tile(&worker->patches[i], run->problem, &worker->boxes[i], run->tile))
            return false;
    }
    return true;
}

/* The real (0) or the imaginary (1) part of the worker's tile. */
static tu_conv_view part_of_tile(const tu_lanes_worker *worker, int part)
{
    const tu_conv_run *run = worker->plan->run;
    const int64_t size[] = {1, run->tile[1], run->tile[2], pitch(worker->plan)};
    return tu_view_dense(worker->tile + tu_conv_bytes(run->problem, part * run->loops->lanes), size,
                         2 * run->loops->lanes);
}

/* The lines along an axis within one plane, of an array with rows of `row` complex vectors. */
static tu_lines lines_along(const tu_conv_run *run, tu_spectrum array, int64_t row, int axis,
                            int64_t plane)
{
    const int64_t steps[] = {0, run->tile[2] * row * array.step, row * array.step, array.step};
    const int64_t offset = plane * steps[axis == 1 ? 2 : 1] * 2 * run->loops->lanes;
    return tu_fft_lines(run, array.data + tu_conv_bytes(run->problem, offset), steps[axis],
                        steps[axis == 3 ? 2 : 3]);
}

/* The spectrum is written by the last axis's transform, or read by the first of the inverse. */
static void transform(const tu_lanes_worker *worker, tu_spectrum spectrum, bool is_inverse)
{
    const tu_lanes *plan = worker->plan;
    const tu_conv_run *run = plan->run;
    for (int i = 1; i < TU_CONV_AXES; i++) {
        const int axis = is_inverse ? TU_CONV_AXES - i : i;
        if (run->tile[axis] == 1 && axis != TU_CONV_WIDTH)
            continue;
        for (int64_t plane = 0; plane < run->tile[axis == 1 ? 2 : 1]; plane++) {
            const tu_lines own =
                lines_along(run, (tu_spectrum){worker->tile, 1}, pitch(plan), axis, plane);
            const tu_lines other = axis == TU_CONV_WIDTH
                                       ? lines_along(run, spectrum, run->tile[axis], axis, plane)
                                       : own;
            tu_fft_run(run, &plan->lines[axis], is_inverse ? other : own, is_inverse ? own : other,
                       run->tile[axis == 3 ? 2 : 3], is_inverse, worker->scratch);
        }
    }
}

static int64_t lanes_in_use(const tu_lanes_worker *worker, tu_range channels)
{
    return tu_min(channels.end - channels.begin, worker->plan->run->loops->lanes);
}

static void clear_tile(const tu_lanes_worker *worker)
{
    const tu_lanes *plan = worker->plan;
    memset(worker->tile, 0, (size_t)tu_conv_bytes(plan->run->problem, tile_elements(plan)));
}

static void raise_peaks(const tu_lanes_worker *worker)
{
    const tu_conv_run *run = worker->plan->run;
    const int64_t row = tu_conv_bytes(run->problem, pitch(worker->plan) * 2 * run->loops->lanes);
    for (int64_t i = 0; i < run->tile[1] * run->tile[2]; i++)
        run->loops->raise_lanes(worker->peaks, worker->tile + i * row, run->tile[3]);
}

bool tu_lanes_test(const tu_lanes_worker *worker, tu_range groups, bool is_input)
{
    const tu_conv_run *run = worker->plan->run;
    const tu_conv_problem *p = run->problem;
    const int64_t lanes = tu_conv_is_depthwise(p) ? 1 : run->loops->lanes;
    bool ok = true;
    for (int64_t lane = 0; lane < lanes_in_use(worker, groups); lane++) {
        const int64_t group = groups.begin + lane;
        const double peak =
            run->loops->peak(&(tu_pixels){worker->peaks + tu_conv_bytes(p, lane), 1, 1}, lanes, 1);
        for (const tu_box *box = worker->boxes; ok && box < worker->boxes + worker->tiles; box++) {
            if (is_input)
                ok = tu_doubt_input(run, box, group, &peak, 1);
            else
                tu_doubt_gradient(run, box, (tu_range){group * p->out, (group + 1) * p->out}, peak);
        }
    }
    memset(worker->peaks, 0, (size_t)tu_conv_bytes(p, run->loops->lanes));
    return ok;
}

void tu_lanes_from_input(const tu_lanes_worker *worker, tu_range channels, tu_spectrum to)
{
    const tu_conv_run *run = worker->plan->run;
    const tu_conv_view x = tu_view_at(run->problem, &run->job->x, NULL, channels.begin);
    const int64_t count = lanes_in_use(worker, channels);
    if (count < run->loops->lanes || worker->tiles < 2)
        clear_tile(worker);
    for (int i = 0; i < worker->tiles; i++) {
        const tu_conv_view part = part_of_tile(worker, i);
        tu_patch_gather(&worker->patches[i], run->problem, &part, &x, count);
    }
    raise_peaks(worker);
    transform(worker, to, false);
}

static void place(const tu_lanes_worker *worker, int part, const tu_lattice *lattice, int64_t count)
{
    const tu_conv_view tile = part_of_tile(worker, part);
    const tu_conv_view places = tu_lattice_places(lattice, &tile);
    tu_box_copy(worker->plan->run->problem, &places, &lattice->values, lattice->count, count);
}

static void pick(const tu_lanes_worker *worker, int part, const tu_lattice *lattice, int64_t count)
{
    const tu_conv_view tile = part_of_tile(worker, part);
    const tu_conv_view places = tu_lattice_places(lattice, &tile);
    tu_box_copy(worker->plan->run->problem, &lattice->values, &places, lattice->count, count);
}

void tu_lanes_from_output(const tu_lanes_worker *worker, tu_range channels, tu_spectrum to)
{
    clear_tile(worker);
    for (int i = 0; i < worker->tiles; i++) {
        const tu_lattice dy =
            tu_lattice_of_outputs(worker->plan->run, &worker->boxes[i], channels.begin);
        place(worker, i, &dy, lanes_in_use(worker, channels));
    }
    raise_peaks(worker);
    transform(worker, to, false);
}

void tu_lanes_from_filter(const tu_lanes_worker *worker, const tu_tensor *filter, int64_t row,
                          tu_range columns, tu_spectrum to)
{
    const tu_lattice taps =
        tu_lattice_of_taps(worker->plan->run->problem, filter, row, columns.begin);
    clear_tile(worker);
    place(worker, 0, &taps, lanes_in_use(worker, columns));
    transform(worker, to, false);
}

void tu_lanes_to_output(const tu_lanes_worker *worker, tu_range channels, tu_spectrum from)
{
    const tu_conv_run *run = worker->plan->run;
    const int64_t count = lanes_in_use(worker, channels);
    tu_fft_add_bias(run, channels.begin, count, from.data);
    transform(worker, from, true);
    for (int i = 0; i < worker->tiles; i++) {
        const tu_lattice y = tu_lattice_of_outputs(run, &worker->boxes[i], channels.begin);
        pick(worker, i, &y, count);
    }
}

void tu_lanes_to_filter(const tu_lanes_worker *worker, const tu_tensor *filter, int64_t row,
                        tu_range columns, tu_spectrum from)
{
    const tu_lattice taps =
        tu_lattice_of_taps(worker->plan->run->problem, filter, row, columns.begin);
    transform(worker, from, true);
    pick(worker, 0, &taps, lanes_in_use(worker, columns));
}
