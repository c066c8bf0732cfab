/* Fields that describe the axes of other fields are right after every stage, or gone. They are a
 * sound's `rate`, and `bin_hz`, which a spectrum has in its place.
 *
 * The driver runs each `map` through here, and the stage tells what it did to the axes of each
 * field that it replaces. If it does not, they count as lost. */
#ifndef TU_CALL_AXIS_FIELDS_H
#define TU_CALL_AXIS_FIELDS_H

#include "call/tool.h"
#include "core/sound.h"
#include "op/window.h"

/* Calls the hook, unless an operand has another rate than the record. */
bool tu_map_with_axis_fields(tu_record_hook *hook, const tu_call *call, tu_record *record);

/* The field's axes stay in their places. Along each, so many old positions lie between two new
 * ones; 0 if it is gone. Like those below, it takes a NULL result, and returns the result. */
tu_tensor *tu_tell_steps(const tu_call *call, const tu_field *field, tu_tensor *result,
                         const double steps[TU_MAX_RANK]);

/* Windows have slid along the spatial axes, or been spread along them by a transposed call. */
tu_tensor *tu_tell_windows(const tu_call *call, const tu_field *field, tu_tensor *result,
                           const tu_axes *layout, int spatial_count, const tu_window_spec *windows,
                           bool is_transposed);

/* One axis has gone from a signal of so many points to its frequencies, or back. */
tu_tensor *tu_tell_transform(const tu_call *call, const tu_field *field, tu_tensor *result,
                             int axis, int64_t points, bool is_inverse);

/* For a stage that follows time by itself: the field's timing, valid until the next call, which
 * it changes if it replaces the field. NULL if the record has none. */
tu_timing *tu_field_timing(const tu_call *call, const char *name, bool is_replaced);

/* Fails if the parameter was read from a sound of another rate than the record's, or than that of
 * another which the stage has used. */
bool tu_check_param_rate(const tu_call *call, const char *name);

/* Fails if both records have a rate, and not the same. `source` is where the second is from. */
bool tu_check_same_rate(const tu_record *record, const tu_record *other, const char *source);

/* Notes the rate, which may be NULL, of a parameter that the stage has just loaded. */
bool tu_note_param_rate(tu_stage *stage, const char *name, const tu_field *rate);

#endif
