/* Where the ratio is simple, the filter repeats after a short period, and the work is a matrix
 * product with a row for each period. Any other ratio goes between the rows of a fine table. */
#include "op/resample/rate.h"

#include <math.h>
#include <string.h>

#include "core/tape.h"
#include "core/threads.h"
#include "kernel/dots.h"
#include "op/cast.h"
#include "op/resample/sinc.h"

enum {
    MOST_RATIO = 1 << 14,
    MOST_PANEL_WEIGHTS = 1 << 19,
    SAMPLES_PER_TASK = 1 << 15,
    LEAST_PERIODS = 12, /* What the kernels take at once divides this. */
};

static bool is_whole(double rate)
{
    return rate == floor(rate) && rate <= INT32_MAX;
}

static double common_divisor(double a, double b)
{
    return b == 0 ? a : common_divisor(b, fmod(a, b));
}

int64_t tu_rate_change_length(const tu_rate_change *change, int64_t count)
{
    if (!is_whole(change->from) || !is_whole(change->to))
        return (int64_t)ceil((double)count * change->to / change->from * (1 - 1e-15));
    const int64_t down = (int64_t)change->from;
    const int64_t up = (int64_t)change->to;
    return count / down * up + tu_ceil_div(count % down * up, down);
}

bool tu_plan_rate_change(const tu_shape *shape, int axis, double from, double to,
                         tu_rate_change *change)
{
    if (from > to * MOST_RATIO || to > from * MOST_RATIO)
        return tu_fail("the rates %g and %g differ by more than a factor of %d; go in two steps",
                       from, to, MOST_RATIO);
    const int64_t count = shape->dim[axis];
    const double length = (double)count * to / from;
    if (length > 0x1p52)
        return tu_fail("a sound cannot be %g samples long", length);
    const double divisor = is_whole(from) && is_whole(to) ? common_divisor(from, to) : 1;
    *change = (tu_rate_change){axis, from / divisor, to / divisor, count};
    change->length = tu_rate_change_length(change, count);
    return true;
}

static double stretch_of(const tu_rate_change *change)
{
    return fmax(change->from / change->to, 1);
}

static double place_of(const tu_rate_change *change, int64_t output)
{
    return (double)output * change->from / change->to;
}

/* It goes beyond the ends, and has the samples that a panel multiplies by 0: they may be NaN. */
static tu_range span_of(const tu_rate_change *change, tu_range outputs)
{
    const int64_t half = tu_sinc_taps(stretch_of(change)) / 2;
    return (tu_range){(int64_t)place_of(change, outputs.begin - TU_PANEL_WIDTH) - half - 1,
                      (int64_t)place_of(change, outputs.end + TU_PANEL_WIDTH) + half + 3};
}

tu_range tu_rate_change_reads(const tu_rate_change *change, tu_range outputs)
{
    if (change->from == change->to)
        return outputs;
    const tu_range span = span_of(change, outputs);
    return (tu_range){tu_max(span.begin, 0), tu_min(span.end, change->old_length)};
}

/* Both tensors are taken as [outer][time][inner] of real numbers. */
typedef struct {
    tu_rate_change change;
    tu_range held; /* The old samples that `in` has, */
    tu_range made; /* and the new ones of `out`. */
    double gain;
    const tu_tensor *in;
    tu_tensor *out;
    int64_t inner;
    int64_t item;
    tu_sinc sinc;
    const char *table;
    int64_t taps;
    int64_t block; /* The new samples of a task. */
    int64_t blocks;
    const tu_dots_loops *loops;
} job;

/* Part of one channel, from the old sample `first` on. */
typedef struct {
    char *values;
    int64_t first;
} line;

