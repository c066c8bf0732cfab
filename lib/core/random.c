#include "core/random.h"

#include <math.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "core/hash.h"

tu_random tu_random_fork(const tu_random *random, uint64_t part)
{
    return (tu_random){random->key, tu_hash_number(random->stream, part), 0};
}

void tu_random_block(tu_random *random, uint32_t words[4])
{
    uint32_t key[2] = {(uint32_t)random->key, (uint32_t)(random->key >> 32)};
    words[0] = (uint32_t)random->counter;
    words[1] = (uint32_t)(random->counter >> 32);
    words[2] = (uint32_t)random->stream;
    words[3] = (uint32_t)(random->stream >> 32);
    random->counter++;
    for (int round = 0; round < TU_PHILOX_ROUNDS; round++) {
        const uint64_t first = (uint64_t)TU_PHILOX_FACTOR_0 * words[0];
        const uint64_t second = (uint64_t)TU_PHILOX_FACTOR_1 * words[2];
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ key[0];
        words[1] = (uint32_t)second;
        words[2] = (uint32_t)(first >> 32) ^ words[3] ^ key[1];
        words[3] = (uint32_t)first;
        key[0] += TU_PHILOX_STEP_0;
        key[1] += TU_PHILOX_STEP_1;
    }
}

static uint64_t join(const uint32_t words[2])
{
    return (uint64_t)words[1] << 32 | words[0];
}

static double unit_interval(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

uint64_t tu_random_bits(tu_random *random)
{
    uint32_t words[4];
    tu_random_block(random, words);
    return join(words);
}

double tu_random_uniform(tu_random *random)
{
    return unit_interval(tu_random_bits(random));
}

/* Box and Muller's method, which needs no rejection and so exactly one block. */
double tu_random_normal(tu_random *random)
{
    uint32_t words[4];
    tu_random_block(random, words);
    const double radius = sqrt(-2 * log(1 - unit_interval(join(words))));
    return radius * cos(2 * M_PI * unit_interval(join(words + 2)));
}

int64_t tu_random_below(tu_random *random, int64_t bound)
{
    return (int64_t)(((__uint128_t)tu_random_bits(random) * (uint64_t)bound) >> 64);
}

uint64_t tu_random_fresh_seed(void)
{
    uint64_t seed = 0;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == (ssize_t)sizeof seed)
        return seed;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    seed = tu_hash_number((uint64_t)now.tv_sec, (uint64_t)now.tv_nsec);
    return tu_hash_number(seed, (uint64_t)getpid());
}
