#include "core/array.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_HUGE = 2 << 20 };

/* Small fresh pages cost more than filling them. The advice covers all of the block's mapping,
 * which realloc could not move if it were split. */
static void ask_for_huge_pages(char *items)
{
    const size_t before = (uintptr_t)items % (size_t)sysconf(_SC_PAGESIZE);
    madvise(items - before, before + malloc_usable_size(items), MADV_HUGEPAGE);
}

bool tu_array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return true;
    size_t larger = *capacity + *capacity / 2 + 8;
    if (larger < needed)
        larger = needed;
    void *items = NULL;
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, larger, item_size);
    if (!items)
        return tu_out_of_memory(larger * item_size);
    if (larger * item_size >= SMALLEST_HUGE)
        ask_for_huge_pages(items);
    memcpy(items_pointer, &items, sizeof items);
    *capacity = larger;
    return true;
}

void tu_array_free_items(void *items_pointer)
{
    void *items = NULL;
    memcpy(&items, items_pointer, sizeof items);
    free(items);
}
