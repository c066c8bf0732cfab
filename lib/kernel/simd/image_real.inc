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
    for (int64_t i = 0; i < taps.count; i++, weights += taps.most, out += channels) {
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
    if (channels == 3)
        TYPED(mix_unrolled)(in, taps, 3, out);
    else if (channels == 1)
        TYPED(mix_unrolled)(in, taps, 1, out);
    else
        TYPED(mix_pixels)(in, taps, 0, channels, out);
}

/* The bilinear filter for the samples along one axis, with the same number of taps for
 * each, so that the samples fill vectors. */
typedef struct {
    int32_t first[TU_MOST_SAMPLES];
    REAL weights[MOST_TENT_TAPS][TU_MOST_SAMPLES];
} TYPED(tents);

TU_INLINE void TYPED(weigh_tents)(const double *restrict centres, const double *restrict widths,
                                  tu_range window, int taps, int64_t count,
                                  TYPED(tents) *restrict tents)
{
    const double length = (double)(window.end - window.begin);
    REAL offsets[TU_MOST_SAMPLES];
    REAL reaches[TU_MOST_SAMPLES];
    for (int64_t i = 0; i < count; i++) {
        const double centre = tu_confine(centres[i] - (double)window.begin, 0, length) - 0.5;
        const double start = centre + 1 - 0.5 * taps;
        const double first = floor(tu_confine(start, 0, length - taps));
        tents->first[i] = (int32_t)first;
        offsets[i] = (REAL)(first - centre);
        reaches[i] = (REAL)widths[i];
    }
    for (int64_t i = 0; i < count; i++) {
        REAL weights[MOST_TENT_TAPS];
        REAL sum = 0;
        TU_UNROLL
        for (int tap = 0; tap < taps; tap++) {
            const REAL distance = offsets[i] + (REAL)tap;
            weights[tap] = TYPED(larger)(reaches[i] - TYPED(larger)(distance, -distance), 0);
            sum += weights[tap];
        }
        const REAL scale = 1 / sum;
        TU_UNROLL
        for (int tap = 0; tap < taps; tap++)
            tents->weights[tap][i] = weights[tap] * scale;
    }
}

TU_INLINE void TYPED(sample_tents)(const tu_patch *patch, const tu_samples *at, int taps, REAL *out)
{
    const int64_t channels = patch->channels;
    const int64_t stride = (patch->columns.end - patch->columns.begin) * channels;
    TYPED(tents) across;
    TYPED(tents) down;
    TYPED(weigh_tents)(at->x, at->x_width, patch->columns, taps, at->count, &across);
    TYPED(weigh_tents)(at->y, at->y_width, patch->rows, taps, at->count, &down);
    for (int64_t i = 0; i < at->count; i++, out += channels) {
        const REAL *from =
            (const REAL *)patch->values + down.first[i] * stride + across.first[i] * channels;
        QUAD sum = {0};
        TU_UNROLL
        for (int y = 0; y < taps; y++, from += stride) {
            QUAD line = across.weights[0][i] * *(const QUAD *)from;
            TU_UNROLL
            for (int x = 1; x < taps; x++)
                line += across.weights[x][i] * *(const QUAD *)(from + x * channels);
            sum += down.weights[y][i] * line;
        }
        *(QUAD *)out = sum;
    }
}

/* How many taps sample_tents needs; 0 if it cannot take these samples. */
TU_INLINE int TYPED(tent_taps)(tu_filter filter, const tu_patch *patch, const tu_samples *at)
{
    if (filter != TU_FILTER_BILINEAR || !patch->is_finite || patch->channels > 4)
        return 0;
    const double taps = ceil(2 * at->widest);
    const int64_t side =
        tu_min(patch->rows.end - patch->rows.begin, patch->columns.end - patch->columns.begin);
    return taps <= (double)tu_min(side, MOST_TENT_TAPS) ? (int)taps : 0;
}

TU_INLINE void TYPED(sample_filtered)(tu_filter filter, const tu_patch *patch, const tu_samples *at,
                                      int64_t i, REAL *out)
{
    const int64_t channels = patch->channels;
    const int64_t stride = (patch->columns.end - patch->columns.begin) * channels;
    const tu_range columns = tu_filter_span(filter, at->x[i], at->x_width[i], patch->columns);
    const tu_range rows = tu_filter_span(filter, at->y[i], at->y_width[i], patch->rows);
    const double scale =
        tu_filter_weights(filter, at->x[i], at->x_width[i], columns, patch->x_weights) *
        tu_filter_weights(filter, at->y[i], at->y_width[i], rows, patch->y_weights);
    const REAL *corner = (const REAL *)patch->values + (rows.begin - patch->rows.begin) * stride +
                         (columns.begin - patch->columns.begin) * channels;
    for (int64_t c = 0; c < channels; c += 4) {
        QUAD sum = {0};
        for (int64_t y = 0; y < rows.end - rows.begin; y++) {
            const REAL *from = corner + y * stride + c;
            QUAD line = {0};
            for (int64_t x = 0; x < columns.end - columns.begin; x++)
                line += (REAL)patch->x_weights[x] * *(const QUAD *)(from + x * channels);
            sum += (REAL)patch->y_weights[y] * line;
        }
        *(QUAD *)(out + c) = sum * (REAL)scale;
    }
}

static void TYPED(sample)(tu_filter filter, const tu_patch *shared_patch, const tu_samples *shared,
                          void *values)
{
    /* Copies, which the stores below cannot alias. */
    const tu_patch patch = *shared_patch;
    const tu_samples at = *shared;
    REAL *out = values;
    const int taps = TYPED(tent_taps)(filter, &patch, &at);
    if (taps == 2)
        TYPED(sample_tents)(&patch, &at, 2, out);
    else if (taps == 3)
        TYPED(sample_tents)(&patch, &at, 3, out);
    else if (taps == 4)
        TYPED(sample_tents)(&patch, &at, 4, out);
    else if (taps == 5)
        TYPED(sample_tents)(&patch, &at, 5, out);
    else if (taps == MOST_TENT_TAPS)
        TYPED(sample_tents)(&patch, &at, MOST_TENT_TAPS, out);
    for (int64_t i = 0; taps == 0 && i < at.count; i++, out += patch.channels) {
        if (at.inside[i] && filter == TU_FILTER_BILINEAR)
            TYPED(sample_filtered)(TU_FILTER_BILINEAR, &patch, &at, i, out);
        else if (at.inside[i])
            TYPED(sample_filtered)(filter, &patch, &at, i, out);
    }
}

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
    for (; i + LANES <= count; i += LANES)
        TYPED(store)
    ((REAL *)out + i, TYPED(load)(value + i) * (REAL)gain + TYPED(load)(other + i) * (REAL)share);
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

static void TYPED(add_to)(const void *restrict values, double *restrict sums, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] += ((const REAL *)values)[i];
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
#undef QUAD
#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED
