/* A long double holds every value of every real type, so nothing here rounds twice. */
#include "op/cast_value.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/element.h"

_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold 64-bit integers");

const tu_float_format tu_float_formats[] = {
    [TU_F16] = {11, -13, 65504},
    [TU_BF16] = {8, FLT_MIN_EXP, 0x1.FEp127},
    [TU_F32] = {FLT_MANT_DIG, FLT_MIN_EXP, FLT_MAX},
    [TU_F64] = {DBL_MANT_DIG, DBL_MIN_EXP, DBL_MAX},
};

long double tu_dtype_greatest(tu_dtype dtype)
{
    if (tu_is_float(dtype))
        return tu_float_formats[dtype].greatest;
    const size_t unused_bits = 64 - 8 * tu_dtype_size(dtype) + tu_is_signed_integer(dtype);
    return dtype == TU_BOOL ? 1 : UINT64_MAX >> unused_bits;
}

long double tu_dtype_least(tu_dtype dtype)
{
    if (tu_is_float(dtype))
        return -tu_float_formats[dtype].greatest;
    return tu_is_signed_integer(dtype) ? -tu_dtype_greatest(dtype) - 1 : 0;
}

void tu_cast_draws(const tu_cast_job *job, int64_t first, int64_t count, int part, double *draws)
{
    uint32_t words[4];
    tu_random random = job->options->random;
    const uint64_t start = (uint64_t)(job->first_index + first);
    random.counter = start / 4 | (uint64_t)part << 63;
    for (uint64_t i = 0; i < (uint64_t)count; i++) {
        if (i == 0 || (start + i) % 4 == 0)
            tu_random_block(&random, words);
        draws[i] = words[(start + i) % 4] * 0x1p-32;
    }
}

/* `part` is 1 for the imaginary part of a complex result. */
static long double round_whole(const tu_cast_job *job, int64_t index, int part, long double value)
{
    double draw = 0;
    switch (job->options->rounding) {
    case TU_ROUND_TRUNC:
        return truncl(value);
    case TU_ROUND_NEAREST:
        return rintl(value);
    case TU_ROUND_FLOOR:
        return floorl(value);
    case TU_ROUND_CEIL:
        return ceill(value);
    default:
        tu_cast_draws(job, index, 1, part, &draw);
        return copysignl(floorl(value) + (draw < value - floorl(value)), value);
    }
}

static bool fail_at(const tu_cast_job *job, int64_t index, const char *problem, const char *cure)
{
    const tu_shape whole = tu_place_in_whole(job->options->slab, &job->x->shape).whole;
    return tu_fail("the value %s at index %s %s %s%s", tu_number_at(job->x, index).text,
                   tu_index_format(&whole, job->first_index + index).text, problem,
                   tu_dtype_name(job->options->to), cure);
}

static bool fail_to_fit(const tu_cast_job *job, int64_t index)
{
    return fail_at(job, index, "does not fit in", "; tcast --saturate would clamp it");
}

static bool check_exact(const tu_cast_job *job, int64_t index, long double before,
                        long double after)
{
    return !job->options->exact || before == after || (isnan(before) && isnan(after)) ||
           fail_at(job, index, "is not exact in", "");
}

static bool to_integer(const tu_cast_job *job, int64_t index, long double value)
{
    const tu_dtype to = job->options->to;
    long double whole = round_whole(job, index, 0, value);
    if (job->options->misfit == TU_MISFIT_SATURATES)
        whole = isnan(whole) ? 0 : fminl(fmaxl(whole, tu_dtype_least(to)), tu_dtype_greatest(to));
    else if (job->options->misfit == TU_MISFIT_WRAPS && isfinite(whole))
        whole = fmodl(whole, 0x1p64L);
    else if (!(whole >= tu_dtype_least(to) && whole <= tu_dtype_greatest(to)))
        return fail_to_fit(job, index);
    const uint64_t bits = whole < 0 ? -(uint64_t)-whole : (uint64_t)whole;
    memcpy((char *)job->y->data + (size_t)index * job->y->item_size, &bits, job->y->item_size);
    return check_exact(job, index, value, tu_exact_at(job->y, index));
}

static bool to_float(const tu_cast_job *job, int64_t index, int part, long double value)
{
    const tu_dtype to = tu_real_dtype(job->options->to);
    const tu_float_format *format = &tu_float_formats[to];
    long double rounded = value;
    if (isfinite(value)) {
        int exponent = 0;
        frexpl(value, &exponent);
        const int last_place = (int)tu_max(exponent, format->least_exponent) - format->digits;
        rounded = ldexpl(round_whole(job, index, part, ldexpl(value, -last_place)), last_place);
    }
    if (isfinite(value) && fabsl(rounded) > format->greatest) {
        if (job->options->misfit == TU_MISFIT_FAILS)
            return fail_to_fit(job, index);
        const bool saturates = job->options->misfit == TU_MISFIT_SATURATES;
        rounded = copysignl(saturates ? format->greatest : (double)INFINITY, value);
    }
    const double held = (double)rounded;
    char *element = (char *)job->y->data + (size_t)index * job->y->item_size;
    tu_cast_portable.narrow(to, &held, element + (size_t)part * tu_dtype_size(to), 1);
    return check_exact(job, index, value, rounded);
}

static long double scaled(const tu_cast_job *job, int64_t index, long double value, int part)
{
    if (!tu_cast_scales(job))
        return value;
    double rescaled = (double)value * job->multiplier / job->divisor;
    if (job->shift != 0 && part == 0)
        rescaled += job->shift;
    if (!job->mean)
        return rescaled;
    const int64_t channel = (job->first_index + index) % job->channels;
    const double mean = part ? 0 : job->mean[channel];
    const double result = (rescaled - mean) / job->std[channel];
    /* What overflows a double stays finite in a long double, to be judged as any misfit is. */
    return isinf(result) ? (value * job->multiplier / job->divisor - mean) / job->std[channel]
                         : result;
}

bool tu_cast_value(const tu_cast_job *job, int64_t index)
{
    const tu_dtype to = job->options->to;
    const long double real = scaled(job, index, tu_exact_at(job->x, index), 0);
    const long double imaginary =
        tu_is_complex(job->x->dtype) ? scaled(job, index, tu_imaginary_at(job->x, index), 1) : 0;
    if (tu_is_complex(to))
        return to_float(job, index, 0, real) && to_float(job, index, 1, imaginary);
    if (to == TU_BOOL) {
        const bool truth = real != 0 || imaginary != 0;
        ((uint8_t *)job->y->data)[index] = truth;
        return check_exact(job, index, real, truth) && check_exact(job, index, imaginary, 0);
    }
    if (imaginary != 0)
        return fail_at(job, index, "has an imaginary part, and so does not fit in",
                       "; tmath 'real(x)' or 'abs(x)' drops it");
    return tu_is_float(to) ? to_float(job, index, 0, real) : to_integer(job, index, real);
}
