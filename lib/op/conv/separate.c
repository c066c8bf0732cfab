#include "op/conv/separate.h"

#include <float.h>
#include <math.h>

#include "op/cast.h"
#include "op/conv/box.h"

/* In units of the type's epsilon, times the sum of the kernel's magnitudes. */
static const double tolerance = 2;

/* The same for each tap, times its own magnitude: a small one may be all that meets the input. */
static const double tap_tolerance = 256;

static int64_t largest_at(const double *values, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        best = fabs(values[i]) > fabs(values[best]) ? i : best;
    return best;
}

/* The greatest number of which all are whole multiples, unless those are large: then the pivot. It
 * has the pivot's sign, so the factor of an axis with one tap is 1. */
static double common_measure(const double *values, int64_t count, double pivot)
{
    const double least = fabs(pivot) * 0x1p-16;
    double measure = fabs(pivot);
    for (int64_t i = 0; i < count; i++) {
        for (double rest = fabs(values[i]); rest > 0;) {
            if (rest < least)
                return pivot;
            const double next = fmod(measure, rest);
            measure = rest;
            rest = next;
        }
    }
    return copysign(measure, pivot);
}

/* The lines through the largest tap. The last takes the scale, so that no pass underflows. */
static void find_factors(const double *kernel, const int64_t *window, double *const *factors)
{
    const int64_t taps = window[0] * window[1] * window[2];
    const int64_t pivot = largest_at(kernel, taps);
    double scale = 1;
    for (int64_t axis = 0, step = taps; axis < TU_MAX_SPATIAL; axis++) {
        step /= window[axis];
        const int64_t at = pivot / step % window[axis];
        double *line = factors[axis];
        for (int64_t i = 0; i < window[axis]; i++)
            line[i] = kernel[pivot + (i - at) * step];
        const double divisor =
            axis + 1 < TU_MAX_SPATIAL ? common_measure(line, window[axis], line[at]) : scale;
        for (int64_t i = 0; i < window[axis]; i++)
            line[i] /= divisor;
        scale *= line[at];
    }
}

static bool are_whole(const double *values, int64_t count)
{
    return tu_conv_f64_kernel()->survey(values, count).is_whole;
}

static bool is_product(const double *kernel, const int64_t *window, double *const *factors,
                       double epsilon, double tiny)
{
    double size = 0;
    double error = 0;
    TU_EACH_ROW (d, h, w, window) {
        const double tap = *kernel++;
        const double off = fabs(tap - factors[0][d] * factors[1][h] * factors[2][w]);
        if (off > tap_tolerance * epsilon * fabs(tap) + tiny)
            return false;
        size += fabs(tap);
        error += off;
    }
    return isfinite(size) && error <= tolerance * epsilon * size;
}

tu_tensor *tu_separate(const tu_conv_problem *problem, tu_tensor *kernel)
{
    const int64_t window[] = {problem->axes[1].window, problem->axes[2].window,
                              problem->axes[3].window};
    const tu_tensor *exact = tu_convert(kernel, TU_F64);
    tu_tensor *lines = tu_tensor_new(TU_F64, TU_SHAPE(window[0] + window[1] + window[2]));
    if (!exact || !lines)
        return NULL;
    double *first = lines->data;
    double *const factors[] = {first, first + window[0], first + window[0] + window[1]};
    find_factors(exact->data, window, factors);
    const double tiny = problem->dtype == TU_F32 ? (double)FLT_MIN : DBL_MIN;
    const bool is_whole = are_whole(exact->data, exact->count);
    const double epsilon = is_whole ? 0 : tu_conv_epsilon(problem);
    return is_product(exact->data, window, factors, epsilon, tiny) &&
                   (!is_whole || are_whole(first, lines->count))
               ? tu_convert(lines, problem->dtype)
               : tu_tensor_new(problem->dtype, TU_SHAPE(0));
}
