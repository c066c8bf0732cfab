#include "op/array/term.h"

#include <math.h>

#include "core/element.h"
#include "op/cast_value.h"

enum { MOST_INSPECTED = 64 };

tu_dtype tu_work_dtype(tu_dtype dtype)
{
    if (tu_is_integer(dtype))
        return TU_I64;
    return dtype == TU_BOOL ? TU_BOOL : tu_compute_dtype(dtype);
}

static tu_dtype wider_float(tu_dtype a, tu_dtype b)
{
    if (a == TU_BOOL || a == b)
        return b;
    return a == TU_F64 || b == TU_F64 ? TU_F64 : TU_F32;
}

/* What the terms have among them. TU_BOOL stands for no type. */
typedef struct {
    tu_dtype widest_float; /* These three count only terms that are not weak. */
    size_t widest_integer;
    tu_dtype common;
    bool differ;
    bool has_inexact;
    bool has_complex;
} census;

static census take_census(tu_term *const *terms, size_t count)
{
    census found = {0};
    bool is_first = true;
    for (size_t i = 0; i < count; i++) {
        const tu_dtype dtype = terms[i]->dtype;
        found.has_inexact |= tu_is_inexact(dtype);
        found.has_complex |= tu_is_complex(dtype);
        if (terms[i]->is_weak)
            continue;
        if (tu_is_inexact(dtype))
            found.widest_float = wider_float(found.widest_float, tu_real_dtype(dtype));
        else if (tu_dtype_size(dtype) > found.widest_integer)
            found.widest_integer = tu_dtype_size(dtype);
        found.differ |= !is_first && dtype != found.common;
        found.common = dtype;
        is_first = false;
    }
    return found;
}

static bool holds(tu_dtype dtype, tu_term *weak)
{
    if (weak->dtype == TU_BOOL || dtype == TU_BOOL)
        return weak->dtype == TU_BOOL;
    const tu_tensor *values = tu_term_value(weak);
    for (int64_t i = 0; values && i < values->count; i++) {
        const long double value = tu_exact_at(values, i);
        if (value < tu_dtype_least(dtype) || value > tu_dtype_greatest(dtype))
            return false;
    }
    return values;
}

static tu_dtype chosen_integer(const census *found, tu_term *const *terms, size_t count)
{
    if (found->differ || found->common == TU_I64)
        return TU_I64;
    for (size_t i = 0; i < count; i++) {
        if (terms[i]->is_weak && !holds(found->common, terms[i]))
            return TU_I64;
    }
    return found->common;
}

/* Narrow integers compare with a number as with its f32, unless the rounding makes it whole. */
static bool compares_in_f32(tu_term *number)
{
    const bool is_plain = number->count <= MOST_INSPECTED && !tu_is_complex(number->dtype);
    const tu_tensor *values = is_plain ? tu_term_value(number) : NULL;
    for (int64_t i = 0; values && i < values->count; i++) {
        const double value = tu_real_at(values, i);
        const double rounded = (float)value;
        if (rounded != value && rounded == floor(rounded))
            return false;
    }
    return values;
}

tu_dtype tu_promote(tu_promotion rule, tu_term *const *terms, size_t count)
{
    const census found = take_census(terms, count);
    if (!found.has_inexact && rule != TU_AS_FLOATING)
        return rule == TU_AS_CHOICE ? chosen_integer(&found, terms, count) : TU_I64;
    tu_dtype real = found.widest_float;
    if (real == TU_BOOL)
        real = found.widest_integer == 1 || found.widest_integer == 2 ? TU_F32 : TU_F64;
    if (rule == TU_AS_COMPARISON && found.widest_integer > 0)
        real = wider_float(real, found.widest_integer > 2 ? TU_F64 : TU_F32);
    for (size_t i = 0; rule == TU_AS_COMPARISON && found.widest_float == TU_BOOL && i < count;
         i++) {
        if (real == TU_F32 && terms[i]->is_weak && !compares_in_f32(terms[i]))
            real = TU_F64;
    }
    if (found.has_complex)
        return real == TU_F64 ? TU_C128 : TU_C64;
    return real;
}
