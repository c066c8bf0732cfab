/* Magnitudes of values, and the removal of a transform's noise. */

/* Without their signs, the bits of floats are ordered as their magnitudes are, with NaN on top. */
TU_INLINE bits magnitudes(vec values)
{
    return (bits)values & ~(bits)splat(-(real)0);
}

/* The compiler makes one instruction of this where there is one. */
TU_INLINE bits higher(bits a, bits b)
{
    for (int i = 0; i < LANES; i++)
        a[i] = a[i] > b[i] ? a[i] : b[i];
    return a;
}

TU_INLINE double highest(bits peaks)
{
    __typeof__(peaks[0] + 0) top = 0;
    for (int i = 0; i < LANES; i++)
        top = top > peaks[i] ? top : peaks[i];
    real value;
    memcpy(&value, &top, sizeof value);
    return (double)value;
}

TU_INLINE bits raise_by_run(bits peaks, const real *values, int64_t count)
{
    bits others = magnitudes(load(values + count - LANES));
    for (; count > 2 * LANES; count -= 2 * LANES, values += 2 * LANES) {
        peaks = higher(peaks, magnitudes(load(values)));
        others = higher(others, magnitudes(load(values + LANES)));
    }
    return higher(higher(peaks, others), count > LANES ? magnitudes(load(values)) : others);
}

static double peak(const tu_pixels *row, int64_t pixels, int64_t channels)
{
    const real *values = row->data;
    const bool by_channel = channels == 1 || row->channel == 1;
    bits peaks = {0};
    if (by_channel && row->pixel == channels && pixels * channels >= LANES)
        return highest(raise_by_run(peaks, values, pixels * channels));
    if (by_channel && channels >= LANES) {
        for (int64_t i = 0; i < pixels; i++)
            peaks = raise_by_run(peaks, values + i * row->pixel, channels);
    } else if (row->pixel == 1 && pixels >= LANES) {
        for (int64_t c = 0; c < channels; c++)
            peaks = raise_by_run(peaks, values + c * row->channel, pixels);
    } else {
        for (int64_t c = 0; c < channels; c++) {
            for (int64_t i = 0; i < pixels; i++)
                peaks = higher(peaks, magnitudes(splat(values[i * row->pixel + c * row->channel])));
        }
    }
    return highest(peaks);
}

static void raise_lanes(void *peaks, const void *vectors, int64_t count)
{
    const real *at = vectors;
    bits re = (bits)load(peaks);
    bits im = re;
    for (int64_t i = 0; i < count; i++, at += 2 * LANES) {
        re = higher(re, magnitudes(load(at)));
        im = higher(im, magnitudes(load(at + LANES)));
    }
    store(peaks, (vec)higher(re, im));
}

/* From here on, every value is whole. */
#define ALL_WHOLE ((real)(PRECISION == 32 ? 0x1p23 : 0x1p52))

/* The nearest whole numbers, with zero positive. */
TU_INLINE vec rounded(vec values)
{
    const vec shift = choose(values < 0, splat(-ALL_WHOLE), splat(ALL_WHOLE));
    return choose((vec)magnitudes(values) < ALL_WHOLE, values + shift - shift, values);
}

/* Lanes beyond the count repeat the first value. */
TU_INLINE vec load_some(const real *values, int64_t count)
{
    if (count >= LANES)
        return load(values);
    vec some = splat(*values);
    for (int i = 1; i < count; i++)
        some[i] = values[i];
    return some;
}

static tu_conv_survey survey(const void *values, int64_t count)
{
    bits peaks = {0};
    bits fractions = {0};
    bits zeros = {0};
    vec least = splat((real)INFINITY);
    for (int64_t i = 0; i < count; i += LANES) {
        const vec sizes = (vec)magnitudes(load_some((const real *)values + i, count - i));
        const vec unless_zero = choose(sizes == 0, splat((real)INFINITY), sizes);
        peaks = higher(peaks, (bits)sizes);
        least = choose(unless_zero < least, unless_zero, least);
        fractions |= rounded(sizes) != sizes;
        zeros |= sizes == 0;
    }
    tu_conv_survey all = {highest(peaks), INFINITY, true};
    for (int i = 0; i < LANES; i++) {
        all.least = fmin(all.least, (double)least[i]);
        all.is_whole &= !fractions[i];
        all.has_zeros |= zeros[i] != 0;
    }
    return all;
}

static void take_band(void *band, void *rest, int64_t count, double floor, double scale)
{
    for (int64_t i = 0; i < count; i += LANES) {
        const vec values = load_some((real *)rest + i, count - i);
        const bits is_in = (vec)magnitudes(values) >= (real)floor;
        put((real *)band + i, choose(is_in, values, splat(0)) * (real)scale, count - i, false);
        put((real *)rest + i, choose(is_in, splat(0), values), count - i, false);
    }
}

TU_INLINE void settle_vector(real *at, int64_t room, vec origin, vec noise, bool rounds)
{
    const vec values = load_some(at, room);
    const vec sums = values - origin;
    put(at,
        rounds ? rounded(sums) + origin : choose((vec)magnitudes(sums) <= noise, origin, values),
        room, false);
}

static void settle(const tu_conv_settling *work)
{
    const tu_conv_settling s = *work;
    const real *origins = s.origins;
    const real *noises = s.noises ? s.noises : origins;
    real *values = s.values;
    if (s.columns == 1) {
        for (int64_t i = 0; i < s.rows; i += LANES)
            settle_vector(values + i, s.rows - i, splat(*origins), splat(*noises), !s.noises);
        return;
    }
    for (int64_t row = 0; row < s.rows; row++, values += s.columns) {
        for (int64_t i = 0; i < s.columns; i += LANES)
            settle_vector(values + i, s.columns - i, load(origins + i), load(noises + i),
                          !s.noises);
    }
}

TU_INLINE char mark_of(real value, real loud)
{
    return (char)((value != 0 ? TU_MARK_NONZERO : 0) |
                  ((value < 0 ? -value : value) >= loud ? TU_MARK_LOUD : 0));
}

static void mark(char *restrict marks, const void *restrict values, int64_t pixels,
                 int64_t channels, double loud)
{
    const real *at = values;
    if (channels == 1) {
        for (int64_t i = 0; i < pixels; i++)
            marks[i] = mark_of(at[i], (real)loud);
        return;
    }
    for (int64_t i = 0; i < pixels; i++, at += channels)
        marks[i] = mark_of((real)peak(&(tu_pixels){(real *)at, 1, 1}, channels, 1), (real)loud);
}

static void join_marks(char *marks, int64_t shift, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        marks[i] |= marks[i + shift];
}
