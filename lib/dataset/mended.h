/* What tread sets right unasked, noted for the audit. A note is the `source` of the field that was
 * mended, so it travels in a stream's padding, and ends when a stage changes the field. */
#ifndef TU_DATASET_MENDED_H
#define TU_DATASET_MENDED_H

#include "core/record.h"

enum { TU_WAS_REVERSED = 'r' };

/* A character for each of the record's boxes, which is TU_WAS_REVERSED where the corners are
 * swapped; "" if none has them so. */
const char *tu_find_reversed_boxes(const tu_record *record);

/* Notes that text on `boxes`. The note may be empty, but is NULL only after a failure. */
bool tu_note_mending(tu_record *record, const char *field, const char *note);

/* Notes another part that lists the sample, unless that is NULL: on `split`, else on `key`. A
 * sample without a part is then one that train lists. */
bool tu_note_other_part(tu_record *record, const char *part);

/* Those notes, which the scope owns; NULL if there is none. */
const char *tu_mended_boxes(const tu_record *record);
const char *tu_mended_part(const tu_record *record);

#endif
