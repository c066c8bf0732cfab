/* The size of the picture, or of each in a batch, that a record's boxes lie on. */
#ifndef TU_OP_BOX_SIZE_H
#define TU_OP_BOX_SIZE_H

#include "core/record.h"

/* Whether the record has `image`, `size` or `mask`, which tell it in this order. */
bool tu_tells_size(const tu_record *record);

/* Height and width along the last axis: from `given`, or if that is NULL from the record. */
tu_tensor *tu_size_for_boxes(const tu_record *record, tu_tensor *given, const tu_tensor *boxes);

#endif
