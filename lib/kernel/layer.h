/* Normalisation, and the softmax of attention. The untyped arrays of a call are all f32 or all f64.
 * Means and variances are taken in double precision, a variance always about its mean. */
#ifndef TU_KERNEL_LAYER_H
#define TU_KERNEL_LAYER_H

#include <stdint.h>

#include "core/dtype.h"
#include "kernel/family.h"

/* Rows that are each normalised by themselves, with a weight and a bias for each column. */
typedef struct {
    int64_t rows;
    int64_t length;
    const void *x;
    const void *weight;
    const void *bias;
    double epsilon;
    bool centres; /* Else the mean counts as 0. */
} tu_norm_rows;

enum { TU_MOST_SLOTS = 256 };

/* Rows of slots. A slot has a run of neighbouring values in each row, and has sums and factors of
 * its own. Strides count values. */
typedef struct {
    int64_t rows;
    int64_t row_stride;
    int64_t slots;
    int64_t slot_stride; /* If it is 1, so is the run. */
    int64_t run;
} tu_norm_tile;

/* For each slot, the function (x - mean) of_x + dy of_dy + offset. */
typedef struct {
    double mean[TU_MOST_SLOTS];
    double of_x[TU_MOST_SLOTS];
    double of_dy[TU_MOST_SLOTS];
    double offset[TU_MOST_SLOTS];
} tu_norm_factors;

typedef struct {
    void (*normalise_rows)(const tu_norm_rows *rows, void *y);

    /* Adds to dweight and dbias, unless both are NULL. */
    void (*row_gradients)(const tu_norm_rows *rows, const void *dy, void *dx, double *dweight,
                          double *dbias);

    /* These add to a total for each slot: its values; and (x - mean) times dy, or if that is NULL,
     * times itself. */
    void (*add_values)(const tu_norm_tile *tile, const void *x, double *totals);
    void (*add_products)(const tu_norm_tile *tile, const void *x, const void *dy,
                         const double *means, double *totals);

    /* dy may be NULL. */
    void (*combine)(const tu_norm_tile *tile, const tu_norm_factors *factors, const void *x,
                    const void *dy, void *out);

    /* Replaces scores with softmax(scale scores + bias), or with zeros if all of those are -Inf.
     * The bias may be NULL. */
    void (*softmax)(void *scores, const void *bias, double scale, int64_t count);

    /* Replaces the gradient of those weights with that of the scores. dbias may be NULL. */
    void (*softmax_gradient)(const void *weights, void *gradient, void *dbias, double scale,
                             int64_t count);
} tu_layer_functions;

typedef struct {
    const tu_layer_functions *f32;
    const tu_layer_functions *f64;
} tu_layer_kernels;

TU_KERNEL_FAMILY(layer)

static inline const tu_layer_functions *tu_layer_functions_for(tu_dtype dtype)
{
    return dtype == TU_F32 ? tu_layer_kernel()->f32 : tu_layer_kernel()->f64;
}

#endif
