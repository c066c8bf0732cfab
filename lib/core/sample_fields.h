/* What a field's name says about its first axis. */
#ifndef TU_CORE_SAMPLE_FIELDS_H
#define TU_CORE_SAMPLE_FIELDS_H

#include "core/record.h"

/* True for boxes, labels, scores, area, crowd, ids, masks, keypoints and any box_*. */
bool tu_is_box_field(const char *name);

/* True for classes and class_ids. */
bool tu_lists_classes(const char *name);

/* Whether it is one sample's list of classes, size or trace, whose length equals the number of its
 * boxes or rows only by chance. */
bool tu_describes_sample(const tu_field *field);

/* Whether it is an image, a mask or masks. */
bool tu_is_picture_field(const tu_field *field);

/* The length of one sample's `boxes`; -1 if the record has none, or is a batch. */
int64_t tu_count_own_boxes(const tu_record *record);

#endif
