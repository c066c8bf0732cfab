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

static bool are_close(const double *a, const double *b, int64_t count, double atol, double rtol)
{
    int64_t far = 0;
    for (int64_t i = 0; i < count; i++) {
        const double distance = fabs(a[i] - b[i]);
        far |= !((distance <= atol + rtol * fabs(b[i])) & (distance <= DBL_MAX));
    }
    return !far;
}

TU_KERNEL_TABLE(survey) = {extent, scatter, are_close};
