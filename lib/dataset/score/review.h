/* What became of each object and detection, if those from the best score up are kept. A wrong
 * detection on a missed object of another class has confused the two. */
#ifndef TU_DATASET_SCORE_REVIEW_H
#define TU_DATASET_SCORE_REVIEW_H

#include "dataset/score/state.h"
#include "op/box/verdicts.h"

/* An object that is alone was missed, and such a detection is false. */
typedef enum { TU_FATE_ALONE, TU_FATE_CONFUSED, TU_FATE_RIGHT, TU_FATE_IGNORED, TU_FATES } tu_fate;

enum { TU_NO_CLASS = -1 };

/* How often objects of one class were taken for another. Either may be TU_NO_CLASS. */
typedef struct {
    int32_t truth;
    int32_t found;
    int64_t count;
} tu_confusion;

typedef struct {
    tu_instances instances;
    tu_instance_group kept; /* Keyed by image. Detections are best first in each. */
    tu_fate *fates;         /* By row. */
} tu_reviewed;

typedef struct {
    int64_t right;
    int64_t confused;
    int64_t missed;
    int64_t invented;
} tu_outcome;

static inline int64_t tu_mistakes(const tu_outcome *outcome)
{
    return outcome->confused + outcome->missed + outcome->invented;
}

typedef struct {
    tu_reviewed truth;
    tu_reviewed found;
    tu_outcome *outcomes; /* By image. */
    tu_outcome total;
    TU_ARRAY(tu_confusion) confusions;
} tu_review;

/* The scope owns it. */
const tu_review *tu_review_scoring(const tu_scoring *scoring);

#endif
