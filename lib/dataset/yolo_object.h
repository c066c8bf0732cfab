/* One object's line in a label file. */
#ifndef TU_DATASET_YOLO_OBJECT_H
#define TU_DATASET_YOLO_OBJECT_H

#include "dataset/writer.h"
#include "dataset/yolo_labels.h"

/* How often lines could not say what their objects did. */
typedef struct {
    int64_t crowds;
    int64_t outside;
    int64_t clipped;
    int64_t without_outline;
    int64_t hidden_points;
    int64_t occluded_points;
} tu_yolo_losses;

/* Appends the line of an item's row, with this class number, unless YOLO cannot hold it. */
bool tu_yolo_add_object(tu_text *lines, const tu_yolo_form *form, const tu_item *item, int64_t row,
                        int64_t number, tu_yolo_losses *losses);

/* Appends what follows the class in this form, for an object that has only a box: its middle and
 * its size, as fractions. */
void tu_yolo_add_bare_box(tu_text *lines, const tu_yolo_form *form, const double box[4]);

void tu_yolo_report_losses(const tu_yolo_losses *losses);

#endif
