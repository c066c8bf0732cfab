/* Objects that a model has found, as against annotations that somebody keeps. The note on the model
 * tells them apart, once tbox detect has read the outputs, and so lasts through pipes. */
#ifndef TU_CORE_DETECTED_H
#define TU_CORE_DETECTED_H

#include <string.h>

#include "core/record.h"

#define TU_DETECTED_NOTE "{\"detected\":true}"

static inline bool tu_is_detected(const tu_record *record)
{
    return record->from.model && strcmp(record->from.model, TU_DETECTED_NOTE) == 0;
}

#endif
