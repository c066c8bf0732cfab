/* One object's line in a label file. */
#ifndef TU_DATASET_YOLO_OBJECT_H
#define TU_DATASET_YOLO_OBJECT_H

#include "dataset/write/writer.h"
#include "dataset/yolo/labels.h"

/* Appends the line of an item's row, with this class number, unless YOLO cannot hold it. */
bool tu_yolo_add_object(tu_text *lines, const tu_yolo_form *form, const tu_item *item, int64_t row,
                        int64_t number);

/* Appends what follows the class in this form, for an object that has only a box: its middle and
 * its size, as fractions. */
void tu_yolo_add_bare_box(tu_text *lines, const tu_yolo_form *form, const double box[4]);

#endif
