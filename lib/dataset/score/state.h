/* What the files of scoring share. */
#ifndef TU_DATASET_SCORE_STATE_H
#define TU_DATASET_SCORE_STATE_H

#include "core/hash.h"
#include "dataset/coco/coco.h"
#include "dataset/read/collection.h"
#include "dataset/score/scoring.h"
#include "io/output.h"

/* An instance's source: an annotation, or without one a mask that is ready. */
typedef struct {
    const tu_coco *coco;
    const tu_coco_annotation *annotation;
    tu_rle mask;
} tu_mask_source;

/* An instance's image is an index into `images`. */
typedef struct {
    tu_instance *items;
    size_t count;
    size_t capacity;
    bool has_outlines; /* Some have; noted if masks or oriented boxes are compared. */
} tu_instance_list;

/* The strings may be NULL. */
typedef struct {
    const char *key;
    const char *id;
    int64_t number; /* The id as COCO's reader has it. */
    bool has_text_id;
    int64_t height; /* Both 0 if not known. */
    int64_t width;
    int64_t position; /* In the truth, once the images are settled. */
    int64_t part;     /* An index into `parts`, or -1. */
    bool is_covered;  /* The detections speak of it. */

    /* For a report: the picture's file, or where `thumbnails` has a small one. */
    const char *path;
    tu_range thumbnail;
} tu_scored_image;

struct tu_scoring {
    tu_object object;
    tu_scoring_options options;
    tu_comparison comparison;
    tu_instance_list truth;
    tu_instance_list found;
    TU_ARRAY(void *) blocks;
    int64_t keypoint_count; /* The truth's; 0 if it has none. */
    const char *truth_path; /* These two are for a report, and may be NULL. */
    const char *detections_path;
    bool truth_is_dataset;
    bool truth_hides_pictures; /* tread may find pictures that no path leads to. */
    tu_output *thumbnails;     /* NULL until there is one. */
    int64_t thumbnails_size;

    TU_ARRAY(tu_scored_image) images;
    tu_dict *keys;    /* To indices of images; -1 for what several share. */
    tu_dict *aliases; /* Likewise, keys without their part's folder, and without any folder. */
    tu_dict *ids;     /* As text, so that 2 and "2" are one. */
    bool has_keys;
    bool has_ids;
    bool lacks_ids; /* Some image has none, or shares it. */
    int64_t detection_records;
    bool joins_by_position;

    tu_classes *parts;      /* The truth's, also those that --split leaves out. */
    tu_dict *spared;        /* The keys of the parts that are left out, and their aliases. */
    bool has_met_split;     /* Something on either side is in the part of --split. */
    bool must_list_spared;  /* The truth is a dataset, of which only one part has been read. */
    bool has_spared_some;   /* Some detections were of such a part. */
    const char *loose_part; /* That of detections whose truth does not tell its own. */

    tu_tensor *classes; /* Either may be NULL. */
    tu_tensor *class_ids;
    tu_dict *class_names; /* To labels. */
    int64_t class_count;
    tu_classes *strangers;   /* The names of detections' classes that the truth lacks. */
    int64_t stranger_count;  /* Those detections. */
    tu_classes *known;       /* All the names that the detections' records list. */
    tu_record *last_classes; /* Those of the latest. */

    /* Once it is finished. */
    tu_evaluation_options rules;
    tu_evaluation evaluation;
    const char *scored_parts; /* Their names, or NULL. */
};

/* scoring.c */

/* Memory, and a copy of a string, that last as long as the scoring. The second accepts NULL. */
void *tu_scoring_keep(tu_scoring *scoring, size_t size);
bool tu_scoring_keep_string(tu_scoring *scoring, const char **string);

/* Settles how many keypoints objects have, by the truth's first, or checks against that. */
bool tu_scoring_note_keypoints(tu_scoring *scoring, int64_t count, bool is_truth);

/* For detections whose image has been found. */
bool tu_scoring_add_detections_to(tu_scoring *scoring, const tu_record *record, int64_t index);

