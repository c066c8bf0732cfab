/* The least score at which detections are best kept: that which gives the highest F1. */
#ifndef TU_OP_BOX_BEST_SCORE_H
#define TU_OP_BOX_BEST_SCORE_H

#include "op/box/evaluate.h"

/* Given the partners, sets the best score. It adds that to the measures, with its precision and
 * recall and the count of true objects: for all classes together, and for each. */
bool tu_find_best_scores(const tu_instances *truth, const tu_instances *found, int64_t class_count,
                         tu_evaluation *evaluation);

#endif
