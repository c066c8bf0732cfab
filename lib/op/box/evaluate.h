/* COCO's average precision and recall, by the rules of pycocotools. */
#ifndef TU_OP_BOX_EVALUATE_H
#define TU_OP_BOX_EVALUATE_H

#include "core/record.h"
#include "op/mask/rle.h"

enum { TU_MOST_THRESHOLDS = 32, TU_MOST_DETECTION_LIMITS = 8, TU_RECALL_STEPS = 101 };

#define TU_COMPARISONS "bbox|segm|keypoints|obb"

typedef enum {
    TU_COMPARE_BOXES,
    TU_COMPARE_MASKS,
    TU_COMPARE_KEYPOINTS,
    TU_COMPARE_ORIENTED,
} tu_comparison;

typedef struct {
    float at[2];
    float visibility;
} tu_keypoint;

/* A true object or a detection. */
typedef struct {
    double box[4]; /* x, y, width, height. */
    double area;
    double score;  /* Not NaN. */
    int32_t image; /* Of equal scores, that in the lower image counts first. */
    int32_t label;
    bool is_crowd;
    bool is_excused; /* It need not be found, like a crowd, but excuses only one detection. */

    /* What is compared, unless that is the box: something for `mask_of`; a tu_keypoint each; or
     * doubles x and y for each of four corners. */
    const void *source;
} tu_instance;

/* It is called on any thread, and the scope owns what it makes. */
typedef bool tu_mask_getter(const tu_instance *instance, tu_rle *mask);

typedef struct {
    const tu_instance *items;
    int64_t count;
    tu_mask_getter *mask_of; /* NULL unless masks are compared. */
} tu_instances;

typedef struct {
    const double *thresholds; /* Of the IoU; with none, COCO's ten. */
    size_t threshold_count;
    const int64_t *limits; /* On the detections per image and class; rising, and at least one. */
    size_t limit_count;
    tu_comparison comparison;
    const double *sigmas; /* One for each keypoint, if those are compared. */
    int64_t keypoint_count;
} tu_evaluation_options;

/* What a detection has in place of a true object's row. */
enum { TU_WRONG = -1, TU_UNJUDGED = -2 };

/* The scope owns what it points to. */
typedef struct {
    tu_record *measures; /* Each is -1 where there is no truth. */

    /* At the main threshold, which is .5 or else the lowest: its place among the thresholds, the
     * row of each detection's true object, and the least score that is best kept in all classes. */
    size_t main;
    double threshold;
    int64_t *partners;
    double best_score; /* -inf if nothing is right. */
} tu_evaluation;

/* Labels are below `class_count`. */
bool tu_evaluate_detections(const tu_instances *truth, const tu_instances *found,
                            int64_t class_count, const tu_evaluation_options *options,
                            tu_evaluation *result);

#endif
