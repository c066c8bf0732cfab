/* Takes a transform's noise off the outputs that must be whole numbers or zeros. */
#ifndef TU_OP_CONV_SETTLE_H
#define TU_OP_CONV_SETTLE_H

#include "op/conv/doubt.h"

/* Leaves the verdict even if the outputs are now right, else uneven. `gains` are the filter's, from
 * the doubt's group on. */
bool tu_settle(const tu_conv_run *run, tu_doubt *doubt, const double *gains);

#endif
