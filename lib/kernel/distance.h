/* The passes of the Euclidean distance transform. Between them, values are squared distances, and
 * Inf where no zero has been found. */
#ifndef TU_KERNEL_DISTANCE_H
#define TU_KERNEL_DISTANCE_H

#include <stddef.h>
#include <stdint.h>

#include "kernel/family.h"

enum {
    TU_DISTANCE_LINES = 32,  /* So many neighbouring lines are done together. */
    TU_DISTANCE_REACH = 256, /* Beyond this, searching is slower than the envelope. */
};

/* A parabola of the lower envelope. */
typedef struct {
    double key; /* Its value at position 0, in squared steps. */
    float least;
    int32_t at;
} tu_parabola;

typedef struct {
    int64_t length;
    int64_t stride;
    float step;  /* The distance between neighbours on a line. */
    float scale; /* For the last pass, what the roots are multiplied by; else 0. */

    /* Working space. */
    float *tile;           /* TU_DISTANCE_LINES * (length + 2 * TU_DISTANCE_REACH) */
    tu_parabola *envelope; /* length */
} tu_distance_pass;

typedef struct {
    /* Along a row of bits (kernel/label.h), to the nearest that is clear. */
    void (*along_row)(const uint64_t *bits, int64_t width, float step, float scale, float *out);

    /* Extends the distances along up to TU_DISTANCE_LINES lines that lie side by side. */
    void (*across)(const tu_distance_pass *pass, float *values, int64_t lines);
} tu_distance_kernels;

TU_KERNEL_FAMILY(distance)

#endif
