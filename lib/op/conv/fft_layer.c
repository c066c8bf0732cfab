/* Layers by FFT, after Mathieu, Henaff and LeCun (arXiv 1312.5851): a batch of tiles is
 * transformed, and each frequency is then one complex matrix product of tiles by filters. */
#include <math.h>
#include <string.h>

#include "core/threads.h"
#include "op/conv/fft_lanes.h"
#include "op/conv/share.h"

enum { BATCH_BYTES = 4 << 20, MOST_PAIRS = 4 * TU_PRODUCT_ROWS, FREQUENCIES_PER_TASK = 16 };

/* For each frequency, a matrix with a row of complex vectors for each of some things. */
typedef struct {
    char *data;
    int64_t row; /* Both count complex vectors. */
    int64_t frequency;
} matrices;

typedef struct {
    const tu_lanes *plan;
    int64_t group;
    tu_range pairs;
    matrices input;
    matrices output;
    tu_conv_product product; /* Without its arrays. */
    matrices sums;           /* Of the filter's gradient. */
    const tu_tensor *filter;
} batch;

static int64_t pairs_per_batch(const tu_conv_run *run, double volume)
{
    const tu_conv_problem *p = run->problem;
    const double bytes = volume * (double)tu_conv_bytes(p, 2 * (p->in + p->out));
    const int64_t blocks = (int64_t)(BATCH_BYTES / bytes / TU_PRODUCT_ROWS);
    /* A large filter is read from afar for each batch, so it wants more tiles. */
    const int64_t least = volume * (double)tu_conv_bytes(p, p->in * p->out) > 12e6 ? 2 : 1;
    return tu_min(tu_max(blocks, least) * TU_PRODUCT_ROWS, MOST_PAIRS);
}

static double estimate(const tu_conv_run *run, const tu_fft_tile *tile)
{
    const tu_conv_problem *p = run->problem;
    const double ins = (double)tu_ceil_div(p->in, run->loops->lanes);
    const double outs = (double)tu_ceil_div(p->out, run->loops->lanes);
    const double pairs = ceil(tile->per_image * (double)p->axes[0].output / 2);
    const double batches = ceil(pairs / (double)pairs_per_batch(run, tile->volume));
    const double spilling = 14 * tile->volume * tu_conv_vector_width(run);
    const double in = tu_lanes_cost(run, tile, &run->job->x, p->in) + spilling;
    const double out = tu_lanes_cost(run, tile, &run->job->y, p->out) + spilling;
    const double weights = tile->volume * (double)p->in * outs * (double)run->loops->lanes;
    const double rows = ceil(pairs / TU_PRODUCT_ROWS) * TU_PRODUCT_ROWS;
    /* Spectra beyond the last cache come from memory for each batch. */
    const double bytes = weights * (double)tu_conv_bytes(p, 1);
    const double reading = bytes / 12 + fmax(0, bytes - 1e7) / 1.5;
    const double products = rows * tile->volume * outs * (1.9 * (double)p->in + 10) +
                            batches * (reading + 40 * tile->volume);
    return (double)p->groups *
           (pairs * (ins * in + outs * out) + products +
            (double)p->in * outs * out / (double)p->uses + tu_conv_preparation_cost(p, weights));
}

static double cost(tu_conv_run *run)
{
    if (tu_conv_is_depthwise(run->problem))
        return INFINITY;
    return tu_fft_choose_tile(run, (int64_t[]){1, 1, 1, 1}, estimate);
}

static int64_t vector_bytes(const tu_lanes *plan, int64_t complex_vectors)
{
    return tu_conv_bytes(plan->run->problem, 2 * plan->run->loops->lanes * complex_vectors);
}

static bool new_matrices(const tu_lanes *plan, matrices *fresh, int64_t rows, int64_t channels)
{
    const tu_conv_run *run = plan->run;
    fresh->row = tu_ceil_div(channels, run->loops->lanes);
    fresh->frequency = rows * fresh->row | 1;
    const tu_tensor *space = tu_tensor_new(
        run->problem->dtype, TU_SHAPE(plan->volume, fresh->frequency, 2 * run->loops->lanes));
    fresh->data = space ? space->data : NULL;
    return space;
}

