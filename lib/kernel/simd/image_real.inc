/* The members of tu_pixel_kernels for one type, REAL. */

/* Four channels of one pixel. */
typedef REAL TYPED(quad) __attribute__((vector_size(4 * sizeof(REAL)), aligned(1), may_alias));
#define QUAD TYPED(quad)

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

/* The bilinear filter of width 1, the common case of a rotation. */
TU_INLINE void TYPED(sample_between)(const tu_patch *patch, double x, double y, REAL *out)
{
    const int64_t width = patch->columns.end - patch->columns.begin;
    const int64_t height = patch->rows.end - patch->rows.begin;
    const double u = tu_confine(x - 0.5 - (double)patch->columns.begin, 0, (double)(width - 1));
    const double v = tu_confine(y - 0.5 - (double)patch->rows.begin, 0, (double)(height - 1));
    const REAL right = (REAL)(u - (double)(int64_t)u);
    const REAL below = (REAL)(v - (double)(int64_t)v);
    const int64_t across = right > 0 ? patch->channels : 0;
    const int64_t down = below > 0 ? width * patch->channels : 0;
    const REAL *corner =
        (const REAL *)patch->values + ((int64_t)v * width + (int64_t)u) * patch->channels;
    for (int64_t c = 0; c < patch->channels; c += 4) {
        const REAL *top = corner + c;
        const REAL *bottom = top + down;
        *(QUAD *)(out + c) =
            (1 - below) *
                ((1 - right) * *(const QUAD *)top + right * *(const QUAD *)(top + across)) +
            below *
                ((1 - right) * *(const QUAD *)bottom + right * *(const QUAD *)(bottom + across));
    }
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
    for (int64_t i = 0; i < at.count; i++, out += patch.channels) {
        if (!at.inside[i])
            memset(out, 0, (size_t)patch.channels * sizeof(REAL));
        else if (filter != TU_FILTER_BILINEAR)
            TYPED(sample_filtered)(filter, &patch, &at, i, out);
        else if (at.x_width[i] == 1 && at.y_width[i] == 1)
            TYPED(sample_between)(&patch, at.x[i], at.y[i], out);
        else
            TYPED(sample_filtered)(TU_FILTER_BILINEAR, &patch, &at, i, out);
    }
}

static void TYPED(combine)(void *restrict values, double gain, const void *restrict others,
                           double share, int64_t count)
{
    REAL *value = values;
    const REAL *other = others;
    for (int64_t i = 0; i < count; i++)
        value[i] = value[i] * (REAL)gain + other[i] * (REAL)share;
}

/* Both give `a` if either is NaN. */
TU_INLINE REAL TYPED(larger)(REAL a, REAL b)
{
    return b > a ? b : a;
}

TU_INLINE REAL TYPED(smaller)(REAL a, REAL b)
{
    return b < a ? b : a;
}

static void TYPED(clip)(void *values, double low, double high, int64_t count)
{
    REAL *value = values;
    for (int64_t i = 0; i < count; i++)
        value[i] = TYPED(smaller)(TYPED(larger)(value[i], (REAL)low), (REAL)high);
}

static void TYPED(gamma)(void *values, double power, double unit, int64_t count)
{
    REAL *value = values;
    for (int64_t i = 0; i < count; i++) {
        const REAL signed_unit = value[i] < 0 ? -(REAL)unit : (REAL)unit;
        value[i] = POWER(value[i] / signed_unit, (REAL)power) * signed_unit;
    }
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
#undef POWER
#undef TYPED
