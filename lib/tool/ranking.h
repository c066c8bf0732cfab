/* The records that tbatch --sort holds, and their order. */
#ifndef TU_TOOL_RANKING_H
#define TU_TOOL_RANKING_H

#include "tool/held.h"

typedef struct tu_ranking tu_ranking;

/* Sorts by these fields, and downwards by one whose name has a minus before it. Only the first
 * `head` records are wanted, or else the last `last`, unless those are -1. The scope owns it. */
tu_ranking *tu_ranking_new(const tu_words *fields, int64_t head, int64_t last);

/* Fails unless the record has one value in each field, of the same kind as the others have. */
bool tu_ranking_check(const tu_ranking *ranking, const tu_record *record);

/* Takes a record that passed the check, as tu_held_add does. */
bool tu_ranking_add(tu_ranking *ranking, tu_record *record);

/* The wanted records in order: equal ones as they came, and NaN last either way. */
const tu_held *tu_ranking_finish(tu_ranking *ranking);

#endif
