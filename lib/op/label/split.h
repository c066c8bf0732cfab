#ifndef TU_OP_LABEL_SPLIT_H
#define TU_OP_LABEL_SPLIT_H

#include "op/label/distance.h"
#include "op/label/objects.h"

/* The connected components of volumes, each cut wherever it is narrower than `neck` times its width
 * on both sides. The parts are numbered in the order of their first pixels. */
tu_objects *tu_split_objects(const tu_tensor *volumes, int connectivity, const tu_pixel *pixel,
                             double neck);

#endif
