#include "kernel/image.h"

#include "core/half.h"
#include "kernel/simd/exp_log.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { MOST_WARP_TAPS = 8 };

typedef uint8_t block __attribute__((vector_size(16), aligned(1), may_alias));

/* Defines a mix_rows. Four vectors at a time hide the latency of the sums. */
#define MIX_ROWS(name, Source, load)                                                               \
    static void name(const void *in, int64_t stride, const void *weights, int64_t taps, void *out, \
                     int64_t count)                                                                \
    {                                                                                              \
        const Source *from = in;                                                                   \
        const REAL *weight = weights;                                                              \
        REAL *to = out;                                                                            \
        for (int64_t next = 0; count >= 4 * LANES && next < count; next += 4 * LANES) {            \
            const int64_t i = tu_min(next, count - 4 * LANES);                                     \
            VECTOR sums[4] = {{0}};                                                                \
            for (int64_t tap = 0; tap < taps; tap++) {                                             \
                TU_UNROLL                                                                          \
                for (int k = 0; k < 4; k++)                                                        \
                    sums[k] += weight[tap] * load(from + tap * stride + i + k * LANES);            \
            }                                                                                      \
            TU_UNROLL                                                                              \
            for (int k = 0; k < 4; k++)                                                            \
                TYPED(store)(to + i + k * LANES, sums[k]);                                         \
        }                                                                                          \
        for (int64_t i = 0; count < 4 * LANES && i < count; i++) {                                 \
            to[i] = 0;                                                                             \
            for (int64_t tap = 0; tap < taps; tap++)                                               \
                to[i] += weight[tap] * (REAL)from[tap * stride + i];                               \
        }                                                                                          \
    }

TU_INLINE vf32 load_bytes(const uint8_t *from)
{
#if defined(__AVX512F__) && TU_VECTOR_BYTES == 64
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i_u *)from)));
#elif defined(__AVX2__) && TU_VECTOR_BYTES == 32
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)from)));
#else
    vi32 lanes = {0};
    TU_UNROLL
    for (int i = 0; i < F32_LANES; i++)
        lanes[i] = from[i];
    return __builtin_convertvector(lanes, vf32);
#endif
}

/* Both give `b` if either is NaN. */
TU_INLINE vf64 lower_f64(vf64 a, vf64 b)
{
#if defined(__AVX2__) && TU_VECTOR_BYTES == 32
    return _mm256_min_pd(a, b);
#else
    return select_f64(a < b, a, b);
#endif
}

TU_INLINE vf64 higher_f64(vf64 a, vf64 b)
{
#if defined(__AVX2__) && TU_VECTOR_BYTES == 32
    return _mm256_max_pd(a, b);
#else
    return select_f64(a > b, a, b);
#endif
}

TU_INLINE vf32 lower_f32(vf32 a, vf32 b)
{
#if defined(__AVX2__) && TU_VECTOR_BYTES == 32
    return _mm256_min_ps(a, b);
#else
    return select_f32(a < b, a, b);
#endif
}

TU_INLINE vf32 higher_f32(vf32 a, vf32 b)
{
#if defined(__AVX2__) && TU_VECTOR_BYTES == 32
    return _mm256_max_ps(a, b);
#else
    return select_f32(a > b, a, b);
#endif
}

TU_INLINE vf64 root_f64(vf64 value)
{
#if defined(__AVX2__) && TU_VECTOR_BYTES == 32
    return _mm256_sqrt_pd(value);
#else
    for (int lane = 0; lane < F64_LANES; lane++)
        value[lane] = sqrt(value[lane]);
    return value;
#endif
}

/* For sizes below 2^51. */
TU_INLINE vf64 round_down_f64(vf64 value)
{
#if defined(__AVX2__) && TU_VECTOR_BYTES == 32
    return _mm256_floor_pd(value);
#else
    const vf64 nearest = value + 0x1.8p52 - 0x1.8p52;
    return select_f64(nearest > value, nearest - 1, nearest);
#endif
}

