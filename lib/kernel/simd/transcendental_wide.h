/* Transcendental functions of vf64, as accurate as transcendental.h says, but for those marked as
 * partial. These give NaN where they have no answer of their own, and the caller must then ask the
 * C library. */
#ifndef TU_KERNEL_SIMD_TRANSCENDENTAL_WIDE_H
#define TU_KERNEL_SIMD_TRANSCENDENTAL_WIDE_H

#include "kernel/simd/transcendental.h"

#define WIDE_POLYNOMIAL(x, ...)                                                                    \
    horner_f64(x, (const double[]){__VA_ARGS__}, TU_COUNT(((const double[]){__VA_ARGS__})))

TU_INLINE vf64 wide_size_of(vf64 x)
{
    return (vf64)((vi64)x & INT64_MAX);
}

TU_INLINE vf64 wide_with_sign_of(vf64 size, vf64 x)
{
    return (vf64)((vi64)size | ((vi64)x & INT64_MIN));
}

/* The size, up to a limit. It keeps NaN. */
TU_INLINE vf64 wide_size_at_most(vf64 x, double limit)
{
    return select_f64(wide_size_of(x) > limit, splat_f64(limit), wide_size_of(x));
}

TU_INLINE vf64 answer_if(vi64 has_answer, vf64 value)
{
    return select_f64(has_answer, value, splat_f64(NAN));
}

/* Near 0, by the series x (1 + x/2 (1 + x/3 (...))). */
TU_INLINE vf64 expm1_f64(vf64 x)
{
    vf64 series = splat_f64(1);
    TU_UNROLL
    for (int k = 16; k > 1; k--)
        series = 1 + x * (1.0 / k) * series;
    return select_f64(wide_size_of(x) < 0.6, x * series, exp_f64(x) - 1);
}

TU_INLINE vf64 tanh_f64(vf64 x)
{
    const vf64 shrunk = expm1_f64(-2 * wide_size_of(x));
    return wide_with_sign_of(wide_size_of(shrunk / (shrunk + 2)), x);
}

TU_INLINE vf64 sigmoid_f64(vf64 x)
{
    const vf64 small = exp_f64(-wide_size_of(x));
    return select_f64(x < 0, small, splat_f64(1)) / (1 + small);
}

TU_INLINE vf64 silu_f64(vf64 x)
{
    const vf64 size = wide_size_at_most(x, 800);
    const vf64 root = exp_f64(-0.5 * size);
    return select_f64(x < 0, -size * root * root, x) / (1 + root * root);
}

TU_INLINE vf64 softplus_f64(vf64 x)
{
    return select_f64(x < 0, splat_f64(0), x) + log1p_f64(exp_f64(-wide_size_of(x)));
}

/* factor exp(-rate x^2), with the square in two parts as for times_gaussian. */
TU_INLINE vf64 wide_times_gaussian(vf64 factor, vf64 x, double rate)
{
    const vf64 high = (vf64)((vi64)x & -((int64_t)1 << 27));
    const vf64 rest = -rate * (x - high) * (x + high);
    return (factor + factor * rest * WIDE_POLYNOMIAL(rest, 1.0 / 6, 1.0 / 2, 1)) *
           exp_f64(-rate * high * high);
}

/* exp(z^2) erfc(z) for z from 0 to 28, by a Chebyshev fit. */
TU_INLINE vf64 wide_scaled_erfc(vf64 z)
{
    return WIDE_POLYNOMIAL((z - 3) / (z + 3), -2.9899720844114534e-09, -1.3625838478763073e-09,
                           3.711758008722039e-08, 4.2575172945714996e-08, -2.1584134251948163e-07,
                           -4.011149500675881e-07, 9.850187404535528e-07, 2.7593436512725854e-06,
                           -4.742312628919742e-06, -1.746752460495402e-05, 3.0395933600042993e-05,
                           0.00010756056294457399, -0.000276777385409292, -0.000548309523208722,
                           0.0030340619426476403, -0.0012124166447237397, -0.0268272346202972,
                           0.11952776128820793, -0.3104672619007076, 0.5902283571040834,
                           -0.8833944531698822, 1.0740069070883398) /
           (z + 3);
}

