/* One object of a record as a COCO annotation. */
#ifndef TU_DATASET_COCO_OBJECT_H
#define TU_DATASET_COCO_OBJECT_H

#include "core/record.h"
#include "core/text.h"

/* Appends its members, but for the three ids. The record's fields have the types that a writer
 * gives them, and its picture has this size. */
bool tu_coco_print_object(tu_text *json, const tu_record *record, int64_t row, int64_t height,
                          int64_t width);

/* Likewise as one of the results, for a record that has scores. */
bool tu_coco_print_result(tu_text *json, const tu_record *record, int64_t row, int64_t height,
                          int64_t width);

#endif
