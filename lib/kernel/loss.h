/* The terms of losses, and their slopes. The arrays of a call are all f32 or all f64. */
#ifndef TU_KERNEL_LOSS_H
#define TU_KERNEL_LOSS_H

#include <stdint.h>

#include "core/dtype.h"
#include "kernel/family.h"

typedef enum {
    TU_TERM_PRODUCT, /* x t; but 0 where t is, whatever x is. */
    TU_TERM_SQUARED,
    TU_TERM_ABSOLUTE,
    TU_TERM_HUBER,
    TU_TERM_BCE,
    TU_TERM_SIGMOID_CE,
    TU_TERM_FOCAL,
} tu_loss_term_kind;

/* A function of one prediction x and its target t. */
typedef struct {
    tu_loss_term_kind kind;
    double delta; /* Huber's. */
    double eps;   /* BCE's. */
    double alpha; /* These two are the focal loss's; a negative alpha weighs no class. */
    double gamma;
} tu_loss_term;

/* Rows of logits with their targets: a class for each (negative: none), else probabilities. */
typedef struct {
    int64_t rows;
    int64_t classes;
    const void *logits;
    const int64_t *labels;
    const void *probabilities;
    double smoothing;
    void *powers; /* Room for as many numbers as there are logits, */
    void *tops;   /* and for one in each row. */
} tu_softmax_rows;

/* Where dy is 0 so are the gradients, even if a slope is not finite. */
typedef struct {
    void (*terms)(const tu_loss_term *term, const void *x, const void *t, void *out, int64_t count);
    void (*gradients)(const tu_loss_term *term, const void *x, const void *t, const void *dy,
                      void *dx, void *dt, int64_t count);
    double (*sum)(const void *values, int64_t count);
    void (*cross_entropy)(const tu_softmax_rows *rows, void *out);

    /* Leaves the logits' gradient in `powers`. dt may be NULL. */
    void (*cross_entropy_gradients)(const tu_softmax_rows *rows, const void *dy, void *dt);
} tu_loss_functions;

typedef struct {
    const tu_loss_functions *f32;
    const tu_loss_functions *f64;
} tu_loss_kernels;

TU_KERNEL_FAMILY(loss)

static inline const tu_loss_functions *tu_loss_functions_for(tu_dtype dtype)
{
    return dtype == TU_F32 ? tu_loss_kernel()->f32 : tu_loss_kernel()->f64;
}

#endif
