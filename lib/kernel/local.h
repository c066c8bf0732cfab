/* The loops of filters that look at each cell's neighbourhood. Those that only compare work on
 * keys: unsigned integers of 1, 2, 4 or 8 bytes whose order is that of the values. */
#ifndef TU_KERNEL_LOCAL_H
#define TU_KERNEL_LOCAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/family.h"

enum {
    TU_ROWS_WEIGHED = 4,    /* So many rows of output share their loads. */
    TU_NETWORK_SLACK = 256, /* The bytes that a median or a network may touch past an array. */
};

/* Combines the rows element by element, from the first to the last. `out` may be one of them. */
typedef void tu_row_fold(const void *const *rows, int64_t row_count, void *out, int64_t count);

typedef struct {
    /* Output j is the sum over k of weights[k] times row j + k. */
    void (*weigh_rows)(const void *const *rows, const void *weights, int64_t taps,
                       void *const *outs, int64_t out_count, int64_t count);

    /* Element i is the sum over k of weights[k] times element i + k * step. */
    void (*weigh_line)(const void *line, int64_t step, const void *weights, int64_t taps, void *out,
                       int64_t count);

    tu_row_fold *sum;
    void (*divide)(void *values, double divisor, int64_t count);
} tu_local_reals;

/* How the bits of a type become keys. */
typedef struct {
    uint64_t sign;     /* Its bit, if the type has one. */
    uint64_t infinity; /* 0 unless it is a float. */
    bool is_nan_least; /* Else it is the greatest. */
} tu_key_coding;

/* Afterwards the first wire holds the lesser. */
typedef struct {
    uint16_t low;
    uint16_t high;
} tu_comparator;

typedef struct {
    const int64_t *offsets; /* Of each wire's input from the window's corner, in elements. */
    int64_t wire_count;
    const tu_comparator *comparators;
    int64_t comparator_count;
    int64_t result; /* A wire. */
} tu_selection;

typedef struct {
    /* Both may work in place. The first tells whether there was a NaN. */
    bool (*encode)(const tu_key_coding *coding, const void *in, void *out, int64_t count);
    void (*decode)(const tu_key_coding *coding, const void *in, void *out, int64_t count);

    tu_row_fold *least;
    tu_row_fold *greatest;

    /* The medians of squares of side 3 or 5, with a corner at each element. Their rows are `pitch`
     * elements apart and their columns `step`. The scratch holds `side` arrays, each of `count`
     * elements, side - 1 steps and the slack. */
    void (*square_median)(const void *in, int side, int64_t pitch, int64_t step, void *out,
                          int64_t count, void *scratch);

    /* Runs a network at each element. The scratch has as many bytes as the slack for each wire. */
    void (*select)(const tu_selection *network, const void *in, void *out, int64_t count,
                   void *scratch);

    /* For integers themselves, not their keys: b = a - b. False if a difference does not fit. */
    bool (*subtract)(bool is_signed, const void *a, void *b, int64_t count);
} tu_local_keys;

typedef struct {
    const tu_local_reals *reals[2];
    const tu_local_keys *keys[4];
    int vector_bytes;
} tu_local_kernels;

TU_KERNEL_FAMILY(local)

static inline const tu_local_reals *tu_local_reals_of(size_t item_size)
{
    return tu_local_kernel()->reals[item_size == sizeof(double)];
}

static inline const tu_local_keys *tu_local_keys_of(size_t item_size)
{
    return tu_local_kernel()->keys[__builtin_ctzll(item_size)];
}

#endif
