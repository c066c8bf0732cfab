/* What the files of scoring share. */
#ifndef TU_DATASET_SCORE_STATE_H
#define TU_DATASET_SCORE_STATE_H

#include "core/hash.h"
#include "dataset/classes.h"
#include "dataset/coco/coco.h"
#include "dataset/score/scoring.h"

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
    tu_dict *keys; /* To indices of images; -1 for what several share. */
    tu_dict *ids;  /* As text, so that 2 and "2" are one. */
    bool has_keys;
    bool has_ids;
    bool lacks_ids; /* Some image has no integer for one, or shares it. */
    int64_t detection_records;
    bool joins_by_position;

    tu_tensor *classes; /* Either may be NULL. */
    tu_tensor *class_ids;
    tu_dict *class_names; /* To labels. */
    int64_t class_count;
    tu_classes *strangers;   /* The names of detections' classes that the truth lacks. */
    int64_t stranger_count;  /* Those detections. */
    tu_classes *known;       /* All the names that the detections' records list. */
    tu_record *last_classes; /* Those of the latest. */
};

/* The key and the id may be NULL. An id that is an integer becomes the image's. */
bool tu_scoring_add_image(tu_scoring *scoring, const char *key, const char *id,
                          tu_coco_image image);

/* Takes the truth's vector of names, and that of ids, which may be NULL. */
bool tu_scoring_name_classes(tu_scoring *scoring, tu_tensor *names, tu_tensor *ids);

/* Turns a record's label into the truth's, by name if both have names; -1 if it has no such. */
bool tu_scoring_translate(tu_scoring *scoring, const tu_tensor *names, int64_t *label);

/* Takes note of the classes that a record of detections lists. */
bool tu_scoring_note_known(tu_scoring *scoring, const tu_record *record);

/* Detections of a class that the truth lacks are left out, as by pycocotools. That fails where the
 * truth has objects of a class that the detections lack, as the two may be one. */
bool tu_scoring_check_strangers(const tu_scoring *scoring);

#endif
