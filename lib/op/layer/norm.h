/* Normalisation, recorded on the tape: (x - mean) / sqrt(variance + epsilon) * weight + bias.
 * The tensors may be of any real type, and the result has x's tu_result_dtype. An axis must exist.
 * Each function gives NULL for a NULL x. */
#ifndef TU_OP_LAYER_NORM_H
#define TU_OP_LAYER_NORM_H

#include "core/tensor.h"

typedef struct {
    tu_tensor *weight; /* Either may be NULL. */
    tu_tensor *bias;
    double epsilon;
    bool is_rms; /* The mean counts as 0. */
} tu_norm_options;

/* Over a set of axes, with bit i for axis i. Weight and bias broadcast to x. */
tu_tensor *tu_layer_norm(tu_tensor *x, unsigned axes, const tu_norm_options *options);

/* These have channels on `axis`, and a vector of weights and of biases for them. */

/* Over all other axes, for each channel. */
tu_tensor *tu_batch_norm(tu_tensor *x, int axis, const tu_norm_options *options);

/* For each row of the first axis and each group of neighbouring channels. With as many groups as
 * channels, this is instance normalisation. */
tu_tensor *tu_group_norm(tu_tensor *x, int axis, int64_t groups, const tu_norm_options *options);

#endif
