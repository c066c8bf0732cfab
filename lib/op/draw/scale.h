/* From values to places and colours, and the ticks that let a reader go back. */
#ifndef TU_OP_DRAW_SCALE_H
#define TU_OP_DRAW_SCALE_H

#include <math.h>

#include "core/element.h"

enum { TU_MOST_TICKS = 32 };

typedef struct {
    double low;
    double high;
    bool is_logarithmic;
} tu_scale;

typedef struct {
    int count;
    int longest; /* Label, in characters. */
    double values[TU_MOST_TICKS];
    char labels[TU_MOST_TICKS][32];
} tu_ticks;

/* The value that is shown for an element: of a complex one, its size. */
static inline double tu_shown_at(const tu_tensor *tensor, int64_t index)
{
    if (tensor->dtype == TU_U8)
        return ((const uint8_t *)tensor->data)[index];
    if (tensor->dtype == TU_U16)
        return ((const uint16_t *)tensor->data)[index];
    if (tensor->dtype == TU_I16)
        return ((const int16_t *)tensor->data)[index];
    if (tensor->dtype == TU_F32)
        return ((const float *)tensor->data)[index];
    if (tensor->dtype == TU_F64)
        return ((const double *)tensor->data)[index];
    const double real = tu_real_at(tensor, index);
    return tu_is_complex(tensor->dtype) ? hypot(real, tu_imaginary_at(tensor, index)) : real;
}

/* From the least to the greatest finite value, of those above 0 if it is logarithmic. With none,
 * low is above high. */
tu_scale tu_extent_of(const tu_tensor *tensor, bool is_logarithmic);

/* Widens an extent to take in every `step`th element from the `first`. */
void tu_extend(tu_scale *extent, const tu_tensor *tensor, int64_t first, int64_t step);

/* An extent, or a tensor's, widened if need be so that low is below high. */
tu_scale tu_scale_over(tu_scale extent);
tu_scale tu_scale_of(const tu_tensor *tensor, bool is_logarithmic);

/* 0 at the low end and 1 at the high. Not clamped; -Inf for what has no logarithm. */
double tu_scale_level(const tu_scale *scale, double value);

/* Whether a value has a place on such a scale; if it `is_fixed`, between its ends. */
bool tu_scale_shows(const tu_scale *scale, bool is_fixed, double value);

/* NaN does not count. */
bool tu_are_whole(const tu_tensor *tensor);

/* A whole number in full, and any other in this many digits. */
tu_number_text tu_short_number(double value, int digits);

/* Widens both ends by this share of the whole. */
tu_scale tu_scale_padded(tu_scale scale, double share);

/* At most about `most` round values on the scale; with `whole`, only integers. */
tu_ticks tu_scale_ticks(const tu_scale *scale, int64_t most, bool whole);

#endif
