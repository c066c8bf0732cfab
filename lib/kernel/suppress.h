/* The inner loop of non-maximum suppression. */
#ifndef TU_KERNEL_SUPPRESS_H
#define TU_KERNEL_SUPPRESS_H

#include "core/util.h"
#include "kernel/family.h"

enum { TU_BOX_COLUMNS = 5, TU_SUPPRESS_OVERRUN = 16 };

/* Boxes as columns of floats or doubles: x0, y0, x1, y1 and area. Each column, and the marks, which
 * are integers of the same size, go on for TU_SUPPRESS_OVERRUN items after the last box. */
typedef struct {
    void *columns[TU_BOX_COLUMNS];
    void *marks;
    double threshold; /* The type must hold it exactly. */
} tu_box_columns;

/* Marks the boxes of a range, and perhaps some after it, whose IoU with box `best` is above the
 * threshold. Every operation is rounded to the type, so all instruction sets agree. */
typedef void tu_suppress(const tu_box_columns *boxes, int64_t best, tu_range range);

typedef struct {
    tu_suppress *f32;
    tu_suppress *f64;
} tu_suppress_kernels;

TU_KERNEL_FAMILY(suppress)

#endif