tu_instances tu_scoring_instances(const tu_scoring *scoring, const tu_instance_list *list);

/* images.c */

/* It copies the strings, and fills in what follows from the id. `part` may be NULL. */
bool tu_scoring_add_image(tu_scoring *scoring, tu_scored_image image, const char *part);

/* The part that a record's `split` names, and its id; else NULL. */
const char *tu_part_of_record(const tu_record *record);
bool tu_id_of_record(const tu_record *record, const char **id);

/* Whether --split, if given, lets something of this part, which may be NULL, be scored. */
bool tu_scoring_takes_part(tu_scoring *scoring, const char *part);

/* For a picture of the truth that --split leaves out. Its key and part may be NULL. */
bool tu_scoring_spare(tu_scoring *scoring, const char *key, const char *part);

/* The image of a record of detections, or -1 if --split leaves that out. */
bool tu_scoring_find_image(tu_scoring *scoring, const tu_record *record, int64_t *image);

/* Drops the parts that the detections do not speak of, and puts the images in their order. */
bool tu_scoring_settle_images(tu_scoring *scoring);

/* objects.c */

/* The field that usually has what is compared. */
const char *tu_compared_field(tu_comparison comparison);

/* Adds a record's objects, which are in this image. A true record gives that its size. */
bool tu_scoring_add_objects(tu_scoring *scoring, const tu_record *record, bool is_truth,
                            int64_t index, tu_scored_image *image);

/* What an instance has for keypoints, once its source is those; and for an oriented box. */
void tu_excuse_unlabelled(tu_instance *instance, int64_t keypoint_count);
void tu_take_corners(tu_instance *instance, const double *corners);

/* names.c */

/* Takes the truth's vector of names, and that of ids, which may be NULL. */
bool tu_scoring_name_classes(tu_scoring *scoring, tu_tensor *names, tu_tensor *ids);

/* A record's `classes`, if that is a vector of names. */
tu_tensor *tu_class_names_in(const tu_record *record);

/* Turns a record's label into the truth's, by name if both have names; -1 if it has no such. */
bool tu_scoring_translate(tu_scoring *scoring, const tu_tensor *names, int64_t *label);

/* Takes note of the classes that a record of detections lists. */
bool tu_scoring_note_known(tu_scoring *scoring, const tu_record *record);

/* Detections of a class that the truth lacks are left out, as by pycocotools. That fails where the
 * truth has objects of a class that the detections lack, as the two may be one. */
bool tu_scoring_check_strangers(const tu_scoring *scoring);

/* sources.c and predictions.c */

/* The truth or detections as tread opens them. The scope owns it. */
tu_collection *tu_scoring_open_dataset(const tu_scoring *scoring, const char *path, bool is_truth,
                                       bool with_pictures);

/* Spares all pictures of the truth's dataset, which takes reading its other parts. */
bool tu_scoring_list_spared(tu_scoring *scoring);

/* The folder with the label files, if this one has YOLO's; else NULL. */
const char *tu_folder_of_predictions(const char *folder);
bool tu_scoring_read_predictions(tu_scoring *scoring, const char *folder, const char *labels,
                                 const tu_skipper *skipper);

static inline bool tu_skips(const tu_skipper *skipper)
{
    return skipper && skipper->allows(skipper->context);
}

/* thumbnails.c */

/* With a report, notes where a record's picture can be had later, unless the image has one. */
bool tu_scoring_note_picture(tu_scoring *scoring, const tu_record *record, tu_scored_image *image);

/* A small JPEG, without data if the picture is not to be had. */
typedef struct {
    int64_t image;
    tu_bytes jpeg;
    int64_t height; /* Of the frame that the objects lie in; both 0 if nothing tells. */
    int64_t width;
} tu_thumbnail;

/* Fills in each of them, by its image. The scope owns the bytes. */
bool tu_scoring_find_thumbnails(const tu_scoring *scoring, tu_thumbnail *thumbnails, size_t count);

#endif
