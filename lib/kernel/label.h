/* Masks as bits, and the runs of pixels along their rows. */
#ifndef TU_KERNEL_LABEL_H
#define TU_KERNEL_LABEL_H

#include <stdint.h>

#include "core/dtype.h"
#include "kernel/family.h"

enum {
    TU_WORD_PIXELS = 64,
    TU_LABELS_READ_AHEAD = 8, /* `paint` may read so many labels past the last. */
};

/* Each row begins with a new word, whose lowest bit is its first pixel. Runs are numbered from 1
 * through all rows, so a pixel's run is found by counting the starts up to it. */
typedef struct {
    int64_t width;
    int64_t words;    /* Of a row. */
    uint64_t *bits;   /* The pixels that are in a run. */
    uint64_t *starts; /* The first of each run. */
    int32_t *before;  /* The runs that start before each word, and at the end those of all. */
    int32_t *labels;  /* For each run. */
} tu_run_map;

/* An earlier row whose runs may touch a row's. Rows are counted back from that one. */
typedef struct {
    int64_t back;
    bool is_diagonal; /* Pixels touch from the next column too. */

    /* Where both of these rows have a pixel, the runs are joined through them anyway; or zeros. */
    int64_t detour[2];
} tu_row_link;

typedef struct {
    /* Sets a bit for each real number that is not zero, and clears the rest of the last word. */
    void (*pack)(tu_dtype dtype, const void *in, uint64_t *bits, int64_t count);

    /* Sets `before` to the number of starts in each word. */
    void (*count)(const uint64_t *starts, int32_t *before, int64_t words);

    /* The labels are a forest in which each run points to itself or to an earlier one. This joins
     * the trees of a row's runs with those that they touch. */
    void (*link)(const tu_run_map *map, int64_t row, const tu_row_link *links, int count);

    /* Gives each pixel of a row the label of its run, or 0. */
    void (*paint)(const tu_run_map *map, int64_t row, int32_t *out);
} tu_label_kernels;

TU_KERNEL_FAMILY(label)

#endif
