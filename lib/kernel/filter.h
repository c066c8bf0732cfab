/* The interpolation filters that all resampling shares. Pixel i covers [i, i + 1), and a filter of
 * width 1 suits samples that are one pixel apart. */
#ifndef TU_KERNEL_FILTER_H
#define TU_KERNEL_FILTER_H

#include <math.h>
#include <stdbool.h>

#include "core/util.h"

typedef enum {
    TU_FILTER_BILINEAR,
    TU_FILTER_NEAREST, /* It has no weights: pixels are copied. */
    TU_FILTER_BICUBIC,
    TU_FILTER_LANCZOS,
    TU_FILTER_AREA,
} tu_filter;

/* Positions closer than this differ only by rounding. */
#define TU_PIXEL_EPSILON 1e-7

/* The parameter of tu_cubic_weight in PyTorch and ONNX, and that in Pillow. */
#define TU_SHARP_CUBIC (-0.75)
#define TU_SMOOTH_CUBIC (-0.5)

/* NaN gives `low`. */
static inline double tu_confine(double value, double low, double high)
{
    const double raised = value > low ? value : low;
    return raised < high ? raised : high;
}

/* Whether a coordinate is in [0, size). */
static inline bool tu_is_within(double coordinate, double size)
{
    return (coordinate >= -TU_PIXEL_EPSILON) & (coordinate < size - TU_PIXEL_EPSILON);
}

/* The width to use where samples are `step` pixels apart. */
static inline double tu_filter_width(tu_filter filter, bool antialias, double step)
{
    return filter == TU_FILTER_AREA || (antialias && step > 1 + TU_PIXEL_EPSILON) ? step : 1;
}

/* How far from a sample the centres of the pixels that count may lie. */
static inline double tu_filter_reach(tu_filter filter, double width)
{
    if (filter == TU_FILTER_AREA)
        return (width + 1) / 2;
    return width * (filter == TU_FILTER_LANCZOS ? 3 : filter == TU_FILTER_BICUBIC ? 2 : 1);
}

/* Keys's cubic, whose slope at 1 is `a`, at a distance `x` of up to 2. */
static inline double tu_cubic_weight(double x, double a)
{
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * a;
}

/* The weight, not normalised, of a pixel whose centre is `x` widths from the sample. */
static inline double tu_filter_weight(tu_filter filter, double x, double width)
{
    switch (filter) {
    case TU_FILTER_AREA:
        return tu_confine((width + 1) / 2 - x * width, 0, width < 1 ? width : 1);
    case TU_FILTER_BICUBIC:
        return tu_cubic_weight(x, TU_SMOOTH_CUBIC);
    case TU_FILTER_LANCZOS: {
        /* sinc(x) sinc(x / 3), with sin 3t = 3 sin t - 4 sin^3 t. */
        const double third = M_PI / 3 * x;
        const double sine = sin(third);
        return x < TU_PIXEL_EPSILON ? 1 : sine * sine * (1 - sine * sine * 4 / 3) / (third * third);
    }
    default:
        return 1 - x;
    }
}

/* The pixels, at least one, that a sample at `centre` takes from a window that is not empty. */
static inline tu_range tu_filter_span(tu_filter filter, double centre, double width,
                                      tu_range window)
{
    const double reach = tu_filter_reach(filter, width) - 0.5 - TU_PIXEL_EPSILON;
    const double begin =
        tu_confine(floor(centre - reach), (double)window.begin, (double)window.end - 1);
    const double end = tu_confine(ceil(centre + reach), begin + 1, (double)window.end);
    return (tu_range){(int64_t)begin, (int64_t)end};
}

/* Writes the weights of those pixels, and returns the factor that makes their sum 1. */
static inline double tu_filter_weights(tu_filter filter, double centre, double width, tu_range span,
                                       double *weights)
{
    const double per_pixel = 1 / width;
    double sum = 0;
    if (span.end - span.begin == 1)
        return weights[0] = 1;
    for (int64_t i = span.begin; i < span.end; i++) {
        const double x = fabs((double)i + 0.5 - centre) * per_pixel;
        sum += weights[i - span.begin] = tu_filter_weight(filter, x, width);
    }
    return 1 / sum;
}

#endif
