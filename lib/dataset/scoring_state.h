/* What scoring.c and scoring_coco.c share. */
#ifndef TU_DATASET_SCORING_STATE_H
#define TU_DATASET_SCORING_STATE_H

#include "core/hash.h"
#include "dataset/coco.h"
#include "dataset/scoring.h"

/* An instance's source: an annotation, or without one a mask that is ready. */
typedef struct {
    const tu_coco *coco;
    const tu_coco_annotation *annotation;
    tu_rle mask;
} tu_mask_source;

/* Until the end, an instance's image is an index into `images`. */
typedef TU_ARRAY(tu_instance) tu_instance_list;

struct tu_scoring {
    tu_object object;
    bool compares_masks;
    tu_instance_list truth;
    tu_instance_list found;
    TU_ARRAY(tu_mask_source *) masks; /* Those of records, each in a block of its own. */

    TU_ARRAY(tu_coco_image) images;
    tu_table *keys; /* To indices of images; -1 for what several share. */
    tu_table *ids;  /* As text, so that 2 and "2" are one. */
    bool has_keys;
    bool has_ids;
    bool lacks_ids; /* Some image has no integer for one, or shares it. */
    int64_t detection_records;

    tu_tensor *classes; /* Either may be NULL. */
    tu_tensor *class_ids;
    tu_table *class_names; /* To labels. */
    int64_t class_count;
    int64_t strangers; /* Detections of classes that the truth does not name. */
};

/* The key and the id may be NULL. An id that is an integer becomes the image's. */
bool tu_scoring_add_image(tu_scoring *scoring, const char *key, const char *id,
                          tu_coco_image image);

/* Takes the truth's vector of names, and that of ids, which may be NULL. */
bool tu_scoring_name_classes(tu_scoring *scoring, tu_tensor *names, tu_tensor *ids);

#endif
