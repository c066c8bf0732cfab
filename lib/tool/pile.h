/* Records that wait to be joined, in bounded memory: large fields stay in their files, and of the
 * others, all but the first go to a temporary one. Zeroed, it is empty; its owner clears it. */
#ifndef TU_TOOL_PILE_H
#define TU_TOOL_PILE_H

#include "core/spool.h"
#include "op/batch_concat.h"
#include "tool/held.h"

typedef struct {
    tu_held held;   /* Some may have been joined already. */
    int64_t count;  /* Of those that were added. */
    size_t settled; /* How many of the held ones have been dealt with, */
    int64_t bytes;  /* and what all take of memory, */
    int64_t loose;  /* and the rest alone. */
    int64_t readers;
    tu_spool *spool;
    int64_t spooled;
} tu_pile;

/* As tu_held_add, for a record that passed tu_concat_check. Its fields may be stored. */
bool tu_pile_add(tu_pile *pile, tu_record *record, const tu_concat *how);

/* Takes a tu_pile, so that it can be deferred. */
void tu_pile_clear(void *data);

#endif
