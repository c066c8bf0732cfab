/* The functions of exp_log.h for one type. */

typedef WORD TYPED(words) __attribute__((vector_size(TU_VECTOR_BYTES)));

/* From here up the last place is 1, so a whole number added to it shows in the low bits. */
#define UNIT_PLACE ((REAL)((WORD)1 << DIGITS))

/* log 2 in two parts, the first so short that its product with an exponent is exact. */
#define LN2_HIGH ((REAL)0.693359375)
#define LN2_LOW ((REAL)-2.121944400546905827679e-4)

/* A polynomial, whose coefficients start with that of the highest power. */
TU_INLINE VECTOR TYPED(horner)(VECTOR x, const REAL *coefficients, size_t count)
{
    VECTOR sum = TYPED(splat)(coefficients[0]);
    TU_UNROLL
    for (size_t i = 1; i < count; i++)
        sum = sum * x + coefficients[i];
    return sum;
}

TU_INLINE VECTOR TYPED(nearest_whole)(VECTOR x)
{
    return (x + (REAL)1.5 * UNIT_PLACE) - (REAL)1.5 * UNIT_PLACE;
}

TU_INLINE VECTOR TYPED(two_to_the)(VECTOR whole)
{
    return (VECTOR)((TYPED(words))(whole + (UNIT_PLACE + BIAS)) << DIGITS);
}

TU_INLINE VECTOR TYPED(exp)(VECTOR x)
{
    const REAL least = (REAL)(-(BIAS + DIGITS + 1) * M_LN2);
    const REAL most = (REAL)((BIAS + 2) * M_LN2);
    /* What underflows is computed as exp 0, since subnormal products are slow. */
    const VECTOR raised = TYPED(select)(x < least, TYPED(splat)(0), x);
    const VECTOR bounded = TYPED(select)(x > most, TYPED(splat)(most), raised);
    const VECTOR twos = TYPED(nearest_whole)(bounded * (REAL)M_LOG2E);
    const VECTOR rest = bounded - twos * LN2_HIGH - twos * LN2_LOW;
    double coefficient = 1;
    TU_UNROLL
    for (int k = 2; k <= EXP_TERMS; k++)
        coefficient /= k;
    VECTOR series = TYPED(splat)((REAL)coefficient);
    TU_UNROLL
    for (int k = EXP_TERMS; k > 0; k--) {
        coefficient *= k;
        series = series * rest + (k <= 2 ? 1 : (REAL)coefficient);
    }
    /* In two steps, as the whole power of two may be out of range when the result is not. */
    const VECTOR half = TYPED(nearest_whole)(twos / 2);
    const VECTOR value = series * TYPED(two_to_the)(half) * TYPED(two_to_the)(twos - half);
    return TYPED(select)(x < least, TYPED(splat)(0), value);
}

/* With x = 2^e m and m near 1, log m = 2 atanh((m - 1) / (m + 1)). */
TU_INLINE VECTOR TYPED(log)(VECTOR x)
{
    const VECTOR one = TYPED(splat)(1);
    const VECTOR least_normal = TYPED(two_to_the)(TYPED(splat)(1 - BIAS));
    const VECTOR normal = TYPED(select)(x < least_normal, x * UNIT_PLACE, x);
    const TYPED(words) offset = (TYPED(words))one - (TYPED(words))TYPED(splat)((REAL)M_SQRT1_2);
    const TYPED(words) field = ((TYPED(words))normal + offset) >> DIGITS;
    const VECTOR m = (VECTOR)((TYPED(words))normal - (field << DIGITS) + (TYPED(words))one);
    const VECTOR e = (VECTOR)(field | (TYPED(words))TYPED(splat)(UNIT_PLACE)) -
                     (UNIT_PLACE + BIAS) -
                     TYPED(select)(x < least_normal, TYPED(splat)(DIGITS), TYPED(splat)(0));
    const VECTOR ratio = (m - 1) / (m + 1);
    VECTOR series = TYPED(splat)(0);
    TU_UNROLL
    for (int k = LOG_TERMS; k > 0; k--)
        series = (series + (REAL)(2.0 / (2 * k + 1))) * (ratio * ratio);
    const VECTOR value = e * LN2_HIGH + (2 * ratio + (ratio * series + e * LN2_LOW));
    const VECTOR edge =
        TYPED(select)(x == 0, TYPED(splat)(-INFINITY), TYPED(select)(x < 0, TYPED(splat)(NAN), x));
    return TYPED(select)((x > 0) & (x < INFINITY), value, edge);
}

/* What rounding took from 1 + x is put back to first order. */
TU_INLINE VECTOR TYPED(log1p)(VECTOR x)
{
    const VECTOR sum = 1 + x;
    const VECTOR lost = (x - (sum - 1)) / sum;
    return TYPED(log)(sum) + TYPED(select)((sum > 0) & (sum < INFINITY), lost, TYPED(splat)(0));
}

#undef UNIT_PLACE
#undef LN2_HIGH
#undef LN2_LOW
#undef REAL
#undef VECTOR
#undef WORD
#undef TYPED
#undef DIGITS
#undef BIAS
#undef EXP_TERMS
#undef LOG_TERMS
