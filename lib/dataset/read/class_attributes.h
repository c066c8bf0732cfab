/* What a record's attributes say of its classes, kept true when those are edited. */
#ifndef TU_DATASET_READ_CLASS_ATTRIBUTES_H
#define TU_DATASET_READ_CLASS_ATTRIBUTES_H

#include "dataset/read/class_edits.h"

/* Each class's members, such as its keypoints and colour, and the namesakes. A merged class has
 * the members that its classes agree on, or else those of the one that had its name. */
bool tu_edit_dataset_attributes(const tu_class_plan *plan, tu_record *record);

/* VOC's list for each class, and LVIS's lists of category ids. */
bool tu_edit_image_attributes(const tu_class_plan *plan, tu_record *record);

#endif
