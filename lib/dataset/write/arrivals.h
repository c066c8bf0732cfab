/* The new samples that were not in their places before, and the old ones that they may be. The
 * scope owns what is made. */
#ifndef TU_DATASET_WRITE_ARRIVALS_H
#define TU_DATASET_WRITE_ARRIVALS_H

#include "dataset/write/old_samples.h"

typedef struct {
    const tu_writer *writer;
    tu_dict *names;     /* Their stems, and their keys without a part's folder. */
    tu_dict *originals; /* The names of which they may be copies. */
    bool has_none;      /* Every new sample was in its part already. */
} tu_arrivals;

bool tu_find_arrivals(const tu_writer *writer, const tu_old_samples *olds, tu_arrivals *arrivals);

/* The new sample of the same name, but for a part's folder; else NULL. */
const tu_new_sample *tu_arrival_for(const tu_arrivals *self, const tu_old_sample *old);

/* Whether an old sample is a copy of one that arrives, or the other way round. */
bool tu_is_related_to_arrival(const tu_arrivals *self, const tu_old_sample *old);

/* The new sample that was read from this old one, and now lies in another part or class; else NULL.
 */
const tu_new_sample *tu_successor_of(const tu_arrivals *self, const tu_old_sample *old);

bool tu_has_same_picture(const tu_writer *writer, const tu_new_sample *sample,
                         const tu_old_sample *old);

/* The files or folders that a record which was read from it may have as its home; NULL for none. */
const char *tu_listing_home(const tu_writer *writer, const tu_old_sample *old);
const char *tu_picture_home(const tu_old_sample *old);

#endif
