/* The generator against the known answers that Philox's authors publish, and its kernels
 * against it. */
#include "core/random.h"

#include <math.h>
#include <string.h>

#include "check.h"
#include "kernel/random.h"

enum { COUNT = 1003 };

static void check_block(tu_random random, const uint32_t expected[4])
{
    uint32_t words[4];
    tu_random_block(&random, words);
    CHECK(memcmp(words, expected, sizeof words) == 0);
}

static uint32_t word_at(tu_random random, int index)
{
    uint32_t words[TU_FLOATS_PER_BLOCK];
    random.counter += (uint64_t)(index / TU_FLOATS_PER_BLOCK);
    tu_random_block(&random, words);
    return words[index % TU_FLOATS_PER_BLOCK];
}

static void check_floats(const tu_random_kernels *kernels, tu_random random)
{
    enum { HALF = TU_RANDOM_GROUP / 2 };
    float uniform[COUNT];
    float normal[COUNT];
    kernels->floats(&random, false, uniform, COUNT);
    kernels->floats(&random, true, normal, COUNT);
    for (int i = 0; i < COUNT; i++) {
        CHECK(uniform[i] == (word_at(random, i) >> 8) * 0x1p-24);
        const double size = ((word_at(random, i & ~HALF) & INT32_MAX) + 0.5) * 0x1p-31;
        const double angle = word_at(random, i | HALF) * 0x1p-31 * M_PI;
        CHECK(fabs(normal[i] - sqrt(-2 * log(size)) * (i & HALF ? sin(angle) : cos(angle))) < 1e-5);
    }
}

static void check_first_draws(const tu_random_kernels *kernels, tu_random random)
{
    const uint64_t first = 77;
    double uniform[COUNT];
    double normal[COUNT];
    kernels->first_draws(&random, first, false, uniform, COUNT);
    kernels->first_draws(&random, first, true, normal, COUNT);
    for (unsigned i = 0; i < COUNT; i++) {
        tu_random fork = tu_random_fork(&random, first + i);
        CHECK(uniform[i] == tu_random_uniform(&fork));
        fork.counter = 0;
        CHECK(fabs(normal[i] - tu_random_normal(&fork)) < 1e-14);
    }
}

int main(void)
{
    check_block((tu_random){0}, (uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
    check_block((tu_random){UINT64_MAX, UINT64_MAX, UINT64_MAX},
                (uint32_t[]){0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
    const tu_random random = {0xFEDCBA9876543210U, 0x89ABCDEF01234567U, UINT32_MAX - 20};
    for (tu_cpu level = 0; level <= TU_CPU_AVX512 && level <= tu_cpu_level(); level++) {
        check_floats(tu_random_kernel_at(level), random);
        check_first_draws(tu_random_kernel_at(level), random);
    }
    return 0;
}
