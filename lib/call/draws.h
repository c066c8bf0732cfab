/* What random draws are keyed on: which stage draws, and for which record. tu_call_random puts the
 * two together. */
#ifndef TU_CALL_DRAWS_H
#define TU_CALL_DRAWS_H

#include "call/stage.h"

/* Its --seed, else that of the nearest call around it, else TU_SEED; or NULL. */
const char *tu_stage_seed(const tu_stage *stage);

/* Gives the stage its generator, from the seed and tu_hash_options. */
bool tu_seed_stage(tu_stage *stage);

/* Of the tool, --salt and the stage's own options, but for those that `ignored` lists as "a|b". */
uint64_t tu_hash_options(const tu_stage *stage, const char *ignored);

/* For a prepared stage of a pipeline text: gives it other draws than the earlier stages that have
 * its generator and its -f. */
bool tu_draw_unlike_twins(tu_stage *stage);

/* For one of several records that are made from a keyed one: tells it from the others by folding
 * their differing `numbers` into its subkey. */
bool tu_refine_key(tu_record *record, tu_tensor *numbers);

/* Sets the epoch. An earlier one, which may be all that tells two records apart, refines the key.
 */
bool tu_replace_epoch(tu_record *record, tu_tensor *epoch);

#endif
