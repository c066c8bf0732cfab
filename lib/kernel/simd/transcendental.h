/* Transcendental functions of vf32 beyond those of exp_log.h, within a few units in the last
 * place for every input, with the C library's results at zeros, infinities and NaN. */
#ifndef TU_KERNEL_SIMD_TRANSCENDENTAL_H
#define TU_KERNEL_SIMD_TRANSCENDENTAL_H

#include <math.h>

#include "core/util.h"
#include "kernel/simd/exp_log.h"

/* ln 2 in two parts; the first has so few bits that its multiples are exact. */
#define LN2_HIGH 0x1.62E4p-1F
#define LN2_LOW 0x1.7F7D1Cp-20F

#define POLYNOMIAL(x, ...)                                                                         \
    horner_f32(x, (const float[]){__VA_ARGS__}, TU_COUNT(((const float[]){__VA_ARGS__})))

TU_INLINE vf32 size_of(vf32 x)
{
    return (vf32)((vi32)x & INT32_MAX);
}

TU_INLINE bool any_lane(vi32 mask)
{
#if defined __AVX2__ && TU_VECTOR_BYTES == 32
    return __builtin_ia32_movmskps256((vf32)mask);
#else
    int64_t any = 0;
    TU_UNROLL
    for (int lane = 0; lane < F64_LANES; lane++)
        any |= ((vi64)mask)[lane];
    return any;
#endif
}

/* `size` is not negative. */
TU_INLINE vf32 with_sign_of(vf32 size, vf32 x)
{
    return (vf32)((vi32)size | ((vi32)x & INT32_MIN));
}

/* Both keep NaN. */
TU_INLINE vf32 at_most(vf32 x, float limit)
{
    return select_f32(x > limit, splat_f32(limit), x);
}

TU_INLINE vf32 at_least(vf32 x, float limit)
{
    return select_f32(x < limit, splat_f32(limit), x);
}

TU_INLINE vf32 power_of_two(vi32 exponent)
{
    typedef uint32_t bits __attribute__((vector_size(TU_VECTOR_BYTES)));
    return (vf32)(((bits)exponent + 127) << 23);
}

/* exp(x + correction) is 2^exponent (1 + excess). */
typedef struct {
    vi32 exponent;
    vf32 excess;
} exponential;

TU_INLINE exponential split_exp(vf32 x, vf32 correction)
{
    /* Beside this, a float's last place is 1: the sum's low bits are the nearest integer. */
    const float shifter = 0x1.8p23F;
    const vf32 shifted = (x + correction) * (float)M_LOG2E + shifter;
    const vf32 n = shifted - shifter;
    const vf32 r = (x - n * LN2_HIGH) + (correction - n * LN2_LOW);
    const vf32 tail =
        POLYNOMIAL(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2);
    return (exponential){((vi32)shifted & 0x7FFFFF) - 0x400000, r + r * r * tail};
}

