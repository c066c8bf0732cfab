/* What the last layers of detectors give for one picture, read as candidate objects. */
#ifndef TU_OP_BOX_HEADS_H
#define TU_OP_BOX_HEADS_H

#include "core/tensor.h"

#define TU_HEADS "yolo|yolo-seg|yolo-pose|yolo-obb|end2end|detr"

typedef enum {
    TU_HEAD_YOLO,
    TU_HEAD_YOLO_SEG,
    TU_HEAD_YOLO_POSE,
    TU_HEAD_YOLO_OBB,
    TU_HEAD_END2END,
    TU_HEAD_DETR,
} tu_head;

typedef struct {
    tu_head head;
    tu_tensor *table;      /* Of two axes: YOLO's output, or DETR's logits. */
    tu_tensor *boxes;      /* DETR's. */
    tu_tensor *prototypes; /* H,W,K, for masks; else NULL. */

    /* What is known from elsewhere, else zeros. */
    int64_t classes;
    int64_t keypoint_shape[2];
} tu_raw_outputs;

/* What follows an object's box and scores. */
typedef enum { TU_NO_EXTRAS, TU_MASK_WEIGHTS, TU_ANGLE, TU_KEYPOINTS } tu_extras;

typedef struct {
    double box[4]; /* x0, y0, x1, y1, before any turning. */
    float score;
    int64_t label;
    const float *extras;
} tu_candidate;

/* The scope owns what it points to. */
typedef struct {
    tu_candidate *items; /* Best first, and on a tie in the model's order. */
    int64_t count;
    int64_t classes; /* As the outputs have them; 0 if they do not tell. */
    tu_extras extras;
    int64_t extra_count;
    int64_t keypoint_numbers; /* 2, or 3 with a confidence. */
} tu_candidates;

/* Those whose score is above the threshold. Outputs that cannot be the head's are an error. */
bool tu_read_head_outputs(const tu_raw_outputs *raw, double threshold, tu_candidates *found);

/* Whether all values are from 0 to 1, but for the errors of quantised arithmetic. */
bool tu_are_fractions(const float *values, int64_t count, int64_t step);

#endif
