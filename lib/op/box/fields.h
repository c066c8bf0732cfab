/* The fields that have a row per box, and so are filtered and reordered together. */
#ifndef TU_OP_BOX_FIELDS_H
#define TU_OP_BOX_FIELDS_H

#include "core/record.h"

/* True for boxes, labels, scores, area, crowd, ids, masks, keypoints and any box_*. */
bool tu_is_box_field(const char *name);

/* Fails unless each of those that the record has is `count` rows long. */
bool tu_check_box_fields(const tu_record *record, int64_t count);

/* A tensor of any type with these rows of the first axis, which must exist, in this order. It is
 * the tensor itself if nothing moves; else it has no gradient. */
tu_tensor *tu_select_rows(tu_tensor *tensor, const int64_t *rows, int64_t count);

/* Keeps these rows of `boxes` and of every other per-box field, after checking their lengths. */
bool tu_select_boxes(tu_record *record, const int64_t *rows, int64_t count);

#endif
