/* Lays calls inside calls out as one list, the outer stage's `before`. */
#ifndef TU_CALL_CHAIN_H
#define TU_CALL_CHAIN_H

#include "call/stage.h"

/* Appends a prepared stage, after those that run ahead of it; a group gives only those. The outer
 * call takes over its FILEs, and a group also its output. Fails unless the stages fit together. */
bool tu_chain_add(tu_stage *outer, tu_stage *stage);

/* Fails if the stage makes its own records, and was given FILEs. */
bool tu_check_files(const tu_stage *stage);

#endif
