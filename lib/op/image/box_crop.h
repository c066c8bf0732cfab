/* A record for each box of a sample, and the pixels that are cut out for it. */
#ifndef TU_OP_IMAGE_BOX_CROP_H
#define TU_OP_IMAGE_BOX_CROP_H

#include "core/record.h"
#include "op/image/path.h"

/* The record's boxes, N,4 in f64, once they and their fields are known to be sound. */
const tu_tensor *tu_need_sound_boxes(const tu_record *record);

/* Whether the box of this row is one object, of which some and at least this share is in sight. */
bool tu_is_croppable(const tu_record *record, const tu_tensor *boxes, int64_t row, tu_size frame,
                     double min_visible);

/* The sample with only this row of its per-box fields, that box's class as `label`, and a key made
 * of this one and the row. Any result beside its picture is left out. */
tu_record *tu_sample_of_box(const tu_record *record, int64_t row, const char *key);

/* The whole pixels of the frame that the record's first box touches, once each side has moved out
 * by this share of its width or height. */
tu_region tu_box_window(const tu_record *record, double margin, tu_size frame);

#endif
