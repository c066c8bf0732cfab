/* Weighted sums of rows that may lie anywhere: the product with a sparse matrix, and its adjoint.
 */
#ifndef TU_KERNEL_BLEND_H
#define TU_KERNEL_BLEND_H

#include <stdint.h>

#include "kernel/family.h"

/* Sum i has the taps from starts[i] up to starts[i + 1], each with a source row and a weight. */
typedef struct {
    int64_t count;
    const int64_t *starts;
    const int64_t *sources;
    const void *weights;
} tu_blend_sums;

/* All rows hold `width` values, of the weights' type. */
typedef struct {
    /* Writes the sums; one without taps is 0. */
    void (*gather)(const tu_blend_sums *sums, const void *sources, int64_t width, void *out);

    /* Adds a row for each sum, times each of its weights, to that tap's source. */
    void (*spread)(const tu_blend_sums *sums, const void *rows, int64_t width, void *sources);
} tu_blend_loops;

typedef struct {
    tu_blend_loops f32;
    tu_blend_loops f64;
} tu_blend_kernels;

TU_KERNEL_FAMILY(blend)

#endif
