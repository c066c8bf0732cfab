/* Pooling along one row of pixels, whose channels lie side by side. */
#ifndef TU_KERNEL_POOL_H
#define TU_KERNEL_POOL_H

#include "core/dtype.h"
#include "core/util.h"
#include "kernel/family.h"

/* Windows along one axis, each of which covers at least one pixel. */
typedef struct {
    int64_t size;
    int64_t outputs;
    int64_t window;
    int64_t stride;
    int64_t start; /* Of the first window; below 0 if in the padding. */
} tu_pool_axis;

static inline tu_range tu_pool_covered(const tu_pool_axis *axis, int64_t output)
{
    const int64_t start = axis->start + output * axis->stride;
    return (tu_range){tu_max(0, start), tu_min(axis->size, start + axis->window)};
}

typedef struct {
    tu_pool_axis axis;
    tu_range whole; /* The outputs whose windows have no padding. */
    int64_t channels;
} tu_pool_row;

/* A row of x has `size` pixels, and one of y `outputs`. NaN is the greatest of all values. */
typedef struct {
    /* out = max(a, b), or a + b. `out` may be a. */
    void (*merge)(void *out, const void *a, const void *b, int64_t count);

    /* The maximum or mean of each window, in a row that is `rows` rows merged. */
    void (*slide)(const tu_pool_row *row, const void *x, int64_t rows, void *y);

    /* Floats only: adds gradients to dx. A maximum moves what is `pending` for it to the first
     * pixel that equals it, if this row has one. A mean shares it among `rows` rows, and reads
     * neither x nor y; `pending` is of no use afterwards. */
    void (*hand_back)(const tu_pool_row *row, const void *x, const void *y, int64_t rows,
                      void *pending, void *dx);
} tu_pool_functions;

/* A row of windows that do not overlap, over channels that fill a vector. Steps and offsets count
 * elements. Going back, it reads the outputs' gradient and sets the inputs'. */
typedef struct {
    bool is_mean;
    bool goes_back;
    int64_t tiles;
    int64_t step;
    int64_t channels;
    int64_t taps;
    const int64_t *offsets; /* Of a window's pixels, in order; the first is 0. */
    void *inputs;
    void *outputs;

    /* Like the outputs: which tap is the first maximum. Going forward, it may be NULL. */
    void *winners;
} tu_pool_tiles;

/* Tiles and the mean have f32 and f64; the maximum also u8, i64 and u64. Others are NULL. */
typedef struct {
    const tu_pool_functions *max[TU_TEXT + 1];
    const tu_pool_functions *mean[TU_TEXT + 1];
    void (*tiles[TU_TEXT + 1])(const tu_pool_tiles *row);
    int64_t vector_bytes;
} tu_pool_kernels;

TU_KERNEL_FAMILY(pool)

#endif
