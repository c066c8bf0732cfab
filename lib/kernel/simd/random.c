#include "kernel/random.h"

#include "core/hash.h"
#include "kernel/simd/transcendental_wide.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* This many blocks are made together, which hides the wait for each product. */
enum { BLOCKS = TU_RANDOM_GROUP / TU_FLOATS_PER_BLOCK, VECTORS = 2 };

/* A lane holds a word in its low half, and anything in the other. */
typedef uint64_t words __attribute__((vector_size(TU_VECTOR_BYTES)));

/* Before Philox's rounds the counters and the streams; after them, two pairs of random words. */
typedef struct {
    uint64_t front[BLOCKS];
    uint64_t back[BLOCKS];
} blocks;

TU_INLINE words wide_product(words word, uint32_t factor)
{
#if defined __AVX512F__ && TU_VECTOR_BYTES == 64
    return (words)_mm512_mul_epu32((__m512i)word, _mm512_set1_epi64(factor));
#elif defined __AVX2__ && TU_VECTOR_BYTES == 32
    return (words)_mm256_mul_epu32((__m256i)word, _mm256_set1_epi64x(factor));
#else
    return (word & UINT32_MAX) * factor;
#endif
}

TU_INLINE void split(const uint64_t *pairs, words *word)
{
    memcpy(word, pairs, sizeof *word);
    word[1] = word[0] >> 32;
}

TU_INLINE void join(const words *word, uint64_t *pairs)
{
    const words joined = (word[0] & UINT32_MAX) | word[1] << 32;
    memcpy(pairs, &joined, sizeof joined);
}

TU_INLINE void philox_round(words word[4], words first_key, words second_key)
{
    const words first = wide_product(word[0], TU_PHILOX_FACTOR_0);
    const words second = wide_product(word[2], TU_PHILOX_FACTOR_1);
    word[0] = second >> 32 ^ word[1] ^ first_key;
    word[1] = second;
    word[2] = first >> 32 ^ word[3] ^ second_key;
    word[3] = first;
}

static void scramble(blocks *state, uint64_t key)
{
    for (int at = 0; at < BLOCKS; at += VECTORS * F64_LANES) {
        words word[VECTORS][4];
        TU_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            split(state->front + at + v * F64_LANES, word[v]);
            split(state->back + at + v * F64_LANES, word[v] + 2);
        }
        words first_key = (words){0} + key;
        words second_key = first_key >> 32;
        for (int round = 0; round < TU_PHILOX_ROUNDS; round++) {
            TU_UNROLL
            for (int v = 0; v < VECTORS; v++)
                philox_round(word[v], first_key, second_key);
            first_key += TU_PHILOX_STEP_0;
            second_key += TU_PHILOX_STEP_1;
        }
        TU_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            join(word[v], state->front + at + v * F64_LANES);
            join(word[v] + 2, state->back + at + v * F64_LANES);
        }
    }
}

/* Box and Muller's method. The first half of the words give radii, and the second half angles. */
static void normal_floats(const int32_t *bits, float *out)
{
    enum { HALF = TU_RANDOM_GROUP / 2 };
    for (int i = 0; i < HALF; i += F32_LANES) {
        const vf32 size = __builtin_convertvector(load_i32(bits + i) & INT32_MAX, vf32);
        const vf32 turn = __builtin_convertvector(load_i32(bits + HALF + i), vf32);
        vf32 radius = -2 * log_f32((size + 0.5F) * 0x1p-31F);
        for (int lane = 0; lane < F32_LANES; lane++)
            radius[lane] = sqrtf(radius[lane]);
        const vf32 angle = turn * (float)(M_PI * 0x1p-31);
        store_f32(out + i, radius * cos_f32(angle));
        store_f32(out + HALF + i, radius * sin_f32(angle));
    }
}

static void group_of_floats(const tu_random *random, uint64_t counter, bool is_normal, float *out)
{
    blocks state;
    for (unsigned i = 0; i < BLOCKS; i++) {
        state.front[i] = counter + i;
        state.back[i] = random->stream;
    }
    scramble(&state, random->key);
    uint64_t pairs[2 * BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        pairs[2 * i] = state.front[i];
        pairs[2 * i + 1] = state.back[i];
    }
    int32_t bits[TU_RANDOM_GROUP];
    memcpy(bits, pairs, sizeof bits);
    if (is_normal)
        normal_floats(bits, out);
    for (int i = 0; !is_normal && i < TU_RANDOM_GROUP; i++)
        out[i] = (float)(int32_t)((uint32_t)bits[i] >> 8) * 0x1p-24F;
}

static void floats(const tu_random *random, bool is_normal, float *out, int64_t count)
{
    for (int64_t at = 0; at < count; at += TU_RANDOM_GROUP) {
        float last[TU_RANDOM_GROUP];
        const bool fits = at + TU_RANDOM_GROUP <= count;
        group_of_floats(random, random->counter + (uint64_t)at / TU_FLOATS_PER_BLOCK, is_normal,
                        fits ? out + at : last);
        if (!fits)
            memcpy(out + at, last, (size_t)(count - at) * sizeof *out);
    }
}

/* The 53 highest bits as a fraction: 52 of them in a number from 1 to 2, and then the last. */
TU_INLINE vf64 unit_interval(const uint64_t *pairs)
{
    words bits;
    memcpy(&bits, pairs, sizeof bits);
    const vf64 high = (vf64)(bits >> 12 | (words)splat_f64(1)) - 1;
    return high + (vf64)(-(bits >> 11 & 1) & (words)splat_f64(0x1p-53));
}

/* cos(2 pi share), as the sine of an angle within a quarter turn of 0. */
TU_INLINE vf64 cosine_of_turn(vf64 share)
{
    const vf64 angle = 2 * M_PI * (wide_size_of(share - 0.5) - 0.25);
    vf64 series = splat_f64(0);
    double coefficient = 1 / 51090942171709440000.0; /* 1 / 21! */
    TU_UNROLL
    for (int k = 21; k > 1; k -= 2) {
        series = (coefficient - series) * (angle * angle);
        coefficient *= k * (k - 1);
    }
    return angle - angle * series;
}

/* Short loops let the processor overlap their turns. */
static void normal_doubles(const blocks *state, double *values)
{
    for (int i = 0; i < BLOCKS; i += F64_LANES)
        store_f64(values + i, -2 * log_f64(1 - unit_interval(state->front + i)));
    for (int i = 0; i < BLOCKS; i++)
        values[i] = sqrt(values[i]);
    for (int i = 0; i < BLOCKS; i += F64_LANES)
        store_f64(values + i,
                  load_f64(values + i) * cosine_of_turn(unit_interval(state->back + i)));
}

static void first_draws(const tu_random *random, uint64_t first, bool is_normal, double *out,
                        int64_t count)
{
    const tu_random parent = *random;
    for (int64_t at = 0; at < count; at += BLOCKS) {
        blocks state;
        double last[BLOCKS];
        double *values = at + BLOCKS <= count ? out + at : last;
        for (int i = 0; i < BLOCKS; i++) {
            state.front[i] = 0;
            state.back[i] = tu_hash_number(parent.stream, first + (uint64_t)(at + i));
        }
        scramble(&state, parent.key);
        if (is_normal)
            normal_doubles(&state, values);
        for (int i = 0; !is_normal && i < BLOCKS; i += F64_LANES)
            store_f64(values + i, unit_interval(state.front + i));
        if (values == last)
            memcpy(out + at, last, (size_t)(count - at) * sizeof *out);
    }
}

TU_KERNEL_TABLE(random) = {floats, first_draws};
