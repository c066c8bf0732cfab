/* What stages tell that bears on both the rate and the space. */
#include "call/axis_fields.h"

#include <math.h>

#include "call/axis_notes.h"

tu_tensor *tu_tell_resampled(const tu_call *call, const tu_field *field, tu_tensor *result,
                             const double *steps, const double *origins)
{
    if (!call->axes || !result)
        return result;
    const tu_space old = tu_field_space(call, field);
    const tu_space space = tu_space_resampled(&old, steps, origins);
    double all_steps[TU_MAX_RANK];
    tu_unit_steps(all_steps);
    for (int axis = 0; axis < old.rank; axis++)
        all_steps[axis] = isnan(steps[axis]) ? 0 : fabs(steps[axis]);
    return tu_note_time_steps(call, field, tu_tell_space(call, field, result, &space), all_steps);
}

/* Steps do not say where an axis starts, unless it is as it was. */
static tu_space stepped(const tu_call *call, const tu_field *field, const tu_shape *result,
                        const double *steps)
{
    tu_space space = tu_field_space(call, field);
    const bool keeps_rank = result->rank == space.rank;
    unsigned gone = 0;
    for (int axis = 0, place = 0; axis < space.rank; axis++) {
        if (steps[axis] == 0) {
            gone |= (unsigned)!keeps_rank << axis;
            place += keeps_rank;
            continue;
        }
        const bool is_as_long =
            place < result->rank && result->dim[place++] == field->tensor->shape.dim[axis];
        space = tu_space_along(&space, axis, steps[axis],
                               steps[axis] == 1 && (is_as_long || call->slab) ? 0 : NAN);
    }
    return tu_space_reduced(&space, gone);
}

tu_tensor *tu_tell_steps(const tu_call *call, const tu_field *field, tu_tensor *result,
                         const double steps[TU_MAX_RANK])
{
    if (!call->axes || !result)
        return result;
    const tu_space space = stepped(call, field, &result->shape, steps);
    return tu_note_time_steps(call, field, tu_note_space(call, field, result, &space), steps);
}

/* Where the middle of the first window lies on an axis of this length; NaN if that is unknown. */
static double first_centre(const tu_window_spec *windows, int axis, int64_t length)
{
    const int64_t window = windows->axes[axis].window;
    tu_window_axis fitted;
    if (window == 0 || !tu_window_fit(windows, axis, length, window, &fitted))
        return NAN;
    return (double)(tu_window_extent(&fitted) - 1) / 2 - (double)fitted.before;
}

/* A transposed call's windows lie on its output, of which a slab has only a part. */
static double spread_origin(const tu_call *call, const tu_window_spec *windows, int axis,
                            int64_t made)
{
    const tu_window_axis *own = &windows->axes[axis];
    if (own->size == 0 && call->slab && windows->pad == TU_PAD_SAME)
        return NAN;
    const int64_t length = own->size > 0 ? own->size : call->slab ? INT32_MAX : made;
    return -first_centre(windows, axis, length) / (double)own->stride;
}

static tu_space windowed(const tu_call *call, const tu_field *field, const tu_shape *result,
                         const tu_axes *axes, const tu_window_spec *windows, bool is_transposed)
{
    const tu_shape *whole = call->slab ? &call->slab->whole : &field->tensor->shape;
    tu_space space = tu_field_space(call, field);
    for (int i = 0; i < axes->spatial_count; i++) {
        const int axis = axes->spatial[i];
        const double stride = (double)windows->axes[i].stride;
        space = is_transposed ? tu_space_along(&space, axis, 1 / stride,
                                               spread_origin(call, windows, i, result->dim[axis]))
                              : tu_space_along(&space, axis, stride,
                                               first_centre(windows, i, whole->dim[axis]));
    }
    /* What was mixed as channels is no longer the axis that it was. */
    const int channel = axes->channel;
    if (channel >= 0 && space.layout[channel] != 'c' &&
        (!call->slab || channel >= call->slab->output.rank) &&
        result->dim[channel] != whole->dim[channel]) {
        space = tu_space_reduced(&space, 1U << channel);
        space = tu_space_expanded(&space, channel);
    }
    return result->rank == space.rank + 1 ? tu_space_expanded(&space, space.rank) : space;
}

tu_tensor *tu_tell_windows(const tu_call *call, const tu_field *field, tu_tensor *result,
                           const tu_axes *layout, int spatial_count, const tu_window_spec *windows,
                           bool is_transposed)
{
    tu_axes axes;
    if (!call->axes || !result || !tu_axes_of(&field->tensor->shape, layout, spatial_count, &axes))
        return result;
    double steps[TU_MAX_RANK];
    tu_unit_steps(steps);
    for (int i = 0; i < axes.spatial_count; i++) {
        const double stride = (double)windows->axes[i].stride;
        steps[axes.spatial[i]] = is_transposed ? 1 / stride : stride;
    }
    const tu_space space = windowed(call, field, &result->shape, &axes, windows, is_transposed);
    return tu_note_time_steps(call, field, tu_note_space(call, field, result, &space), steps);
}
