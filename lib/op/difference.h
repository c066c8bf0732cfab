/* Where two tensors differ. */
#ifndef TU_OP_DIFFERENCE_H
#define TU_OP_DIFFERENCE_H

#include "core/tensor.h"

/* Two numbers agree if |a - b| <= absolute + relative |b|, if both are NaN, or if they are the
 * same infinity. Zeroed, it asks for equality. */
typedef struct {
    double absolute;
    double relative;
} tu_tolerance;

/* The members after `count` mean something only if it is not 0. */
typedef struct {
    int64_t count;
    int64_t first; /* Flat indices. */
    int64_t worst;
    long double distance; /* At `worst`: Inf for a NaN beside a number, and 0 for text. */
} tu_difference;

/* For tensors of one shape, both text or both of any numeric types. No value is rounded first. */
bool tu_find_difference(const tu_tensor *a, const tu_tensor *b, tu_tolerance tolerance,
                        tu_difference *difference);

#endif
