/* The distinct slices of a tensor along an axis, as np.unique finds them. */
#ifndef TU_OP_ARRAY_UNIQUE_H
#define TU_OP_ARRAY_UNIQUE_H

#include "core/tensor.h"

/* Vectors of i64. */
typedef struct {
    tu_tensor *firsts; /* For each kind of slice, where it first occurs, */
    tu_tensor *counts; /* and how often. */
    tu_tensor *kinds;  /* For each slice, its kind. */
} tu_distinct;

/* Of real numbers or text, in which all NaNs are equal. The kinds are sorted, or else in the order
 * in which they occur. The axis must exist. */
bool tu_find_distinct(tu_tensor *x, int axis, bool is_sorted, tu_distinct *found);

/* Only the distinct elements, sorted, and how often each occurs. That is much faster, and x may be
 * stored. It is not recorded on the tape, and gives NULL for NULL. */
tu_tensor *tu_count_distinct(tu_tensor *x, tu_tensor **counts);

#endif
