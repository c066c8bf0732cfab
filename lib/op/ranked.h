/* The one stable sort: of row numbers, by keys whose unsigned order is the order wanted. */
#ifndef TU_OP_RANKED_H
#define TU_OP_RANKED_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    int64_t row;
} tu_ranked;

/* By rising key; equal keys keep their order. */
bool tu_sort_ranked(tu_ranked *items, int64_t count);

static inline uint64_t tu_lowest_first(int64_t number)
{
    return (uint64_t)number ^ (uint64_t)1 << 63;
}

#endif
