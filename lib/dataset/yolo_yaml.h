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

/* The text of the YAML file: these named nodes, which are all its parts and any `path`, and then
 * the rest of the description. */
const tu_text *tu_yolo_yaml_text(const tu_yolo_description *description,
                                 const tu_tree *const *parts, size_t count);

#endif
