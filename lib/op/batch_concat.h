/* Joining records along an axis that they have. Nothing here is recorded on the tape. Fields may
 * be stored, but not read once, and a large result is stored. */
#ifndef TU_OP_BATCH_CONCAT_H
#define TU_OP_BATCH_CONCAT_H

#include "core/record.h"

typedef struct {
    int64_t axis;           /* It may count from the end of each field. */
    const tu_words *fields; /* Patterns for those to join; none for all that have the axis. */
} tu_concat;

/* Fails unless the record can be joined to the model, which may be itself. */
bool tu_concat_check(const tu_concat *how, const tu_record *model, const tu_record *record);

/* Joins one or more records that passed that check. A field that is not joined is kept once if it
 * is the same throughout, and else stacked: for each row where the first axis is joined, as
 * tbatch --split would give it, or for each record. */
tu_record *tu_concat_records(const tu_concat *how, tu_record *const *records, int64_t count);

#endif
