#include "core/array.h"

#include <stdlib.h>
#include <string.h>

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
