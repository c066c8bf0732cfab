/* What the records of a run have to say for the YAML file, joined with what that says already. */
#ifndef TU_DATASET_YOLO_MEMBERS_H
#define TU_DATASET_YOLO_MEMBERS_H

#include "dataset/yolo/yaml.h"

typedef struct tu_yolo_members tu_yolo_members;

/* The scope owns it. */
tu_yolo_members *tu_yolo_members_new(tu_losses *losses);

/* Gives the form of the YOLO dataset that the item came from, or else that of plain boxes. */
bool tu_yolo_members_note(tu_yolo_members *self, const tu_item *item, tu_yolo_form *source);

/* Sets the description's members, for lines of this form and its final classes. Where the run and
 * the file differ, the run counts only if it replaces all label files. */
bool tu_yolo_members_settle(const tu_yolo_members *self, const tu_yolo_form *form,
                            bool replaces_all, tu_yolo_description *now);

#endif
