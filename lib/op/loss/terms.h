/* What losses are made of, each recorded on the tape. The tensors of a call are all f32 or all
 * f64, and NULL for any gives NULL. */
#ifndef TU_OP_LOSS_TERMS_H
#define TU_OP_LOSS_TERMS_H

#include "core/tensor.h"
#include "kernel/loss.h"

/* The term of each pair of elements; x and t broadcast. */
tu_tensor *tu_terms(const tu_loss_term *term, tu_tensor *x, tu_tensor *t);

/* Their sum over `divisor`, as a scalar. */
tu_tensor *tu_terms_total(const tu_loss_term *term, tu_tensor *x, tu_tensor *t, double divisor);

/* x times the weights; 0 where a weight is. */
tu_tensor *tu_weigh(tu_tensor *x, tu_tensor *weights);

/* The cross-entropy of each row of logits, which has at least one. The target is probabilities in
 * the logits' shape, or an i64 class for each row: one that exists, or -1 for a loss of 0. */
tu_tensor *tu_cross_entropy(tu_tensor *logits, tu_tensor *target, double smoothing);

#endif
