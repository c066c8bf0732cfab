/* tu_pixel_kernels' `sample`: a part of image_real.inc. */

/* A filter for a row of samples along one axis, with the same number of taps for each, so that the
 * samples fill vectors. */
typedef struct {
    int32_t first[TU_MOST_SAMPLES];
    REAL weights[MOST_WARP_TAPS][TU_MOST_SAMPLES];
} TYPED(warp_taps);

/* Gives each sample's first pixel, and how far that one's centre is behind the sample. */
TU_INLINE void TYPED(place_taps)(const double *restrict centres, tu_range window, int taps,
                                 int32_t *restrict first, REAL *restrict behind)
{
    typedef int32_t wholes __attribute__((vector_size(F64_LANES * 4), aligned(1), may_alias));
    typedef REAL reals
        __attribute__((vector_size(F64_LANES * sizeof(REAL)), aligned(1), may_alias));
    const vf64 last = splat_f64((double)(window.end - window.begin - taps));
    for (int i = 0; i < TU_MOST_SAMPLES; i += F64_LANES) {
        const vf64 centre = load_f64(centres + i) - ((double)window.begin + 0.5);
        const vf64 start = higher_f64(centre + (1 - 0.5 * taps), (vf64){0});
        const vf64 pixel = round_down_f64(lower_f64(start, last));
        *(wholes *)(first + i) = __builtin_convertvector(pixel, wholes);
        *(reals *)(behind + i) = __builtin_convertvector(centre - pixel, reals);
    }
}

/* tu_filter_weight, for the bilinear and bicubic filters, at any distance. */
TU_INLINE VECTOR TYPED(weigh)(tu_filter filter, VECTOR signed_x)
{
    const VECTOR x = TYPED(select)(signed_x < 0, -signed_x, signed_x);
    const VECTOR zero = {0};
    if (filter == TU_FILTER_BILINEAR)
        return TYPED(select)(x < 1, 1 - x, zero);
    const VECTOR near = ((REAL)1.5 * x - (REAL)2.5) * x * x + 1;
    const VECTOR far = (((REAL)2.5 - (REAL)0.5 * x) * x - 4) * x + 2;
    return TYPED(select)(x < 1, near, TYPED(select)(x < 2, far, zero));
}

TU_INLINE void TYPED(weigh_taps)(tu_filter filter, const double *restrict centres,
                                 const double *restrict widths, tu_range window, int taps,
                                 TYPED(warp_taps) *restrict out)
{
    REAL behind[TU_MOST_SAMPLES];
    REAL narrowed[TU_MOST_SAMPLES];
    TYPED(place_taps)(centres, window, taps, out->first, behind);
    /* Two taps mean a width of 1, and weights that add up to 1 as they are. */
    for (int i = 0; taps == 2 && i < TU_MOST_SAMPLES; i++) {
        out->weights[1][i] = TYPED(smaller)(TYPED(larger)(behind[i], 0), 1);
        out->weights[0][i] = 1 - out->weights[1][i];
    }
    for (int i = 0; taps > 2 && i < TU_MOST_SAMPLES; i++)
        narrowed[i] = 1 / (REAL)widths[i];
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
            TYPED(store)(&out->weights[tap][i], weights[tap] * scale);
    }
}

/* One channel and two taps: pairs of pixels are gathered, and then mixed in vectors. */
TU_INLINE void TYPED(mix_pairs)(const REAL *values, int64_t stride, const int32_t *places,
                                const TYPED(warp_taps) *restrict across,
                                const TYPED(warp_taps) *restrict down, REAL *restrict out)
{
    for (int i = 0; i < TU_MOST_SAMPLES; i += 4) {
        QUAD sum = {0};
        TU_UNROLL
        for (int y = 0; y < 2; y++) {
            const REAL *row = values + y * stride;
            const QUAD a = LOAD_PAIRS(row + places[i], row + places[i + 1]);
            const QUAD b = LOAD_PAIRS(row + places[i + 2], row + places[i + 3]);
            sum += *(const QUAD *)&down->weights[y][i] *
                   (*(const QUAD *)&across->weights[0][i] * EVENS(a, b) +
                    *(const QUAD *)&across->weights[1][i] * ODDS(a, b));
        }
        *(QUAD *)(out + i) = sum;
    }
}

TU_INLINE void TYPED(sample_evenly)(tu_filter filter, const tu_image_patch *patch,
                                    const tu_sample_row *at, int taps, REAL *out)
{
    const int64_t channels = patch->channels;
    const int64_t stride = (patch->columns.end - patch->columns.begin) * channels;
    TYPED(warp_taps) across;
    TYPED(warp_taps) down;
    TYPED(weigh_taps)(filter, at->x, at->x_width, patch->columns, taps, &across);
    TYPED(weigh_taps)(filter, at->y, at->y_width, patch->rows, taps, &down);
    int32_t places[TU_MOST_SAMPLES];
    for (int i = 0; i < TU_MOST_SAMPLES; i++)
        places[i] = down.first[i] * (int32_t)stride + across.first[i] * (int32_t)channels;
    if (taps == 2 && channels == 1) {
        TYPED(mix_pairs)(patch->values, stride, places, &across, &down, out);
        return;
    }
    for (int64_t i = at->wanted.begin; i < at->wanted.end; i++) {
        const REAL *from = (const REAL *)patch->values + places[i];
        QUAD sum = {0};
        _Pragma("GCC unroll 4") for (int y = 0; y < taps; y++, from += stride)
        {
            QUAD line = across.weights[0][i] * *(const QUAD *)from;
            _Pragma("GCC unroll 4") for (int x = 1; x < taps; x++) line +=
                across.weights[x][i] * *(const QUAD *)(from + x * channels);
            sum = y == 0 ? down.weights[y][i] * line : sum + down.weights[y][i] * line;
        }
        *(QUAD *)(out + i * channels) = sum;
    }
}

/* How many taps sample_evenly needs; 0 if it cannot take these samples. */
TU_INLINE int TYPED(even_taps)(tu_filter filter, const tu_image_patch *patch,
                               const tu_sample_row *at)
{
    const int64_t height = patch->rows.end - patch->rows.begin;
    const int64_t width = patch->columns.end - patch->columns.begin;
    if ((filter != TU_FILTER_BILINEAR && filter != TU_FILTER_BICUBIC) || !patch->is_finite ||
        patch->channels > 4 || height * width > INT32_MAX / 4)
        return 0;
    const double taps = ceil(2 * tu_filter_reach(filter, at->widest));
    return taps <= (double)tu_min(tu_min(height, width), MOST_WARP_TAPS) ? (int)taps : 0;
}

TU_INLINE void TYPED(sample_filtered)(tu_filter filter, const tu_image_patch *patch,
                                      const tu_sample_row *at, int64_t i, REAL *out)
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

static void TYPED(sample)(tu_filter filter, const tu_image_patch *shared_patch,
                          const tu_sample_row *shared, void *values)
{
    /* Copies, which the stores below cannot alias. */
    const tu_image_patch patch = *shared_patch;
    const tu_sample_row at = *shared;
    REAL *out = values;
    const int taps = TYPED(even_taps)(filter, &patch, &at);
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
