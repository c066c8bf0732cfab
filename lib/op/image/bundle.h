/* Several records as one, so that an image and its partners reach a thread together. */
#ifndef TU_OP_IMAGE_BUNDLE_H
#define TU_OP_IMAGE_BUNDLE_H

#include "core/record.h"

/* Adds the fields of the others to the first, under names that no format would give. */
bool tu_bundle(tu_record *const *records, int64_t count);

/* Takes them out again, into new records from `records[1]` on. */
bool tu_unbundle(tu_record **records, int64_t count);

#endif
