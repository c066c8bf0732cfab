/* The lists of keys below a VOC dataset's ImageSets, as a run changes them. */
#ifndef TU_DATASET_VOC_LISTS_H
#define TU_DATASET_VOC_LISTS_H

#include "dataset/write/old_samples.h"

typedef struct tu_voc_lists tu_voc_lists;

/* The scope owns it. */
tu_voc_lists *tu_voc_lists_new(const tu_writer *writer);

/* Notes an item's lines: in its part's list, and in those of its image_attributes. */
bool tu_voc_lists_add(tu_voc_lists *self, const tu_item *item);

/* The old samples again, once for each part that lists them, or else in none. */
tu_old_samples *tu_voc_lists_assign(const tu_voc_lists *self, const tu_old_samples *samples);

/* Writes the lists that change, once those samples' fates are settled. */
bool tu_voc_lists_write(tu_voc_lists *self, const tu_old_samples *samples);

/* A line for each name. It gives NULL for NULL. */
const tu_text *tu_voc_list_text(const tu_classes *lines);

#endif
