/* Groups of one channel by FFT: a pair of tiles goes there and back while it is in the cache. */
#include <math.h>

#include "core/threads.h"
#include "op/conv/fft_lanes.h"

/* Tasks own whole cache lines of each pixel. */
enum { BYTES_PER_TASK = 128 };

static double estimate(const tu_conv_run *run, const tu_fft_tile *tile)
{
    const tu_conv_problem *p = run->problem;
    const double pairs = ceil(tile->per_image * (double)p->axes[0].output / 2);
    const double in = tu_lanes_cost(run, tile, &run->job->x, p->groups);
    const double out = tu_lanes_cost(run, tile, &run->job->y, p->groups);
    const double spectrum = 2 * tile->volume * (double)run->loops->lanes;
    return (double)tu_ceil_div(p->groups, run->loops->lanes) *
           (pairs *
                (in + out +
                 (run->job->x.channel == 1 ? 16 : 0) * tu_conv_vector_width(run) * tile->volume) +
            in / (double)p->uses + tu_conv_preparation_cost(p, spectrum));
}

static double cost(tu_conv_run *run)
{
    if (!tu_conv_is_depthwise(run->problem))
        return INFINITY;
    return tu_fft_choose_tile(run, (int64_t[]){1, 1, 1, 1}, estimate);
}

static int64_t spectrum_size(const tu_lanes *self)
{
    return 2 * self->volume * self->run->loops->lanes;
}

typedef struct {
    const tu_lanes *plan;
    const tu_tensor *filter;
    const tu_tensor *spectra;
} filter_job;

static bool transform_channels(void *context, tu_range channels)
{
    const filter_job *work = context;
    const int64_t offset = 2 * work->plan->volume * channels.begin;
    char *to = (char *)work->spectra->data + tu_conv_bytes(work->plan->run->problem, offset);
    tu_lanes_worker worker;
    if (!tu_lanes_worker_start(&worker, work->plan))
        return false;
    tu_lanes_from_filter(&worker, work->filter, 0, channels, (tu_spectrum){to, 1});
    return true;
}

static tu_tensor *transform_filter(const void *context)
{
    const tu_lanes *self = context;
    const tu_conv_problem *p = self->run->problem;
    const int64_t lanes = self->run->loops->lanes;
    tu_tensor *spectra =
        tu_tensor_new(p->dtype, TU_SHAPE(tu_ceil_div(p->groups, lanes), spectrum_size(self)));
    filter_job work = {self, tu_fft_normalised(self->run, tu_filter_arranged(self->run->job)),
                       spectra};
    return spectra && work.filter && tu_parallel_ranges(p->groups, lanes, transform_channels, &work)
               ? spectra
               : NULL;
}

static int64_t channels_per_task(const tu_conv_problem *p)
{
    return BYTES_PER_TASK / tu_conv_bytes(p, 1);
}

static bool forward_task(void *context, int64_t index)
{
    const tu_lanes *self = context;
    const tu_conv_problem *p = self->run->problem;
    const int64_t first = index / self->pairs * channels_per_task(p);
    const int64_t end = tu_min(first + channels_per_task(p), p->groups);
    const tu_spectrum spectrum = {tu_conv_scratch(p, spectrum_size(self)), 1};
    tu_lanes_worker worker;
    if (!spectrum.data || !tu_lanes_worker_start(&worker, self) ||
        !tu_lanes_worker_move(&worker, index % self->pairs))
        return false;
    for (int64_t channel = first; channel < end; channel += self->run->loops->lanes) {
        const char *filter = self->filter + tu_conv_bytes(p, 2 * self->volume * channel);
        tu_lanes_from_input(&worker, (tu_range){channel, end}, spectrum);
        if (!tu_lanes_test(&worker, (tu_range){channel, end}, true))
            return false;
        self->run->loops->multiply(spectrum.data, spectrum.data, filter, self->volume, true, false);
        tu_lanes_to_output(&worker, (tu_range){channel, end}, spectrum);
    }
    return true;
}

static bool forward(tu_conv_run *run)
{
    tu_lanes self;
    const tu_tensor *spectra =
        tu_lanes_plan(&self, run) ? tu_conv_prepared(run, transform_filter, &self) : NULL;
    if (!spectra)
        return false;
    self.filter = spectra->data;
    const int64_t ranges = tu_ceil_div(run->problem->groups, channels_per_task(run->problem));
    return tu_parallel_for(ranges * self.pairs, forward_task, &self);
}

static bool channels_gradient(void *context, tu_range channels)
{
    const filter_job *work = context;
    const tu_lanes *self = work->plan;
    const tu_conv_problem *p = self->run->problem;
    const tu_spectrum x = {tu_conv_scratch(p, spectrum_size(self)), 1};
    const tu_spectrum dy = {tu_conv_scratch(p, spectrum_size(self)), 1};
    const tu_spectrum sum = {tu_conv_scratch(p, spectrum_size(self)), 1};
    tu_lanes_worker worker;
    if (!x.data || !dy.data || !sum.data || !tu_lanes_worker_start(&worker, self))
        return false;
    for (int64_t pair = 0; pair < self->pairs; pair++) {
        TU_SCOPE;
        if (!tu_lanes_worker_move(&worker, pair))
            return false;
        tu_lanes_from_input(&worker, channels, x);
        if (!tu_lanes_test(&worker, channels, true))
            return false;
        tu_lanes_from_output(&worker, channels, dy);
        if (!tu_lanes_test(&worker, channels, false))
            return false;
        self->run->loops->multiply(sum.data, x.data, dy.data, self->volume, true, pair > 0);
    }
    tu_lanes_to_filter(&worker, work->filter, 0, channels, sum);
    return true;
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    tu_lanes self;
    filter_job work = {&self, gradient};
    return tu_lanes_plan(&self, run) &&
           tu_parallel_ranges(run->problem->groups, run->loops->lanes, channels_gradient, &work);
}

const tu_conv_method tu_fft_depthwise = {"fft, across channels", TU_CONV_FFT, cost, forward,
                                         filter_gradient,        TU_FFT_NOISE};