/* factor times the chance that a standard normal value exceeds `size`, which is at most 39. */
TU_INLINE vf64 wide_times_normal_tail(vf64 factor, vf64 size)
{
    return wide_times_gaussian(0.5 * factor * wide_scaled_erfc(size * M_SQRT1_2), size, 0.5);
}

TU_INLINE vf64 ndtr_f64(vf64 x)
{
    const vf64 tail = wide_times_normal_tail(splat_f64(1), wide_size_at_most(x, 39));
    return select_f64(x > 0, 1 - tail, select_f64(x == 0, splat_f64(0.5), tail));
}

TU_INLINE vf64 gelu_f64(vf64 x)
{
    const vf64 size = wide_size_at_most(x, 39);
    const vf64 loss = wide_times_normal_tail(size, size);
    return select_f64(x > 0, x - loss, wide_with_sign_of(loss, x));
}

TU_INLINE vf64 density_f64(vf64 x)
{
    return wide_times_gaussian(splat_f64(0.5 * M_2_SQRTPI * M_SQRT1_2), wide_size_at_most(x, 39),
                               0.5);
}

/* The sine and cosine of what is left of x after `quarters` quarter turns. */
typedef struct {
    vf64 sine;
    vf64 cosine;
    vi64 quarters; /* Only its low bits. */
} turned;

/* Partial. pi / 2 is taken in four parts, of which the first three have exact multiples. */
TU_INLINE turned turn(vf64 x)
{
    const vf64 shifted = x * M_2_PI + 0x1.8p52;
    const vf64 n = answer_if(wide_size_of(x) < 0x1p20, shifted - 0x1.8p52);
    const vf64 first = x - n * 0x1.921FB544p0;
    const vf64 second = first - n * 0x1.0B4611A6p-34;
    const vf64 lost = (first - second) - n * 0x1.0B4611A6p-34;
    const vf64 r = (second + (lost - n * 0x1.3198A2Ep-69)) - n * 0x1.B839A252049C1p-104;
    const vf64 q = r * r;
    const vf64 odd =
        WIDE_POLYNOMIAL(q, 1 / 355687428096e3, -1 / 1307674368e3, 1 / 6227020800.0, -1.0 / 39916800,
                        1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6);
    const vf64 cosine =
        WIDE_POLYNOMIAL(q, 1 / 20922789888e3, -1 / 87178291200.0, 1.0 / 479001600, -1.0 / 3628800,
                        1.0 / 40320, -1.0 / 720, 1.0 / 24, -1.0 / 2, 1);
    return (turned){select_f64(x == 0, x, r + r * q * odd), cosine, (vi64)shifted & 3};
}

TU_INLINE vf64 sine_after(turned t, int64_t more_quarters)
{
    const vi64 quarters = t.quarters + more_quarters;
    const vf64 value = select_f64(-(quarters & 1), t.cosine, t.sine);
    return select_f64(-(quarters >> 1 & 1), -value, value);
}

/* Both partial. */
TU_INLINE vf64 sin_f64(vf64 x)
{
    return sine_after(turn(x), 0);
}

TU_INLINE vf64 cos_f64(vf64 x)
{
    return sine_after(turn(x), 1);
}

/* The rest are partial, and only for operands and results that are f32. */

