/* The dot products of a polyphase filter. None depends on how many are made with it. */
#ifndef TU_KERNEL_DOTS_H
#define TU_KERNEL_DOTS_H

#include <stdint.h>

#include "kernel/family.h"

enum { TU_DOT_BLOCK = 32, TU_PANEL_WIDTH = 16 };

/* Evenly spaced runs of a signal, each times a matrix of `depth` rows and TU_PANEL_WIDTH columns.
 * Steps count values. */
typedef struct {
    const void *panel;
    int64_t depth;
    const void *in;
    int64_t in_step;
    int64_t count;
    void *out;
    int64_t out_step;
} tu_panel_product;

typedef struct {
    void (*by_panel)(const tu_panel_product *product);

    /* A signal times each of two consecutive rows, whose length is a multiple of TU_DOT_BLOCK. */
    void (*by_two_rows)(const void *in, const void *rows, int64_t length, double sums[2]);
} tu_dots_loops;

typedef struct {
    tu_dots_loops f32;
    tu_dots_loops f64;
} tu_dots_kernels;

TU_KERNEL_FAMILY(dots)

#endif
