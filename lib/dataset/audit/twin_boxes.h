/* Boxes of one picture that lie in the same place, found without comparing all pairs. */
#ifndef TU_DATASET_AUDIT_TWIN_BOXES_H
#define TU_DATASET_AUDIT_TWIN_BOXES_H

#include "core/tensor.h"

typedef struct {
    double box[4];     /* Finite, and not empty. */
    double slanted[4]; /* The bounds of its outline along the diagonals. */
    int64_t family;    /* Only boxes of one family are twins. */
    int64_t row;       /* For the caller. */
    int64_t twin;      /* The index of an earlier box, or -1. */
} tu_placed_box;

/* Sets `slanted` from the x, y of an outline's points, among which may be NaN; from the box itself
 * if there are none. */
void tu_slant_box(tu_placed_box *placed, const double *outline, int64_t points);

/* Sets `twin`: to a box that has none itself, and an IoU of 0.95 or more with this one. */
bool tu_find_twin_boxes(tu_placed_box *boxes, int64_t count);

#endif
