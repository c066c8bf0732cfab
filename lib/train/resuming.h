/* Sees to it that a run of toptim goes on as an unbroken one would, or is refused. */
#ifndef TU_TRAIN_RESUMING_H
#define TU_TRAIN_RESUMING_H

#include "call/stage.h"
#include "train/bookmark.h"

/* What a checkpoint tells of the run that wrote it. */
typedef struct {
    tu_words options; /* None if it does not tell, and may then have been cut short. */
    tu_bookmark bookmark;
} tu_history;

/* Moves that out of the parameters. */
bool tu_take_history(tu_record *params, tu_history *history);

/* Adds that of this run. */
bool tu_add_history(const tu_stage *stage, bool has_input_ended, tu_record *checkpoint);

/* Fails if the call leaves out state that its -p files have, or contradicts their options. */
bool tu_check_resumed_call(const tu_stage *stage);

/* Fails if a stage of the pipeline has turned out to need the input from its start. */
bool tu_check_resumed_input(const tu_stage *stage);

/* Whether its pipeline has made draws that a later run must take care to continue. */
bool tu_training_has_drawn(const tu_stage *stage);

/* Whether a -p of the stage, or of a call around it, reads the file at this path. */
bool tu_params_come_from(const tu_stage *stage, const char *path);

#endif
