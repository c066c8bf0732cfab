#include "core/special.h"

#include <math.h>

#include "core/util.h"

/* From here on, the asymptotic series below are good to the last place. */
static const double series_start = 10;

/* B2, B4... */
static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

double tu_lgamma(double x)
{
    int sign = 0;
    return lgamma_r(x, &sign);
}

double tu_digamma(double x)
{
    if (x == 0)
        return -1 / x;
    if (x < 0)
        return x == floor(x) ? NAN : tu_digamma(1 - x) - M_PI / tan(M_PI * (x - rint(x)));
    double steps = 0;
    while (x < series_start) {
        steps += 1 / x;
        x += 1;
    }
    double series = 0;
    for (size_t k = TU_COUNT(bernoulli); k > 0; k--)
        series = (series + bernoulli[k - 1] / (double)(2 * k)) / (x * x);
    return log(x) - 0.5 / x - series - steps;
}

double tu_trigamma(double x)
{
    if (x <= 0) {
        const double sine = sin(M_PI * (x - rint(x)));
        return M_PI * M_PI / (sine * sine) - tu_trigamma(1 - x);
    }
    double steps = 0;
    while (x < series_start) {
        steps += 1 / (x * x);
        x += 1;
    }
    double series = 0;
    for (size_t k = TU_COUNT(bernoulli); k > 0; k--)
        series = (series + bernoulli[k - 1]) / (x * x);
    return (1 + 0.5 / x + series) / x + steps;
}

double tu_ndtr(double x)
{
    return 0.5 * erfc(-x * M_SQRT1_2);
}
