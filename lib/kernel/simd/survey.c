#include "kernel/survey.h"

#include <float.h>
#include <math.h>

#include "kernel/simd/vector.h"

/* Sums are kept in as many lanes at every vector width, which hides the latency of adding. */
enum { LANES = 16 };

static tu_extent extent(const double *values, int64_t count)
{
    double low[LANES];
    double high[LANES];
    double sum[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++)
        low[lane] = high[lane] = values[0];
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            const double value = values[i + lane];
            low[lane] = value < low[lane] ? value : low[lane];
            high[lane] = value > high[lane] ? value : high[lane];
            sum[lane] += value;
        }
    }
    tu_extent all = {values[0], values[0], 0};
    for (int lane = 0; lane < LANES; lane++) {
        all.min = low[lane] < all.min ? low[lane] : all.min;
        all.max = high[lane] > all.max ? high[lane] : all.max;
        all.sum += sum[lane];
    }
    for (; i < count; i++) {
        all.min = values[i] < all.min ? values[i] : all.min;
        all.max = values[i] > all.max ? values[i] : all.max;
        all.sum += values[i];
    }
    return all;
}

static double scatter(const double *values, int64_t count, double centre)
{
    vf64 sums[LANES / F64_LANES] = {{0}};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        TU_UNROLL
        for (int v = 0; v < LANES / F64_LANES; v++) {
            const vf64 distance = load_f64(values + i + v * F64_LANES) - centre;
            sums[v] += distance * distance;
        }
    }
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane / F64_LANES][lane % F64_LANES];
    for (; i < count; i++)
        sum += (values[i] - centre) * (values[i] - centre);
    return sum;
}

TU_INLINE vf64 size_of(vf64 values)
{
    return (vf64)((vi64)values & INT64_MAX);
}

static tu_gaps gaps(const double *a, const double *b, double *out, int64_t count, double atol,
                    double rtol)
{
    vi64 counts = {0};
    vi64 overflows = {0};
    vf64 largest = {0};
    for (int64_t i = 0; i < count; i += F64_LANES) {
        const vf64 x = load_f64(a + i);
        const vf64 y = load_f64(b + i);
        const vf64 distance = size_of(x - y);
        const vi64 is_finite = distance <= DBL_MAX;
        const vi64 both_nan = ~((size_of(x) >= 0) | (size_of(y) >= 0));
        const vi64 differs =
            ~((x == y) | both_nan | (is_finite & (distance <= atol + rtol * size_of(y))));
        const vf64 gap =
            (vf64)(differs & (vi64)select_f64(is_finite, distance, splat_f64(INFINITY)));
        store_f64(out + i, gap);
        counts -= differs;
        overflows |= ~is_finite & (size_of(x) <= DBL_MAX) & (size_of(y) <= DBL_MAX);
        largest = select_f64(gap > largest, gap, largest);
    }
    tu_gaps all = {0};
    for (int lane = 0; lane < F64_LANES; lane++) {
        all.count += counts[lane];
        all.largest = largest[lane] > all.largest ? largest[lane] : all.largest;
        all.overflows |= overflows[lane] != 0;
    }
    return all;
}

TU_KERNEL_TABLE(survey) = {extent, scatter, gaps};
