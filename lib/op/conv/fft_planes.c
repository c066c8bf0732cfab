/* Few channels under a large kernel, by FFT. The two tiles of a pair come from one channel of one
 * image, so that a faint one never takes on the rounding errors of a bright one. */
#include <math.h>

#include "core/threads.h"
#include "op/conv/doubt.h"
#include "op/conv/fft_sheet.h"
#include "op/conv/share.h"

enum { LARGE_TILE_BYTES = 5 << 20 };

typedef struct {
    tu_sheet sheet;
    tu_grid grid;
    int64_t tiles; /* In one image. */
    int64_t pairs;
    char *spectra; /* The filter's, for each of its columns and rows. */
    const tu_tensor *filter;
    int64_t group; /* Whose gradient is being taken. */
} planes;

static bool is_one_dimensional(const tu_conv_problem *p)
{
    return p->axes[1].window == 1 && p->axes[2].window == 1 && p->axes[2].output == 1;
}

static int64_t filter_columns(const tu_conv_problem *p)
{
    return p->shares_filter ? 1 : p->groups * p->out;
}

static double estimate(const tu_conv_run *run, const tu_fft_tile *tile)
{
    const tu_conv_problem *p = run->problem;
    const double vectors = tile->volume / (double)run->loops->lanes;
    const double bytes = 2 * tile->volume * (double)tu_conv_bytes(p, p->in);
    const double plane_bytes = bytes / (double)tile->size[1];
    /* Each thread holds a tile, so very large ones crowd the last cache, and memory. */
    const double factor = (2 * tu_fft_cache_factor(plane_bytes) + tu_fft_cache_factor(bytes)) / 3 *
                          fmax(1, sqrt(bytes / (double)LARGE_TILE_BYTES));
    const double transform =
        vectors * (tile->line_cost + 5) * factor + 1500 * (double)tile->size[1];
    const double rows = tile->volume / (double)tile->size[3];
    const double in = 2 * tile->volume * tu_conv_copy_cost(run, &run->job->x, 1) + 70 * rows;
    const double out = 2 * tile->volume * tu_conv_copy_cost(run, &run->job->y, 1) + 70 * rows;
    const double pair = (double)p->in * (transform + in) + (double)p->out * (transform + out) +
                        (double)(p->in * p->out) * 4 * vectors * factor;
    const double pairs = ceil(tile->per_image / 2) * (double)(p->axes[0].output * p->groups);
    const double filter =
        transform / (double)p->uses + tu_conv_preparation_cost(p, 2 * tile->volume);
    const double from_memory = 0.6 * (double)(tu_conv_pixels(p) * p->groups * (p->in + p->out));
    /* A last pair on its own leaves threads idle. */
    return (pairs + 0.7) * pair + from_memory + 2 * (double)(filter_columns(p) * p->in) * filter;
}

/* An odd number of vectors in a row keeps the columns out of any one set of the cache. */
static int64_t fold_of(const tu_conv_run *run, int64_t length, double *line_cost)
{
    const int64_t lanes = run->loops->lanes;
    int64_t best = lanes;
    *line_cost = INFINITY;
    for (int64_t fold = lanes; fold * lanes <= length; fold = tu_fft_length(fold + 1, lanes)) {
        if (length % (fold * lanes) != 0)
            continue;
        const double longer = (double)tu_max(fold, length / fold);
        const double cost = tu_fft_line_cost(fold) + tu_fft_line_cost(length / fold) + 3 +
                            (fold % (16 * lanes) == 0 ? 3 : 0) + longer / 150;
        best = cost < *line_cost ? fold : best;
        *line_cost = fmin(cost, *line_cost);
    }
    return best;
}

static double folded_estimate(const tu_conv_run *run, const tu_fft_tile *tile)
{
    tu_fft_tile folded = *tile;
    fold_of(run, tile->size[TU_CONV_WIDTH], &folded.line_cost);
    return estimate(run, &folded) + 12 * tile->volume / (double)run->problem->uses;
}

static double cost(tu_conv_run *run)
{
    const int64_t lanes = run->loops->lanes;
    if (!is_one_dimensional(run->problem))
        return tu_fft_choose_tile(run, (int64_t[]){1, 1, lanes, lanes}, estimate);
    const double cycles =
        tu_fft_choose_tile(run, (int64_t[]){1, 1, 1, lanes * lanes}, folded_estimate);
    double line_cost = 0;
    run->fold = fold_of(run, run->tile[TU_CONV_WIDTH], &line_cost);
    return cycles;
}

static bool plan(planes *self, tu_conv_run *run)
{
    *self = (planes){.grid = tu_fft_grid(run)};
    self->tiles = self->grid.count / self->grid.along[0];
    self->pairs = tu_ceil_div(self->tiles, 2) * self->grid.along[0];
    return tu_sheet_plan(&self->sheet, run);
}

