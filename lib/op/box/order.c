#include "op/box/order.h"

#include <inttypes.h>
#include <math.h>

#include "core/buffer.h"

enum { FEW = 48, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void sort_few(tu_ranked *items, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        const tu_ranked item = items[i];
        int64_t place = i;
        for (; place > 0 && items[place - 1].key > item.key; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static void sort_by_digit(const tu_ranked *from, tu_ranked *to, int64_t count, int shift)
{
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (int64_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* A radix sort that passes over the bits in which all keys agree. */
bool tu_sort_ranked(tu_ranked *items, int64_t count)
{
    if (count <= FEW) {
        sort_few(items, count);
        return true;
    }
    TU_SCOPE;
    uint64_t varying = 0;
    for (int64_t i = 1; i < count; i++)
        varying |= items[i].key ^ items[0].key;
    tu_ranked *from = items;
    tu_ranked *to = tu_scratch((size_t)count * sizeof *items);
    if (!to)
        return false;
    while (varying != 0) {
        const int shift = __builtin_ctzll(varying);
        sort_by_digit(from, to, count, shift);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        tu_ranked *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, (size_t)count * sizeof *items);
    return true;
}

bool tu_sort_by_score(int64_t *rows, int64_t count, const double *scores)
{
    TU_SCOPE;
    tu_ranked *items = tu_scratch((size_t)count * sizeof *items);
    for (int64_t i = 0; items && i < count; i++) {
        if (isnan(scores[rows[i]]))
            return tu_fail("the score of box %" PRId64 " is NaN; filter --score-above drops it",
                           rows[i]);
        items[i] = (tu_ranked){tu_best_first(scores[rows[i]]), rows[i]};
    }
    if (!items || !tu_sort_ranked(items, count))
        return false;
    for (int64_t i = 0; i < count; i++)
        rows[i] = items[i].row;
    return true;
}
