/* The fields of core/space.h describe a record's main field, and are no data to be stacked, joined
 * or split. They are taken off for that work, and what is still true is put back. */
#ifndef TU_OP_BATCH_SPACE_H
#define TU_OP_BATCH_SPACE_H

#include "core/space.h"

typedef struct {
    const char *name; /* Of the field that it describes; NULL if it tells nothing. */
    tu_space space;
} tu_taken_space;

/* A copy of the record without those fields, or the record if it has none. `taken` may be NULL. */
tu_record *tu_without_space(const tu_record *record, tu_taken_space *taken);

/* Fails if both have a layout, and not the same. */
bool tu_check_same_layout(const tu_space *first, const tu_space *other);

/* The records without their spaces, and what those share once the fields that they describe are
 * joined along an axis, which may count from the end; or stacked, if that is NULL. */
tu_record *const *tu_without_spaces(tu_record *const *records, int64_t count, const int64_t *axis,
                                    tu_taken_space *shared);

/* Gives it to a record whose field may have gained a first axis, or lost that at this row. */
bool tu_put_space_back(tu_record *record, const tu_taken_space *taken, int64_t row);

#endif
