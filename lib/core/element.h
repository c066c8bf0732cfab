/* Single elements of a tensor of any type, by flat index. For messages and small tensors: bulk
 * work converts the whole tensor instead (op/cast.h). */
#ifndef TU_CORE_ELEMENT_H
#define TU_CORE_ELEMENT_H

#include "core/tensor.h"

/* The exact value of a numeric element; of a complex one, the real part. */
long double tu_exact_at(const tu_tensor *tensor, int64_t index);

static inline double tu_real_at(const tu_tensor *tensor, int64_t index)
{
    return (double)tu_exact_at(tensor, index);
}

/* 0 unless the tensor is complex. */
double tu_imaginary_at(const tu_tensor *tensor, int64_t index);

/* A text element without its padding; not terminated. */
tu_bytes tu_text_at(const tu_tensor *tensor, int64_t index);

/* Any element as a string that the scope owns. */
char *tu_string_at(const tu_tensor *tensor, int64_t index);

typedef struct {
    char text[64];
} tu_number_text;

/* A numeric element in the fewest digits that read back to the same value of its type: "3",
 * "0.1", "nan", "-inf", "1+2j". Bool is 0 or 1. */
tu_number_text tu_number_at(const tu_tensor *tensor, int64_t index);

/* The same for a value of a float type. */
tu_number_text tu_number_format(double value, tu_dtype dtype);

#endif