static void load_line(const job *self, const char *channel, tu_range span, char *values)
{
    const int64_t begin = tu_clamp(self->held.begin, span.begin, span.end) - span.begin;
    const int64_t end = tu_clamp(self->held.end, span.begin, span.end) - span.begin;
    const int64_t shift = span.begin - self->held.begin;
    const int64_t inner = self->inner;
    const double gain = self->gain;
    memset(values, 0, (size_t)(begin * self->item));
    memset(values + end * self->item, 0, (size_t)((tu_range_length(span) - end) * self->item));
    if (inner == 1 && gain == 1 && begin < end) {
        memcpy(values + begin * self->item, channel + (begin + shift) * self->item,
               (size_t)((end - begin) * self->item));
    } else if (self->sinc.dtype == TU_F32) {
        for (int64_t i = begin; i < end; i++)
            ((float *)values)[i] = (float)gain * ((const float *)channel)[(i + shift) * inner];
    } else {
        for (int64_t i = begin; i < end; i++)
            ((double *)values)[i] = gain * ((const double *)channel)[(i + shift) * inner];
    }
}

/* The taps for a place between this old sample and the next. */
static const char *under_taps(const job *self, line in, int64_t sample)
{
    return in.values + (sample + 1 - self->taps / 2 - in.first) * self->item;
}

/* `outputs` are whole periods. The last panel of each reaches into the next, and so goes first. */
static void filter_by_panels(const job *self, line in, tu_range outputs, char *out)
{
    const int64_t phases = self->sinc.phases;
    const int64_t period = self->sinc.period;
    const int64_t depth = tu_sinc_panel_depth(&self->sinc);
    for (int64_t i = (phases - 1) / TU_PANEL_WIDTH * TU_PANEL_WIDTH; i >= 0; i -= TU_PANEL_WIDTH) {
        const int64_t sample = outputs.begin / phases * period + i * period / phases;
        self->loops->by_panel(&(tu_panel_product){
            self->table + i * depth * self->item, depth, under_taps(self, in, sample), period,
            tu_range_length(outputs) / phases, out + i * self->item, phases});
    }
}

static void filter_between_rows(const job *self, line in, tu_range outputs, char *out)
{
    for (int64_t i = outputs.begin; i < outputs.end; i++) {
        const double place = place_of(&self->change, i);
        const int64_t sample = (int64_t)place;
        const double fine = (place - (double)sample) * (double)self->sinc.phases;
        const int64_t phase = tu_min((int64_t)fine, self->sinc.phases - 1);
        const double later = fine - (double)phase;
        double sums[2];
        self->loops->by_two_rows(under_taps(self, in, sample),
                                 self->table + phase * self->taps * self->item, self->taps, sums);
        const double value = (1 - later) * sums[0] + later * sums[1];
        if (self->sinc.dtype == TU_F32)
            ((float *)out)[i - outputs.begin] = (float)value;
        else
            ((double *)out)[i - outputs.begin] = value;
    }
}

