/* Finding the value of some rank in each of many large windows.
 *
 * Bytes in a box are counted, as Perreault and Hebert do. Any other tile is sorted once, and its
 * sorted cells are divided into runs. Each column of windows keeps a pivot, which is the run
 * near its last answer, and how many of its window's cells lie in earlier runs. A step of the
 * window changes that count only by the cells on two of its faces. From the pivot, the runs are
 * then searched for the window's members until the count is the rank. */
#ifndef TU_KERNEL_RANKS_H
#define TU_KERNEL_RANKS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/family.h"

enum {
    TU_RANK_RUN = 32,
    TU_MOST_RANKED = TU_RANK_RUN << 16, /* A run's number has 16 bits, and counts from INT16_MIN. */
    TU_RANK_SLACK = 32,                 /* Arrays that run along a row are so much longer. */
};

/* A place is a cell's three coordinates as fields of bits, each with a clear bit above it. */
typedef struct {
    const uint32_t *places; /* Of the sorted cells, and any others to fill the last run. */
    int64_t run_count;
    int32_t rank;
    int shift[3];    /* Of each field; the last is 0. */
    uint32_t guards; /* The clear bits. */
    uint32_t span;   /* The place of a window's last corner, if its first is 0. */

    /* Of its box, a ball has the cells whose weighted squares of distance sum to at most 1. */
    bool is_ball;
    float weights[3];
} tu_ranked_cells;

/* The cells that come and go when a window takes a step, as offsets from its new corner. */
typedef struct {
    const int32_t *entering;
    const int32_t *leaving;
    int64_t count;
} tu_window_faces;

/* For each window of a row. */
typedef struct {
    int16_t *pivots;
    int32_t *below;
} tu_rank_guesses;

/* Element i is how many digits of 4 bits are at most i. */
typedef struct {
    _Alignas(32) uint16_t at_most[16];
} tu_digit_counts;

/* For each column of the present row of windows, the counts of its bytes' high digits; and of the
 * low digits behind each high one, which are 16 arrays, `pitch` apart. */
typedef struct {
    tu_digit_counts *high;
    tu_digit_counts *low;
    int64_t count;
    int64_t pitch;
} tu_byte_columns;

typedef struct {
    /* Counts a row of bytes that lie `step` apart, and takes back another, which may be NULL. */
    void (*count_row)(const tu_byte_columns *columns, const uint8_t *entering,
                      const uint8_t *leaving, int64_t step);

    /* Gives the byte of this rank in each `side` adjacent columns. They hold fewer than 2^16. */
    void (*find_bytes)(const tu_byte_columns *columns, int64_t side, int32_t rank, uint8_t *out,
                       int64_t step);

    /* After a step of each window. `runs` has each cell's run, from the first window's corner. */
    void (*recount)(const int16_t *runs, const tu_window_faces *faces, tu_rank_guesses guesses,
                    int64_t count);

    /* Gives the place of each window's answer, and moves the pivots there. */
    void (*search)(const tu_ranked_cells *cells, uint32_t first_corner, tu_rank_guesses guesses,
                   uint32_t *found, int64_t count);
} tu_ranks_kernels;

TU_KERNEL_FAMILY(ranks)

#endif