static tu_spectrum spectrum_at(const tu_lanes *plan, const matrices *all, int64_t row,
                               int64_t vector)
{
    return (tu_spectrum){all->data + vector_bytes(plan, row * all->row + vector), all->frequency};
}

static char *matrix_at(const tu_lanes *plan, const matrices *all, int64_t frequency)
{
    return all->data + vector_bytes(plan, frequency * all->frequency);
}

/* A real filter's spectrum at the opposite frequency is the conjugate, so only the lower of each
 * two is kept. */
static int64_t opposite(const tu_lanes *plan, int64_t frequency)
{
    int64_t other = 0;
    for (int64_t axis = TU_CONV_WIDTH, scale = 1; axis > 0; scale *= plan->run->tile[axis--]) {
        const int64_t length = plan->run->tile[axis];
        other += (length - frequency / scale % length) % length * scale;
    }
    return other;
}

/* The frequencies that are kept. The scope owns the list. */
static int64_t *kept_frequencies(const tu_lanes *plan, int64_t *count)
{
    int64_t *kept = tu_alloc((size_t)plan->volume, sizeof *kept);
    *count = 0;
    for (int64_t frequency = 0; kept && frequency < plan->volume; frequency++) {
        if (frequency <= opposite(plan, frequency))
            kept[(*count)++] = frequency;
    }
    return kept;
}

typedef struct {
    tu_lanes plan;
    const int64_t *kept;
    int64_t kept_count;
    tu_packing packing; /* In reals: a complex column counts twice. */
    const tu_tensor *filter;
    char *spectra; /* For each group and kept frequency, a packed matrix. */
} layer;

static bool transform_filter_row(void *context, int64_t index)
{
    const layer *self = context;
    const tu_conv_problem *p = self->plan.run->problem;
    const int64_t lanes = self->plan.run->loops->lanes;
    const int64_t group = index / p->in;
    const int64_t row = index % p->in;
    const int64_t panel = self->packing.panel;
    const tu_spectrum spectrum = {tu_conv_scratch(p, 2 * lanes * self->plan.volume), 1};
    tu_lanes_worker worker;
    if (!spectrum.data || !tu_lanes_worker_start(&worker, &self->plan))
        return false;
    for (int64_t column = 0; column < p->out; column += lanes) {
        const tu_range columns = {group * p->out + column, (group + 1) * p->out};
        const int64_t within = (2 * column / panel * p->in + row) * panel + 2 * column % panel;
        tu_lanes_from_filter(&worker, self->filter, row, columns, spectrum);
        for (int64_t i = 0; i < self->kept_count; i++) {
            const int64_t matrix = (group * self->kept_count + i) * tu_packed_size(&self->packing);
            memcpy(self->spectra + tu_conv_bytes(p, matrix + within),
                   spectrum.data + vector_bytes(&self->plan, self->kept[i]),
                   (size_t)vector_bytes(&self->plan, 1));
        }
    }
    return true;
}

static tu_tensor *transform_filter(const void *context)
{
    layer self = *(const layer *)context;
    const tu_conv_run *run = self.plan.run;
    const tu_conv_problem *p = run->problem;
    tu_tensor *spectra = tu_tensor_new(
        p->dtype, TU_SHAPE(p->groups, self.kept_count, tu_packed_size(&self.packing)));
    self.filter = tu_fft_normalised(run, tu_filter_arranged(run->job));
    self.spectra = spectra ? spectra->data : NULL;
    return spectra && self.filter && tu_parallel_for(p->groups * p->in, transform_filter_row, &self)
               ? spectra
               : NULL;
}

typedef void channel_step(const tu_lanes_worker *worker, tu_range channels, tu_spectrum spectrum);

