/* Dropout, as terms. */
#ifndef TU_OP_LAYER_DROPOUT_H
#define TU_OP_LAYER_DROPOUT_H

#include "core/random.h"
#include "op/array/term.h"

/* Zeroes each element with the chance `ratio`, and scales the others to keep the mean. Also sets
 * `kept`, unless it is NULL, to the bool mask of those others. Gives NULL for NULL. */
tu_term *tu_dropout(tu_term *x, double ratio, const tu_random *random, tu_term **kept);

#endif
