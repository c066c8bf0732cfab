/* Finds the thumbnails whose large shapes are nearest to one's own, in any pose. A search does a
 * fixed amount of work however many there are, so it may miss some. */
#ifndef TU_DATASET_AUDIT_NEIGHBOURS_H
#define TU_DATASET_AUDIT_NEIGHBOURS_H

#include "dataset/audit/fingerprint.h"

enum { TU_MOST_NEIGHBOURS = 6 };

typedef struct {
    int64_t index;
    int pose; /* In which that one is near. */
    int32_t distance;
} tu_neighbour;

/* The scope owns it. */
typedef struct tu_neighbourhood tu_neighbourhood;

tu_neighbourhood *tu_neighbourhood_new(const tu_thumbnail *thumbnails, int64_t count);

/* Says which group each is in, by a number from 0. Call it before searching. */
void tu_neighbourhood_group(tu_neighbourhood *self, const int64_t *groups);

/* Those of other groups, nearest first; gives their count. It may run on any thread. */
int tu_find_neighbours(const tu_neighbourhood *self, int64_t index,
                       tu_neighbour found[TU_MOST_NEIGHBOURS]);

#endif
