/* The vector kernels of f32, at each level, against the C library in double precision; and all
 * the other vector kernels against the portable ones. */
#include "kernel/elementwise.h"

#include <float.h>

#include "check.h"
#include "core/half.h"
#include "core/random.h"
#include "op/array/rules.h"

enum { COUNT = 100003, SHORT = 203 };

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

static double units_off(float got, double want)
{
    const float rounded = (float)want;
    if (isnan(want) || isinf(rounded))
        return (isnan(want) ? isnan(got) : got == rounded) ? 0 : INFINITY;
    if (isnan(got) || !signbit(got) != !signbit(want))
        return INFINITY;
    return fabs(got - want) / ldexp(1, ilogb(fmax(fabs(want), FLT_MIN)) - 23);
}

static void check_against_libm(tu_cpu level, tu_elementwise op, double most, const float *in)
{
    static float out[COUNT];
    CHECK(tu_elementwise_kernel_at(level)->map[op][TU_F32](out, (const void *[3]){in}, COUNT));
    for (int i = 0; i < COUNT; i++) {
        const double x = in[i];
        double want = 0;
        tu_scalar_maps[op][TU_F64](&want, (const void *[3]){&x}, 1);
        if (units_off(out[i], want) > most) {
            fprintf(stderr, "%s: %s(%a) is %a, not %a\n", tu_cpu_name(level), tu_rules[op].name, x,
                    out[i], want);
            abort();
        }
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
    if (!portable || (dtype == TU_F32 && tu_scalar_maps[op][TU_F64]))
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
    static const double most_units[TU_EW_COUNT] = {
        [TU_EW_EXP] = 1.5,   [TU_EW_EXPM1] = 2,    [TU_EW_LOG] = 1.5, [TU_EW_LOG1P] = 2,
        [TU_EW_SIN] = 2,     [TU_EW_COS] = 2,      [TU_EW_TANH] = 3,  [TU_EW_GELU] = 6,
        [TU_EW_SIGMOID] = 3, [TU_EW_SOFTPLUS] = 3, [TU_EW_ERF] = 3,   [TU_EW_ERFC] = 6,
        [TU_EW_NDTR] = 6,    [TU_EW_DENSITY] = 3};
    static float inputs[COUNT];
    fill_inputs(inputs);
    for (tu_cpu level = 0; level <= tu_cpu_level(); level++) {
        for (tu_elementwise op = 0; op < TU_EW_COUNT; op++) {
            if (tu_elementwise_portable.map[op][TU_F32] && tu_scalar_maps[op][TU_F64])
                check_against_libm(level, op, most_units[op], inputs);
            for (tu_dtype dtype = 0; dtype < TU_TEXT; dtype++)
                check_against_portable(level, op, dtype);
        }
    }
    return 0;
}
