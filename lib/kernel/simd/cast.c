/* Plain loops, which the compiler vectorises, except where x86 has an instruction for f16. */
#include "kernel/cast.h"

#include <float.h>

#include "core/half.h"
#include "kernel/simd/vector.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

#define INTEGER_TYPES(X)                                                                           \
    X(TU_U8, uint8_t)                                                                              \
    X(TU_U16, uint16_t)                                                                            \
    X(TU_U32, uint32_t)                                                                            \
    X(TU_U64, uint64_t)                                                                            \
    X(TU_I8, int8_t)                                                                               \
    X(TU_I16, int16_t)                                                                             \
    X(TU_I32, int32_t)                                                                             \
    X(TU_I64, int64_t)

#define CONVERT_ALL(In, Out, convert)                                                              \
    for (int64_t i = 0; i < count; i++)                                                            \
    ((Out *)out)[i] = (Out)convert(((const In *)in)[i])

#define AS_IS(value) (value)
#define IS_NONZERO(value) ((value) != 0)

static bool confine(double *values, int64_t count, double low, double high, bool saturate)
{
    int64_t outside = 0;
    for (int64_t i = 0; saturate && i < count; i++) {
        const double value = isnan(values[i]) ? 0 : values[i];
        const double raised = value < low ? low : value;
        values[i] = raised > high ? high : raised;
    }
    for (int64_t i = 0; !saturate && i < count; i++)
        outside |= !((values[i] >= low) & (values[i] <= high));
    return !outside;
}

static bool widen(tu_dtype dtype, const void *in, double *out, int64_t count)
{
#define WIDEN_CASE(name, type)                                                                     \
    case name:                                                                                     \
        CONVERT_ALL(type, double, AS_IS);                                                          \
        break;
    switch (dtype) {
        INTEGER_TYPES(WIDEN_CASE)
        WIDEN_CASE(TU_F32, float)
        WIDEN_CASE(TU_F64, double)
    case TU_F16:
        CONVERT_ALL(uint16_t, double, tu_f16_to_float);
        break;
    case TU_BF16:
        CONVERT_ALL(uint16_t, double, tu_bf16_to_float);
        break;
    default:
        CONVERT_ALL(uint8_t, double, IS_NONZERO);
    }
    return (dtype != TU_I64 && dtype != TU_U64) ||
           confine(out, count, 1 - 0x1p53, 0x1p53 - 1, false);
}

static void round_all(tu_rounding mode, double *values, int64_t count)
{
    const double *in = values;
    double *out = values;
    if (mode == TU_ROUND_TRUNC)
        CONVERT_ALL(double, double, trunc);
    else if (mode == TU_ROUND_FLOOR)
        CONVERT_ALL(double, double, floor);
    else if (mode == TU_ROUND_CEIL)
        CONVERT_ALL(double, double, ceil);
    else
        CONVERT_ALL(double, double, rint);
}

static void round_by_draws(double *values, const double *draws, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const double below = floor(values[i]);
        values[i] = copysign(below + (draws[i] < values[i] - below ? 1.0 : 0.0), values[i]);
    }
}

static void count_steps(double *values, double *steps, int64_t count, int digits,
                        int least_exponent)
{
    const double least_normal = ldexp(1, least_exponent - 1);
    const double last_place = ldexp(1, 1 - digits);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        double power = 0;
        memcpy(&bits, &values[i], sizeof bits);
        bits &= 0x7FF0000000000000; /* The exponent alone: the power of two at or below it. */
        memcpy(&power, &bits, sizeof power);
        steps[i] = (power < least_normal ? least_normal : power) * last_place;
        values[i] /= steps[i];
    }
}

static void wrap(size_t size, const double *in, void *out, int64_t count)
{
    if (size == 1)
        CONVERT_ALL(double, uint8_t, (int64_t));
    else if (size == 2)
        CONVERT_ALL(double, uint16_t, (int64_t));
    else if (size == 4)
        CONVERT_ALL(double, uint32_t, (int64_t));
    else
        CONVERT_ALL(double, uint64_t, (int64_t));
}

/* The least sizes that round to infinity. */
static const float f16_overflow = 65520.0F;
static const float bf16_overflow = 0x1.FFp127F;
static const double f32_overflow = 0x1.FFFFFFp127;

