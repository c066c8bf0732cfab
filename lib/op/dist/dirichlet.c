/* The Dirichlet distribution, each component of which may be moved and scaled. */
#include <float.h>
#include <math.h>

#include "core/special.h"
#include "op/dist/family.h"
#include "op/dist/variates.h"
#include "op/layout.h"

/* How far from 1 the components may sum: enough for 16-bit floats, or for two decimals. */
#define SIMPLEX_TOLERANCE 0.011

enum { LOC, SCALE, CONCENTRATION, TOTAL, COMPONENTS };

/* The concentration is broadcast to the shape of all three parameters. */
typedef struct {
    tu_tensor *loc;
    tu_tensor *scale;
    tu_tensor *concentration;
    tu_tensor *total;
} dirichlet;

static bool gather(const tu_dist_call *call, dirichlet *d)
{
    tu_tensor *given = call->parameters[TU_DIST_CONCENTRATION];
    *d = (dirichlet){call->parameters[TU_DIST_LOC], call->parameters[TU_DIST_SCALE]};
    tu_shape shape;
    if (!tu_shape_broadcast(&given->shape, &d->loc->shape, &shape) ||
        !tu_shape_broadcast(&shape, &d->scale->shape, &shape))
        return false;
    d->concentration = tu_broadcast_to(given, &shape);
    d->total = tu_row_sums(d->concentration);
    return d->total && tu_check_categories(d->concentration, given);
}

/* Normal numbers, but for f16, whose subnormal ones are shares that matter. */
static double least_share(tu_dtype dtype)
{
    if (dtype == TU_F16)
        return 0x1p-24;
    return dtype == TU_F64 ? DBL_MIN : FLT_MIN;
}

/* Gamma variates over their sum. None is quite 0, where the density may be infinite. */
static void draw_row(tu_draw *draw)
{
    const double least = least_share(draw->dtype);
    double *values = draw->out;
    double top = -INFINITY;
    double sum = 0;
    for (int64_t k = 0; k < draw->width; k++) {
        values[k] = tu_random_log_gamma(&draw->random, draw->parameters[CONCENTRATION][k]);
        top = fmax(top, values[k]);
    }
    for (int64_t k = 0; k < draw->width; k++) {
        values[k] = exp(values[k] - top);
        sum += values[k];
    }
    for (int64_t k = 0; k < draw->width; k++)
        values[k] =
            draw->parameters[LOC][k] + draw->parameters[SCALE][k] * fmax(values[k] / sum, least);
}

/* The log density */

/* Of the location, the scale and x. A negative share spoils its row's sum. */
static double share(const double *in, double *slopes)
{
    const double value = (in[2] - in[LOC]) / in[SCALE];
    if (slopes) {
        slopes[LOC] = -1 / in[SCALE];
        slopes[SCALE] = -value / in[SCALE];
        slopes[2] = 1 / in[SCALE];
    }
    return value < 0 ? -INFINITY : value;
}

/* Of a share and its concentration. */
static double log_power(const double *in, double *slopes)
{
    const double logarithm = log(in[0]);
    if (slopes) {
        slopes[0] = in[1] == 1 ? 0 : (in[1] - 1) / in[0];
        slopes[1] = logarithm;
    }
    return in[1] == 1 ? 0 : (in[1] - 1) * logarithm;
}

/* Of a concentration and a scale. */
static double log_volume(const double *in, double *slopes)
{
    if (slopes) {
        slopes[0] = tu_digamma(in[0]);
        slopes[1] = 1 / in[1];
    }
    return tu_lgamma(in[0]) + log(in[1]);
}

/* Of the sum of those, and the total concentration. */
static double log_beta(const double *in, double *slopes)
{
    if (slopes) {
        slopes[0] = 1;
        slopes[1] = -tu_digamma(in[1]);
    }
    return in[0] - tu_lgamma(in[1]);
}

/* Of the sum of the log powers, the log beta function, and the sum of the shares. */
static double log_density(const double *in, double *slopes)
{
    if (!(fabs(in[2] - 1) <= SIMPLEX_TOLERANCE))
        return isnan(in[2]) ? NAN : -INFINITY;
    if (slopes) {
        slopes[0] = 1;
        slopes[1] = -1;
    }
    return in[0] - in[1];
}

