/* Comparison of text tensors. */
#ifndef TU_OP_ARRAY_COMPARE_TEXT_H
#define TU_OP_ARRAY_COMPARE_TEXT_H

#include "core/tensor.h"

/* With broadcasting, the sign of a less b in bytewise order, as i8. Gives NULL for NULL. */
tu_tensor *tu_compare_text(const tu_tensor *a, const tu_tensor *b);

#endif
