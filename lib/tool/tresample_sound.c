/* tresample --rate. */
#include "call/axis_fields.h"
#include "call/own_rate.h"
#include "op/resample/rate.h"
#include "tool/padded.h"
#include "tool/tresample.h"
#include "tool/window_options.h"

static bool find_time(const tresample *self, const tu_record *record, const tu_tensor *whole,
                      int *axis)
{
    if (self->has_axis)
        return tu_shape_axis(&whole->shape, self->axis, axis);
    if (tu_record_get(record, "bin_hz"))
        return tu_fail("this is a spectrogram; resample the sound, or name time with --axis");
    const tu_space space = tu_record_space(record, whole);
    *axis = tu_space_axis(&space, 't');
    if (*axis < 0)
        *axis = tu_time_axis(&whole->shape, &tu_record_rate(record)->shape);
    return *axis >= 0 || tu_fail("a scalar is no sound");
}

static bool resolve(const tu_call *call, const tu_record *record, const tu_field *field,
                    tu_rate_change *change)
{
    const tresample *self = call->state;
    const tu_tensor *rates = tu_record_rate(record);
    if (!rates)
        return tu_fail("--rate needs the input's rate, and it has none; set one, as with "
                       "tmath 'rate = 44100'");
    const tu_tensor whole = tu_whole_input(call, field);
    if (whole.dtype == TU_TEXT)
        return tu_fail("text cannot be resampled");
    double rate = 0;
    int axis = 0;
    return tu_common_rate(rates, &rate) && find_time(self, record, &whole, &axis) &&
           tu_plan_rate_change(&whole.shape, axis, rate, self->rate, change);
}

static tu_tensor *resample(const tu_call *call, const tu_record *record, const tu_field *field)
{
    tu_rate_change change;
    if (!resolve(call, record, field, &change))
        return NULL;
    tu_tensor *x = field->tensor;
    tu_tensor *y = change.from == change.to
                       ? x
                       : tu_tresample_restore(tu_change_rate(x, &change, call->slab), x->dtype);
    const tu_space old = tu_field_space(call, field);
    const tu_space space = tu_space_along(&old, change.axis, change.from / change.to, 0);
    return tu_tell_space(call, field, y, &space);
}

static int64_t new_length(const void *context, int64_t length)
{
    const tu_rate_change *change = context;
    return tu_rate_change_length(change, tu_clamp(length, 0, change->old_length));
}

static bool follow_padding(const tu_call *call, tu_record *record, const char *name)
{
    tu_rate_change change;
    return !tu_padded_shapes(record, name) ||
           (resolve(call, record, tu_record_field(record, name), &change) &&
            tu_follow_padded(record, name, &(tu_length_change){change.axis, new_length, &change}));
}

static bool map(const tu_call *call, tu_record *record)
{
    tu_words names;
    if (!tu_call_fields(call, record, &names))
        return false;
    const tu_field *other = tu_record_rate(record) ? tu_sound_left_out(call, record, &names) : NULL;
    if (other)
        return tu_fail("field '%s' would keep the old rate; name it too with -f, or drop it",
                       other->name);
    for (size_t i = 0; i < names.count; i++) {
        if (!follow_padding(call, record, names.items[i]))
            return false;
    }
    if (!tu_map_named_fields(call, record, &names, resample))
        return false;
    const tu_tensor *old = tu_record_rate(record);
    tu_tensor *rates = old ? tu_tensor_new(TU_F64, &old->shape) : NULL;
    for (int64_t i = 0; rates && i < rates->count; i++)
        ((double *)rates->data)[i] = ((const tresample *)call->state)->rate;
    return !old || (rates && tu_record_set(record, "rate", tu_scaled_hertz(rates, 1, 1, true)));
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    tu_rate_change change;
    if (!resolve(call, record, field, &change))
        return false;
    tu_shape shape = field->tensor->shape;
    shape.dim[change.axis] = change.length;
    int64_t bytes = 0;
    if (!tu_shape_bytes(&shape, 1, &bytes))
        return false;
    /* However many channels there are, a slab is longer than the filter. */
    const tu_range middle = {change.length / 2, change.length / 2 + 1};
    const int64_t least = tu_range_length(tu_rate_change_reads(&change, middle)) *
                          tu_shape_product(&shape, change.axis + 1, shape.rank);
    const int64_t inputs = tu_max(TU_SLAB_SIZE / (int64_t)field->tensor->item_size, least);
    const double outputs = (double)inputs * fmin(change.to / change.from, 1);
    *cuts = tu_cuts_of(&shape, (int64_t)ceil(outputs), shape.rank - 1 - change.axis);
    return true;
}

static bool input_needed(const tu_call *call, const tu_record *record, tu_slab *slab)
{
    const tu_field *field = tu_cut_field(call, record);
    tu_rate_change change;
    if (!field || !resolve(call, record, field, &change))
        return false;
    if (change.axis < slab->output.rank)
        slab->input.along[change.axis] =
            tu_rate_change_reads(&change, slab->output.along[change.axis]);
    return true;
}

const tu_hooks tu_tresample_sound = {
    .map = map, .plan_slabs = plan_slabs, .input_needed = input_needed, .has_gradient = true};
