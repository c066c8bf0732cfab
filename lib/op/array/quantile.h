/* np.quantile, recorded on the tape. */
#ifndef TU_OP_ARRAY_QUANTILE_H
#define TU_OP_ARRAY_QUANTILE_H

#include "core/tensor.h"

/* What a quantile is that falls between two elements. The last three keep the type. */
#define TU_QUANTILE_METHODS "linear|midpoint|lower|higher|nearest"
typedef enum {
    TU_QUANTILE_LINEAR,
    TU_QUANTILE_MIDPOINT,
    TU_QUANTILE_LOWER,
    TU_QUANTILE_HIGHER,
    TU_QUANTILE_NEAREST,
} tu_quantile_method;

typedef struct {
    const tu_tensor *shares; /* f64, from 0 to 1. */
    unsigned axes;
    tu_quantile_method method;
    bool skips_nan;
} tu_quantile_options;

/* Of real numbers, which may be stored. The result has a row for each share, and in that an element
 * for each position of the other axes. It is NaN where there are no numbers. */
tu_tensor *tu_quantiles(tu_tensor *x, const tu_quantile_options *options);

#endif
