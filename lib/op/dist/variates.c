#include "op/dist/variates.h"

#include <float.h>
#include <math.h>

static double above_zero(tu_random *random)
{
    return 1 - tu_random_uniform(random);
}

/* For a shape of at least 1: Marsaglia and Tsang, "A simple method for generating gamma variables"
 * (2000). */
static double gamma_variate(tu_random *random, double shape)
{
    const double centre = shape - 1.0 / 3;
    const double spread = 1 / (3 * sqrt(centre));
    for (;;) {
        const double normal = tu_random_normal(random);
        const double step = spread * normal;
        if (step <= -1)
            continue;
        const double square = normal * normal;
        const double excess = step * (3 + step * (3 + step)); /* (1 + step)^3 - 1 */
        const double uniform = above_zero(random);
        if (uniform < 1 - 0.0331 * square * square ||
            log(uniform) < square / 2 + centre * (3 * log1p(step) - excess))
            return centre * (1 + step) * (1 + step) * (1 + step);
    }
}

double tu_random_log_gamma(tu_random *random, double shape)
{
    if (shape >= 1)
        return log(gamma_variate(random, shape));
    const double raised = log(gamma_variate(random, shape + 1));
    return fmax(raised + log(above_zero(random)) / shape, -DBL_MAX);
}

/* By inversion, for few expected successes. Should rounding leave a remainder, it draws again. */
static double few_successes(tu_random *random, double trials, double chance)
{
    const double odds = chance / (1 - chance);
    const double of_none = exp(trials * log1p(-chance));
    for (;;) {
        double rest = tu_random_uniform(random);
        double mass = of_none;
        for (int successes = 0; mass > 0; successes++) {
            if (rest < mass)
                return successes;
            rest -= mass;
            mass *= odds * (trials - successes) / (successes + 1);
        }
    }
}

/* A trial succeeds if a uniform number is below the chance. The middle one of those numbers has a
 * beta distribution, and settles half of the trials at once. */
double tu_random_binomial(tu_random *random, double trials, double chance)
{
    double successes = 0;
    while (trials * fmin(chance, 1 - chance) > 40) {
        const double rank = floor(trials / 2);
        const double below = gamma_variate(random, rank);
        const double middle = below / (below + gamma_variate(random, trials - rank + 1));
        if (middle < chance) {
            successes += rank;
            trials -= rank;
            chance = (chance - middle) / (1 - middle);
        } else {
            trials = rank - 1;
            chance /= middle;
        }
    }
    if (chance > 0.5)
        return successes + (trials - few_successes(random, trials, 1 - chance));
    return successes + few_successes(random, trials, chance);
}
