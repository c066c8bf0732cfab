/* Looking values up in a sorted vector. One that is not sorted is refused. Each function gives NULL
 * for NULL. */
#ifndef TU_OP_ARRAY_SEARCH_H
#define TU_OP_ARRAY_SEARCH_H

#include "op/array/term.h"

/* For each value, how many of the sorted real numbers or texts come before it; with `counts_equal`,
 * also those that equal it. NaN is last. */
tu_tensor *tu_search_sorted(tu_term *sorted, tu_term *values, bool counts_equal);

/* np.interp in f64, recorded on the tape: the line through the points at each x. Beyond their ends
 * it stays level. */
tu_tensor *tu_interpolate(tu_tensor *x, tu_tensor *xs, tu_tensor *ys);

#endif
