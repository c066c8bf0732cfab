/* The ids under which the truth knows a record's picture and classes. */
#ifndef TU_DATASET_COCO_RESULTS_IDS_H
#define TU_DATASET_COCO_RESULTS_IDS_H

#include "dataset/write/writer.h"

typedef struct tu_results_ids tu_results_ids;

/* The scope owns it. */
tu_results_ids *tu_results_ids_new(const tu_writer *writer);

/* Each gives JSON that the scope owns. The second comes after the first, and gives "" for a class
 * that the truth lacks. */
const char *tu_results_image_id(tu_results_ids *self, const tu_item *item);
const char *tu_results_category_id(tu_results_ids *self, const tu_item *item, int64_t row);

#endif
