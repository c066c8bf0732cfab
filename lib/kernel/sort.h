/* Sorting values as keys: signed integers of 4 or 8 bytes whose order is that of the values. */
#ifndef TU_KERNEL_SORT_H
#define TU_KERNEL_SORT_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/family.h"

typedef struct {
    /* From floats, with NaN last. Both zeros become one key and all NaNs another, so it tells
     * whether there was a -0 or a NaN. */
    bool (*encode)(const void *floats, void *keys, int64_t count);

    /* Back, in place. */
    void (*decode)(void *keys, int64_t count);

    /* Puts the zeros and NaNs of the original row, in their order, into the sorted one. */
    void (*restore)(const void *original, void *sorted, int64_t count);

    /* Sorts consecutive rows, `lanes` at once. The scratch holds that many, and is aligned. */
    void (*sort_rows)(void *keys, int64_t rows, int64_t length, void *scratch);
    int64_t lanes;
} tu_sort_functions;

typedef struct {
    const tu_sort_functions *narrow;
    const tu_sort_functions *wide;
} tu_sort_kernels;

TU_KERNEL_FAMILY(sort)

#endif
