/* The loss of toptim's model on held-out records. They are read once, through copies of the stages
 * that run ahead of the model, so that nothing of the training's is used up. */
#ifndef TU_TRAIN_VALIDATION_H
#define TU_TRAIN_VALIDATION_H

#include "call/pipeline_text.h"

typedef struct {
    tu_stage *gatherer;            /* Those copies run before it. */
    TU_ARRAY(tu_record *) records; /* Retained. */
    int64_t step;                  /* Of the last validation, */
    double loss;                   /* and what that gave. */
} tu_validation;

/* For toptim's stage, once it has its model. */
bool tu_validation_setup(tu_stage *stage, tu_tool_finder *find);

/* Reads the records, and fails unless the model gives a finite loss for each. */
bool tu_validation_start(const tu_call *call);

/* These show the loss, and keep the parameters if they are the best. They fail only if they are
 * interrupted: the steps so far are worth more than a validation. */
bool tu_validate_if_due(const tu_call *call);
bool tu_validation_finish(const tu_call *call);

#endif
