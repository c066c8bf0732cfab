/* Student's distribution, and the normal one as its limit. The inputs of each formula start with
 * the location, the scale and df. */
#include <math.h>

#include "op/dist/bulk.h"
#include "op/dist/family.h"
#include "op/dist/student_math.h"
#include "op/dist/variates.h"

enum { LOC, SCALE, DF, X, CONSTANT };

static tu_tensor *df_of(const tu_dist_call *call)
{
    return call->parameters[TU_DIST_DF] ? call->parameters[TU_DIST_DF] : tu_dist_number(INFINITY);
}

#define PARAMETERS(call)                                                                           \
    (call)->parameters[TU_DIST_LOC], (call)->parameters[TU_DIST_SCALE], df_of(call)

static double standardised(const double *in)
{
    return (in[X] - in[LOC]) / in[SCALE];
}

static void chain(const double *in, double *slopes, double by_t, double by_df)
{
    slopes[X] = by_t / in[SCALE];
    slopes[LOC] = -slopes[X];
    slopes[SCALE] = by_t == 0 ? 0 : slopes[LOC] * standardised(in);
    slopes[DF] = by_df;
}

static double log_peak(const double *in, double *slopes)
{
    const tu_student_value peak = tu_student_peak(in[DF]);
    if (slopes) {
        slopes[SCALE] = -1 / in[SCALE];
        slopes[DF] = peak.by_df;
    }
    return peak.value - log(in[SCALE]);
}

static double log_density(const double *in, double *slopes)
{
    const tu_student_value fall = tu_student_fall(standardised(in), in[DF]);
    if (slopes) {
        chain(in, slopes, fall.by_t, fall.by_df);
        slopes[CONSTANT] = 1;
    }
    return in[CONSTANT] + fall.value;
}

static double cumulative(const double *in, double *slopes)
{
    const double t = standardised(in);
    if (slopes)
        chain(in, slopes, exp(tu_student_peak(in[DF]).value + tu_student_fall(t, in[DF]).value),
              tu_student_cdf_by_df(t, in[DF]));
    return tu_student_cdf(t, in[DF]);
}

static double centre(const double *in, double *slopes)
{
    if (slopes)
        slopes[LOC] = 1;
    return in[LOC];
}

static double expectation(const double *in, double *slopes)
{
    return in[DF] > 1 ? centre(in, slopes) : NAN;
}

static double spread(const double *in, double *slopes)
{
    if (in[DF] <= 2)
        return in[DF] > 1 ? INFINITY : NAN;
    const double square = in[SCALE] * in[SCALE];
    const double excess = 2 / (in[DF] - 2);
    if (slopes) {
        slopes[SCALE] = 2 * in[SCALE] * (1 + excess);
        slopes[DF] = -square * excess * excess / 2;
    }
    return square * (1 + excess);
}

static double information(const double *in, double *slopes)
{
    const tu_student_value entropy = tu_student_entropy(in[DF]);
    if (slopes) {
        slopes[SCALE] = 1 / in[SCALE];
        slopes[DF] = entropy.by_df;
    }
    return entropy.value + log(in[SCALE]);
}

static void move_and_scale(tu_simple_draws draws)
{
    for (int64_t i = 0, at = 0; i < draws.count; i++, at += draws.step)
        draws.values[i] = draws.parameters[LOC][at] + draws.parameters[SCALE][at] * draws.values[i];
}

static void draw_one(tu_draw *draw)
{
    const double df = *draw->parameters[DF];
    double t = tu_random_normal(&draw->random);
    if (isfinite(df))
        t *= exp((log(df / 2) - tu_random_log_gamma(&draw->random, df / 2)) / 2);
    *draw->out = *draw->parameters[LOC] + *draw->parameters[SCALE] * t;
}

static tu_tensor *sample(const tu_dist_call *call, tu_tensor *x)
{
    (void)x;
    const tu_sampler sampler = {draw_one,
                                {PARAMETERS(call)},
                                3,
                                .transform = call->parameters[TU_DIST_DF] ? NULL : move_and_scale,
                                .transforms_normals = true};
    return tu_dist_sample(call, &sampler);
}

static bool has_infinite(const tu_tensor *df)
{
    for (int64_t i = 0; df && i < df->count; i++) {
        if (isinf(((const double *)df->data)[i]))
            return true;
    }
    return false;
}

/* The costly part depends on neither the location nor x, so it is not repeated for them. */
static tu_tensor *log_prob(const tu_dist_call *call, tu_tensor *x)
{
    tu_tensor *constant =
        TU_WIDE(log_peak, tu_dist_number(0), call->parameters[TU_DIST_SCALE], df_of(call));
    const tu_formula *formula = TU_FORMULA(log_density, PARAMETERS(call), x, constant);
    return has_infinite(call->parameters[TU_DIST_DF])
               ? tu_formula_apply(formula, call->dtype)
               : tu_formula_record(formula, tu_bulk_student_log_prob(call, x, constant));
}

static tu_tensor *cdf(const tu_dist_call *call, tu_tensor *x)
{
    const tu_formula *formula = TU_FORMULA(cumulative, PARAMETERS(call), x);
    return call->parameters[TU_DIST_DF] ? tu_formula_apply(formula, call->dtype)
                                        : tu_formula_record(formula, tu_bulk_normal_cdf(call, x));
}

static tu_tensor *statistic(const tu_dist_call *call, tu_tensor *x)
{
    static tu_formula_function *const formulas[] = {[TU_DIST_MEAN] = expectation,
                                                    [TU_DIST_VARIANCE] = spread,
                                                    [TU_DIST_MODE] = centre,
                                                    [TU_DIST_ENTROPY] = information};
    (void)x;
    return TU_WIDE(formulas[call->verb], PARAMETERS(call));
}

tu_dist_function *const tu_student_verbs[] = {sample,    log_prob,  cdf,      statistic,
                                              statistic, statistic, statistic};
