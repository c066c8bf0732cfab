#include "core/sound.h"

#include <math.h>
#include <string.h>

#include "core/deferred.h"
#include "core/element.h"

int tu_batch_rank(const tu_shape *shape, const tu_shape *batch)
{
    const bool leads =
        batch && batch->rank < shape->rank &&
        memcmp(batch->dim, shape->dim, (size_t)batch->rank * sizeof *batch->dim) == 0;
    return leads ? batch->rank : 0;
}

int tu_time_axis(const tu_shape *shape, const tu_shape *batch)
{
    const int first = tu_batch_rank(shape, batch);
    if (shape->rank == first + 2 && shape->dim[first + 1] <= TU_FEW_CHANNELS)
        return first;
    int longest = -1;
    for (int axis = first; axis < shape->rank; axis++) {
        if (longest < 0 || shape->dim[axis] > shape->dim[longest])
            longest = axis;
    }
    return longest;
}

int64_t tu_time_length(const tu_shape *shape, const tu_shape *batch)
{
    return shape->rank > 0 ? shape->dim[tu_time_axis(shape, batch)] : 0;
}

tu_tensor *tu_record_rate(const tu_record *record)
{
    tu_tensor *rate = tu_record_get(record, "rate");
    if (!rate || rate->count == 0 || tu_is_deferred(rate) ||
        !(tu_is_integer(rate->dtype) || tu_is_float(rate->dtype)))
        return NULL;
    for (int64_t i = 0; i < rate->count; i++) {
        if (!isfinite(tu_real_at(rate, i)) || tu_real_at(rate, i) < 1)
            return NULL;
    }
    return rate;
}

bool tu_may_be_sound(const tu_field *field)
{
    return field->tensor->shape.rank > 0 && field->tensor->dtype != TU_TEXT &&
           tu_choice_index("rate|bin_hz|image|mask|masks|boxes", field->name) < 0;
}

bool tu_is_wave(const tu_record *record, const tu_field *field)
{
    const tu_tensor *rate = tu_record_rate(record);
    if (!rate || !tu_may_be_sound(field))
        return false;
    const tu_shape *shape = &field->tensor->shape;
    const int first = tu_batch_rank(shape, &rate->shape);
    int long_axes = 0;
    for (int axis = first; axis < shape->rank; axis++)
        long_axes += shape->dim[axis] > TU_FEW_CHANNELS;
    const int rank = shape->rank - first;
    if (rank > 3 || long_axes < 2)
        return rank <= 3;
    /* Only the main sound vouches for many channels or pieces. */
    const tu_tensor *x = tu_record_get(record, "x");
    return (!x || tu_shape_equal(&x->shape, shape)) &&
           (rank == 2 || tu_time_length(shape, &rate->shape) > TU_MOST_CHANNELS);
}

const tu_field *tu_rate_field(const tu_record *record)
{
    if (tu_record_rate(record))
        return tu_record_field(record, "rate");
    const tu_field *width = tu_record_field(record, "bin_hz");
    return width && width->tensor->dtype == TU_F64 && width->tensor->count > 0 &&
                   !tu_is_deferred(width->tensor)
               ? width
               : NULL;
}

const tu_field *tu_rate_of(const tu_record *record, const tu_field *field)
{
    return strcmp(field->name, "x") == 0 ? tu_rate_field(record) : NULL;
}

void tu_unit_steps(double steps[TU_MAX_RANK])
{
    for (int axis = 0; axis < TU_MAX_RANK; axis++)
        steps[axis] = 1;
}

tu_timing tu_timing_after(tu_timing timing, const tu_shape *shape, const double steps[TU_MAX_RANK])
{
    const int time = tu_time_axis(shape, timing.batch);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis == time ? steps[axis] == 0 : steps[axis] != 1)
            timing.state = TU_TIME_LOST;
    }
    timing.step *= time < 0 ? 1 : steps[time];
    return timing;
}
