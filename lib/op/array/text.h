/* Operations on text tensors. They broadcast, and give NULL for NULL. */
#ifndef TU_OP_ARRAY_TEXT_H
#define TU_OP_ARRAY_TEXT_H

#include "core/tensor.h"

/* The sign of a less b in bytewise order, as i8. */
tu_tensor *tu_compare_text(const tu_tensor *a, const tu_tensor *b);

/* Each a with b behind it. */
tu_tensor *tu_join_text(const tu_tensor *a, const tu_tensor *b);

/* a where the condition, which is bool, holds; else b. */
tu_tensor *tu_choose_text(const tu_tensor *condition, const tu_tensor *a, const tu_tensor *b);

/* Each number in the fewest digits that read back to it, with zeros behind any sign to make up
 * `width`. */
tu_tensor *tu_numbers_as_text(const tu_tensor *numbers, int64_t width);

#endif
