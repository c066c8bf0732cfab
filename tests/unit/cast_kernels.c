/* The cast kernels of each instruction set against the portable ones, on random odd sizes. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "core/random.h"
#include "kernel/cast.h"
#include "op/cast_value.h"

enum { MOST = 203, ROUNDS = 300 };

/* Room for the widest type. Whole buffers are compared, which shows a write past the end. */
typedef struct {
    double values[MOST + 8];
} block;

static const tu_cast_kernels *const portable = &tu_cast_portable;

static void check_same(const block *a, const block *b)
{
    CHECK(memcmp((const char *)a, (const char *)b, sizeof *a) == 0);
}

static block random_bits(tu_random *random)
{
    block bits;
    for (size_t i = 0; i < TU_COUNT(bits.values); i++)
        memcpy(&bits.values[i], &(uint64_t){tu_random_bits(random)}, sizeof(double));
    return bits;
}

/* Mostly of one size, with ties, and in some blocks with values that are not finite. */
static block random_values(tu_random *random)
{
    static const double special[] = {NAN, INFINITY, -INFINITY, -0.0, 65520, 0x1.FFFFFFp127};
    const int exponent = (int)tu_random_below(random, 180) - 40;
    const bool has_special = tu_random_below(random, 2);
    block made;
    for (size_t i = 0; i < TU_COUNT(made.values); i++) {
        const size_t kind = (size_t)tu_random_below(random, 40);
        const double normal = tu_random_normal(random);
        made.values[i] = kind % 4 ? ldexp(normal, exponent) : rint(100 * normal) / 2;
        if (has_special && kind < TU_COUNT(special))
            made.values[i] = special[kind];
    }
    return made;
}

static void check_from(const tu_cast_kernels *fast, tu_dtype from, const block *in, int64_t count)
{
    block a = {0};
    block b = {0};
    CHECK(fast->widen(from, in, a.values, count) == portable->widen(from, in, b.values, count));
    check_same(&a, &b);
    for (tu_dtype to = TU_BOOL; to <= TU_F64; to++) {
        tu_direct_cast *shortcut = fast->direct(from, to);
        CHECK(!shortcut == !portable->direct(from, to));
        CHECK(!shortcut || shortcut(in, &a, count) == portable->direct(from, to)(in, &b, count));
        check_same(&a, &b);
    }
}

static void check_to(const tu_cast_kernels *fast, tu_dtype to, tu_rounding mode, block a,
                     int64_t count)
{
    block b = a;
    if (tu_is_integer(to)) {
        const double low = (double)tu_dtype_least(to);
        const double high = fmin((double)tu_dtype_greatest(to), 0x1p62);
        fast->round(mode, a.values, count);
        portable->round(mode, b.values, count);
        check_same(&a, &b);
        CHECK(fast->confine(a.values, count, low, high, false) ==
              portable->confine(b.values, count, low, high, false));
        CHECK(fast->confine(a.values, count, low, high, true));
        CHECK(portable->confine(b.values, count, low, high, true));
    }
    block narrow_a = {0};
    block narrow_b = {0};
    CHECK(fast->narrow(to, a.values, &narrow_a, count) ==
          portable->narrow(to, b.values, &narrow_b, count));
    check_same(&narrow_a, &narrow_b);
    check_from(fast, to, &narrow_a, count);
}

static void check_steps(const tu_cast_kernels *fast, tu_random *random, block a, int64_t count)
{
    CHECK(portable->confine(a.values, count, -0x1p62, 0x1p62, true));
    block b = a;
    block draws = {0};
    block out_a = {0};
    block out_b = {0};
    for (int64_t i = 0; i < count; i++)
        draws.values[i] = tu_random_uniform(random);
    for (size_t size = 1; size <= 8; size *= 2) {
        fast->wrap(size, a.values, &out_a, count);
        portable->wrap(size, b.values, &out_b, count);
        check_same(&out_a, &out_b);
    }
    const tu_float_format *format = &tu_float_formats[TU_F16 + tu_random_below(random, 3)];
    fast->count_steps(a.values, out_a.values, count, format->digits, format->least_exponent);
    portable->count_steps(b.values, out_b.values, count, format->digits, format->least_exponent);
    fast->round_by_draws(a.values, draws.values, count);
    portable->round_by_draws(b.values, draws.values, count);
    check_same(&out_a, &out_b);
    check_same(&a, &b);
}

int main(void)
{
    tu_random random = {.key = 1};
    for (tu_cpu level = TU_CPU_PORTABLE; level <= tu_cpu_level(); level++) {
        const tu_cast_kernels *fast = tu_cast_kernel_at(level);
        for (int round = 0; round < ROUNDS; round++) {
            const int64_t count = tu_random_below(&random, MOST) | 1;
            const block bits = random_bits(&random);
            const block values = random_values(&random);
            check_steps(fast, &random, values, count);
            for (tu_dtype dtype = TU_BOOL; dtype <= TU_F64; dtype++) {
                check_from(fast, dtype, &bits, count);
                check_to(fast, dtype, (tu_rounding)(round % TU_ROUND_STOCHASTIC), values, count);
            }
        }
    }
    return 0;
}
