/* tfft --stft. */
#include <inttypes.h>
#include <math.h>

#include "call/own_rate.h"
#include "core/element.h"
#include "core/sound.h"
#include "core/space.h"
#include "op/fft/stft.h"
#include "tool/padded.h"
#include "tool/tfft.h"
#include "tool/window_options.h"

enum { MOST_POINTS = 1 << 28, MOST_BANDS = 1 << 16, SLAB_POINTS = 1 << 18 };

static const tu_shape *batch_of(const tu_record *record)
{
    const tu_field *rate = tu_rate_field(record);
    return rate ? &rate->tensor->shape : NULL;
}

/* A spectrogram's bin_hz, or NULL. */
static const tu_tensor *bin_hertz(const tu_record *record)
{
    const tu_tensor *bins = tu_record_get(record, "bin_hz");
    return bins && bins->dtype == TU_F64 && bins->count > 0 && !tu_is_deferred(bins) ? bins : NULL;
}

/* The way there */

static int likely_time(const tu_record *record, const tu_tensor *whole)
{
    const tu_shape *shape = &whole->shape;
    const tu_space space = tu_record_space(record, whole);
    if (tu_space_axis(&space, 't') >= 0)
        return tu_space_axis(&space, 't');
    if (tu_record_rate(record))
        return tu_time_axis(shape, batch_of(record));
    const int last = shape->rank - 1;
    return last - (last > 0 && shape->dim[last] <= TU_FEW_CHANNELS);
}

static bool plan_bands(const tfft *self, const tu_record *record, tu_mel_bands *mel)
{
    if (!tu_record_rate(record))
        return tu_fail("--mel needs the sound's rate, and it has none; set one, as with "
                       "tmath 'rate = 16000'");
    if (!tu_common_rate(tu_record_rate(record), &mel->rate))
        return false;
    mel->count = self->bands;
    mel->low = self->band_range.count ? self->band_range.items[0] : 0;
    mel->high = self->band_range.count ? self->band_range.items[1] : mel->rate / 2;
    return mel->high <= mel->rate / 2 ||
           tu_fail("--mel-range goes up to %g Hz, but a sound at the rate %g ends at %g", mel->high,
                   mel->rate, mel->rate / 2);
}

static bool plan_forward(const tfft *self, const tu_record *record, const tu_tensor *whole,
                         tu_stft_plan *plan)
{
    if (tu_is_complex(whole->dtype))
        return tu_fail("--stft takes real numbers, not %s, unless with --inverse",
                       tu_dtype_name(whole->dtype));
    if (!tu_shape_axis(&whole->shape,
                       self->axes.count ? self->axes.items[0] : likely_time(record, whole),
                       &plan->axis))
        return false;
    plan->samples = whole->shape.dim[plan->axis];
    plan->frames = tu_stft_frames(plan, plan->samples);
    return (plan->frames > 0 || tu_fail("an empty signal has no frames of an odd length")) &&
           (!self->bands || plan_bands(self, record, &plan->mel));
}

/* The way back */

static bool find_frames(const tfft *self, const tu_record *record, const tu_shape *shape, int *axis)
{
    const int64_t bins = self->points / 2 + 1;
    int named = -1;
    if (self->axes.count && !tu_shape_axis(shape, self->axes.items[0], &named))
        return false;
    int found = 0;
    for (int i = named < 0 ? tu_batch_rank(shape, batch_of(record)) : 0; i + 1 < shape->rank; i++) {
        if (shape->dim[i + 1] == bins && (named < 0 || named == i)) {
            *axis = i;
            found++;
        }
    }
    if (found == 0)
        return tu_fail("--stft %" PRId64 " has %" PRId64 " frequencies after the axis of frames, "
                       "but the input is %s",
                       self->points, bins, TU_SHAPE_TEXT(shape));
    return found == 1 || tu_fail("which axis of %s counts the frames is in doubt; name it with "
                                 "--axes",
                                 TU_SHAPE_TEXT(shape));
}

