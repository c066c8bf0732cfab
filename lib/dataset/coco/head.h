/* What a COCO file has before its images, gathered from the dataset_attributes of all its items. */
#ifndef TU_DATASET_COCO_HEAD_H
#define TU_DATASET_COCO_HEAD_H

#include "dataset/write/writer.h"

/* A counted object. */
typedef struct tu_coco_head tu_coco_head;
tu_coco_head *tu_coco_head_new(void);

/* Takes note of an item. If its image_attributes, which may be NULL, have a licence, it appends
 * that member to `image`, with the id that the licence has among those of all sources. For
 * `is_own`, see tu_coco_document_add. */
bool tu_coco_head_add(tu_coco_head *self, const tu_item *item, bool is_own,
                      const tu_tree *attributes, tu_text *image);

/* Appends the file from its opening brace to the end of its categories, and gives the id of each as
 * JSON, which the scope owns. `places` has the category for each of the items' `labels`. */
const char **tu_coco_head_print(const tu_coco_head *self, tu_text *json,
                                const tu_classes *categories, const int64_t *places, size_t labels);

#endif
