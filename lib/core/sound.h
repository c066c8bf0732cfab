/* What makes a field a sound, and which of its axes is time. */
#ifndef TU_CORE_SOUND_H
#define TU_CORE_SOUND_H

#include "core/record.h"

#define TU_SOUND_EXTENSIONS "wav|flac|ogg|oga|opus"

enum {
    TU_FEW_CHANNELS = 8,     /* An axis no longer than this is taken for channels. */
    TU_MOST_CHANNELS = 1024, /* libsndfile's limit. */
};

/* How many leading axes are those of a batch, which is the shape of its rates, or NULL. */
int tu_batch_rank(const tu_shape *shape, const tu_shape *batch);

/* Of the axes after those, the first of T,C with few channels, else the longest; -1 for a scalar.
 */
int tu_time_axis(const tu_shape *shape, const tu_shape *batch);

/* Its length; 0 for a scalar. */
int64_t tu_time_length(const tu_shape *shape, const tu_shape *batch);

/* The field `rate`, if that can be samples per second: one number from 1 up, or a batch's. Else
 * NULL, and no error. */
tu_tensor *tu_record_rate(const tu_record *record);

/* Whether the rate of its record, if there is one, may be meant for this field. */
bool tu_may_be_sound(const tu_field *field);

/* Whether it also has a wave's shape, and not that of a spectrogram or a film. */
bool tu_is_wave(const tu_record *record, const tu_field *field);

/* The field `rate`, else a spectrum's `bin_hz`; else NULL, and no error. */
const tu_field *tu_rate_field(const tu_record *record);

/* The same of a file's record, if this field is its sound, x. */
const tu_field *tu_rate_of(const tu_record *record, const tu_field *field);

/* What a computation has made of the time axis of a sound. */
typedef struct {
    enum {
        TU_TIME_ABSENT, /* The tensor does not come from a sound. */
        TU_TIME_KEPT,
        TU_TIME_FRAMED, /* It counts windows, each with a time axis of its own. */
        TU_TIME_LOST,
    } state;
    double step; /* How many of the sound's samples lie between two of the tensor's. */
    const tu_shape *batch;
} tu_timing;

/* For a step along each axis of a tensor. */
void tu_unit_steps(double steps[TU_MAX_RANK]);

/* After a tensor of this shape has been given these steps, where 0 means that an axis is gone. A
 * step along another axis leaves it in doubt which was time. */
tu_timing tu_timing_after(tu_timing timing, const tu_shape *shape, const double steps[TU_MAX_RANK]);

#endif
