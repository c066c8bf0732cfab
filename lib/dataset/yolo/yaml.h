/* The YAML file of a YOLO dataset that is being written, perhaps over an earlier one. */
#ifndef TU_DATASET_YOLO_YAML_H
#define TU_DATASET_YOLO_YAML_H

#include "dataset/write/writer.h"
#include "dataset/yolo/yolo.h"

/* Names that mean something else in the YAML file, or in a picture's path. */
#define TU_YOLO_NO_PARTS                                                                           \
    "names|nc|path|kpt_shape|flip_idx|kpt_names|task|extra_columns|channels|download|images"

/* What describes a dataset. The pointers may be NULL, and the scope owns what they point to. */
typedef struct {
    const char *path; /* Of the YAML file. */
    const tu_tree *yaml;
    const tu_classes *classes;
    const tu_classes *described; /* The classes as they were found. */
    tu_yolo_form form;           /* What the YAML file declares. */

    /* For the new file, besides its parts and classes. */
    const tu_tree *const *members;
    size_t member_count;
} tu_yolo_description;

/* Finds what is in PATH already, as the reader does. */
bool tu_yolo_describe(const tu_write_options *options, tu_yolo_description *old);

/* The text of the YAML file: these named nodes, which are all its parts and any `path`, and then
 * the rest of the description. */
const tu_text *tu_yolo_yaml_text(const tu_yolo_description *description,
                                 const tu_tree *const *parts, size_t count);

/* A named map of the values that are not NULL, each under its position. */
const tu_tree *tu_yolo_numbered_map(const char *name, const tu_tree *const *values, size_t count);

#endif
