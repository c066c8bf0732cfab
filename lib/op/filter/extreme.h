/* The least and the greatest value of each window: erosion and dilation. */
#ifndef TU_OP_FILTER_EXTREME_H
#define TU_OP_FILTER_EXTREME_H

#include "op/filter/sweep.h"

tu_tensor *tu_filter_extreme(const tu_excerpt *excerpt, const tu_footprint *footprint,
                             bool is_greatest);

#endif