/* As log_f64, with a shorter series and no subnormals. */
TU_INLINE vf64 narrow_log2(vf64 x)
{
    const words_f64 one = (words_f64)splat_f64(1);
    const words_f64 field = ((words_f64)x + (one - (words_f64)splat_f64(M_SQRT1_2))) >> 52;
    const vf64 m = (vf64)((words_f64)x - (field << 52) + one);
    const vf64 e = (vf64)(field | (words_f64)splat_f64(0x1p52)) - (0x1p52 + 1023);
    const vf64 ratio = (m - 1) / (m + 1);
    const vf64 q = ratio * ratio;
    const vf64 series = WIDE_POLYNOMIAL(q * q, 1.0 / 13, 1.0 / 9, 1.0 / 5, 1) +
                        q * WIDE_POLYNOMIAL(q * q, 1.0 / 11, 1.0 / 7, 1.0 / 3);
    const vf64 value = select_f64(x == 0, splat_f64(-INFINITY), e + 2 * M_LOG2E * ratio * series);
    return answer_if((x >= 0) & (x < INFINITY), value);
}

TU_INLINE vf64 narrow_exp2(vf64 x)
{
    const vf64 bounded = wide_with_sign_of(wide_size_at_most(x, 200), x);
    const vf64 twos = nearest_whole_f64(bounded);
    const vf64 r = (bounded - twos) * M_LN2;
    const vf64 series = WIDE_POLYNOMIAL(r * r, 1.0 / 40320, 1.0 / 720, 1.0 / 24, 1.0 / 2, 1) +
                        r * WIDE_POLYNOMIAL(r * r, 1.0 / 362880, 1.0 / 5040, 1.0 / 120, 1.0 / 6, 1);
    return series * two_to_the_f64(twos);
}

TU_INLINE vf64 narrow_tan(vf64 x)
{
    const turned t = turn(x);
    return sine_after(t, 0) / sine_after(t, 1);
}

TU_INLINE vf64 narrow_power(vf64 base, vf64 exponent)
{
    const vf64 size = narrow_exp2(exponent * narrow_log2(wide_size_of(base)));
    const vi64 is_whole =
        (nearest_whole_f64(exponent) == exponent) & (wide_size_of(exponent) < 0x1p24);
    const vi64 is_even = nearest_whole_f64(exponent / 2) == exponent / 2;
    return answer_if(is_whole | ((vi64)base >= 0),
                     select_f64(is_even, size, wide_with_sign_of(size, base)));
}

/* The angle is brought within pi / 8 of 0, where its series is short. */
TU_INLINE vf64 narrow_arctan2(vf64 y, vf64 x)
{
    const vi64 is_steep = wide_size_of(y) > wide_size_of(x);
    const vf64 small = wide_size_of(select_f64(is_steep, x, y));
    const vf64 large = wide_size_of(select_f64(is_steep, y, x));
    const vi64 is_wide = small > (M_SQRT2 - 1) * large;
    const vf64 t =
        select_f64(is_wide, small - large, small) / select_f64(is_wide, small + large, large);
    vf64 series = splat_f64(0);
    TU_UNROLL
    for (int k = 25; k > 0; k -= 2)
        series = 1.0 / k - t * t * series;
    const vf64 octant = t * series + select_f64(is_wide, splat_f64(M_PI_4), splat_f64(0));
    const vf64 quadrant = select_f64(is_steep, M_PI_2 - octant, octant);
    return wide_with_sign_of(select_f64((vi64)x < 0, M_PI - quadrant, quadrant), y);
}

/* Below 2^28 the quotient cannot round to a whole number, and its product with b is exact. */
TU_INLINE vf64 narrow_floor_divide(vf64 a, vf64 b)
{
    const vf64 quotient = a / b;
    const vf64 nearest = nearest_whole_f64(quotient);
    const vf64 whole = select_f64(nearest > quotient, nearest - 1, nearest);
    return answer_if((wide_size_of(quotient) < 0x1p28) & (wide_size_of(b) < INFINITY),
                     wide_with_sign_of(wide_size_of(whole), quotient));
}

TU_INLINE vf64 narrow_mod(vf64 a, vf64 b)
{
    return wide_with_sign_of(wide_size_of(a - narrow_floor_divide(a, b) * b), b);
}

#endif
