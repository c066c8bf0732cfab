/* For a stage that sets a sound's `rate` by itself, in place of call/axis_fields.h. */
#ifndef TU_CALL_OWN_RATE_H
#define TU_CALL_OWN_RATE_H

#include "call/tool.h"

/* Each value times one number, over another. Rates are i64 where they are whole but for rounding,
 * as sound files need them; all else is f64. */
tu_tensor *tu_scaled_hertz(const tu_tensor *old, double times, double over, bool is_rate);

/* The one number in a batch's rates, which must be equal. */
bool tu_common_rate(const tu_tensor *rates, double *rate);

/* A field that the record's rate is also meant for, beside those that the call works on; else
 * NULL. The record has a tu_rate_field. */
const tu_field *tu_sound_left_out(const tu_call *call, const tu_record *record,
                                  const tu_words *names);

#endif