/* How many taps along each axis serve all samples alike; 0 if no number does. */
TU_INLINE int even_taps(tu_filter filter, const tu_image_patch *patch, double widest)
{
    const int64_t height = patch->rows.end - patch->rows.begin;
    const int64_t width = patch->columns.end - patch->columns.begin;
    if ((filter != TU_FILTER_BILINEAR && filter != TU_FILTER_BICUBIC) || !patch->is_finite ||
        patch->channels > 4 || height * patch->stride > INT32_MAX)
        return 0;
    const double taps = ceil(2 * tu_filter_reach(filter, widest));
    return taps <= (double)tu_min(tu_min(height, width), MOST_WARP_TAPS) ? (int)taps : 0;
}

#define REAL float
#define VECTOR vf32
#define LANES F32_LANES
#define TYPED(name) name##_f32
MIX_ROWS(mix_byte_rows, uint8_t, load_bytes)
#include "kernel/simd/image_real.inc"

#define REAL double
#define VECTOR vf64
#define LANES F64_LANES
#define TYPED(name) name##_f64
#include "kernel/simd/image_real.inc" // NOLINT(readability-duplicate-include)

#include "kernel/simd/image_lanes.inc"

static void from_bytes(const uint8_t *restrict in, float *restrict out, int64_t count)
{
    if (count < F32_LANES) {
        for (int64_t i = 0; i < count; i++)
            out[i] = in[i];
        return;
    }
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count - F32_LANES; i += F32_LANES)
        store_f32(out + i, load_bytes(in + i));
    store_f32(out + count - F32_LANES, load_bytes(in + count - F32_LANES));
}

static void to_bytes(const float *restrict in, uint8_t *restrict out, int64_t count)
{
    int64_t i = 0;
#ifdef __AVX2__
    /* NaN converts to the lowest integer, and packing saturates. */
    for (; count >= 32 && i < count; i += 32) {
        i = tu_min(i, count - 32);
        __m256i whole[4];
        TU_UNROLL
        for (int k = 0; k < 4; k++)
            whole[k] = _mm256_cvtps_epi32(
                _mm256_min_ps(_mm256_set1_ps(UINT8_MAX), _mm256_loadu_ps(in + i + 8 * k)));
        const __m256i packed = _mm256_packus_epi16(_mm256_packs_epi32(whole[0], whole[1]),
                                                   _mm256_packs_epi32(whole[2], whole[3]));
        const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        _mm256_storeu_si256((__m256i_u *)(out + i), _mm256_permutevar8x32_epi32(packed, order));
    }
#endif
    for (; i < count; i++) {
        const float raised = in[i] > 0 ? in[i] : 0;
        /* Beside 2^23 a float's last place is 1, so the sum rounds. */
        const int32_t rounded = (int32_t)tu_float_bits(raised + 0x1p23F) - 0x4B000000;
        out[i] = (uint8_t)(rounded < UINT8_MAX ? rounded : UINT8_MAX);
    }
}

static void reverse(const uint8_t *restrict in, int64_t size, uint8_t *restrict out, int64_t count)
{
    const int64_t total = size * count;
    int64_t done = 0;
#ifdef __AVX2__
    /* As many whole pixels as 16 bytes hold; the next store overwrites the rest. */
    uint8_t order[16] = {0};
    int64_t step = 0;
    for (; step + size <= 16; step += size) {
        for (int64_t i = 0; i < size; i++)
            order[step + i] = (uint8_t)(16 - step - size + i);
    }
    const __m128i shuffle = _mm_loadu_si128((const __m128i_u *)order);
    for (; step > 0 && done + 16 <= total; done += step) {
        const __m128i pixels = _mm_loadu_si128((const __m128i_u *)(in + total - done - 16));
        _mm_storeu_si128((__m128i_u *)(out + done), _mm_shuffle_epi8(pixels, shuffle));
    }
#endif
    for (; done < total; done += size)
        memcpy(out + done, in + total - done - size, (size_t)size);
}

