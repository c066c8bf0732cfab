/* The members of tu_pixel_kernels for one type, REAL. */

/* Four channels of one pixel. */
typedef REAL TYPED(quad) __attribute__((vector_size(4 * sizeof(REAL)), aligned(1), may_alias));
#define QUAD TYPED(quad)

/* Both give `a` if either is NaN. */
TU_INLINE REAL TYPED(larger)(REAL a, REAL b)
{
    return b > a ? b : a;
}

TU_INLINE REAL TYPED(smaller)(REAL a, REAL b)
{
    return b < a ? b : a;
}

MIX_ROWS(TYPED(mix_rows), REAL, TYPED(load))

/* `fixed` is the number of taps of every sample, or 0 if each has its own. */
TU_INLINE void TYPED(mix_pixels)(const REAL *in, const tu_taps *table, int64_t fixed,
                                 int64_t channels, REAL *out)
{
    const tu_taps taps = *table;
    const REAL *weights = taps.weights;
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < taps.count;
                                 i++, weights += fixed ? fixed : taps.most, out += channels)
    {
        const REAL *from = in + taps.first[i] * channels;
        const int64_t length = fixed ? fixed : taps.length[i];
        if (channels == 1) {
            REAL sum = weights[0] * from[0];
            for (int64_t tap = 1; tap < length; tap++)
                sum += weights[tap] * from[tap];
            *out = sum;
            continue;
        }
        for (int64_t c = 0; c < channels; c += 4) {
            QUAD sum = weights[0] * *(const QUAD *)(from + c);
            _Pragma("GCC unroll 6") for (int64_t tap = 1; tap < length; tap++)
            {
                sum += weights[tap] * *(const QUAD *)(from + tap * channels + c);
            }
            *(QUAD *)(out + c) = sum;
        }
    }
}

typedef REAL TYPED(pair) __attribute__((vector_size(2 * sizeof(REAL)), aligned(1), may_alias));

/* Two values from each place. Not a function, as a quad may be wider than a register. */
#define LOAD_PAIRS(a, b)                                                                           \
    __builtin_shufflevector(*(const TYPED(pair) *)(a), *(const TYPED(pair) *)(b), 0, 1, 2, 3)
#define EVENS(a, b) __builtin_shufflevector(a, b, 0, 2, 4, 6)
#define ODDS(a, b) __builtin_shufflevector(a, b, 1, 3, 5, 7)

/* For one channel and two or four taps, four samples at a time. Returns how many it has done. */
TU_INLINE int64_t TYPED(mix_greys)(const REAL *in, const tu_taps *taps, int fixed, REAL *out)
{
    const int64_t *first = taps->first;
    const QUAD *weights = taps->weights;
    const int64_t count = taps->count / 4 * 4;
    for (int64_t i = 0; i < count; i += 4) {
        QUAD pairs[2];
        TU_UNROLL
        for (int half = 0; half < 2; half++, first += 2, weights += fixed / 2) {
            if (fixed == 2) {
                pairs[half] = weights[0] * LOAD_PAIRS(in + first[0], in + first[1]);
                continue;
            }
            const QUAD a = weights[0] * *(const QUAD *)(in + first[0]);
            const QUAD b = weights[1] * *(const QUAD *)(in + first[1]);
            pairs[half] = EVENS(a, b) + ODDS(a, b);
        }
        *(QUAD *)(out + i) = EVENS(pairs[0], pairs[1]) + ODDS(pairs[0], pairs[1]);
    }
    return count;
}

TU_INLINE void TYPED(mix_unrolled)(const REAL *in, const tu_taps *taps, int64_t channels, REAL *out)
{
    const int64_t fixed = taps->reads_most ? taps->most : 0;
    if (fixed == 2)
        TYPED(mix_pixels)(in, taps, 2, channels, out);
    else if (fixed == 3)
        TYPED(mix_pixels)(in, taps, 3, channels, out);
    else if (fixed == 4)
        TYPED(mix_pixels)(in, taps, 4, channels, out);
    else if (fixed == 5)
        TYPED(mix_pixels)(in, taps, 5, channels, out);
    else
        TYPED(mix_pixels)(in, taps, fixed, channels, out);
}

static void TYPED(mix_columns)(const void *in, const tu_taps *taps, int64_t channels, void *out)
{
    if (channels == 3) {
        TYPED(mix_unrolled)(in, taps, 3, out);
    } else if (channels == 1) {
        const int64_t fixed = taps->reads_most ? taps->most : 0;
        const int64_t done = fixed == 2   ? TYPED(mix_greys)(in, taps, 2, out)
                             : fixed == 4 ? TYPED(mix_greys)(in, taps, 4, out)
                                          : 0;
        const tu_taps rest = tu_some_taps(taps, (tu_range){done, taps->count}, sizeof(REAL));
        TYPED(mix_unrolled)(in, &rest, 1, (REAL *)out + done);
    } else {
        TYPED(mix_pixels)(in, taps, 0, channels, out);
    }
}

#include "kernel/simd/image_warp.inc"

static bool TYPED(are_finite)(const void *values, int64_t count)
{
    int32_t wild = 0;
    for (int64_t i = 0; i < count; i++)
        wild |= ((const REAL *)values)[i] * 0 != 0;
    return !wild;
}