/* Returns how many boxes the pair has. */
static int boxes_of(const planes *self, int64_t pair, tu_box boxes[2])
{
    const int64_t per_image = tu_ceil_div(self->tiles, 2);
    const int64_t within = 2 * (pair % per_image);
    const int count = within + 1 < self->tiles ? 2 : 1;
    for (int i = 0; i < count; i++)
        boxes[i] = tu_grid_box(self->sheet.run->problem, &self->grid,
                               pair / per_image * self->tiles + within + i);
    return count;
}

static char *new_spectra(const tu_sheet *sheet, int64_t count)
{
    const tu_tensor *space =
        tu_tensor_new(sheet->run->problem->dtype, TU_SHAPE(count, sheet->spectrum_size));
    return space ? space->data : NULL;
}

static void turn_strips(const tu_sheet_worker *worker, char *spectrum, bool is_inverse)
{
    for (int64_t strip = 0; strip < worker->sheet->strips; strip++)
        tu_sheet_turn_strip(worker, tu_sheet_strip(worker->sheet, spectrum, 0, strip), is_inverse);
}

static bool transform_kernel(void *context, int64_t index)
{
    const planes *self = context;
    const tu_conv_problem *p = self->sheet.run->problem;
    const tu_lattice taps = tu_lattice_of_taps(p, self->filter, index % p->in, index / p->in);
    char *spectrum = tu_sheet_strip(&self->sheet, self->spectra, index, 0);
    tu_sheet_worker worker;
    if (!tu_sheet_worker_start(&worker, &self->sheet))
        return false;
    tu_sheet_read_lattices(&worker, &taps, 1, spectrum);
    turn_strips(&worker, spectrum, false);
    return true;
}

static tu_tensor *transform_filter(const void *context)
{
    planes self = *(const planes *)context;
    const tu_conv_run *run = self.sheet.run;
    const int64_t count = filter_columns(run->problem) * run->problem->in;
    tu_tensor *spectra =
        tu_tensor_new(run->problem->dtype, TU_SHAPE(count, self.sheet.spectrum_size));
    self.filter = tu_fft_normalised(run, tu_filter_arranged(run->job));
    self.spectra = spectra ? spectra->data : NULL;
    return spectra && self.filter && tu_parallel_for(count, transform_kernel, &self) ? spectra
                                                                                     : NULL;
}

static void mix_strip(const planes *self, const tu_sheet_worker *worker, int64_t group,
                      char *inputs, char *outputs, int64_t strip)
{
    const tu_sheet *sheet = &self->sheet;
    const tu_conv_problem *p = sheet->run->problem;
    for (int64_t i = 0; i < p->in; i++)
        tu_sheet_turn_strip(worker, tu_sheet_strip(sheet, inputs, i, strip), false);
    for (int64_t o = 0; o < p->out; o++) {
        const int64_t column = p->shares_filter ? 0 : group * p->out + o;
        char *sum = tu_sheet_strip(sheet, outputs, o, strip);
        for (int64_t i = 0; i < p->in; i++)
            tu_sheet_correlate(sheet, sum, tu_sheet_strip(sheet, inputs, i, strip),
                               tu_sheet_strip(sheet, self->spectra, column * p->in + i, strip),
                               i > 0);
        if (strip == 0)
            tu_fft_add_bias(sheet->run, group * p->out + o, 1, sum);
        tu_sheet_turn_strip(worker, sum, true);
    }
}

/* A pair of tiles, with the first half of the transform of a group's input. */
typedef struct {
    tu_sheet_worker worker;
    tu_box boxes[2];
    int count;
    char *inputs;
} tile_pair;

static bool read_pair(const planes *self, int64_t index, int64_t group, tile_pair *pair)
{
    const int64_t in = self->sheet.run->problem->in;
    pair->count = boxes_of(self, index, pair->boxes);
    pair->inputs = new_spectra(&self->sheet, in);
    double *peaks = tu_alloc((size_t)in, sizeof *peaks);
    bool ok = pair->inputs && peaks && tu_sheet_worker_start(&pair->worker, &self->sheet);
    for (int64_t i = 0; ok && i < in; i++)
        ok = tu_sheet_read_input(&pair->worker, pair->boxes, pair->count, group * in + i,
                                 tu_sheet_strip(&self->sheet, pair->inputs, i, 0), &peaks[i]);
    for (int i = 0; ok && i < pair->count; i++)
        ok = tu_doubt_input(self->sheet.run, &pair->boxes[i], group, peaks, in);
    return ok;
}

static void outputs_of(const tile_pair *pair, int64_t channel, tu_lattice lattices[2])
{
    for (int i = 0; i < pair->count; i++)
        lattices[i] = tu_lattice_of_outputs(pair->worker.sheet->run, &pair->boxes[i], channel);
}

static bool forward_pair(const planes *self, int64_t index, int64_t group)
{
    TU_SCOPE;
    const tu_sheet *sheet = &self->sheet;
    const tu_conv_problem *p = sheet->run->problem;
    tile_pair pair;
    if (!read_pair(self, index, group, &pair))
        return false;
    char *outputs = p->out == 1 ? pair.inputs : new_spectra(sheet, p->out);
    if (!outputs)
        return false;
    for (int64_t strip = 0; strip < sheet->strips; strip++)
        mix_strip(self, &pair.worker, group, pair.inputs, outputs, strip);
    for (int64_t o = 0; o < p->out; o++) {
        tu_lattice y[2];
        outputs_of(&pair, group * p->out + o, y);
        tu_sheet_write_lattices(&pair.worker, tu_sheet_strip(sheet, outputs, o, 0), y, pair.count);
    }
    return true;
}

/* Channels that share cache lines stay with one thread, if there are pairs enough to go round. */
static int64_t groups_per_task(const planes *self)
{
    const tu_conv_run *run = self->sheet.run;
    return run->job->y.channel == 1 && self->pairs >= 4 * tu_threads() ? run->problem->groups : 1;
}

static bool forward_task(void *context, int64_t index)
{
    const planes *self = context;
    const int64_t first = index / self->pairs * groups_per_task(self);
    bool ok = true;
    for (int64_t group = first; ok && group < first + groups_per_task(self); group++)
        ok = forward_pair(self, index % self->pairs, group);
    return ok;
}

static bool forward(tu_conv_run *run)
{
    planes self;
    const tu_tensor *spectra =
        plan(&self, run) ? tu_conv_prepared(run, transform_filter, &self) : NULL;
    if (!spectra)
        return false;
    self.spectra = spectra->data;
    return tu_parallel_for(self.pairs * run->problem->groups / groups_per_task(&self), forward_task,
                           &self);
}

static bool add_pair_gradient(const void *context, int64_t index, char *sums)
{
    const planes *self = context;
    const tu_sheet *sheet = &self->sheet;
    const tu_conv_problem *p = sheet->run->problem;
    char *dy = new_spectra(sheet, 1);
    tile_pair pair;
    if (!dy || !read_pair(self, index, self->group, &pair))
        return false;
    for (int64_t i = 0; i < p->in; i++)
        turn_strips(&pair.worker, tu_sheet_strip(sheet, pair.inputs, i, 0), false);
    for (int64_t o = 0; o < p->out; o++) {
        tu_lattice lattices[2];
        const int64_t channel = self->group * p->out + o;
        outputs_of(&pair, channel, lattices);
        const double peak = tu_sheet_read_lattices(&pair.worker, lattices, pair.count, dy);
        for (int i = 0; i < pair.count; i++)
            tu_doubt_gradient(sheet->run, &pair.boxes[i], (tu_range){channel, channel + 1}, peak);
        turn_strips(&pair.worker, dy, false);
        for (int64_t at = 0; at < p->in * sheet->strips; at++)
            tu_sheet_correlate(sheet, tu_sheet_strip(sheet, sums, o * p->in, at),
                               tu_sheet_strip(sheet, pair.inputs, 0, at),
                               tu_sheet_strip(sheet, dy, 0, at % sheet->strips), true);
    }
    return true;
}

static bool group_gradient(void *context, int64_t group)
{
    planes self = *(const planes *)context;
    const tu_sheet *sheet = &self.sheet;
    const tu_conv_problem *p = sheet->run->problem;
    self.group = group;
    char *sums = tu_sum_over_boxes(sheet->run, self.pairs, NULL,
                                   p->in * p->out * sheet->spectrum_size, add_pair_gradient, &self);
    tu_sheet_worker worker;
    if (!sums || !tu_sheet_worker_start(&worker, sheet))
        return false;
    for (int64_t i = 0; i < p->in * p->out; i++) {
        const tu_lattice taps =
            tu_lattice_of_taps(p, self.filter, i % p->in, group * p->out + i / p->in);
        turn_strips(&worker, tu_sheet_strip(sheet, sums, i, 0), true);
        tu_sheet_write_lattices(&worker, tu_sheet_strip(sheet, sums, i, 0), &taps, 1);
    }
    return true;
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    planes self;
    if (!plan(&self, run))
        return false;
    self.filter = gradient;
    return tu_parallel_for(run->problem->groups, group_gradient, &self);
}

const tu_conv_method tu_fft_planes = {"fft, across pixels", TU_CONV_FFT, cost, forward,
                                      filter_gradient,      TU_FFT_NOISE};
