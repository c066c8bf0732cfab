/* A run of toptim: its steps, schedule, log and checkpoints. */
#ifndef TU_RUN_TRAINING_H
#define TU_RUN_TRAINING_H

#include "expr/expr.h"
#include "format/journal.h"
#include "op/optim/optimizer.h"
#include "run/model.h"

/* The stage's state. */
typedef struct {
    /* The call, as toptim(1) describes it. */
    tu_optim_settings settings;
    const char *lr;
    const char *minimize;
    tu_words wrt;
    int64_t checkpoint;
    const char *log;
    bool no_state;
    int device; /* The stages of `minimize` look this up themselves. */

    tu_optimizer *optimizer;
    const tu_model *model;   /* NULL if the input is gradients. */
    const tu_expr *schedule; /* NULL if the rate is a number, */
    double rate;             /* this one. */
    tu_journal *journal;
    bool resumes;       /* It was given a count of steps. */
    int64_t saved_step; /* Steps up to this one are in a file already. */
} tu_training;

bool tu_training_setup(tu_stage *stage, tu_tool_finder *find);

/* The stage's hooks. */
bool tu_training_start(const tu_call *call);
bool tu_training_step(const tu_call *call, tu_record *record);
bool tu_training_finish(const tu_call *call);
void tu_training_abandon(const tu_call *call);

#endif
