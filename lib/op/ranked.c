#include "op/ranked.h"

#include <string.h>

#include "core/buffer.h"
#include "core/util.h"

enum {
    LONGEST_INSERTION = 64,
    LONGEST_IN_CACHE = 1 << 15,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS
};

static void insertion_sort(tu_ranked *items, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        const tu_ranked next = items[i];
        int64_t at = i;
        for (; at > 0 && items[at - 1].key > next.key; at--)
            items[at] = items[at - 1];
        items[at] = next;
    }
}

/* Copies the items in the order of one digit, and gives where each digit's run ends. */
static void distribute(const tu_ranked *from, tu_ranked *to, int64_t count, int shift,
                       int64_t *ends)
{
    memset(ends, 0, (DIGITS + 1) * sizeof *ends);
    for (int64_t i = 0; i < count; i++)
        ends[(from[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        ends[digit] += ends[digit - 1];
    for (int64_t i = 0; i < count; i++)
        to[ends[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* Only bits in which keys differ are looked at: the highest first until the items fit the cache,
 * and then from the lowest up. */
static void radix_sort(tu_ranked *items, tu_ranked *spare, int64_t count)
{
    if (count <= LONGEST_INSERTION) {
        insertion_sort(items, count);
        return;
    }
    uint64_t differing = 0;
    for (int64_t i = 1; i < count; i++)
        differing |= items[i].key ^ items[0].key;
    int64_t ends[DIGITS + 1];
    if (differing && count > LONGEST_IN_CACHE) {
        distribute(items, spare, count,
                   (int)tu_max(0, 64 - __builtin_clzll(differing) - DIGIT_BITS), ends);
        memcpy(items, spare, (size_t)count * sizeof *items);
        for (int64_t digit = 0, begin = 0; digit < DIGITS; begin = ends[digit++])
            radix_sort(items + begin, spare, ends[digit] - begin);
        return;
    }
    tu_ranked *const sides[] = {items, spare};
    bool side = false;
    for (; differing; side = !side) {
        const int shift = __builtin_ctzll(differing);
        distribute(sides[side], sides[!side], count, shift, ends);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    if (side)
        memcpy(items, spare, (size_t)count * sizeof *items);
}

bool tu_sort_ranked(tu_ranked *items, int64_t count)
{
    if (count <= LONGEST_INSERTION) {
        insertion_sort(items, count);
        return true;
    }
    TU_SCOPE;
    tu_ranked *spare = tu_scratch((size_t)count * sizeof *items);
    if (spare)
        radix_sort(items, spare, count);
    return spare;
}