/* Each round interleaves the first half of the rows with the second. */
TU_INLINE void transpose_blocks(block *rows)
{
    enum { HALF = TU_LEAST_TRANSPOSED / 2 };
    TU_UNROLL
    for (int round = 1; round < TU_LEAST_TRANSPOSED; round *= 2) {
        block mixed[TU_LEAST_TRANSPOSED];
        TU_UNROLL
        for (int64_t i = 0; i < HALF; i++) {
            mixed[2 * i] = __builtin_shufflevector(rows[i], rows[HALF + i], 0, 16, 1, 17, 2, 18, 3,
                                                   19, 4, 20, 5, 21, 6, 22, 7, 23);
            mixed[2 * i + 1] = __builtin_shufflevector(rows[i], rows[HALF + i], 8, 24, 9, 25, 10,
                                                       26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
        TU_UNROLL
        for (int i = 0; i < TU_LEAST_TRANSPOSED; i++)
            rows[i] = mixed[i];
    }
}

static void transpose(const uint8_t *restrict in, int64_t in_stride, uint8_t *restrict out,
                      int64_t out_stride, int64_t rows, int64_t columns)
{
    enum { SIDE = TU_LEAST_TRANSPOSED };
    for (int64_t next_row = 0; next_row < rows; next_row += SIDE) {
        for (int64_t next_column = 0; next_column < columns; next_column += SIDE) {
            const int64_t row = tu_min(next_row, rows - SIDE);
            const int64_t column = tu_min(next_column, columns - SIDE);
            block square[SIDE];
            TU_UNROLL
            for (int i = 0; i < SIDE; i++)
                square[i] = *(const block *)(in + (column + i) * in_stride + row);
            transpose_blocks(square);
            TU_UNROLL
            for (int i = 0; i < SIDE; i++)
                *(block *)(out + (row + i) * out_stride + column) = square[i];
        }
    }
}

TU_INLINE vf64 lane_numbers(void)
{
    static const double numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load_f64(numbers);
}

TU_INLINE void project_points(bool is_affine, const double *restrict m, const double *corner,
                              double *restrict x, double *restrict y, int64_t rows)
{
    for (int64_t row = 0; row < rows; row++, x += TU_MOST_SAMPLES, y += TU_MOST_SAMPLES) {
        vf64 grid = lane_numbers() + (corner ? corner[0] : 0);
        _Pragma("GCC unroll 3") for (int i = 0; i < TU_MOST_SAMPLES;
                                     i += F64_LANES, grid += (double)F64_LANES)
        {
            const vf64 u = corner ? grid : load_f64(x + i);
            const vf64 v = corner ? splat_f64(corner[1] + (double)row) : load_f64(y + i);
            const vf64 depth = m[6] * u + (m[7] * v + m[8]);
            const vf64 scale =
                is_affine ? splat_f64(1) : 1 / select_f64(depth > 0, depth, splat_f64(NAN));
            store_f64(x + i, (m[0] * u + (m[1] * v + m[2])) * scale);
            store_f64(y + i, (m[3] * u + (m[4] * v + m[5])) * scale);
        }
    }
}

static void project(const double *restrict m, const double *corner, double *restrict x,
                    double *restrict y, int64_t rows)
{
    const bool is_affine = m[6] == 0 && m[7] == 0 && m[8] == 1;
    const double start[2] = {corner ? corner[0] : 0, corner ? corner[1] : 0};
    if (is_affine && corner)
        project_points(true, m, start, x, y, rows);
    else if (is_affine)
        project_points(true, m, NULL, x, y, rows);
    else if (corner)
        project_points(false, m, start, x, y, rows);
    else
        project_points(false, m, NULL, x, y, rows);
}

static void mark(const double *restrict x, const double *restrict y, double width, double height,
                 uint8_t *restrict inside, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        inside[i] &= (uint8_t)((int)tu_is_within(x[i], width) & (int)tu_is_within(y[i], height));
}

TU_INLINE vf64 offsets_along(const tu_lookup *axis, int i)
{
    const vf64 place = higher_f64(load_f64(axis->coordinates + i) + axis->nudge,
                                  splat_f64((double)axis->pixels.begin));
    return round_down_f64(lower_f64(place, splat_f64((double)(axis->pixels.end - 1)))) *
           (double)axis->stride;
}

static void locate(const tu_lookup *restrict across, const tu_lookup *restrict down,
                   int64_t *restrict offsets)
{
    /* Beside 2^52, a double's low bits are a whole number. */
    const vf64 shift = splat_f64(0x1p52);
    for (int i = 0; i < TU_MOST_SAMPLES; i += F64_LANES) {
        const vi64 sums =
            (vi64)(offsets_along(across, i) + offsets_along(down, i) + shift) - (vi64)shift;
        memcpy(offsets + i, &sums, sizeof sums);
    }
}

/* As tu_filter_width, which is 1 for steps of up to `least`. */
TU_INLINE vf64 widths_at(const double *coordinates, double least)
{
    const vf64 across = load_f64(coordinates + 1) - load_f64(coordinates);
    const vf64 down = load_f64(coordinates + TU_MOST_SAMPLES) - load_f64(coordinates);
    const vf64 step =
        lower_f64(higher_f64(root_f64(across * across + down * down), splat_f64(TU_PIXEL_EPSILON)),
                  splat_f64(INT32_MAX));
    return select_f64(step > least, step, splat_f64(1));
}

static tu_spread measure(tu_filter filter, bool antialias, const double *restrict coordinates,
                         const tu_range *wanted, int64_t rows, double *restrict widths)
{
    const bool may_widen = antialias || filter == TU_FILTER_AREA;
    const double least = filter == TU_FILTER_AREA ? 0 : 1 + TU_PIXEL_EPSILON;
    vf64 low = splat_f64(INFINITY);
    vf64 high = splat_f64(-INFINITY);
    vf64 widest = {0};
    for (int64_t row = 0; row < rows;
         row++, coordinates += TU_MOST_SAMPLES, widths += TU_MOST_SAMPLES) {
        const tu_range some = wanted[row];
        for (int i = 0; i < TU_MOST_SAMPLES; i += F64_LANES) {
            if (i + F64_LANES <= some.begin || i >= some.end) {
                store_f64(widths + i, splat_f64(1));
                continue;
            }
            vf64 centre = load_f64(coordinates + i);
            vf64 width = may_widen ? widths_at(coordinates + i, least) : splat_f64(1);
            store_f64(widths + i, width);
            if (i < some.begin || i + F64_LANES > some.end) {
                const vf64 column = lane_numbers() + (double)i;
                const vi64 is_wanted = (column >= (double)some.begin) & (column < (double)some.end);
                centre = select_f64(is_wanted, centre, splat_f64(NAN));
                width = select_f64(is_wanted, width, splat_f64(NAN));
            }
            low = lower_f64(centre, low);
            high = higher_f64(centre, high);
            widest = higher_f64(width, widest);
        }
    }
    tu_spread all = {INFINITY, -INFINITY, 0};
    for (int lane = 0; lane < F64_LANES; lane++)
        all = (tu_spread){smaller_f64(all.low, low[lane]), larger_f64(all.high, high[lane]),
                          larger_f64(all.widest, widest[lane])};
    return all;
}

#define PIXEL_KERNELS(type)                                                                        \
    {                                                                                              \
        mix_rows_##type, mix_columns_##type, sample_##type, are_finite_##type, combine_##type,     \
            clip_##type, gamma_##type, add_to_##type, saturate_##type, turn_hue_##type,            \
            gray_##type                                                                            \
    }

TU_KERNEL_TABLE(image) = {PIXEL_KERNELS(f32),
                          PIXEL_KERNELS(f64),
                          mix_byte_rows,
                          sample_bytes,
                          sample_greys,
                          from_bytes,
                          to_bytes,
                          reverse,
                          transpose,
                          project,
                          mark,
                          locate,
                          measure};
