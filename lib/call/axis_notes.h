/* The two halves of call/axis_fields.h, for its own files. */
#ifndef TU_CALL_AXIS_NOTES_H
#define TU_CALL_AXIS_NOTES_H

#include "call/axis_fields.h"

/* Of one call of a map. Either is NULL if there is nothing of its kind to follow. */
struct tu_axis_notes {
    struct tu_rate_notes *rate;
    struct tu_space_notes *space;
};

/* Calls the hook with notes on the rate, and then sets that right. */
bool tu_map_with_rate(tu_record_hook *hook, const tu_call *call, tu_record *record);

/* The half of tu_tell_steps that is for the rate. */
tu_tensor *tu_note_time_steps(const tu_call *call, const tu_field *field, tu_tensor *result,
                              const double steps[TU_MAX_RANK]);

/* As tu_tell_space, unless that has been called for the field. */
tu_tensor *tu_note_space(const tu_call *call, const tu_field *field, tu_tensor *result,
                         const tu_space *space);

#endif
