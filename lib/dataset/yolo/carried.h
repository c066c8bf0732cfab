/* What a YOLO dataset's YAML file says besides its parts and classes, as fields of its records.
 *
 * The member "yolo" of dataset_attributes has task, kpt_shape and extra_columns as the YAML file
 * would, and "yaml" with the text of the file's other members, which so keep their types. */
#ifndef TU_DATASET_YOLO_CARRIED_H
#define TU_DATASET_YOLO_CARRIED_H

#include "dataset/coco/members.h"
#include "dataset/yolo/labels.h"

/* The scope owns what it points to. Either may be NULL. */
typedef struct {
    tu_tensor *attributes;
    const tu_coco_sides *sides; /* Of each class. */
} tu_yolo_carried;

/* The YAML may be NULL. */
bool tu_yolo_carry(const tu_tree *yaml, const tu_yolo_form *form, const tu_classes *classes,
                   tu_yolo_carried *carried);

/* For a record that has its labels and keypoints. */
bool tu_yolo_add_carried(tu_record *record, const tu_yolo_carried *carried);

/* Whether a member says nothing of where the pictures are or what the classes are. */
bool tu_yolo_is_other_member(const tu_tree *member);

/* Puts each list of the YAML's kpt_names at its class's number, among `count`. False, and no
 * error, if they are not lists by the classes' numbers. */
bool tu_yolo_keypoint_names(const tu_tree *yaml, const tu_tree **lists, size_t count);

#endif
