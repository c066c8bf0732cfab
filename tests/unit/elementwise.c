/* The transcendental vector kernels, at each level, against the C library; and all the other
 * vector kernels against the portable ones. */
#include "kernel/elementwise.h"

#include <float.h>

#include "check.h"
#include "core/element.h"
#include "core/half.h"
#include "core/random.h"
#include "op/array/notation.h"
#include "op/array/rules.h"

enum { COUNT = 40003, SHORT = 203 };

static const float odd_values[] = {0,       -0.0F,    1,       -1,     INFINITY, -INFINITY,  NAN,
                                   FLT_MAX, -FLT_MAX, FLT_MIN, 1e-45F, -1e-45F,  88.72F,     88.73F,
                                   -103.9F, -87.5F,   10.05F,  -14.1F, 0x1p20F,  (float)M_PI};

/* Every other value is any bit pattern; the rest are spread over where the functions bend. */
static void fill_inputs(float *values)
{
    tu_random random = {0};
    for (int i = 0; i < COUNT; i++) {
        const double reach = i % 4 == 1 ? 3 : i % 8 == 3 ? 16 : 110;
        values[i] = i % 2 ? (float)(reach * (2 * tu_random_uniform(&random) - 1))
                          : tu_float_from_bits((uint32_t)tu_random_bits(&random));
    }
    memcpy(values, odd_values, sizeof odd_values);
}

/* References in extended precision. */
#define REFERENCE(name, value)                                                                     \
    static long double name##_of(long double x)                                                    \
    {                                                                                              \
        return value;                                                                              \
    }

REFERENCE(ndtr, erfcl(-x / sqrtl(2)) / 2)
REFERENCE(gelu, x == -INFINITY ? -0.0L : x * ndtr_of(x))
REFERENCE(density, expl(-x *x / 2) / sqrtl(2 * acosl(-1)))
REFERENCE(sigmoid, 1 / (1 + expl(-x)))
REFERENCE(silu, x == -INFINITY ? -0.0L : x * sigmoid_of(x))
REFERENCE(softplus, x > 99 ? x : log1pl(expl(x)))

static const struct {
    long double (*function)(long double x);
    double most_units;
} references[TU_EW_COUNT] = {
    [TU_EW_EXP] = {expl, 1.5},         [TU_EW_EXPM1] = {expm1l, 3},
    [TU_EW_LOG] = {logl, 2.5},         [TU_EW_LOG1P] = {log1pl, 3},
    [TU_EW_SIN] = {sinl, 2},           [TU_EW_COS] = {cosl, 2},
    [TU_EW_TANH] = {tanhl, 3.5},       [TU_EW_GELU] = {gelu_of, 6},
    [TU_EW_SIGMOID] = {sigmoid_of, 3}, [TU_EW_SOFTPLUS] = {softplus_of, 4},
    [TU_EW_ERF] = {erfl, 3},           [TU_EW_ERFC] = {erfcl, 6},
    [TU_EW_NDTR] = {ndtr_of, 6},       [TU_EW_DENSITY] = {density_of, 3},
    [TU_EW_LOG2] = {log2l, 0.501},     [TU_EW_LOG10] = {log10l, 0.501},
    [TU_EW_TAN] = {tanl, 0.501},       [TU_EW_SILU] = {silu_of, 6},
};

static long double units_off(double got, long double want, tu_dtype dtype)
{
    const bool is_single = dtype == TU_F32;
    const double rounded = is_single ? (float)want : (double)want;
    if (isnan(want) || isinf(rounded))
        return (isnan(want) ? isnan(got) : got == rounded) ? 0 : INFINITY;
    if (isnan(got) || !signbit(got) != !signbit(want))
        return INFINITY;
    const int exponent = ilogb(fmax(fabs(rounded), is_single ? FLT_MIN : DBL_MIN));
    return ldexpl(fabsl(got - want), (is_single ? 23 : 52) - exponent);
}

static void check_against_libm(tu_cpu level, tu_elementwise op, const tu_tensor *in)
{
    tu_map_kernel *kernel = tu_elementwise_kernel_at(level)->map[op][in->dtype];
    if (!references[op].function || (!kernel && in->dtype != TU_F32))
        return;
    TU_SCOPE;
    tu_tensor *out = tu_tensor_like(in, &in->shape);
    CHECK(out && kernel && kernel(out->data, (const void *[3]){in->data}, COUNT));
    for (int i = 0; i < COUNT; i++) {
        const long double want = references[op].function(tu_exact_at(in, i));
        const long double off = units_off(tu_real_at(out, i), want, in->dtype);
        if (off > references[op].most_units)
            fprintf(stderr, "%s: %s(%a) in %s is %Lg units off\n", tu_cpu_name(level),
                    tu_rules[op].name, tu_real_at(in, i), tu_dtype_name(in->dtype), off);
        CHECK(off <= references[op].most_units);
    }
}

