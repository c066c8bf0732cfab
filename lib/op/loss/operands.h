/* Checks of what losses and metrics compare. */
#ifndef TU_OP_LOSS_OPERANDS_H
#define TU_OP_LOSS_OPERANDS_H

#include "core/tensor.h"

/* The class number that stands for no class, if there is one. */
typedef struct {
    bool is_set;
    int64_t number;
} tu_ignored;

/* An untracked i64 copy of class numbers, with -1 for the ignored one. Any other that is not a
 * whole number below `classes` is an error, in which `what` names the tensor. */
tu_tensor *tu_class_numbers(tu_tensor *numbers, int64_t classes, tu_ignored ignored,
                            const char *what);

/* Whether `from` broadcasts to exactly `to`. It sets no error. */
bool tu_shape_spreads(const tu_shape *from, const tu_shape *to);

/* Fails unless an operand, which may be NULL, broadcasts to exactly this shape. */
bool tu_check_spreads(const tu_tensor *operand, const tu_shape *shape, const char *what);

/* Fails for a value outside 0...1 by more than rounding, unless its factor is 0. The factors may
 * be NULL, and broadcast to the values. The message is `what`, the value, and the `cure`. */
bool tu_check_probabilities(tu_tensor *values, tu_tensor *factors, const char *what,
                            const char *cure);

/* Whether it has a picture's type, and a last axis that can be its colours. */
bool tu_has_colours(const tu_tensor *tensor);

/* Fails for what should be class scores, but is such a picture, and not one-hot. */
bool tu_check_scores(const tu_tensor *prediction);

/* Fails for text and complex numbers. */
bool tu_check_real(const tu_tensor *tensor, const char *what);

#endif
