/* Where a gradient is blocked: at a stage that passes none back, if a variable's value enters it.
 * That is by a parameter that it looks up (the stage's `barred`), or by a field that it reads. */
#ifndef TU_TRAIN_BLOCKED_H
#define TU_TRAIN_BLOCKED_H

#include "train/variables.h"

/* Runs a `map` that has no gradient. Each field that it makes from a tracked tensor then refuses a
 * gradient in the stage's name. */
bool tu_map_without_gradient(const tu_call *call, tu_record *record);

/* Stages that run ahead of a model are not on its tape. This fails if they have had any of the
 * variables so far. Merely choosing records by one is harmless, unless it is being trained. */
bool tu_check_stages_ahead(const tu_stages *ahead, const tu_variables *variables, bool is_training);

#endif