static tu_tensor *log_normaliser(const dirichlet *d)
{
    return TU_WIDE(log_beta, tu_row_sums(TU_WIDE(log_volume, d->concentration, d->scale)),
                   d->total);
}

static tu_tensor *log_prob(const dirichlet *d, tu_tensor *x)
{
    if (!tu_check_categories(x, d->concentration))
        return NULL;
    tu_tensor *shares = TU_WIDE(share, d->loc, d->scale, x);
    tu_tensor *powers = tu_row_sums(TU_WIDE(log_power, shares, d->concentration));
    return tu_without_last_axis(
        TU_WIDE(log_density, powers, log_normaliser(d), tu_row_sums(shares)));
}

/* Statistics */

/* A part of a whole, moved and scaled. Both are concentrations less a constant. */
static double placed(const double *in, double *slopes, double part, double whole)
{
    const double ratio = part / whole;
    if (slopes) {
        slopes[LOC] = 1;
        slopes[SCALE] = ratio;
        slopes[CONCENTRATION] = in[SCALE] / whole;
        slopes[TOTAL] = -in[SCALE] * ratio / whole;
    }
    return in[LOC] + in[SCALE] * ratio;
}

static double expectation(const double *in, double *slopes)
{
    return placed(in, slopes, in[CONCENTRATION], in[TOTAL]);
}

/* The last input is the number of components, or NaN for a row that has no peak. */
static double peak(const double *in, double *slopes)
{
    return placed(in, slopes, in[CONCENTRATION] - 1, in[TOTAL] - in[COMPONENTS]);
}

static double one_if_peaked(const double *in, double *slopes)
{
    (void)slopes;
    return in[0] > 1 ? 1 : NAN;
}

static double spread(const double *in, double *slopes)
{
    const double mean = in[CONCENTRATION] / in[TOTAL];
    const double factor = in[SCALE] * in[SCALE] / (in[TOTAL] + 1);
    const double value = factor * mean * (1 - mean);
    if (slopes) {
        slopes[SCALE] = 2 * value / in[SCALE];
        slopes[CONCENTRATION] = factor * (1 - 2 * mean) / in[TOTAL];
        slopes[TOTAL] = -mean * slopes[CONCENTRATION] - value / (in[TOTAL] + 1);
    }
    return value;
}

/* Of a concentration and the total: less the expected value of its log power. */
static double information(const double *in, double *slopes)
{
    const double expected_log = tu_digamma(in[0]) - tu_digamma(in[1]);
    if (slopes) {
        slopes[0] = (1 - in[0]) * tu_trigamma(in[0]) - expected_log;
        slopes[1] = (in[0] - 1) * tu_trigamma(in[1]);
    }
    return (1 - in[0]) * expected_log;
}

static tu_tensor *any_verb(const tu_dist_call *call, tu_tensor *x)
{
    dirichlet d;
    if (!gather(call, &d))
        return NULL;
    switch (call->verb) {
    case TU_DIST_SAMPLE:
        return tu_dist_sample(
            call, &(tu_sampler){draw_row, {d.loc, d.scale, d.concentration}, 3, true, true});
    case TU_DIST_LOG_PROB:
        return log_prob(&d, x);
    case TU_DIST_MEAN:
        return TU_WIDE(expectation, d.loc, d.scale, d.concentration, d.total);
    case TU_DIST_VARIANCE:
        return TU_WIDE(spread, d.loc, d.scale, d.concentration, d.total);
    case TU_DIST_MODE:
        return TU_WIDE(peak, d.loc, d.scale, d.concentration, d.total,
                       tu_row_sums(TU_WIDE(one_if_peaked, d.concentration)));
    default:
        return tu_without_last_axis(tu_formula_add(
            log_normaliser(&d), tu_row_sums(TU_WIDE(information, d.concentration, d.total))));
    }
}

tu_dist_function *const tu_dirichlet_verbs[] = {any_verb, any_verb, NULL,    any_verb,
                                                any_verb, any_verb, any_verb};
