/* Records that a stage holds on to. A zeroed list is empty; its owner clears it. */
#ifndef TU_TOOL_HELD_H
#define TU_TOOL_HELD_H

#include "core/record.h"

typedef struct {
    TU_ARRAY(tu_record *) records;
    size_t oldest; /* Not 0 only once it is used as a ring. */
} tu_held;

/* Takes over what the record holds, and leaves it empty. A small part of a large buffer is copied,
 * so that the rest can go. With `most` records held already, the oldest makes room. */
bool tu_held_add(tu_held *held, tu_record *record, int64_t most);

/* How many stored tensors may be kept as they are, since each may have files open. */
int64_t tu_most_open_files(void);

/* Lets a record be read after its input has gone on, and more than once. Large fields stay in their
 * files while `*open_files`, which counts them, is below that limit; NULL means no limit. */
bool tu_make_lasting(tu_record *record, int64_t *open_files);

static inline int64_t tu_held_count(const tu_held *held)
{
    return (int64_t)held->records.count;
}

/* Counted from the oldest. The list still owns it. */
static inline tu_record *tu_held_at(const tu_held *held, int64_t index)
{
    return held->records.items[(held->oldest + (size_t)index) % held->records.count];
}

/* Gives one record of a list that is no ring to the scope; the newest takes its place. */
tu_record *tu_held_take(tu_held *held, int64_t index);

/* Takes a tu_held, so that it can be deferred. */
void tu_held_clear(void *list);

/* Using a held record brings pages of a mapped file back after its reader has let them go. A trail
 * notes where, and lets them go again from time to time. Zeroed, it is ready; its owner clears it.
 */
typedef struct {
    tu_buffer *buffer;
    tu_range span; /* In bytes. */
    int64_t weight;
} tu_trail;

void tu_trail_add(tu_trail *trail, const tu_record *used);
void tu_trail_clear(void *data);

#endif