static void TYPED(combine)(const void *values, double gain, const void *others, double share,
                           void *out, int64_t count)
{
    const REAL *value = values;
    const REAL *other = others;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const VECTOR sum =
            TYPED(load)(value + i) * (REAL)gain + TYPED(load)(other + i) * (REAL)share;
        TYPED(store)((REAL *)out + i, sum);
    }
    for (; i < count; i++)
        ((REAL *)out)[i] = value[i] * (REAL)gain + other[i] * (REAL)share;
}

static void TYPED(clip)(void *values, double low, double high, int64_t count)
{
    REAL *value = values;
    for (int64_t i = 0; i < count; i++)
        value[i] = TYPED(smaller)(TYPED(larger)(value[i], (REAL)low), (REAL)high);
}

TU_INLINE VECTOR TYPED(raise)(VECTOR value, REAL power, REAL unit)
{
    const VECTOR signed_unit = TYPED(select)(value < 0, TYPED(splat)(-unit), TYPED(splat)(unit));
    return TYPED(exp)(power * TYPED(log)(value / signed_unit)) * signed_unit;
}

static void TYPED(gamma)(void *values, double power, double unit, int64_t count)
{
    REAL *value = values;
    for (; count >= LANES; count -= LANES, value += LANES)
        TYPED(store)(value, TYPED(raise)(TYPED(load)(value), (REAL)power, (REAL)unit));
    const VECTOR rest = TYPED(raise)(TYPED(load_first)(value, count), (REAL)power, (REAL)unit);
    TYPED(store_first)(value, rest, count);
}

static void TYPED(add_to)(const void *restrict values, int64_t rows, double *restrict sums,
                          int64_t count)
{
    const REAL *row = values;
    for (; rows >= 4; rows -= 4, row += 4 * count) {
        for (int64_t i = 0; i < count; i++)
            sums[i] = sums[i] + row[i] + row[count + i] + row[2 * count + i] + row[3 * count + i];
    }
    for (; rows > 0; rows--, row += count) {
        for (int64_t i = 0; i < count; i++)
            sums[i] += row[i];
    }
}

/* Scales HSV's saturation, up to 1: each channel's distance from the largest. */
TU_INLINE void TYPED(saturate_pixel)(REAL *rgb, REAL factor)
{
    const REAL top = TYPED(larger)(TYPED(larger)(rgb[0], rgb[1]), rgb[2]);
    const REAL range = top - TYPED(smaller)(TYPED(smaller)(rgb[0], rgb[1]), rgb[2]);
    const REAL limited = TYPED(smaller)(factor, top / range);
    const REAL scale = top > 0 ? limited : 0;
    TU_UNROLL
    for (int c = 0; c < 3; c++)
        rgb[c] = top - (top - rgb[c]) * scale;
}

/* Hue is counted in sixths of a turn; `sixths` is from 0 to 6. */
TU_INLINE void TYPED(turn_pixel)(REAL *rgb, REAL sixths)
{
    const REAL red = rgb[0];
    const REAL green = rgb[1];
    const REAL blue = rgb[2];
    const REAL top = TYPED(larger)(TYPED(larger)(red, green), blue);
    const REAL range = top - TYPED(smaller)(TYPED(smaller)(red, green), blue);
    const REAL sector = top == red ? 0 : top == green ? 2 : 4;
    const REAL lean = top == red ? green - blue : top == green ? blue - red : red - green;
    const REAL hue = sector + lean / (range > 0 ? range : 1) + sixths;
    TU_UNROLL
    for (int c = 0; c < 3; c++) {
        REAL phase = hue + (REAL)(5 - 2 * c);
        phase -= phase >= 12 ? 12 : phase >= 6 ? 6 : 0;
        const REAL drop = TYPED(smaller)(TYPED(smaller)(phase, 4 - phase), 1);
        rgb[c] = top - range * TYPED(larger)(drop, 0);
    }
}

/* ITU-R BT.601's luma. */
TU_INLINE void TYPED(gray_pixel)(REAL *rgb)
{
    rgb[0] = rgb[1] = rgb[2] = (REAL)0.299 * rgb[0] + (REAL)0.587 * rgb[1] + (REAL)0.114 * rgb[2];
}

/* A constant stride lets the compiler vectorise the usual case. */
#define EACH_PIXEL(statement)                                                                      \
    for (int64_t i = 0; channels == 3 && i < pixels; i++) {                                        \
        REAL *rgb = (REAL *)values + 3 * i;                                                        \
        statement;                                                                                 \
    }                                                                                              \
    for (int64_t i = 0; channels != 3 && i < pixels; i++) {                                        \
        REAL *rgb = (REAL *)values + channels * i;                                                 \
        statement;                                                                                 \
    }

static void TYPED(saturate)(void *values, double factor, int64_t pixels, int64_t channels)
{
    EACH_PIXEL(TYPED(saturate_pixel)(rgb, (REAL)factor))
}

static void TYPED(turn_hue)(void *values, double turns, int64_t pixels, int64_t channels)
{
    const REAL sixths = (REAL)(6 * (turns - floor(turns)));
    EACH_PIXEL(TYPED(turn_pixel)(rgb, sixths))
}

static void TYPED(gray)(void *values, int64_t pixels, int64_t channels)
{
    EACH_PIXEL(TYPED(gray_pixel)(rgb))
}

#undef EACH_PIXEL
#undef LOAD_PAIRS
#undef EVENS
#undef ODDS
#undef QUAD
#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED
