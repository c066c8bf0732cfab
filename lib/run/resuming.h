/* What keeps a run of toptim from going on as an unbroken one would. */
#ifndef TU_RUN_RESUMING_H
#define TU_RUN_RESUMING_H

#include "run/model.h"

/* For a run without state: warns of each -p NAME=FILE whose file has some. */
void tu_warn_of_lost_state(const tu_stage *stage);

/* For a run that resumes, once a record has come: warns of the stages that start afresh. */
void tu_warn_of_fresh_starts(const tu_stage *stage, const tu_model *model);

/* Whether a -p of the stage, or of a call around it, reads the file at this path. */
bool tu_params_come_from(const tu_stage *stage, const char *path);

#endif
