/* The record that toptim writes, at the end and as a checkpoint. */
#ifndef TU_TRAIN_OUTPUT_H
#define TU_TRAIN_OUTPUT_H

#include "train/training.h"

/* Whether the state goes with the parameters. */
bool tu_training_writes_state(const tu_call *call);

/* The parameters as they are now, and any state. */
tu_record *tu_training_output(const tu_call *call, bool has_input_ended);

/* Fails before the work is done for what would keep it from being saved. */
bool tu_check_training_output(const tu_call *call);

#endif
