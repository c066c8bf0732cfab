/* A run of toptim: its steps, schedule, log and checkpoints. */
#ifndef TU_TRAIN_TRAINING_H
#define TU_TRAIN_TRAINING_H

#include "expr/expr.h"
#include "op/optim/optimizer.h"
#include "sink/journal.h"
#include "train/best.h"
#include "train/model.h"
#include "train/resuming.h"
#include "train/validation.h"

typedef struct {
    int64_t step;
    double lr;
    double loss;
} tu_log_entry;

/* The stage's state. */
typedef struct {
    /* The call, as toptim(1) describes it. */
    tu_optim_settings settings;
    const char *lr;
    const char *minimize;
    tu_words wrt;
    tu_words freeze;
    int64_t checkpoint;
    int64_t skip;
    const char *log;
    const char *validate;
    int64_t every;
    bool keep_best;
    bool no_state;
    int device; /* The stages of `minimize` look this up themselves. */

    tu_optimizer *optimizer;
    const tu_model *model;   /* NULL if the input is gradients. */
    const tu_record *frozen; /* If it is, the parameters that --freeze names. */
    const tu_expr *schedule; /* NULL if the rate is a number, */
    double rate;             /* this one. */
    tu_journal *journal;
    tu_log_entry entry; /* Of this call's last step. */
    tu_validation validation;
    tu_best *best; /* With --keep-best. */
    tu_history history;
    tu_reading reading;
    tu_bookmark bookmark; /* At the last step. */
    bool is_given_count;  /* Of steps; */
    bool resumes;         /* and it was not 0. */
    bool log_runs_ahead;  /* It may hold steps that the checkpoint does not. */
    int64_t saved_step;   /* Steps up to this one are in a file already. */
    int64_t taken;        /* How many records have been stepped on or passed over. */
} tu_training;

/* Whether a gradient may come for the parameter. */
bool tu_is_trained(const tu_training *self, const tu_field *param);
size_t tu_count_trained(const tu_training *self);

/* Fails if a field of the input has the name of such a parameter. */
bool tu_check_unhidden(const tu_training *self, const tu_record *input);

bool tu_training_setup(tu_stage *stage, tu_tool_finder *find);

/* The stage's hooks. */
bool tu_training_start(const tu_call *call);
bool tu_training_step(const tu_call *call, tu_record *record);
bool tu_training_finish(const tu_call *call);
void tu_training_abandon(const tu_call *call);

#endif
