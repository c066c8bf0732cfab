/* COCO's average precision and recall, by the rules of pycocotools. */
#ifndef TU_OP_BOX_EVALUATE_H
#define TU_OP_BOX_EVALUATE_H

#include "core/record.h"
#include "op/mask/rle.h"

enum { TU_MOST_THRESHOLDS = 32, TU_MOST_DETECTION_LIMITS = 8 };

/* A true object or a detection. */
typedef struct {
    double box[4]; /* x, y, width, height. */
    double area;
    double score;  /* Not NaN. */
    int32_t image; /* Of equal scores, that in the lower image counts first. */
    int32_t label;
    bool is_crowd;
    const void *source; /* For `mask_of`. */
} tu_instance;

/* It is called on any thread, and the scope owns what it makes. */
typedef bool tu_mask_getter(const tu_instance *instance, tu_rle *mask);

typedef struct {
    const tu_instance *items;
    int64_t count;
    tu_mask_getter *mask_of; /* NULL to compare boxes. */
} tu_instances;

typedef struct {
    const double *thresholds; /* Of the IoU; with none, COCO's ten. */
    size_t threshold_count;
    const int64_t *limits; /* On the detections per image and class; rising, and at least one. */
    size_t limit_count;
} tu_evaluation_options;

/* A record of the measures, each -1 where there is no truth. Labels are below `class_count`. */
tu_record *tu_evaluate_detections(const tu_instances *truth, const tu_instances *found,
                                  int64_t class_count, const tu_evaluation_options *options);

#endif
