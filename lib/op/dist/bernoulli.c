/* The Bernoulli distribution. Its formulas take the parameter, whether that is a logit, and x. */
#include <math.h>

#include "op/dist/bulk.h"
#include "op/dist/family.h"

enum { PARAMETER, IS_LOGIT, X };

typedef struct {
    double yes;
    double no;
    double slope; /* Of yes, by the parameter. */
} chances;

static chances chances_of(const double *in)
{
    const double value = in[PARAMETER];
    if (in[IS_LOGIT] == 0)
        return (chances){value, 1 - value, 1};
    const double odds = exp(-fabs(value));
    const double likely = 1 / (1 + odds);
    const double unlikely = odds * likely;
    return value < 0 ? (chances){unlikely, likely, likely * unlikely}
                     : (chances){likely, unlikely, likely * unlikely};
}

static double log_chance(const double *in, bool of_yes)
{
    const double value = in[PARAMETER];
    if (in[IS_LOGIT] == 0)
        return of_yes ? log(value) : log1p(0 - value);
    return fmin(of_yes ? value : -value, 0) - log1p(exp(-fabs(value)));
}

static double log_mass(const double *in, double *slopes)
{
    if (in[X] != 0 && in[X] != 1)
        return isnan(in[X]) ? NAN : -INFINITY;
    const bool is_yes = in[X] == 1;
    if (slopes) {
        const chances c = chances_of(in);
        if (in[IS_LOGIT] == 0)
            slopes[PARAMETER] = is_yes ? 1 / c.yes : -1 / c.no;
        else
            slopes[PARAMETER] = is_yes ? c.no : -c.yes;
    }
    return log_chance(in, is_yes);
}

static double cumulative(const double *in, double *slopes)
{
    if (!(in[X] >= 0 && in[X] < 1))
        return isnan(in[X]) ? in[X] : in[X] >= 1;
    const chances c = chances_of(in);
    if (slopes)
        slopes[PARAMETER] = -c.slope;
    return c.no;
}

static double expectation(const double *in, double *slopes)
{
    const chances c = chances_of(in);
    if (slopes)
        slopes[PARAMETER] = c.slope;
    return c.yes;
}

static double spread(const double *in, double *slopes)
{
    const chances c = chances_of(in);
    if (slopes)
        slopes[PARAMETER] = (c.no - c.yes) * c.slope;
    return c.yes * c.no;
}

static double likelier(const double *in, double *slopes)
{
    (void)slopes;
    return in[PARAMETER] > (in[IS_LOGIT] == 0 ? 0.5 : 0);
}

static double information(const double *in, double *slopes)
{
    const chances c = chances_of(in);
    if (c.yes == 0 || c.no == 0)
        return 0;
    const double log_yes = log_chance(in, true);
    const double log_no = log_chance(in, false);
    if (slopes)
        slopes[PARAMETER] = (log_no - log_yes) * c.slope;
    return -(c.yes * log_yes + c.no * log_no);
}

static void decide(tu_simple_draws draws)
{
    for (int64_t i = 0; i < draws.count; i++)
        draws.values[i] = isless(draws.values[i], draws.parameters[0][i * draws.step]);
}

static tu_tensor *any_verb(const tu_dist_call *call, tu_tensor *x)
{
    static tu_formula_function *const formulas[] = {expectation, log_mass, cumulative, expectation,
                                                    spread,      likelier, information};
    tu_tensor *logits = call->parameters[TU_DIST_LOGITS];
    const tu_formula formula = {
        formulas[call->verb],
        {logits ? logits : call->parameters[TU_DIST_PROBS], tu_dist_number(logits != NULL), x},
        x ? 3 : 2};
    if (call->verb == TU_DIST_LOG_PROB)
        return tu_formula_record(&formula, tu_bulk_bernoulli_log_prob(call, x));
    if (call->verb != TU_DIST_SAMPLE)
        return tu_formula_apply(&formula, call->dtype);
    return tu_dist_sample(
        call, &(tu_sampler){NULL, {tu_formula_apply(&formula, TU_F64)}, 1, .transform = decide});
}

tu_dist_function *const tu_bernoulli_verbs[] = {any_verb, any_verb, any_verb, any_verb,
                                                any_verb, any_verb, any_verb};
