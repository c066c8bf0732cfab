#include "tool/tfft.h"

#include <inttypes.h>
#include <math.h>

#include "call/axis_fields.h"
#include "call/stage.h"
#include "core/sound.h"
#include "tool/registry.h"

#define AT(member) offsetof(tfft, member)

static const tu_option options[] = {
    {"axes", TU_OPTION_INTS, AT(axes), "A,...",
     "The axes to transform; -1 is the last. Default: the last axis, or the last K if --length has "
     "K values."},
    {"inverse", TU_OPTION_FLAG, AT(fft.is_inverse), NULL,
     "Transform frequencies back into the signal."},
    {"real", TU_OPTION_FLAG, AT(fft.is_real), NULL,
     "The signal is real, and the last of the axes holds only the frequencies from 0 up."},
    {"length", TU_OPTION_INTS, AT(lengths), "N,...",
     "The signal's length on each axis; -1 keeps the input's. The input is cut to fit, or padded "
     "at its end with zeros."},
    {"norm", TU_OPTION_CHOICE, AT(fft.norm), "backward|ortho|forward",
     "Which direction divides by the number of points; with ortho, each divides by its root.",
     "backward"},
    {"stft", TU_OPTION_POSITIVE, AT(points), "N",
     "Transform frames of N samples, under a Hann window. The axis of time becomes two: the "
     "frames, and N / 2 + 1 frequencies."},
    {"hop", TU_OPTION_POSITIVE, AT(hop), "H",
     "The samples from one frame to the next. Default: N / 4, or for the inverse what the record's "
     "rate and bin_hz tell."},
    {"mel", TU_OPTION_POSITIVE, AT(bands), "M",
     "Give each frame's power in M mel bands. It needs the sound's rate."},
    {"mel-range", TU_OPTION_REALS, AT(band_range), "LO,HI",
     "The hertz that those bands cover. Default: from 0 to half the rate."},
    {0},
};

static const tu_example examples[] = {
    {"Take the spectrum of a picture", "tfft --real --axes 0,1 photos/camera.png -o spectrum.npy"},
    {"Get the picture back", "tfft --real --inverse --axes 0,1 spectrum.npy |\n"
                             "    tcast u8 --round nearest -o camera.png"},
    {"See a kernel's frequency response on a finer grid",
     "tfft --length 64,64 kernels/gaussian5.csv -o response.npy"},
    {"Draw the spectrogram of a rising tone",
     "echo 3e-4 | tmath 'x = sin(x * arange(4000) ** 2); rate = 8000' |\n"
     "    tfft --stft 256 --hop 32 | tshow -o rising.png"},
    {0},
};

static bool setup(tu_stage *stage)
{
    tfft *self = stage->state;
    const tu_ints *lengths = &self->lengths;
    const size_t count = self->axes.count ? self->axes.count : lengths->count + !lengths->count;
    if (count > TU_MAX_RANK)
        return tu_fail_usage("at most %d axes can be transformed, not %zu", TU_MAX_RANK, count);
    if (lengths->count > 1 && lengths->count != count)
        return tu_fail_usage("--length has %zu values, but --axes has %zu", lengths->count, count);
    self->fft.axis_count = (int)count;
    for (size_t i = 0; i < count; i++) {
        self->fft.axes[i] = self->axes.count ? self->axes.items[i] : (int64_t)i - (int64_t)count;
        if (lengths->count == 0)
            continue;
        const int64_t length = lengths->items[lengths->count == 1 ? 0 : i];
        if (length < 1 && length != -1)
            return tu_fail_usage("--length must be at least 1, or -1, not %" PRId64, length);
        self->fft.lengths[i] = length;
    }
    return tu_tfft_setup_frames(stage);
}

/* Transformed axes keep their letters, but have no spacing. */
static tu_tensor *tell_frequencies(const tu_call *call, const tu_field *field, tu_tensor *result,
                                   const tu_fft_options *fft)
{
    tu_space space = tu_field_space(call, field);
    for (int i = 0, axis = 0; result && i < fft->axis_count; i++) {
        if (tu_shape_axis(&result->shape, fft->axes[i], &axis))
            space = tu_space_along(&space, axis, NAN, NAN);
    }
    return tu_tell_space(call, field, result, &space);
}

/* The last axis is the default, but nobody means the channels of a sound. */
static bool check_default_axis(const tu_record *record, const tu_field *field)
{
    const tu_field *rate = tu_may_be_sound(field) ? tu_rate_field(record) : NULL;
    if (!rate)
        return true;
    const tu_shape *shape = &field->tensor->shape;
    const int time = tu_time_axis(shape, &rate->tensor->shape);
    return time == shape->rank - 1 || shape->dim[shape->rank - 1] > TU_FEW_CHANNELS ||
           tu_fail("the last axis of the sound %s holds its channels; name time with --axes %d",
                   TU_SHAPE_TEXT(shape), time);
}

static tu_tensor *transform(const tu_call *call, const tu_record *record, const tu_field *field)
{
    const tfft *self = call->state;
    const tu_fft_options fft = self->fft;
    if (self->axes.count == 0 && fft.axis_count == 1 && !check_default_axis(record, field))
        return NULL;
    tu_tensor *y = tell_frequencies(call, field, tu_fft(field->tensor, &fft), &fft);
    int axis = 0;
    if (!y || fft.axis_count > 1 || !tu_shape_axis(&y->shape, fft.axes[0], &axis))
        return y;
    const int64_t points =
        fft.lengths[0] > 0 ? fft.lengths[0] : (fft.is_inverse ? y : field->tensor)->shape.dim[axis];
    return tu_tell_transform(call, field, y, axis, points, fft.is_inverse);
}

static bool map(const tu_call *call, tu_record *record)
{
    return tu_map_fields(call, record, transform);
}

/* The axes from the first that is transformed are kept whole. */
static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    const tu_tensor *whole = field->tensor;
    const tu_fft_options *fft = &((const tfft *)call->state)->fft;
    int64_t first = whole->shape.rank;
    for (int i = 0; i < fft->axis_count; i++) {
        int axis = 0;
        if (!tu_shape_axis(&whole->shape, fft->axes[i], &axis))
            return false;
        first = tu_min(first, axis);
    }
    /* Which axis of a sound is time cannot be told from a slab. */
    if (!tu_rate_field(record))
        *cuts = tu_plan_elementwise(whole, whole->shape.rank - (int)first);
    return true;
}

const tu_tool tu_tfft_tool = {
    .name = "tfft",
    .summary = "discrete Fourier transforms over any axes",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tfft),
    .setup = setup,
    .hooks = {.map = map, .plan_slabs = plan_slabs, .has_gradient = true},
};
