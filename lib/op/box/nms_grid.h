/* Greedy suppression that compares each kept box only with those near it. */
#ifndef TU_OP_BOX_NMS_GRID_H
#define TU_OP_BOX_NMS_GRID_H

#include "op/box/nms.h"

/* Of these rows, which are best first, sets `is_kept` for those that comparing all pairs would
 * keep. It computes in the boxes' tu_compute_dtype, as torchvision does. */
bool tu_suppress_in_grid(const tu_box_list *list, const int64_t *rows, int64_t count,
                         const tu_thinning_options *options, bool *is_kept);

#endif
