#include "kernel/image.h"

#include "core/half.h"
#include "kernel/simd/vector.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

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

#define REAL float
#define VECTOR vf32
#define LANES F32_LANES
#define POWER powf
#define TYPED(name) name##_f32
MIX_ROWS(mix_byte_rows, uint8_t, load_bytes)
#include "kernel/simd/image_real.inc"

#define REAL double
#define VECTOR vf64
#define LANES F64_LANES
#define POWER pow
#define TYPED(name) name##_f64
#include "kernel/simd/image_real.inc" // NOLINT(readability-duplicate-include)

static void to_bytes(const float *restrict in, uint8_t *restrict out, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const float raised = in[i] > 0 ? in[i] : 0;
        /* Beside 2^23 a float's last place is 1, so the sum rounds. */
        const int32_t rounded = (int32_t)tu_float_bits(raised + 0x1p23F) - 0x4B000000;
        out[i] = (uint8_t)(rounded < UINT8_MAX ? rounded : UINT8_MAX);
    }
}

static void project(const double *restrict m, double width, double height, double *restrict x,
                    double *restrict y, uint8_t *restrict inside, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const double depth = m[6] * x[i] + m[7] * y[i] + m[8];
        const double scale = 1 / depth;
        const double u = (m[0] * x[i] + m[1] * y[i] + m[2]) * scale;
        const double v = (m[3] * x[i] + m[4] * y[i] + m[5]) * scale;
        x[i] = u;
        y[i] = v;
        inside[i] &= (uint8_t)((depth > 0) & (u >= -TU_PIXEL_EPSILON) & (v >= -TU_PIXEL_EPSILON) &
                               (u < width - TU_PIXEL_EPSILON) & (v < height - TU_PIXEL_EPSILON));
    }
}

static void widths(tu_filter filter, bool antialias, const double *restrict coordinates,
                   int64_t stride, double *restrict out, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const double across = coordinates[i + 1] - coordinates[i];
        const double down = coordinates[i + stride] - coordinates[i];
        out[i] = tu_confine(sqrt(across * across + down * down), TU_PIXEL_EPSILON, INT32_MAX);
    }
    for (int64_t i = 0; i < count; i++)
        out[i] = tu_filter_width(filter, antialias, out[i]);
}

#define PIXEL_KERNELS(type)                                                                        \
    {                                                                                              \
        mix_rows_##type, mix_columns_##type, sample_##type, combine_##type, clip_##type,           \
            gamma_##type, add_to_##type, saturate_##type, turn_hue_##type, gray_##type             \
    }

TU_KERNEL_TABLE(image) = {
    PIXEL_KERNELS(f32), PIXEL_KERNELS(f64), mix_byte_rows, to_bytes, project, widths};