/* The second operands: every odd value with every other, whole numbers, and the inputs shuffled. */
static void fill_pairs(float *first, float *second)
{
    enum { ODD = TU_COUNT(odd_values) };
    fill_inputs(first);
    for (int i = 0; i < COUNT; i++)
        second[i] = i % 3 ? first[i * 7 % COUNT] : (float)(i % 23 - 11);
    for (int i = 0; i < ODD * ODD; i++) {
        first[i] = odd_values[i / ODD];
        second[i] = odd_values[i % ODD];
    }
}

static void check_against_scalar(tu_cpu level, tu_elementwise op, double most_units)
{
    static float first[COUNT];
    static float second[COUNT];
    static float out[COUNT];
    fill_pairs(first, second);
    CHECK(tu_elementwise_kernel_at(level)->map[op][TU_F32](out, (const void *[3]){first, second},
                                                           COUNT));
    for (int i = 0; i < COUNT; i++) {
        double want = 0;
        CHECK(tu_scalar_maps[op][TU_F64](
            &want, (const void *[3]){&(double){first[i]}, &(double){second[i]}}, 1));
        const long double off = units_off(out[i], want, TU_F32);
        if (off > most_units)
            fprintf(stderr, "%s: %s(%a, %a) is %Lg units off\n", tu_cpu_name(level),
                    tu_rules[op].name, first[i], second[i], off);
        CHECK(off <= most_units);
    }
}

/* Small halves or whole numbers, with which contracting a product and a sum changes nothing. */
static void fill_small(void *values, tu_dtype dtype, tu_random *random)
{
    for (int i = 0; i < 2 * SHORT; i++) {
        const int64_t value = tu_random_below(random, 9) + 1;
        if (tu_real_dtype(dtype) == TU_F32)
            ((float *)values)[i] = (float)value - 4.5F;
        else if (tu_real_dtype(dtype) == TU_F64)
            ((double *)values)[i] = (double)value - 4.5;
        else if (dtype == TU_I64)
            ((int64_t *)values)[i] = value - 5;
        else
            ((uint8_t *)values)[i] = value & 1;
    }
}

static void check_against_portable(tu_cpu level, tu_elementwise op, tu_dtype dtype)
{
    tu_map_kernel *portable = tu_elementwise_portable.map[op][dtype];
    if (!portable || references[op].function)
        return;
    TU_SCOPE;
    tu_random random = {op};
    void *data[TU_MOST_OPERANDS + 2];
    for (int i = 0; i < TU_MOST_OPERANDS + 2; i++) {
        data[i] = tu_alloc(SHORT, 16);
        CHECK(data[i]);
        if (i < TU_MOST_OPERANDS)
            fill_small(data[i], tu_operand_dtype(op, dtype, i), &random);
    }
    const void *const in[] = {data[0], data[1], data[2]};
    CHECK(portable(data[3], in, SHORT));
    CHECK(tu_elementwise_kernel_at(level)->map[op][dtype](data[4], in, SHORT));
    CHECK(memcmp(data[3], data[4], SHORT * 16) == 0);
}

int main(void)
{
    TU_SCOPE;
    tu_tensor *singles = tu_tensor_new(TU_F32, TU_SHAPE(COUNT));
    CHECK(singles);
    fill_inputs(singles->data);
    tu_term *doubles = TU_NOTATION("a * (7 - 1 / 3)", tu_term_cast(tu_term_of(singles), TU_F64));
    CHECK(tu_term_value(doubles));
    for (tu_cpu level = 0; level <= tu_cpu_level(); level++) {
        check_against_scalar(level, TU_EW_POWER, 0.52);
        check_against_scalar(level, TU_EW_ARCTAN2, 0.501);
        check_against_scalar(level, TU_EW_FLOOR_DIVIDE, 0.5);
        check_against_scalar(level, TU_EW_MOD, 0.5);
        for (tu_elementwise op = 0; op < TU_EW_COUNT; op++) {
            check_against_libm(level, op, singles);
            check_against_libm(level, op, doubles->tensor);
            for (tu_dtype dtype = 0; dtype < TU_TEXT; dtype++)
                check_against_portable(level, op, dtype);
        }
    }
    return 0;
}