/* A spectrogram's fields tell its hop. */
static bool settle_hop(const tfft *self, const tu_record *record, tu_stft_plan *plan)
{
    const tu_tensor *rate = tu_record_rate(record);
    const tu_tensor *bins = bin_hertz(record);
    if (rate && bins) {
        const double hop = tu_real_at(bins, 0) * (double)plan->points / tu_real_at(rate, 0);
        if (!self->hop && hop >= 0.5 && hop <= MOST_POINTS)
            plan->hop = llround(hop);
        if (!(fabs(hop - (double)plan->hop) <= 1e-6 * hop))
            return tu_fail("by rate and bin_hz, frames of %" PRId64 " are %g apart, not %" PRId64
                           "; give the --stft and --hop that made them, or drop rate",
                           plan->points, hop, plan->hop);
    }
    return plan->hop < plan->points ||
           tu_fail("frames that do not overlap cannot give the signal back; --hop must be less "
                   "than --stft");
}

static bool plan_inverse(const tfft *self, const tu_record *record, const tu_tensor *whole,
                         tu_stft_plan *plan)
{
    if (!find_frames(self, record, &whole->shape, &plan->axis) || !settle_hop(self, record, plan))
        return false;
    plan->frames = whole->shape.dim[plan->axis];
    plan->samples =
        self->fft.lengths[0] > 0 ? self->fft.lengths[0] : tu_stft_samples(plan, plan->frames);
    return true;
}

/* The stage */

static bool resolve(const tu_call *call, const tu_record *record, const tu_field *field,
                    tu_stft_plan *plan)
{
    const tfft *self = call->state;
    const tu_tensor whole = tu_whole_input(call, field);
    *plan = (tu_stft_plan){0, self->points, self->hop ? self->hop : tu_max(self->points / 4, 1),
                           self->fft.norm, self->fft.is_inverse};
    return (plan->is_inverse ? plan_inverse : plan_forward)(self, record, &whole, plan);
}

static tu_tensor *transform(const tu_call *call, const tu_record *record, const tu_field *field)
{
    tu_stft_plan plan;
    return resolve(call, record, field, &plan) ? tu_stft(field->tensor, &plan, call->slab) : NULL;
}

/* Whether the record's rate or bin_hz is meant for the plan's axis, and for no field that stays. */
static bool is_timed(const tu_call *call, const tu_record *record, const tu_words *names,
                     const tu_stft_plan *plan)
{
    if (!tu_rate_field(record) || tu_sound_left_out(call, record, names))
        return false;
    const tu_tensor whole = tu_whole_input(call, tu_record_field(record, names->items[0]));
    return plan->is_inverse || (tu_record_rate(record) && !bin_hertz(record) &&
                                plan->axis == likely_time(record, &whole));
}

static bool set_timing(tu_record *record, const tu_stft_plan *plan)
{
    const tu_tensor *rate = tu_record_rate(record);
    const tu_tensor *bins = bin_hertz(record);
    const double hop = (double)plan->hop;
    const double points = (double)plan->points;
    if (plan->is_inverse)
        return tu_record_set(record, "rate",
                             tu_scaled_hertz(bins ? bins : rate, bins ? points : hop, 1, true)) &&
               tu_record_remove(record, "bin_hz");
    return tu_record_set(record, "rate", tu_scaled_hertz(rate, 1, hop, true)) &&
           (plan->mel.count ||
            tu_record_set(record, "bin_hz", tu_scaled_hertz(rate, 1, points, false)));
}

static int64_t new_length(const void *context, int64_t length)
{
    const tu_stft_plan *plan = context;
    if (!plan->is_inverse)
        return tu_stft_frames(plan, tu_clamp(length, 0, plan->samples));
    return tu_min(tu_stft_samples(plan, tu_min(length, plan->frames)), plan->samples);
}

static bool follow_padding(const tu_call *call, tu_record *record, const char *name)
{
    tu_stft_plan plan;
    if (!tu_padded_shapes(record, name))
        return true;
    if (!resolve(call, record, tu_record_field(record, name), &plan))
        return false;
    const int64_t bins = plan.mel.count ? plan.mel.count : plan.points / 2 + 1;
    return tu_follow_padded(record, name,
                            &(tu_length_change){plan.axis, new_length, &plan,
                                                plan.is_inverse ? 0 : bins, plan.is_inverse});
}