static bool doubles_fit(const double *values, int64_t count, double overflow)
{
    int64_t lost = 0;
    for (int64_t i = 0; i < count; i++)
        lost |= (fabs(values[i]) >= overflow) & (fabs(values[i]) <= DBL_MAX);
    return !lost;
}

static bool floats_fit(const float *values, int64_t count, float overflow)
{
    int32_t lost = 0;
    for (int64_t i = 0; i < count; i++)
        lost |= (fabsf(values[i]) >= overflow) & (fabsf(values[i]) <= FLT_MAX);
    return !lost;
}

#define DOUBLE_TO_F16(value) tu_f16_from_float(tu_float_rounded_to_odd(value))
#define DOUBLE_TO_BF16(value) tu_bf16_from_float(tu_float_rounded_to_odd(value))

static bool narrow(tu_dtype dtype, const double *in, void *out, int64_t count)
{
#define NARROW_CASE(name, type)                                                                    \
    case name:                                                                                     \
        CONVERT_ALL(double, type, AS_IS);                                                          \
        return true;
    switch (dtype) {
        INTEGER_TYPES(NARROW_CASE)
        NARROW_CASE(TU_F64, double)
    case TU_F32:
        CONVERT_ALL(double, float, AS_IS);
        return doubles_fit(in, count, f32_overflow);
    case TU_F16:
        CONVERT_ALL(double, uint16_t, DOUBLE_TO_F16);
        return doubles_fit(in, count, f16_overflow);
    case TU_BF16:
        CONVERT_ALL(double, uint16_t, DOUBLE_TO_BF16);
        return doubles_fit(in, count, bf16_overflow);
    default:
        CONVERT_ALL(double, uint8_t, IS_NONZERO);
        return true;
    }
}

static bool f32_to_f16(const void *in, void *out, int64_t count)
{
    const float *from = in;
    uint16_t *to = out;
    int64_t i = 0;
#ifdef __F16C__
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((__m128i_u *)(to + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
#endif
    for (; i < count; i++)
        to[i] = tu_f16_from_float(from[i]);
    return floats_fit(from, count, f16_overflow);
}

static bool f16_to_f32(const void *in, void *out, int64_t count)
{
    const uint16_t *from = in;
    float *to = out;
    int64_t i = 0;
#ifdef __F16C__
    for (; i + 8 <= count; i += 8)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)(from + i))));
#endif
    for (; i < count; i++)
        to[i] = tu_f16_to_float(from[i]);
    return true;
}

static bool f32_to_bf16(const void *in, void *out, int64_t count)
{
    CONVERT_ALL(float, uint16_t, tu_bf16_from_float);
    return floats_fit(in, count, bf16_overflow);
}

static bool f64_to_f32(const void *in, void *out, int64_t count)
{
    return narrow(TU_F32, in, out, count);
}

#define WIDEN_TO_F32(name, type, convert)                                                          \
    static bool name##_to_f32(const void *in, void *out, int64_t count)                            \
    {                                                                                              \
        CONVERT_ALL(type, float, convert);                                                         \
        return true;                                                                               \
    }

WIDEN_TO_F32(bool, uint8_t, IS_NONZERO)
WIDEN_TO_F32(u8, uint8_t, AS_IS)
WIDEN_TO_F32(u16, uint16_t, AS_IS)
WIDEN_TO_F32(i16, int16_t, AS_IS)
WIDEN_TO_F32(bf16, uint16_t, tu_bf16_to_float)

static tu_direct_cast *direct(tu_dtype from, tu_dtype to)
{
    static tu_direct_cast *const to_f32[TU_TEXT] = {
        [TU_BOOL] = bool_to_f32, [TU_U8] = u8_to_f32,   [TU_U16] = u16_to_f32,
        [TU_I16] = i16_to_f32,   [TU_F16] = f16_to_f32, [TU_BF16] = bf16_to_f32,
        [TU_F64] = f64_to_f32};
    static tu_direct_cast *const from_f32[TU_TEXT] = {
        [TU_F16] = f32_to_f16, [TU_BF16] = f32_to_bf16};
    if (to == TU_F32)
        return to_f32[from];
    return from == TU_F32 ? from_f32[to] : NULL;
}

TU_KERNEL_TABLE(cast) = {widen,   round_all, round_by_draws, count_steps,
                         confine, narrow,    wrap,           direct};
