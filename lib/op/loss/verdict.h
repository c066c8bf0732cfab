/* From predictions and targets to the two classes that a metric compares for each sample. */
#ifndef TU_OP_LOSS_VERDICT_H
#define TU_OP_LOSS_VERDICT_H

#include "op/loss/metric.h"

/* Both tensors are i64, with an element for each sample. */
typedef struct {
    tu_tensor *truth; /* -1 for a sample to leave out. */
    tu_tensor *guess; /* The truth, where that is among the `top` best scores. */
    int64_t classes;  /* How many the scores were for; 0 if there were none. */
} tu_verdicts;

bool tu_judge_predictions(const tu_metric_options *options, tu_tensor *x, tu_tensor *target,
                          tu_verdicts *verdicts);

#endif
