/* tu_pixel_kernels' `sample`: a part of image_real.inc. */

/* A filter for a row of samples, with the same number of taps for each, so that the samples fill
 * vectors. */
typedef struct {
    REAL across[MOST_WARP_TAPS][TU_MOST_SAMPLES];
    REAL down[MOST_WARP_TAPS][TU_MOST_SAMPLES];
    int32_t places[TU_MOST_SAMPLES]; /* Of each sample's first value in the patch. */
} TYPED(warp_taps);

/* As many values as a vector holds doubles. */
typedef REAL TYPED(reals)
    __attribute__((vector_size(F64_LANES * sizeof(REAL)), aligned(1), may_alias));

/* Gives some samples' first pixels, and how far those ones' centres are behind the samples. */
TU_INLINE vf64 TYPED(place_taps)(const double *centres, tu_range window, int taps, REAL *behind)
{
    const vf64 last = splat_f64((double)(window.end - window.begin - taps));
    const vf64 centre = load_f64(centres) - ((double)window.begin + 0.5);
    const vf64 start = higher_f64(taps == 2 ? centre : centre + (1 - 0.5 * taps), (vf64){0});
    const vf64 pixel = round_down_f64(lower_f64(start, last));
    *(TYPED(reals) *)behind = __builtin_convertvector(centre - pixel, TYPED(reals));
    return pixel;
}

/* tu_filter_weight, for the bilinear and bicubic filters, at any distance. */
TU_INLINE VECTOR TYPED(weigh)(tu_filter filter, VECTOR signed_x)
{
    const VECTOR x = TYPED(higher)(-signed_x, signed_x);
    const VECTOR zero = {0};
    if (filter == TU_FILTER_BILINEAR)
        return TYPED(higher)(1 - x, zero);
    const VECTOR near = ((REAL)1.5 * x - (REAL)2.5) * x * x + 1;
    const VECTOR far = (((REAL)2.5 - (REAL)0.5 * x) * x - 4) * x + 2;
    return TYPED(select)(x < 1, near, TYPED(select)(x < 2, far, zero));
}

TU_INLINE void TYPED(weigh_taps)(tu_filter filter, const REAL *restrict behind,
                                 const double *restrict widths, int taps,
                                 REAL (*restrict out)[TU_MOST_SAMPLES])
{
    REAL narrowed[TU_MOST_SAMPLES];
    /* Two taps mean a width of 1, and weights that add up to 1 as they are. */
    TU_UNROLL
    for (int i = 0; i < TU_MOST_SAMPLES; i += LANES) {
        if (taps > 2)
            break;
        const VECTOR second =
            TYPED(lower)(TYPED(higher)(TYPED(load)(behind + i), (VECTOR){0}), TYPED(splat)(1));
        TYPED(store)(out[0] + i, 1 - second);
        TYPED(store)(out[1] + i, second);
    }
    for (int i = 0; taps > 2 && i < TU_MOST_SAMPLES; i += F64_LANES)
        *(TYPED(reals) *)(narrowed + i) =
            __builtin_convertvector(load_f64(widths + i), TYPED(reals));
    for (int i = 0; taps > 2 && i < TU_MOST_SAMPLES; i += LANES)
        TYPED(store)(narrowed + i, 1 / TYPED(load)(narrowed + i));
    for (int i = 0; taps > 2 && i < TU_MOST_SAMPLES; i += LANES) {
        VECTOR weights[MOST_WARP_TAPS];
        VECTOR sum = {0};
        _Pragma("GCC unroll 4") for (int tap = 0; tap < taps; tap++)
        {
            const VECTOR distance = TYPED(load)(behind + i) - (REAL)tap;
            sum += weights[tap] = TYPED(weigh)(filter, distance * TYPED(load)(narrowed + i));
        }
        const VECTOR scale = 1 / sum;
        _Pragma("GCC unroll 4") for (int tap = 0; tap < taps; tap++)
            TYPED(store)(out[tap] + i, weights[tap] * scale);
    }
}

