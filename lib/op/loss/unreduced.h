/* A loss before it is weighed and reduced. */
#ifndef TU_OP_LOSS_UNREDUCED_H
#define TU_OP_LOSS_UNREDUCED_H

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

    /* The operands that must be probabilities, or NULL; and if a term sums over some of their
     * axes, their shape with those 1 long. */
    tu_tensor *predicted_shares;
    tu_tensor *true_shares;
    tu_shape kept_axes;
} tu_unreduced_loss;

/* Each is given the prediction, the target and the weights in `parts`, and completes it. */
bool tu_unreduced_box_loss(const tu_loss_options *options, tu_unreduced_loss *parts);
bool tu_unreduced_mask_loss(const tu_loss_options *options, tu_unreduced_loss *parts,
                            tu_tensor **iou);

#endif
