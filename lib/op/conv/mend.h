/* What becomes of the results of a transform that are in doubt (op/conv/doubt.h). Noise is taken
 * off zeros and whole numbers; anything worse is done again, by bands or directly. */
#ifndef TU_OP_CONV_MEND_H
#define TU_OP_CONV_MEND_H

#include "op/conv/method.h"

/* Both taint the run if they leave work to a direct method: the outputs that are then NaN, or the
 * whole gradient. */
bool tu_mend_outputs(tu_conv_run *run);
bool tu_mend_gradient(tu_conv_run *run, tu_tensor *gradient);

#endif
