/* Parameters with an algorithm's state, and the steps that move them. */
#ifndef TU_OP_OPTIM_OPTIMIZER_H
#define TU_OP_OPTIM_OPTIMIZER_H

#include "core/record.h"
#include "op/optim/algorithm.h"

/* What is kept for one parameter. */
typedef struct {
    tu_tensor *slots[TU_OPTIM_SLOTS]; /* Retained; NULL until its first gradient. */
    tu_tensor *master;                /* Likewise: the f32 that a 16-bit one is rounded from. */
    int64_t updates;
    bool decays;
    bool adapts;
} tu_optim_state;

/* A counted object. */
typedef struct {
    tu_object object;
    tu_optim_settings settings;
    tu_optim_scheme scheme;
    tu_record
        *params; /* A step overwrites those that nothing else refers to, and replaces others. */
    tu_optim_state *states; /* One for each of them. */
    int64_t step;           /* How many have been taken. */
    bool has_diverged;      /* A step overflowed, and what it left is worthless. */
} tu_optimizer;

/* Starts from parameters, and from whatever state the record has under opt/. State that these
 * settings would not have written is a usage error. */
tu_optimizer *tu_optimizer_new(const tu_optim_settings *settings, const tu_record *checkpoint);

/* Takes one step with a record of gradients. Those of the parameters in `frozen`, which may be
 * NULL, are left out. If it fails, nothing has changed, unless has_diverged says otherwise. */
bool tu_optimizer_step(tu_optimizer *optimizer, const tu_record *gradients, const tu_record *frozen,
                       double lr);

/* Adds opt/step and the rest of the state to a record. For a trial, the parameters that are in
 * `trained` get uninitialised state, as much as they will come to have; else that is NULL. */
bool tu_optimizer_add_state(const tu_optimizer *optimizer, const tu_record *trained,
                            tu_record *record);

/* In 16 bits, most updates would be rounded away. */
static inline bool tu_needs_master(const tu_tensor *param)
{
    return param->dtype == TU_F16 || param->dtype == TU_BF16;
}

#endif