static bool map(const tu_call *call, tu_record *record)
{
    tu_words names;
    if (!tu_call_fields(call, record, &names))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        if (!follow_padding(call, record, names.items[i]))
            return false;
    }
    if (!tu_rate_field(record) || names.count == 0)
        return tu_map_named_fields(call, record, &names, transform);
    tu_stft_plan plan;
    if (!resolve(call, record, tu_record_field(record, names.items[0]), &plan))
        return false;
    const bool keeps_time = is_timed(call, record, &names, &plan);
    if (!tu_map_named_fields(call, record, &names, transform) ||
        (keeps_time && !set_timing(record, &plan)))
        return false;
    /* A rate below 1 would not be followed any further. */
    return (keeps_time && tu_record_rate(record)) ||
           (tu_record_remove(record, "rate") && tu_record_remove(record, "bin_hz"));
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    tu_stft_plan plan;
    if (!resolve(call, record, field, &plan))
        return false;
    /* The result, with the points that are worked on for each of its frames or samples. */
    tu_shape shape = field->tensor->shape;
    int64_t points = tu_max(plan.points, plan.hop);
    shape.dim[plan.axis] = plan.is_inverse ? plan.samples : plan.frames;
    if (plan.is_inverse) {
        tu_shape_remove(&shape, plan.axis + 1);
        points = tu_ceil_div(plan.points, plan.hop);
    }
    int64_t bytes = 0;
    if (!tu_shape_bytes(&shape, 1, &bytes))
        return false;
    const int64_t channels = tu_shape_product(&shape, plan.axis + 1, shape.rank);
    const int64_t least = plan.is_inverse ? 4 * plan.points * channels : 1;
    if (bytes > 0)
        *cuts = tu_cuts_of(&shape, tu_max(SLAB_POINTS / points, least), shape.rank - 1 - plan.axis);
    return true;
}

static bool input_needed(const tu_call *call, const tu_record *record, tu_slab *slab)
{
    const tu_field *field = tu_cut_field(call, record);
    tu_stft_plan plan;
    if (!field || !resolve(call, record, field, &plan))
        return false;
    if (plan.axis < slab->output.rank)
        slab->input.along[plan.axis] = tu_stft_reads(&plan, slab->output.along[plan.axis]);
    return true;
}

static bool check_bands(const tfft *self)
{
    const tu_reals *range = &self->band_range;
    if (self->bands && self->fft.is_inverse)
        return tu_fail_usage("--mel has no inverse, since its bands keep no phase");
    if (self->bands > MOST_BANDS)
        return tu_fail_usage("--mel can be at most %d", MOST_BANDS);
    if (range->count && !self->bands)
        return tu_fail_usage("--mel-range needs --mel M");
    return range->count == 0 ||
           (range->count == 2 && range->items[0] >= 0 && range->items[0] < range->items[1]) ||
           tu_fail_usage("--mel-range takes two frequencies from 0 up, the lower one first");
}

bool tu_tfft_setup_frames(tu_stage *stage)
{
    const tfft *self = stage->state;
    if (!self->points)
        return !(self->hop || self->bands || self->band_range.count) ||
               tu_fail_usage("--hop, --mel and --mel-range need --stft N");
    if (self->points < 2 || self->points > MOST_POINTS || self->hop > MOST_POINTS)
        return tu_fail_usage("--stft must be at least 2, and it and --hop at most %d", MOST_POINTS);
    if (self->fft.axis_count > 1)
        return tu_fail_usage("--stft works along one axis, not %d", self->fft.axis_count);
    if (self->lengths.count && !self->fft.is_inverse)
        return tu_fail_usage("with --stft, --length is for --inverse; cut the signal with tmath");
    stage->hooks.map = map;
    stage->hooks.plan_slabs = plan_slabs;
    stage->hooks.input_needed = input_needed;
    return check_bands(self);
}
