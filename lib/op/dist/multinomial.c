/* The multinomial distribution. */
#include <math.h>

#include "core/special.h"
#include "op/dist/family.h"
#include "op/dist/variates.h"

enum { CHANCE, COUNT };

static tu_tensor *count_of(const tu_dist_call *call)
{
    return tu_with_last_axis(call->parameters[TU_DIST_COUNT]);
}

/* Each category takes a binomial share of the trials that are left. */
static void draw_row(tu_draw *draw)
{
    const double *chances = draw->parameters[CHANCE];
    double *remaining = draw->out;
    double sum = 0;
    for (int64_t k = draw->width - 1; k >= 0; k--) {
        sum += chances[k];
        remaining[k] = sum;
    }
    double trials = *draw->parameters[COUNT];
    for (int64_t k = 0; k < draw->width; k++) {
        const bool can_win = trials > 0 && chances[k] > 0;
        draw->out[k] =
            can_win ? tu_random_binomial(&draw->random, trials, chances[k] / remaining[k]) : 0;
        trials -= draw->out[k];
    }
}

/* No count of a mode is below its mean rounded down; each further trial goes where it gains most.
 */
static void find_likeliest(tu_draw *draw)
{
    const double *chances = draw->parameters[CHANCE];
    const double trials = *draw->parameters[COUNT];
    double *counts = draw->out;
    int64_t left = (int64_t)trials;
    for (int64_t k = 0; k < draw->width; k++) {
        counts[k] = fmin(floor(trials * chances[k]), (double)left);
        left -= (int64_t)counts[k];
    }
    for (; left > 0; left--) {
        int64_t best = 0;
        for (int64_t k = 1; k < draw->width; k++)
            best = chances[k] * (counts[best] + 1) > chances[best] * (counts[k] + 1) ? k : best;
        counts[best]++;
    }
}

static tu_tensor *counts(const tu_dist_call *call, tu_tensor *x)
{
    (void)x;
    return tu_dist_sample(call,
                          &(tu_sampler){call->verb == TU_DIST_MODE ? find_likeliest : draw_row,
                                        {tu_category_probabilities(call), count_of(call)},
                                        2,
                                        true,
                                        true});
}

/* Of a chance's logarithm and that category's count. */
static double log_factor(const double *in, double *slopes)
{
    if (in[1] < 0 || in[1] > floor(in[1]) || isinf(in[1]))
        return -INFINITY;
    if (slopes)
        slopes[0] = in[1];
    return in[1] == 0 ? 0 : in[1] * in[0] - tu_lgamma(in[1] + 1);
}

/* Of the sum of those, the number of trials and the sum of the counts. */
static double log_mass(const double *in, double *slopes)
{
    if (in[1] != in[2] && !isnan(in[0]))
        return -INFINITY;
    if (slopes)
        slopes[0] = 1;
    return in[0] + tu_lgamma(in[1] + 1);
}

static tu_tensor *log_prob(const tu_dist_call *call, tu_tensor *x)
{
    tu_tensor *logarithms = tu_category_logarithms(call);
    if (!logarithms || !tu_check_categories(x, logarithms))
        return NULL;
    tu_tensor *factors = tu_row_sums(TU_WIDE(log_factor, logarithms, x));
    return tu_without_last_axis(TU_WIDE(log_mass, factors, count_of(call), tu_row_sums(x)));
}

static double expectation(const double *in, double *slopes)
{
    if (slopes)
        slopes[CHANCE] = in[COUNT];
    return in[COUNT] * in[CHANCE];
}

static double spread(const double *in, double *slopes)
{
    if (slopes)
        slopes[CHANCE] = in[COUNT] * (1 - 2 * in[CHANCE]);
    return in[COUNT] * in[CHANCE] * (1 - in[CHANCE]);
}

static tu_tensor *moment(const tu_dist_call *call, tu_tensor *x)
{
    (void)x;
    return TU_WIDE(call->verb == TU_DIST_MEAN ? expectation : spread,
                   tu_category_probabilities(call), count_of(call));
}

/* log(k!) - k log k + k: what is left of the factorial once the parts that cancel are gone. */
static double factorial_excess(double k)
{
    if (k < 100)
        return k == 0 ? 0 : tu_lgamma(k + 1) - k * log(k) + k;
    return log(2 * M_PI * k) / 2 + (1 - (1 - 2 / (7 * k * k)) / (30 * k * k)) / (12 * k);
}

/* The entropy is the sum over the categories of the expected value of
 * factorial_excess(k) + k log(k / mean) - (k - mean), less factorial_excess(trials). The binomial
 * masses are taken outward from the greatest until they vanish. */
static double category_information(const double *in, double *slopes)
{
    const double chance = in[CHANCE];
    const double trials = in[COUNT];
    const double mean = trials * chance;
    if (mean == 0 || chance == 1)
        return factorial_excess(mean);
    const int64_t peak = (int64_t)fmin(floor(mean + chance), trials);
    const double odds = chance / (1 - chance);
    double total = 0;
    double expected = 0;
    double covariance = 0;
    for (int step = -1; step <= 1; step += 2) {
        double mass = step < 0 ? 1 : odds * (trials - (double)peak) / ((double)peak + 1);
        for (int64_t at = peak + (step > 0); mass > 1e-20 * fmin(mean, 1); at += step) {
            const double k = (double)at;
            const double ratio = k > 2 * mean ? log(k) - log(mean) : log1p((k - mean) / mean);
            const double term = factorial_excess(k) + (k == 0 ? 0 : k * ratio) - (k - mean);
            total += mass;
            expected += mass * term;
            covariance += mass * term * (k - mean);
            mass *= step < 0 ? k / (odds * (trials - k + 1)) : odds * (trials - k) / (k + 1);
        }
    }
    if (slopes)
        slopes[CHANCE] = covariance / (total * chance * (1 - chance));
    return expected / total;
}

static double information(const double *in, double *slopes)
{
    if (slopes)
        slopes[0] = 1;
    return in[0] - factorial_excess(in[COUNT]);
}

static tu_tensor *entropy(const tu_dist_call *call, tu_tensor *x)
{
    (void)x;
    tu_tensor *each =
        TU_WIDE(category_information, tu_category_probabilities(call), count_of(call));
    return tu_without_last_axis(TU_WIDE(information, tu_row_sums(each), count_of(call)));
}

tu_dist_function *const tu_multinomial_verbs[] = {counts, log_prob, NULL,   moment,
                                                  moment, counts,   entropy};
