/* Fields that describe the axes of other fields are right after every stage, or gone. They are a
 * sound's `rate`, or a spectrum's `bin_hz` in its place, and those of core/space.h.
 *
 * The driver runs each `map` through here, and the stage tells what it did to the axes of each
 * field that it replaces. If it does not, they count as lost. */
#ifndef TU_CALL_AXIS_FIELDS_H
#define TU_CALL_AXIS_FIELDS_H

#include "call/tool.h"
#include "core/sound.h"
#include "core/space.h"
#include "op/window.h"

/* Calls the hook, unless an operand has another rate than the record. */
bool tu_map_with_axis_fields(tu_record_hook *hook, const tu_call *call, tu_record *record);

/* The field's axes stay in their places. Along each, so many old positions lie between two new
 * ones; 0 if it is gone. Like those below, it takes a NULL result, and returns the result. */
tu_tensor *tu_tell_steps(const tu_call *call, const tu_field *field, tu_tensor *result,
                         const double steps[TU_MAX_RANK]);

/* Windows have slid along the spatial axes, or been spread along them by a transposed call. An
 * affine is kept if each axis of the spec has its `window` set; `size` may be set to the length of
 * a transposed call's whole output. */
tu_tensor *tu_tell_windows(const tu_call *call, const tu_field *field, tu_tensor *result,
                           const tu_axes *layout, int spatial_count, const tu_window_spec *windows,
                           bool is_transposed);

/* The space that a field came with, which may be unknown; a slab has that of the whole. */
tu_space tu_field_space(const tu_call *call, const tu_field *field);

/* The result has this space, whatever else is told. It says nothing of a sound's rate, and a record
 * that came without a space gains none. */
tu_tensor *tu_tell_space(const tu_call *call, const tu_field *field, tu_tensor *result,
                         const tu_space *space);

/* The result has the field's space if it has its shape. */
tu_tensor *tu_tell_space_kept(const tu_call *call, const tu_field *field, tu_tensor *result);

/* Its space has changed as by tu_space_resampled, and its rate by the same steps. */
tu_tensor *tu_tell_resampled(const tu_call *call, const tu_field *field, tu_tensor *result,
                             const double *steps, const double *origins);

/* For a sound's rate alone: one axis has gone from a signal of so many points to its frequencies,
 * or back. */
tu_tensor *tu_tell_transform(const tu_call *call, const tu_field *field, tu_tensor *result,
                             int axis, int64_t points, bool is_inverse);

/* For a stage that follows time by itself: the field's timing, valid until the next call, which
 * it changes if it replaces the field. NULL if the record has none. */
tu_timing *tu_field_timing(const tu_call *call, const char *name, bool is_replaced);

/* For a stage that follows spaces by itself, and lets its user set their fields: it runs its hook
 * through this, so that the record may gain a space. */
bool tu_map_setting_space(tu_record_hook *hook, const tu_call *call, tu_record *record);

/* Whether the functions below have anything to follow. */
bool tu_follows_space(const tu_call *call);

/* The space of a field as the stage has set it, or else of a field or parameter as it came. Any of
 * the space's own fields that the stage has set take effect first. */
bool tu_named_space(const tu_call *call, tu_record *record, const char *name, bool is_set,
                    tu_space *space);

/* The stage has set this field, which may be one of the space's own. The space may be NULL. */
bool tu_tell_named_space(const tu_call *call, const char *name, const tu_space *space);

/* Fails for one of the space's fields that the stage's work has put out of date. */
bool tu_check_space_field(const tu_call *call, const tu_record *record, const char *name);

/* Notes the space of a parameter that the stage has just loaded. */
bool tu_note_param_space(tu_stage *stage, const char *name, const tu_space *space);

/* Whether any parameter of the stage, or of a call around it, has one. */
bool tu_has_param_spaces(const tu_stage *stage);

/* Fails if the parameter was read from a sound of another rate than the record's, or than that of
 * another which the stage has used. */
bool tu_check_param_rate(const tu_call *call, const char *name);

/* Fails if both records have a rate, and not the same. `source` is where the second is from. */
bool tu_check_same_rate(const tu_record *record, const tu_record *other, const char *source);

/* Notes the rate, which may be NULL, of a parameter that the stage has just loaded. */
bool tu_note_param_rate(tu_stage *stage, const char *name, const tu_field *rate);

#endif
