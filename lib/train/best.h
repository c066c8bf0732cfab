/* The parameters with the least validation loss. An output of --keep-best holds those under their
 * names, and the ones from which training goes on as opt/last/NAME. */
#ifndef TU_TRAIN_BEST_H
#define TU_TRAIN_BEST_H

#include "core/record.h"

/* A counted object. */
typedef struct {
    tu_object object;
    tu_record *params; /* Retained; NULL while there are none. */
    int64_t step;
    double loss; /* It is not saved, since a resumed run may have other held-out records. */
} tu_best;

/* Takes them out of a checkpoint, if it has any, and leaves the last parameters in their place. */
tu_best *tu_take_best(tu_record *checkpoint);

/* Keeps these instead. A step then copies each that it moves. */
bool tu_set_best(tu_best *best, const tu_record *params, int64_t step, double loss);

/* Adds the last parameters that differ, and what tells of the best, to a record that holds those.
 * For a trial, the parameters in `moving` are taken to differ; else that is NULL. */
bool tu_add_best(const tu_best *best, const tu_record *last, const tu_record *moving,
                 tu_record *checkpoint);

#endif