static void store_line(const job *self, const char *values, int64_t count, char *channel)
{
    const int64_t inner = self->inner;
    if (inner == 1) {
        memcpy(channel, values, (size_t)(count * self->item));
    } else if (self->sinc.dtype == TU_F32) {
        for (int64_t i = 0; i < count; i++)
            ((float *)channel)[i * inner] = ((const float *)values)[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            ((double *)channel)[i * inner] = ((const double *)values)[i];
    }
}

/* The new samples that are computed together. */
static int64_t unit_of(const job *self)
{
    return self->sinc.period ? self->sinc.phases : 1;
}

static bool run_task(void *context, int64_t index)
{
    const job *self = context;
    const int64_t outer = index / self->blocks;
    const int64_t unit = unit_of(self);
    const int64_t begin = self->made.begin / unit * unit + index % self->blocks * self->block;
    const tu_range kept = {tu_max(begin, self->made.begin),
                           tu_min(begin + self->block, self->made.end)};
    const tu_range outputs = {begin, tu_round_up(kept.end, unit)};
    const tu_range span = span_of(&self->change, outputs);
    const line in = {tu_scratch((size_t)(tu_range_length(span) * self->item)), span.begin};
    char *out = tu_scratch((size_t)((tu_range_length(outputs) + TU_PANEL_WIDTH) * self->item));
    if (!in.values || !out)
        return false;
    const int64_t frame = self->inner * self->item;
    const char *from = (const char *)self->in->data + outer * tu_range_length(self->held) * frame;
    char *to = (char *)self->out->data +
               (outer * tu_range_length(self->made) + kept.begin - self->made.begin) * frame;
    for (int64_t at = 0; at < frame; at += self->item) {
        load_line(self, from + at, span, in.values);
        (self->sinc.period ? filter_by_panels : filter_between_rows)(self, in, outputs, out);
        store_line(self, out + (kept.begin - begin) * self->item, tu_range_length(kept), to + at);
    }
    return true;
}

static tu_sinc filter_for(const tu_rate_change *change, tu_dtype dtype)
{
    const double stretch = stretch_of(change);
    if (is_whole(change->from) && is_whole(change->to)) {
        /* A short period is repeated until it fills its panels. */
        const double repeats = change->to < 2 * TU_PANEL_WIDTH
                                   ? TU_PANEL_WIDTH / common_divisor(change->to, TU_PANEL_WIDTH)
                                   : 1;
        const tu_sinc panels = {stretch, (int64_t)(change->to * repeats),
                                (int64_t)(change->from * repeats), dtype};
        if (tu_sinc_weights(&panels) <= MOST_PANEL_WEIGHTS)
            return panels;
    }
    return (tu_sinc){stretch, tu_sinc_fine_phases(stretch), 0, dtype};
}

static bool choose_table(job *self)
{
    self->sinc = filter_for(&self->change, tu_real_dtype(self->in->dtype));
    self->taps = tu_sinc_taps(self->sinc.stretch);
    self->block = tu_round_up((int64_t)ceil(SAMPLES_PER_TASK / self->sinc.stretch),
                              LEAST_PERIODS * unit_of(self));
    self->blocks =
        tu_ceil_div(tu_range_length(self->made) + self->made.begin % unit_of(self), self->block);
    self->loops = self->sinc.dtype == TU_F32 ? &tu_dots_kernel()->f32 : &tu_dots_kernel()->f64;
    self->table = tu_sinc_table(&self->sinc);
    return self->table;
}

/* For a job that is filled in as far as `in`. */
static tu_tensor *run_job(job self)
{
    const int axis = self.change.axis;
    tu_shape shape = self.in->shape;
    shape.dim[axis] = tu_range_length(self.made);
    self.out = tu_tensor_new(self.in->dtype, &shape);
    if (!self.out || self.out->count == 0)
        return self.out;
    if (!choose_table(&self))
        return NULL;
    self.item = (int64_t)tu_dtype_size(self.sinc.dtype);
    self.inner = tu_shape_product(&shape, axis + 1, shape.rank) << tu_is_complex(self.in->dtype);
    return tu_parallel_for(tu_shape_product(&shape, 0, axis) * self.blocks, run_task, &self)
               ? self.out
               : NULL;
}

/* The way back has the same filter in time, and so is the adjoint but for a factor. */
static bool rate_backward(const tu_backward *step, tu_tensor **dx)
{
    const job *forward = step->saved;
    const tu_rate_change *there = &forward->change;
    const tu_rate_change back = {there->axis, there->to, there->from, there->length,
                                 there->old_length};
    dx[0] = run_job((job){back, forward->made, forward->held, there->to / there->from, step->dy});
    return dx[0];
}

tu_tensor *tu_change_rate(tu_tensor *x, const tu_rate_change *change, const tu_slab *slab)
{
    if (change->from == change->to)
        return tu_convert(x, tu_result_dtype(x->dtype));
    tu_tensor *in = tu_convert(x, tu_compute_dtype(x->dtype));
    if (!in)
        return NULL;
    job self = {*change, {0, change->old_length}, {0, change->length}, 1, in};
    if (slab && change->axis < slab->output.rank) {
        self.held = slab->input.along[change->axis];
        self.made = slab->output.along[change->axis];
    }
    const tu_operation operation = {"tresample",    rate_backward,      TU_INPUTS(in),
                                    TU_SAVED(self), .unread_inputs = 1, .is_output_unread = true};
    return tu_convert(tu_tape_record(run_job(self), &operation), tu_result_dtype(x->dtype));
}
