/* The first half of an evaluation: which detections of one image and class are right. */
#ifndef TU_OP_BOX_VERDICTS_H
#define TU_OP_BOX_VERDICTS_H

#include "op/box/evaluate.h"
#include "op/box/order.h"

typedef enum { TU_AREA_ALL, TU_AREA_SMALL, TU_AREA_MEDIUM, TU_AREA_LARGE, TU_AREAS } tu_area;

/* For each range of areas, a bit for each threshold. With neither, a detection is ignored. */
typedef struct {
    uint32_t right[TU_AREAS];
    uint32_t wrong[TU_AREAS];
    int64_t rank; /* Among the detections of its image and class. */
} tu_verdict;

/* Some instances, by their rows. */
typedef struct {
    const tu_instances *all;
    const tu_ranked *chosen;
    int64_t count;
} tu_instance_group;

/* Whether a true object is among those to be found in this range. */
bool tu_counts_as_truth(const tu_instance *instance, tu_area area);

/* Takes the members that are in this image off the front of a group that is keyed by image. */
tu_instance_group tu_take_image(tu_instance_group *rest, uint64_t image);

/* Gives a verdict on each detection; they come best first. It also sets their partners in the
 * evaluation, at its main threshold. */
bool tu_judge(const tu_instance_group *truth, const tu_instance_group *found,
              const tu_evaluation_options *options, const tu_evaluation *evaluation,
              tu_verdict *verdicts);

#endif
