/* The outputs of one doubt (op/conv/doubt.h) as a problem of their own, with dense arrays. */
#ifndef TU_OP_CONV_PIECE_H
#define TU_OP_CONV_PIECE_H

#include "op/conv/doubt.h"

/* In f64, with one group and no padding. */
tu_conv_problem tu_piece_problem(const tu_conv_run *run, const tu_box *box);

/* That problem's input and its outputs, copied in the run's type. */
tu_tensor *tu_piece_input(const tu_conv_run *run, const tu_doubt *doubt);
tu_tensor *tu_piece_outputs(const tu_conv_run *run, const tu_doubt *doubt);

/* Where the outputs and their bias lie in the job's arrays. Without a bias, the data is NULL. */
tu_conv_view tu_piece_place(const tu_conv_run *run, const tu_doubt *doubt);
tu_conv_view tu_piece_bias(const tu_conv_run *run, const tu_doubt *doubt);

void tu_piece_store(const tu_conv_run *run, const tu_doubt *doubt, const tu_tensor *outputs);

#endif
