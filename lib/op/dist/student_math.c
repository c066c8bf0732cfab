#include "op/dist/student_math.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "core/special.h"

#define LOG_ROOT_TWO_PI 0.918938533204672741780

/* Beyond this the continued fraction loses more digits than the expansion about the normal. */
#define NEARLY_NORMAL 1e5

/* log(gamma(a + 1/2) / gamma(a) / sqrt(a)), with two derivatives. */
typedef struct {
    double value;
    double first;
    double second;
} gamma_ratio;

/* For large a the gamma functions cancel, and Stirling's series takes over. */
static gamma_ratio ratio_at(double a, bool with_derivatives)
{
    static const double series[] = {-1.0 / 8, 1.0 / 192, -1.0 / 640, 17.0 / 14336, -31.0 / 18432};
    gamma_ratio ratio = {0};
    if (a < 20) {
        ratio.value = tu_lgamma(a + 0.5) - tu_lgamma(a) - log(a) / 2;
        if (with_derivatives) {
            ratio.first = tu_digamma(a + 0.5) - tu_digamma(a) - 1 / (2 * a);
            ratio.second = tu_trigamma(a + 0.5) - tu_trigamma(a) + 1 / (2 * a * a);
        }
        return ratio;
    }
    const double inverse = 1 / a;
    double power = inverse;
    for (int k = 0; k < 5; k++) {
        const double term = series[k] * power;
        ratio.value += term;
        ratio.first -= (2 * k + 1) * term * inverse;
        ratio.second += (2 * k + 1) * (2 * k + 2) * term * inverse * inverse;
        power *= inverse * inverse;
    }
    return ratio;
}

tu_student_value tu_student_peak(double df)
{
    const gamma_ratio ratio = ratio_at(df / 2, true);
    return (tu_student_value){ratio.value - LOG_ROOT_TWO_PI, 0, ratio.first / 2};
}

/* log(1 + t^2 / df), also where the square overflows. */
static double log_spread(double t, double df)
{
    const double quotient = t * t / df;
    return isinf(quotient) ? 2 * log(fabs(t)) - log(df) : log1p(quotient);
}

tu_student_value tu_student_fall(double t, double df)
{
    if (isinf(df))
        return (tu_student_value){-t * t / 2, -t, 0};
    const double spread = log_spread(t, df);
    const double pull = (df + 1) / (df / t + t);
    return (tu_student_value){-(df + 1) / 2 * spread, -pull, (pull * t / df - spread) / 2};
}

tu_student_value tu_student_entropy(double df)
{
    if (isinf(df))
        return (tu_student_value){0.5 + LOG_ROOT_TWO_PI, 0, 0};
    const double a = df / 2;
    const gamma_ratio ratio = ratio_at(a, true);
    return (tu_student_value){(a + 0.5) * (ratio.first + 1 / df) - ratio.value + LOG_ROOT_TWO_PI, 0,
                              ((a + 0.5) * ratio.second - 1 / (df * df)) / 2};
}

static double off_zero(double value)
{
    return fabs(value) < DBL_MIN ? DBL_MIN : value;
}

/* The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
    double value = 1;
    double upper = 1;
    double lower = 0;
    for (int n = 1; n < 2000; n++) {
        const int m = n / 2;
        const double factor = n % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        const double term = factor * x / ((a + (n - 1)) * (a + n));
        lower = 1 / off_zero(1 + term * lower);
        upper = off_zero(1 + term / upper);
        value *= upper * lower;
        if (n % 2 && fabs(upper * lower - 1) <= DBL_EPSILON)
            break;
    }
    return 1 / value;
}

/* The chance of exceeding t, which is positive and finite. The expansion is from Hill, "Algorithm
 * 395: Student's t-distribution" (1970). */
static double tail(double t, double df, bool is_nearly_normal)
{
    const double spread = log_spread(t, df);
    if (is_nearly_normal) {
        const double a = df - 0.5;
        return tu_ndtr(-sqrt(a * spread) * (1 + (a * spread + 3) / (48 * a * a)));
    }
    const double front =
        exp(log(t) + ratio_at(df / 2, false).value - LOG_ROOT_TWO_PI - (df + 1) / 2 * spread);
    if (t * t > 3 * df / (df + 2))
        return front / df * beta_fraction(df / 2, 0.5, df / (df + t * t));
    return 0.5 - front * beta_fraction(0.5, df / 2, t * t / (df + t * t));
}

double tu_student_cdf(double t, double df)
{
    if (isinf(df) || !isfinite(t) || t == 0)
        return tu_ndtr(t);
    const double beyond = tail(fabs(t), df, df > NEARLY_NORMAL);
    return t < 0 ? beyond : 1 - beyond;
}

/* The tail's logarithm is so smooth in that of df that a five-point difference serves. */
double tu_student_cdf_by_df(double t, double df)
{
    if (isinf(df) || isinf(t) || t == 0)
        return 0;
    if (isnan(t))
        return t;
    const double step = 0.01;
    double tails[5];
    for (int i = 0; i < 5; i++)
        tails[i] = tail(fabs(t), df * exp((i - 2) * step), df > NEARLY_NORMAL);
    if (tails[4] < DBL_MIN)
        return 0;
    const double rate = (8 * log(tails[3] / tails[1]) - log(tails[4] / tails[0])) / (12 * step);
    return (t < 0 ? rate : -rate) * tails[2] / df;
}
