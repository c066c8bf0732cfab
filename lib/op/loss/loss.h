/* Losses, recorded on the tape. */
#ifndef TU_OP_LOSS_LOSS_H
#define TU_OP_LOSS_LOSS_H

#include "kernel/loss.h"
#include "op/loss/operands.h"

typedef enum {
    TU_LOSS_MSE,
    TU_LOSS_MAE,
    TU_LOSS_HUBER,
    TU_LOSS_BCE,
    TU_LOSS_SIGMOID_CE,
    TU_LOSS_SOFTMAX_CE,
    TU_LOSS_FOCAL,
    TU_LOSS_DICE,
    TU_LOSS_BOX,
    TU_LOSS_MASK,
} tu_loss_kind;

typedef enum {
    TU_LOSS_MEAN,
    TU_LOSS_SUM,
    TU_LOSS_UNREDUCED,
    TU_LOSS_NONZERO, /* The sum over the number of weights that are not 0. */
} tu_loss_reduction;

/* tloss(1) defines each member. The tensors may be of any real type, and all but the target may be
 * NULL. */
typedef struct {
    tu_loss_kind kind;
    tu_loss_reduction reduction;
    tu_tensor *target;
    tu_tensor *weights;
    tu_tensor *normalizer;
    tu_tensor *classes;
    tu_loss_term term; /* Its kind is not read. */
    double smoothing;
    tu_ignored ignored;
    const int64_t *axes;
    size_t axis_count; /* 0 for all axes. */
    bool is_squared;
    bool are_weights_constant; /* The same for all records, and so not made for these rows. */
} tu_loss_options;

/* The loss, in x's tu_compute_dtype. The mask loss also sets `iou`, and the others leave it. */
tu_tensor *tu_loss(tu_tensor *x, const tu_loss_options *options, tu_tensor **iou);

#endif
