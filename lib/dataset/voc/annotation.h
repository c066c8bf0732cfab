/* What one VOC file says. */
#ifndef TU_DATASET_VOC_ANNOTATION_H
#define TU_DATASET_VOC_ANNOTATION_H

#include "dataset/voc/members.h"
#include "op/mask/outlines.h"

typedef struct {
    const char *name;
    float box[4];
    bool is_difficult;
    bool is_truncated;
    tu_outline outline;
    tu_range parts;
    const char *attributes; /* A JSON object, or "". */
} tu_voc_object;

typedef struct {
    int64_t height; /* Both 0 if they are missing or garbled. */
    int64_t width;
    tu_voc_object *objects;
    int64_t count;
    tu_voc_boxes parts;
    tu_text *attributes; /* A JSON object without its closing brace. */
} tu_voc_annotation;

/* The scope owns it. NULL for the root gives one without objects. A picture knows its own depth. */
const tu_voc_annotation *tu_voc_annotation_of(const tu_tree *root, bool has_picture);

/* The class of a child of the root; NULL if that is no object, or has no name. */
const char *tu_voc_class_of(const tu_tree *element);

#endif
