#include "kernel/streak.h"

#include "kernel/simd/vector.h"

enum { VECTORS = 8 };

/* The last block overlaps the one before it; only a row shorter than a block goes one by one. */
#define DEFINE_STREAK(suffix, real, lanes)                                                         \
    static void streak_##suffix(const void *in, const int64_t *offsets, const double *weights,     \
                                int64_t taps, void *out, int64_t count)                            \
    {                                                                                              \
        const int64_t block = (int64_t)VECTORS * (lanes);                                          \
        for (int64_t i = 0; count < block && i < count; i++) {                                     \
            real sum = 0;                                                                          \
            for (int64_t t = 0; t < taps; t++)                                                     \
                sum += (real)weights[t] * ((const real *)in)[i + offsets[t]];                      \
            ((real *)out)[i] = sum;                                                                \
        }                                                                                          \
        for (int64_t next = 0; count >= block && next < count; next += block) {                    \
            const int64_t i = next + block > count ? count - block : next;                         \
            v##suffix sums[VECTORS] = {{0}};                                                       \
            for (int64_t t = 0; t < taps; t++) {                                                   \
                const real *from = (const real *)in + i + offsets[t];                              \
                const v##suffix weight = splat_##suffix((real)weights[t]);                         \
                TU_UNROLL                                                                          \
                for (int64_t v = 0; v < VECTORS; v++)                                              \
                    sums[v] += weight * load_##suffix(from + v * (lanes));                         \
            }                                                                                      \
            TU_UNROLL                                                                              \
            for (int64_t v = 0; v < VECTORS; v++)                                                  \
                store_##suffix((real *)out + i + v * (lanes), sums[v]);                            \
        }                                                                                          \
    }

DEFINE_STREAK(f32, float, F32_LANES)
DEFINE_STREAK(f64, double, F64_LANES)

TU_KERNEL_TABLE(streak) = {streak_f32, streak_f64};
