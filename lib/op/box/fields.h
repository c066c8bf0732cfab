/* The fields that have a row per box, and so are filtered and reordered together. */
#ifndef TU_OP_BOX_FIELDS_H
#define TU_OP_BOX_FIELDS_H

#include "core/sample_fields.h"

/* The name of the field that holds a record's boxes, or the like: `usual`, else x. */
const char *tu_box_field(const tu_record *record, const char *usual);

/* Fails unless each of those that the record has is `count` rows long. */
bool tu_check_box_fields(const tu_record *record, int64_t count);

/* A tensor of any type with these rows of the first axis, which must exist, in this order. It is
 * the tensor itself if nothing moves; else it has no gradient. */
tu_tensor *tu_select_rows(tu_tensor *tensor, const int64_t *rows, int64_t count);

/* Keeps these rows of every per-box field of a record that passed the check. */
bool tu_select_box_fields(tu_record *record, const int64_t *rows, int64_t count);

/* The same, after checking the fields against `boxes`, which the record must have. */
bool tu_select_boxes(tu_record *record, const int64_t *rows, int64_t count);

#endif
