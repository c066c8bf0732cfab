/* Growing arrays of any item type. A zeroed array is empty; its owner frees `items`. */
#ifndef TU_CORE_ARRAY_H
#define TU_CORE_ARRAY_H

#include "core/scope.h"

#define TU_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Makes room for `needed` items in all. */
#define tu_array_reserve(array, needed)                                                            \
    tu_array_grow(&(array)->items, &(array)->capacity, needed, sizeof(__typeof__(*(array)->items)))

/* Appends an item; false for lack of memory, and then the item is not evaluated. */
#define tu_array_push(array, ...)                                                                  \
    (tu_array_reserve(array, (array)->count + 1) &&                                                \
     ((array)->items[(array)->count] = (__VA_ARGS__), ++(array)->count))

/* Has the scope free the items. The array itself must last as long as the scope. */
#define tu_array_scoped(array) tu_defer(tu_array_free_items, &(array)->items)

bool tu_array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);
void tu_array_free_items(void *items_pointer);

#endif
