/* The elementwise kernels that go one value at a time. Some only complete a vector kernel. */
#include "kernel/elementwise.h"

#include <complex.h>
#include <math.h>

#include "core/special.h"
#include "kernel/map_loop.h"

static int64_t integer_product(int64_t a, int64_t b, int64_t *failed)
{
    int64_t product = 0;
    *failed |= __builtin_mul_overflow(a, b, &product);
    return product;
}

static int64_t integer_power(int64_t base, int64_t exponent, int64_t *failed)
{
    int64_t power = 1;
    *failed |= exponent < 0;
    for (; exponent > 0; exponent >>= 1) {
        if (exponent & 1)
            power = integer_product(power, base, failed);
        if (exponent > 1)
            base = integer_product(base, base, failed);
    }
    return power;
}

static int64_t integer_quotient(int64_t a, int64_t b, int64_t *failed)
{
    if (b == 0 || (b == -1 && a == INT64_MIN)) {
        *failed = 1;
        return 0;
    }
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t integer_remainder(int64_t a, int64_t b, int64_t *failed)
{
    *failed |= b == 0;
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

TU_MAP1(square_i64, int64_t, int64_t, integer_product(a, a, &failed))
TU_MAP2(multiply_i64, int64_t, int64_t, integer_product(a, b, &failed))
TU_MAP2(power_i64, int64_t, int64_t, integer_power(a, b, &failed))
TU_MAP2(floor_divide_i64, int64_t, int64_t, integer_quotient(a, b, &failed))
TU_MAP2(mod_i64, int64_t, int64_t, integer_remainder(a, b, &failed))

/* As in Python, the remainder has the divisor's sign. */
static double real_remainder(double a, double b)
{
    const double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* From the exact remainder, as floor(a / b) may round up to the next whole number. */
static double real_quotient(double a, double b)
{
    if (b == 0)
        return a / b;
    const double rest = fmod(a, b);
    const double quotient = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    return quotient == 0 ? copysign(0, a / b) : quotient;
}

#define REALS1(name, value)                                                                        \
    TU_MAP1(name##_f32, float, float, value)                                                       \
    TU_MAP1(name##_f64, double, double, value)
#define REALS2(name, value)                                                                        \
    TU_MAP2(name##_f32, float, float, value)                                                       \
    TU_MAP2(name##_f64, double, double, value)

REALS1(log2, log2((double)a))
REALS1(log10, log10((double)a))
REALS1(tan, tan((double)a))
REALS1(arcsin, asin((double)a))
REALS1(arccos, acos((double)a))
REALS1(arctan, atan((double)a))
REALS1(sinh, sinh((double)a))
REALS1(cosh, cosh((double)a))
REALS1(arcsinh, asinh((double)a))
REALS1(arccosh, acosh((double)a))
REALS1(arctanh, atanh((double)a))
REALS1(sinc, a == 0 ? 1 : sin(M_PI * a) / (M_PI * a))
REALS1(angle, atan2(0, (double)a))
REALS1(lgamma, tu_lgamma(a))
REALS1(digamma, tu_digamma(a))
REALS1(trigamma, tu_trigamma(a))
REALS2(floor_divide, real_quotient(a, b))
REALS2(mod, real_remainder(a, b))
REALS2(arctan2, atan2((double)a, (double)b))
TU_MAP2(power_f32, float, float, powf(a, b))
TU_MAP2(power_f64, double, double, pow(a, b))
TU_MAP1(sin_f64, double, double, sin(a))
TU_MAP1(cos_f64, double, double, cos(a))
TU_MAP1(erf_f64, double, double, erf(a))
TU_MAP1(erfc_f64, double, double, erfc(a))

static double complex complex_expm1(double complex z)
{
    const double half = sin(cimag(z) / 2);
    return __builtin_complex(expm1(creal(z)) * cos(cimag(z)) - 2 * half * half,
                             exp(creal(z)) * sin(cimag(z)));
}

static double complex complex_log1p(double complex z)
{
    if (!(cabs(z) < 0.5))
        return clog(1 + z);
    return __builtin_complex(log1p(creal(z) * (2 + creal(z)) + cimag(z) * cimag(z)) / 2,
                             carg(1 + z));
}

static double complex complex_power(double complex base, double complex exponent)
{
    if (exponent == 0)
        return 1;
    return base == 0 && creal(exponent) > 0 ? 0 : cpow(base, exponent);
}

#define COMPLEX1(name, value)                                                                      \
    TU_MAP1(name##_c64, float complex, float complex, value)                                       \
    TU_MAP1(name##_c128, double complex, double complex, value)
#define COMPLEX2(name, value)                                                                      \
    TU_MAP2(name##_c64, float complex, float complex, value)                                       \
    TU_MAP2(name##_c128, double complex, double complex, value)
#define COMPLEX_TEST(arity, name, value)                                                           \
    TU_MAP##arity(name##_c64, uint8_t, float complex, value)                                       \
        TU_MAP##arity(name##_c128, uint8_t, double complex, value)

COMPLEX1(sign, a == 0 ? 0 : a / cabs(a))
COMPLEX1(sqrt, csqrt(a))
COMPLEX1(exp, cexp(a))
COMPLEX1(expm1, complex_expm1(a))
COMPLEX1(log, clog(a))
COMPLEX1(log1p, complex_log1p(a))
COMPLEX1(log2, clog(a) / M_LN2)
COMPLEX1(log10, clog(a) / M_LN10)
COMPLEX1(sin, csin(a))
COMPLEX1(cos, ccos(a))
COMPLEX1(tan, ctan(a))
COMPLEX1(tanh, ctanh(a))
COMPLEX1(arcsin, casin(a))
COMPLEX1(arccos, cacos(a))
COMPLEX1(arctan, catan(a))
COMPLEX1(sinh, csinh(a))
COMPLEX1(cosh, ccosh(a))
COMPLEX1(arcsinh, casinh(a))
COMPLEX1(arccosh, cacosh(a))
COMPLEX1(arctanh, catanh(a))
COMPLEX1(sinc, a == 0 ? 1 : csin(M_PI * a) / (M_PI * a))
COMPLEX1(round, __builtin_complex(rint(creal(a)), rint(cimag(a))))
COMPLEX2(divide, a / b)
COMPLEX2(power, complex_power(a, b))
COMPLEX_TEST(1, isnan, isnan(creal(a)) || isnan(cimag(a)))
COMPLEX_TEST(1, isinf, isinf(creal(a)) || isinf(cimag(a)))
COMPLEX_TEST(1, isfinite, isfinite(creal(a)) && isfinite(cimag(a)))
COMPLEX_TEST(2, equal, a == b)
COMPLEX_TEST(2, not_equal, a != b)
TU_MAP1(abs_c128, double, double complex, cabs(a))
TU_MAP1(angle_c64, float, float complex, cargf(a))
TU_MAP1(angle_c128, double, double complex, carg(a))
TU_MAP3(where_c64, uint8_t, float complex, a ? b : c)
TU_MAP3(where_c128, uint8_t, double complex, a ? b : c)

const tu_map_table tu_scalar_maps = {
    [TU_EW_ABS] = {[TU_C128] = abs_c128},
    [TU_EW_SIGN] = {TU_FOR_COMPLEX(sign)},
    [TU_EW_SQRT] = {TU_FOR_COMPLEX(sqrt)},
    [TU_EW_SQUARE] = {[TU_I64] = square_i64},
    [TU_EW_EXP] = {TU_FOR_COMPLEX(exp)},
    [TU_EW_EXPM1] = {TU_FOR_COMPLEX(expm1)},
    [TU_EW_LOG] = {TU_FOR_COMPLEX(log)},
    [TU_EW_LOG1P] = {TU_FOR_COMPLEX(log1p)},
    [TU_EW_LOG2] = {TU_FOR_REALS(log2), TU_FOR_COMPLEX(log2)},
    [TU_EW_LOG10] = {TU_FOR_REALS(log10), TU_FOR_COMPLEX(log10)},
    [TU_EW_SIN] = {[TU_F64] = sin_f64, TU_FOR_COMPLEX(sin)},
    [TU_EW_COS] = {[TU_F64] = cos_f64, TU_FOR_COMPLEX(cos)},
    [TU_EW_TAN] = {TU_FOR_REALS(tan), TU_FOR_COMPLEX(tan)},
    [TU_EW_TANH] = {TU_FOR_COMPLEX(tanh)},
    [TU_EW_ARCSIN] = {TU_FOR_REALS(arcsin), TU_FOR_COMPLEX(arcsin)},
    [TU_EW_ARCCOS] = {TU_FOR_REALS(arccos), TU_FOR_COMPLEX(arccos)},
    [TU_EW_ARCTAN] = {TU_FOR_REALS(arctan), TU_FOR_COMPLEX(arctan)},
    [TU_EW_SINH] = {TU_FOR_REALS(sinh), TU_FOR_COMPLEX(sinh)},
    [TU_EW_COSH] = {TU_FOR_REALS(cosh), TU_FOR_COMPLEX(cosh)},
    [TU_EW_ARCSINH] = {TU_FOR_REALS(arcsinh), TU_FOR_COMPLEX(arcsinh)},
    [TU_EW_ARCCOSH] = {TU_FOR_REALS(arccosh), TU_FOR_COMPLEX(arccosh)},
    [TU_EW_ARCTANH] = {TU_FOR_REALS(arctanh), TU_FOR_COMPLEX(arctanh)},
    [TU_EW_SINC] = {TU_FOR_REALS(sinc), TU_FOR_COMPLEX(sinc)},
    [TU_EW_ROUND] = {TU_FOR_COMPLEX(round)},
    [TU_EW_ISNAN] = {TU_FOR_COMPLEX(isnan)},
    [TU_EW_ISINF] = {TU_FOR_COMPLEX(isinf)},
    [TU_EW_ISFINITE] = {TU_FOR_COMPLEX(isfinite)},
    [TU_EW_ANGLE] = {TU_FOR_REALS(angle), TU_FOR_COMPLEX(angle)},
    [TU_EW_ERF] = {[TU_F64] = erf_f64},
    [TU_EW_ERFC] = {[TU_F64] = erfc_f64},
    [TU_EW_LGAMMA] = {TU_FOR_REALS(lgamma)},
    [TU_EW_DIGAMMA] = {TU_FOR_REALS(digamma)},
    [TU_EW_TRIGAMMA] = {TU_FOR_REALS(trigamma)},
    [TU_EW_MULTIPLY] = {[TU_I64] = multiply_i64},
    [TU_EW_DIVIDE] = {TU_FOR_COMPLEX(divide)},
    [TU_EW_FLOOR_DIVIDE] = {TU_FOR_ORDERED(floor_divide)},
    [TU_EW_MOD] = {TU_FOR_ORDERED(mod)},
    [TU_EW_POWER] = {TU_FOR_ORDERED(power), TU_FOR_COMPLEX(power)},
    [TU_EW_ARCTAN2] = {TU_FOR_REALS(arctan2)},
    [TU_EW_EQUAL] = {TU_FOR_COMPLEX(equal)},
    [TU_EW_NOT_EQUAL] = {TU_FOR_COMPLEX(not_equal)},
    [TU_EW_WHERE] = {TU_FOR_COMPLEX(where)},
};
