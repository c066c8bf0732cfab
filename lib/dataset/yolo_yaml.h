/* The YAML file of a YOLO dataset that is being written, perhaps over an earlier one. */
#ifndef TU_DATASET_YOLO_YAML_H
#define TU_DATASET_YOLO_YAML_H

#include "dataset/writer.h"
#include "dataset/yolo.h"

/* Names that mean something else in the YAML file, or in a picture's path. */
#define TU_YOLO_NO_PARTS "names|nc|path|kpt_shape|flip_idx|download|images"

/* What describes a dataset. The pointers may be NULL, and the scope owns what they point to. */
typedef struct {
    const char *path; /* Of the YAML file. */
    const tu_tree *yaml;
    const tu_classes *classes;
    tu_yolo_keypoints keypoints; /* Zeros if it has none. */
} tu_yolo_description;

/* Finds what is in PATH already, as the reader does. */
bool tu_yolo_describe(const tu_write_options *options, tu_yolo_description *old);

/* Fails if writing this part would leave pictures that are there out of the YAML file. A run
 * without --split is meant to give the whole dataset, and only warns. */
bool tu_yolo_check_parts(const tu_write_options *options, const tu_yolo_description *old);

/* Writes data.yaml with these classes and keypoints, and the other members of the old YAML. */
bool tu_yolo_write_yaml(const tu_write_options *options, const tu_yolo_description *description);

#endif
