/* The parts of tread --parts, and which samples they get. */
#ifndef TU_DATASET_READ_NEW_PARTS_H
#define TU_DATASET_READ_NEW_PARTS_H

#include "dataset/classes.h"
#include "dataset/read/keys.h"

typedef struct tu_new_parts tu_new_parts;

/* From NAME=SHARE,..., where a share may be "keep". The scope owns it. */
tu_new_parts *tu_new_parts_parse(const char *text);

const tu_classes *tu_new_part_names(const tu_new_parts *self);

/* Adds the next sample. `classes` has the names of its own, or is NULL if they do not count. */
bool tu_new_parts_add(tu_new_parts *self, const tu_key_pieces *key, const tu_classes *classes);

/* After the last one. */
bool tu_new_parts_settle(tu_new_parts *self, uint64_t seed);

/* Then: the part of the sample that was added at this position, and whether another old part has
 * its name too. It fails if there was none. */
bool tu_new_part_at(const tu_new_parts *self, size_t position, int *part, bool *has_twin);

#endif
