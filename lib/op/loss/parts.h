/* A loss before it is weighed and reduced. */
#ifndef TU_OP_LOSS_PARTS_H
#define TU_OP_LOSS_PARTS_H

#include "op/loss/loss.h"

/* Its terms are term(x, t), left uncomputed so that a plain sum never stores them. The tensors are
 * in the type of the arithmetic. */
typedef struct {
    tu_loss_term term;
    tu_tensor *x;
    tu_tensor *t;
    tu_tensor *counted; /* 0 for the terms to leave out, else 1; NULL for none. It broadcasts. */
    tu_tensor *weights; /* NULL, or as given. */
    tu_tensor *divisor; /* NULL, or a scalar. */
} tu_loss_parts;

/* Each is given the prediction, the target and the weights in `parts`, and completes it. */
bool tu_box_loss_parts(const tu_loss_options *options, tu_loss_parts *parts);
bool tu_mask_loss_parts(const tu_loss_options *options, tu_loss_parts *parts, tu_tensor **iou);

#endif
