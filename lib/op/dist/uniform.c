/* The uniform distribution. Its formulas take the two ends, once moved and scaled, and x. */
#include <math.h>

#include "core/element.h"
#include "op/cast_value.h"
#include "op/dist/bulk.h"
#include "op/dist/family.h"

enum { LOW, HIGH, X };

static double transformed(const double *in, double *slopes)
{
    if (slopes) {
        slopes[0] = 1;
        slopes[1] = in[2];
        slopes[2] = in[1];
    }
    return in[0] + in[1] * in[2];
}

/* For a function of the width alone. */
static double of_width(double *slopes, double value, double slope)
{
    if (slopes) {
        slopes[LOW] = -slope;
        slopes[HIGH] = slope;
    }
    return value;
}

static double width(const double *in, double *slopes)
{
    return of_width(slopes, in[HIGH] - in[LOW], 1);
}

static double log_density(const double *in, double *slopes)
{
    if (!(in[X] >= in[LOW] && in[X] <= in[HIGH]))
        return isnan(in[X]) ? NAN : -INFINITY;
    return of_width(slopes, 0 - log(width(in, NULL)), -1 / width(in, NULL));
}

static double cumulative(const double *in, double *slopes)
{
    if (in[X] < in[LOW] || in[X] > in[HIGH])
        return in[X] > in[HIGH];
    const double span = width(in, NULL);
    const double value = (in[X] - in[LOW]) / span;
    if (slopes) {
        slopes[LOW] = (value - 1) / span;
        slopes[HIGH] = -value / span;
        slopes[X] = 1 / span;
    }
    return value;
}

static double middle(const double *in, double *slopes)
{
    if (slopes)
        slopes[LOW] = slopes[HIGH] = 0.5;
    return in[LOW] / 2 + in[HIGH] / 2;
}

static double spread(const double *in, double *slopes)
{
    const double span = width(in, NULL);
    return of_width(slopes, span * span / 12, span / 6);
}

static double undefined(const double *in, double *slopes)
{
    (void)in;
    return of_width(slopes, NAN, 0);
}

static double information(const double *in, double *slopes)
{
    return of_width(slopes, log(width(in, NULL)), 1 / width(in, NULL));
}

static double last_place(const tu_float_format *format, double value)
{
    int exponent = 0;
    frexp(value, &exponent);
    return ldexp(1, (int)tu_max(exponent, format->least_exponent) - format->digits);
}

/* Confines a value to the format's numbers from `low` to below `high`. */
static double keep_inside(const tu_float_format *format, double value, double low, double high)
{
    const double below = nextafter(high, low);
    const double least = ceil(low / last_place(format, low)) * last_place(format, low);
    const double most = floor(below / last_place(format, below)) * last_place(format, below);
    return fmax(fmin(value, most), least);
}

/* Rounding must not take a value near an end out of the support. */
static void stretch(tu_simple_draws draws)
{
    const tu_float_format *format = &tu_float_formats[draws.dtype];
    const double precision = last_place(format, 1);
    const double least_normal = ldexp(0.5, format->least_exponent);
    for (int64_t i = 0, at = 0; i < draws.count; i++, at += draws.step) {
        const double low = draws.parameters[LOW][at];
        const double high = draws.parameters[HIGH][at];
        const double value = low + (high - low) * draws.values[i];
        const double margin = fabs(value) * precision + least_normal;
        const bool is_safe = value - margin > low && value + margin < high;
        draws.values[i] = is_safe ? value : keep_inside(format, value, low, high);
    }
}

static bool check_order(tu_tensor *low, tu_tensor *high)
{
    const tu_tensor *widths = TU_WIDE(width, low, high);
    for (int64_t i = 0; widths && i < widths->count; i++) {
        const double span = ((const double *)widths->data)[i];
        if (!(span > 0 && span < INFINITY))
            return tu_fail("--high must be above --low by a finite amount, not by %s",
                           tu_number_at(widths, i).text);
    }
    return widths;
}

static tu_tensor *any_verb(const tu_dist_call *call, tu_tensor *x)
{
    static tu_formula_function *const formulas[] = {NULL,   log_density, cumulative, middle,
                                                    spread, undefined,   information};
    tu_tensor *loc = call->parameters[TU_DIST_LOC];
    tu_tensor *scale = call->parameters[TU_DIST_SCALE];
    tu_tensor *low = TU_WIDE(transformed, loc, scale, call->parameters[TU_DIST_LOW]);
    tu_tensor *high = TU_WIDE(transformed, loc, scale, call->parameters[TU_DIST_HIGH]);
    if (!check_order(low, high))
        return NULL;
    if (call->verb == TU_DIST_SAMPLE)
        return tu_dist_sample(call, &(tu_sampler){NULL, {low, high}, 2, .transform = stretch});
    const tu_formula formula = {formulas[call->verb], {low, high, x}, x ? 3 : 2};
    return x ? tu_formula_record(&formula, tu_bulk_uniform(call, x, low, high))
             : tu_formula_apply(&formula, call->dtype);
}

tu_dist_function *const tu_uniform_verbs[] = {any_verb, any_verb, any_verb, any_verb,
                                              any_verb, any_verb, any_verb};
