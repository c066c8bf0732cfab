/* Whole sound files into records of x and rate. */
#ifndef TU_FORMAT_SOUND_READ_H
#define TU_FORMAT_SOUND_READ_H

#include "core/record.h"

bool tu_flac_matches(tu_bytes head);
bool tu_ogg_matches(tu_bytes head);

tu_record *tu_wav_decode(const tu_tensor *bytes);
tu_record *tu_flac_decode(const tu_tensor *bytes);
tu_record *tu_ogg_decode(const tu_tensor *bytes);

#endif