TU_INLINE void TYPED(weigh_row)(tu_filter filter, const tu_image_patch *patch,
                                const tu_sample_row *at, int64_t channels, int taps,
                                TYPED(warp_taps) *restrict out)
{
    typedef int32_t wholes __attribute__((vector_size(F64_LANES * 4), aligned(1), may_alias));
    const tu_image_patch from = *patch;
    const tu_sample_row row = *at;
    REAL behind[2][TU_MOST_SAMPLES];
    _Pragma("GCC unroll 2") for (int i = 0; i < TU_MOST_SAMPLES; i += F64_LANES)
    {
        const vf64 x = TYPED(place_taps)(row.x + i, from.columns, taps, behind[0] + i);
        const vf64 y = TYPED(place_taps)(row.y + i, from.rows, taps, behind[1] + i);
        *(wholes *)(out->places + i) =
            __builtin_convertvector(y * (double)from.stride + x * (double)channels, wholes);
    }
    TYPED(weigh_taps)(filter, behind[0], row.x_width, taps, out->across);
    TYPED(weigh_taps)(filter, behind[1], row.y_width, taps, out->down);
}

/* One channel and two taps: pairs of pixels are gathered, and then mixed in vectors. */
TU_INLINE void TYPED(mix_pairs)(const REAL *values, int64_t stride,
                                const TYPED(warp_taps) *restrict weights, REAL *restrict out)
{
    const int32_t *places = weights->places;
    for (int i = 0; i < TU_MOST_SAMPLES; i += 4) {
        QUAD sum = {0};
        TU_UNROLL
        for (int y = 0; y < 2; y++) {
            const REAL *row = values + y * stride;
            const QUAD a = LOAD_PAIRS(row + places[i], row + places[i + 1]);
            const QUAD b = LOAD_PAIRS(row + places[i + 2], row + places[i + 3]);
            sum += *(const QUAD *)&weights->down[y][i] *
                   (*(const QUAD *)&weights->across[0][i] * EVENS(a, b) +
                    *(const QUAD *)&weights->across[1][i] * ODDS(a, b));
        }
        *(QUAD *)(out + i) = sum;
    }
}

TU_INLINE void TYPED(sample_evenly)(tu_filter filter, const tu_image_patch *patch,
                                    const tu_sample_row *at, int taps, REAL *out)
{
    const int64_t channels = patch->channels;
    const int64_t stride = patch->stride;
    TYPED(warp_taps) weights;
    TYPED(weigh_row)(filter, patch, at, channels, taps, &weights);
    if (taps == 2 && channels == 1) {
        TYPED(mix_pairs)(patch->values, stride, &weights, out);
        return;
    }
    for (int64_t i = at->wanted.begin; i < at->wanted.end; i++) {
        const REAL *from = (const REAL *)patch->values + weights.places[i];
        QUAD sum = {0};
        _Pragma("GCC unroll 4") for (int y = 0; y < taps; y++, from += stride)
        {
            QUAD line = weights.across[0][i] * *(const QUAD *)from;
            _Pragma("GCC unroll 4") for (int x = 1; x < taps; x++) line +=
                weights.across[x][i] * *(const QUAD *)(from + x * channels);
            sum = y == 0 ? weights.down[y][i] * line : sum + weights.down[y][i] * line;
        }
        *(QUAD *)(out + i * channels) = sum;
    }
}

TU_INLINE void TYPED(sample_filtered)(tu_filter filter, const tu_image_patch *patch,
                                      const tu_sample_row *at, int64_t i, REAL *out)
{
    const int64_t channels = patch->channels;
    const int64_t stride = patch->stride;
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

static void TYPED(sample)(tu_filter filter, const tu_image_patch *shared_patch,
                          const tu_sample_row *shared, void *values)
{
    /* Copies, which the stores below cannot alias. */
    const tu_image_patch patch = *shared_patch;
    const tu_sample_row at = *shared;
    REAL *out = values;
    const int taps = even_taps(filter, &patch, at.widest);
    const bool is_linear = filter == TU_FILTER_BILINEAR;
    if (taps == 2)
        TYPED(sample_evenly)(TU_FILTER_BILINEAR, &patch, &at, 2, out);
    else if (taps == 3)
        TYPED(sample_evenly)(TU_FILTER_BILINEAR, &patch, &at, 3, out);
    else if (taps == 4)
        TYPED(sample_evenly)(filter, &patch, &at, 4, out);
    else if (taps == 5)
        TYPED(sample_evenly)(filter, &patch, &at, 5, out);
    else if (taps > 0)
        TYPED(sample_evenly)(filter, &patch, &at, taps, out);
    for (int64_t i = at.wanted.begin; taps == 0 && i < at.wanted.end; i++) {
        if (at.inside[i] && is_linear)
            TYPED(sample_filtered)(TU_FILTER_BILINEAR, &patch, &at, i, out + i * patch.channels);
        else if (at.inside[i])
            TYPED(sample_filtered)(filter, &patch, &at, i, out + i * patch.channels);
    }
}