/* Takes each vector of a group's channels through the step, for one pair of the batch. */
static bool each_vector(const batch *work, int64_t row, channel_step *step, const matrices *all,
                        int64_t channels)
{
    const int64_t lanes = work->plan->run->loops->lanes;
    tu_lanes_worker worker;
    if (!tu_lanes_worker_start(&worker, work->plan) ||
        !tu_lanes_worker_move(&worker, work->pairs.begin + row))
        return false;
    for (int64_t vector = 0; vector < all->row; vector++)
        step(&worker,
             (tu_range){work->group * channels + vector * lanes, (work->group + 1) * channels},
             spectrum_at(work->plan, all, row, vector));
    return step == tu_lanes_to_output ||
           tu_lanes_test(&worker, (tu_range){work->group, work->group + 1},
                         step == tu_lanes_from_input);
}

static bool read_input(void *context, int64_t row)
{
    const batch *work = context;
    return each_vector(work, row, tu_lanes_from_input, &work->input, work->plan->run->problem->in);
}

static bool read_output(void *context, int64_t row)
{
    const batch *work = context;
    return each_vector(work, row, tu_lanes_from_output, &work->output,
                       work->plan->run->problem->out);
}

static bool write_output(void *context, int64_t row)
{
    const batch *work = context;
    return each_vector(work, row, tu_lanes_to_output, &work->output, work->plan->run->problem->out);
}

/* Where each channel's real part lies in a row of complex vectors. */
static const int64_t *channel_offsets(const tu_conv_run *run)
{
    const int64_t lanes = run->loops->lanes;
    return tu_box_offsets((int64_t[]){1, 1, tu_ceil_div(run->problem->in, lanes), lanes},
                          (int64_t[]){0, 0, 2 * lanes, 1});
}

static const int64_t *row_offsets(const tu_lanes *plan, const matrices *all, int64_t rows)
{
    return tu_even_offsets(rows, 2 * plan->run->loops->lanes * all->row);
}

/* Makes room for a batch's spectra, and transforms its input. */
static bool start_batch(batch *work, int64_t index)
{
    const tu_lanes *plan = work->plan;
    const int64_t size = pairs_per_batch(plan->run, (double)plan->volume);
    work->pairs = (tu_range){index * size, tu_min((index + 1) * size, plan->pairs)};
    const int64_t rows = work->pairs.end - work->pairs.begin;
    return new_matrices(plan, &work->input, rows, plan->run->problem->in) &&
           new_matrices(plan, &work->output, rows, plan->run->problem->out) &&
           tu_parallel_for(rows, read_input, work);
}

static int64_t batch_count(const tu_lanes *plan)
{
    return tu_ceil_div(plan->pairs, pairs_per_batch(plan->run, (double)plan->volume));
}

typedef struct {
    batch work;
    const layer *self;
} forward_job;

static bool multiply_frequencies(void *context, tu_range range)
{
    const forward_job *job = context;
    const layer *self = job->self;
    tu_conv_product product = job->work.product;
    for (int64_t i = range.begin; i < range.end; i++) {
        const int64_t matrix =
            (job->work.group * self->kept_count + i) * tu_packed_size(&self->packing);
        const int64_t kept = self->kept[i];
        const int64_t other = opposite(&self->plan, kept);
        product.b = self->spectra + tu_conv_bytes(self->plan.run->problem, matrix);
        for (int side = 0; side < 1 + (other != kept); side++) {
            product.a = matrix_at(&self->plan, &job->work.input, side ? other : kept);
            product.c = matrix_at(&self->plan, &job->work.output, side ? other : kept);
            product.conjugates_b = side == 0;
            self->plan.run->loops->complex_dense(&product);
        }
    }
    return true;
}

static bool forward_batch(void *context, int64_t index)
{
    const layer *self = context;
    const tu_conv_run *run = self->plan.run;
    forward_job job = {{&self->plan, index / batch_count(&self->plan)}, self};
    batch *work = &job.work;
    if (!start_batch(work, index % batch_count(&self->plan)))
        return false;
    const int64_t rows = work->pairs.end - work->pairs.begin;
    work->product = (tu_conv_product){.rows = rows,
                                      .a_rows = row_offsets(work->plan, &work->input, rows),
                                      .a_depth = channel_offsets(run),
                                      .c_rows = row_offsets(work->plan, &work->output, rows)};
    tu_product_use_packed(&work->product, &self->packing, NULL);
    work->product.columns = run->problem->out;
    return work->product.a_rows && work->product.a_depth && work->product.c_rows &&
           tu_parallel_ranges(self->kept_count, FREQUENCIES_PER_TASK, multiply_frequencies, &job) &&
           tu_parallel_for(rows, write_output, work);
}

static bool forward(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    layer self = {.packing = {p->in, 2 * tu_conv_padded(p, p->out), 2 * run->loops->complex_panel}};
    self.kept =
        tu_lanes_plan(&self.plan, run) ? kept_frequencies(&self.plan, &self.kept_count) : NULL;
    const tu_tensor *spectra = self.kept ? tu_conv_prepared(run, transform_filter, &self) : NULL;
    if (!spectra)
        return false;
    self.spectra = spectra->data;
    return tu_conv_each_batch(p->groups * batch_count(&self.plan), forward_batch, &self);
}

static bool add_frequencies(void *context, tu_range range)
{
    const batch *work = context;
    tu_conv_product product = work->product;
    for (int64_t frequency = range.begin; frequency < range.end; frequency++) {
        product.a = matrix_at(work->plan, &work->input, frequency);
        product.b = matrix_at(work->plan, &work->output, frequency);
        product.c = matrix_at(work->plan, &work->sums, frequency);
        work->plan->run->loops->complex_dense(&product);
    }
    return true;
}

static bool add_batch(batch *work, int64_t index)
{
    TU_SCOPE;
    const tu_conv_run *run = work->plan->run;
    if (!start_batch(work, index))
        return false;
    const int64_t pairs = work->pairs.end - work->pairs.begin;
    work->product =
        (tu_conv_product){run->problem->in,
                          pairs,
                          run->problem->out,
                          .a_rows = channel_offsets(run),
                          .a_depth = row_offsets(work->plan, &work->input, pairs),
                          .b_row = 2 * run->loops->lanes * work->output.row,
                          .b_panel = 2 * run->loops->complex_panel,
                          .c_rows = row_offsets(work->plan, &work->sums, run->problem->in),
                          .accumulates = index > 0,
                          .conjugates_b = true};
    return work->product.a_rows && work->product.a_depth && work->product.c_rows &&
           tu_parallel_for(pairs, read_output, work) &&
           tu_parallel_ranges(work->plan->volume, FREQUENCIES_PER_TASK, add_frequencies, work);
}

static bool write_filter_row(void *context, int64_t row)
{
    const batch *work = context;
    const tu_conv_run *run = work->plan->run;
    const int64_t first = work->group * run->problem->out;
    tu_lanes_worker worker;
    if (!tu_lanes_worker_start(&worker, work->plan))
        return false;
    for (int64_t vector = 0; vector < work->sums.row; vector++)
        tu_lanes_to_filter(
            &worker, work->filter, row,
            (tu_range){first + vector * run->loops->lanes, first + run->problem->out},
            spectrum_at(work->plan, &work->sums, row, vector));
    return true;
}

/* It collects in the frequency domain, and is transformed back once. */
static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const tu_conv_problem *p = run->problem;
    tu_lanes plan;
    batch work = {&plan, .filter = gradient};
    bool ok = tu_lanes_plan(&plan, run) && new_matrices(&plan, &work.sums, p->in, p->out);
    for (; ok && work.group < p->groups; work.group++) {
        for (int64_t index = 0; ok && index < batch_count(&plan); index++)
            ok = add_batch(&work, index);
        ok = ok && tu_parallel_for(p->in, write_filter_row, &work);
    }
    return ok;
}

const tu_conv_method tu_fft_layer = {"fft, a matrix product per frequency",
                                     TU_CONV_FFT,
                                     cost,
                                     forward,
                                     filter_gradient,
                                     TU_FFT_NOISE};