/* In two steps, so that subnormal results round once and the largest do not overflow early. */
TU_INLINE vf32 scaled(vf32 value, vi32 exponent)
{
    return value * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

/* For x from -20 to 20. */
TU_INLINE vf32 moderate_expm1(vf32 x)
{
    const exponential e = split_exp(x, splat_f32(-0.0F));
    const vf32 scale = power_of_two(e.exponent);
    return scale * e.excess + (scale - 1);
}

TU_INLINE vf32 expm1_f32(vf32 x)
{
    const vf32 moderate = moderate_expm1(at_least(at_most(x, 20), -20));
    return select_f32(x > 20, exp_f32(x), select_f32(x == 0, x, moderate));
}

TU_INLINE vf32 tanh_f32(vf32 x)
{
    const vf32 grown = moderate_expm1(2 * at_most(size_of(x), 10));
    return with_sign_of(grown / (grown + 2), x);
}

/* Up to this size, exp(x) and its inverse are normal numbers, and need no care. */
#define MODERATE 80

TU_INLINE vf32 one_plus_exp(vf32 moderate)
{
    const exponential e = split_exp(moderate, splat_f32(-0.0F));
    const vf32 scale = power_of_two(e.exponent);
    return scale * e.excess + (scale + 1);
}

TU_INLINE vf32 sigmoid_f32(vf32 x)
{
    const vi32 is_far = size_of(x) > MODERATE;
    const vf32 near = 1 / one_plus_exp(-x);
    if (__builtin_expect(!any_lane(is_far), 1))
        return near;
    return select_f32(is_far, select_f32(x < 0, exp_f32(x), splat_f32(1)), near);
}

/* Far out, by the root of exp(x), which may itself be subnormal where the result is not. */
TU_INLINE vf32 silu_f32(vf32 x)
{
    const vi32 is_far = size_of(x) > MODERATE;
    const vf32 near = x / one_plus_exp(-x);
    if (__builtin_expect(!any_lane(is_far), 1))
        return near;
    const vf32 size = at_most(size_of(x), 120);
    const vf32 root = exp_f32(-0.5F * size);
    return select_f32(is_far, select_f32(x < 0, -size * root * root, x), near);
}

TU_INLINE vf32 softplus_f32(vf32 x)
{
    return at_least(x, 0) + log1p_f32(exp_f32(-size_of(x)));
}

/* factor exp(-rate x^2), for a rate that is a power of two. Rounding the square would cost a
 * hundred places, so it is taken in two parts, of which the larger is exact. */
TU_INLINE vf32 times_gaussian(vf32 factor, vf32 x, float rate)
{
    const vf32 high = (vf32)((vi32)x & -4096);
    const exponential e = split_exp(-rate * high * high, -rate * (x - high) * (x + high));
    return scaled(factor + factor * e.excess, e.exponent);
}

/* exp(z^2) erfc(z) for z from 0 to 11, by a Chebyshev fit. */
TU_INLINE vf32 scaled_erfc(vf32 z)
{
    const vf32 inverse = 1 / (z + 2);
    return inverse * POLYNOMIAL((z - 2) * inverse, 6.73049035e-05F, 4.56321481e-05F,
                                -0.000587706002F, -0.000828975238F, 0.00305958398F, 0.0064741092F,
                                -0.021504993F, -0.0364414516F, 0.279471707F, -0.687160713F,
                                1.02158271F);
}

TU_INLINE vf32 erfc_f32(vf32 x)
{
    const vf32 size = at_most(size_of(x), 11);
    const vf32 tail = times_gaussian(scaled_erfc(size), size, 1);
    return select_f32(x < 0, 2 - tail, tail);
}

/* Below 1, by a Chebyshev fit of erf(x) / x in the square of x. */
TU_INLINE vf32 erf_f32(vf32 x)
{
    const vf32 size = at_most(size_of(x), 4);
    const vf32 small =
        size * POLYNOMIAL(size * size, 7.87587511e-05F, -0.00080168643F, 0.00518908743F,
                          -0.026854212F, 0.112835947F, -0.376126267F, 1.12837917F);
    const vf32 large = 1 - times_gaussian(scaled_erfc(size), size, 1);
    return with_sign_of(select_f32(size < 1, small, large), x);
}

/* factor times the chance that a standard normal value exceeds `size`, which is at most 15. */
TU_INLINE vf32 times_normal_tail(vf32 factor, vf32 size)
{
    return times_gaussian(0.5F * factor * scaled_erfc(size * (float)M_SQRT1_2), size, 0.5F);
}

TU_INLINE vf32 ndtr_f32(vf32 x)
{
    const vf32 tail = times_normal_tail(splat_f32(1), at_most(size_of(x), 15));
    return select_f32(x > 0, 1 - tail, tail);
}

TU_INLINE vf32 gelu_f32(vf32 x)
{
    const vf32 size = at_most(size_of(x), 15);
    const vf32 loss = times_normal_tail(size, size);
    return select_f32(x > 0, x - loss, with_sign_of(loss, x));
}

TU_INLINE vf32 density_f32(vf32 x)
{
    const float peak = (float)(0.5 * M_2_SQRTPI * M_SQRT1_2);
    return times_gaussian(splat_f32(peak), at_most(size_of(x), 15), 0.5F);
}

/* sin(x + quarters pi / 2). Whole quarter turns are taken off in double precision, which is
 * enough below 2^20; the C library takes the rest. */
TU_INLINE vf32 shifted_sine(vf32 x, int32_t quarters)
{
    typedef double wide __attribute__((vector_size(2 * TU_VECTOR_BYTES)));
    const float shifter = 0x1.8p23F;
    const vi32 is_huge = size_of(x) > 0x1p20F;
    const wide exact = __builtin_convertvector(x, wide);
    const wide n = (exact * M_2_PI + 0x1.8p52) - 0x1.8p52;
    const vf32 r =
        __builtin_convertvector((exact - n * 0x1.921FB544p0) - n * 0x1.0B4611A626331p-34, vf32);
    const vi32 quadrant = ((vi32)(__builtin_convertvector(n, vf32) + shifter) & 3) + quarters;
    const vf32 q = r * r;
    const vf32 sine = r + r * q * POLYNOMIAL(q, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6);
    const vf32 cosine =
        POLYNOMIAL(q, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -1.0F / 2, 1);
    vf32 value = select_f32((quadrant & 1) != 0, cosine, select_f32(x == 0, x, sine));
    value = select_f32((quadrant & 2) != 0, -value, value);
    for (int lane = 0; any_lane(is_huge) && lane < F32_LANES; lane++) {
        if (is_huge[lane])
            value[lane] = quarters ? cosf(x[lane]) : sinf(x[lane]);
    }
    return value;
}

TU_INLINE vf32 sin_f32(vf32 x)
{
    return shifted_sine(x, 0);
}

TU_INLINE vf32 cos_f32(vf32 x)
{
    return shifted_sine(x, 1);
}

#endif
