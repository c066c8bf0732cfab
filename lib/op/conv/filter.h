/* Reading a filter of any strides, which may be unaligned, and writing its gradient. */
#ifndef TU_OP_CONV_FILTER_H
#define TU_OP_CONV_FILTER_H

#include "op/conv/box.h"

tu_filter_strides tu_filter_strides_of(const tu_conv_problem *problem);

/* All taps of some inputs and outputs of one group. */
typedef struct {
    int64_t group;
    tu_range ins;
    tu_range outs;
} tu_filter_block;

/* For each tap, a matrix with a row for each of a block's inputs. */
typedef struct {
    char *data;
    int64_t tap;
    int64_t row;
} tu_tap_matrices;

bool tu_filter_read(const tu_conv_job *job, const tu_filter_block *block, tu_tap_matrices to);

/* The reverse, into a tensor that lies as the job's filter does. */
bool tu_filter_write(const tu_conv_job *job, const tu_filter_block *block, tu_tap_matrices from,
                     tu_tensor *to);

/* The job's filter arranged: itself, or a copy. */
tu_tensor *tu_filter_arranged(const tu_conv_job *job);

/* The reverse: an arranged gradient in the shape and the strides of the job's filter. */
tu_tensor *tu_filter_restored(const tu_conv_job *job, tu_tensor *gradient);

#endif
