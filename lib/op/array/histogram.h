/* np.histogram, and Otsu's threshold. They take real numbers, which may be stored. */
#ifndef TU_OP_ARRAY_HISTOGRAM_H
#define TU_OP_ARRAY_HISTOGRAM_H

#include "op/array/term.h"

typedef struct {
    tu_term *edges; /* Or NULL, for so many bins of one width: */
    int64_t bins;
    const double *range; /* between two numbers, or else from the least x to the greatest. */
    tu_tensor *weights;  /* NULL, or i64, f64 or c128 in the shape of x. */
} tu_histogram_options;

typedef struct {
    tu_tensor *totals; /* i64, or as the weights, which have a gradient. */
    tu_tensor *edges;  /* Where they are made, f32 for a float that it holds, else f64. */
} tu_bins;

/* A bin holds its first edge, and the last bin both. NaN is in none. */
bool tu_histogram_of(tu_tensor *x, const tu_histogram_options *options, tu_bins *result);

/* The x above which the brighter class begins, as scikit-image's threshold_otsu finds it. Integers
 * have a bin each. It has the type of x, and no gradient. */
tu_tensor *tu_otsu_threshold(tu_tensor *x, int64_t bins);

#endif
