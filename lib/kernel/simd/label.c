#include "kernel/label.h"

#include "kernel/simd/vector.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

static const uint64_t each_byte = 0x0101010101010101;

TU_INLINE uint64_t word_of_bytes(const uint8_t *bytes)
{
    uint64_t zeros = 0;
#ifdef __AVX2__
    for (int i = 0; i < TU_WORD_PIXELS; i += 32)
        zeros |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(
                     _mm256_loadu_si256((const void *)(bytes + i)), _mm256_setzero_si256()))
                 << i;
#else
    for (int i = 0; i < TU_WORD_PIXELS; i += 8) {
        uint64_t eight = 0;
        memcpy(&eight, bytes + i, sizeof eight);
        const uint64_t low = 0x7F * each_byte;
        const uint64_t flags = ~(((eight & low) + low) | eight | low) >> 7;
        zeros |= (flags * 0x0102040810204080 >> 56) << i;
    }
#endif
    return ~zeros;
}

/* A float's sign does not count, as -0 is zero. */
#define DEFINE_PACK(type)                                                                          \
    TU_INLINE uint64_t word_of_##type(const type *in, type counted, int64_t count)                 \
    {                                                                                              \
        if (sizeof(type) == 1 && count == TU_WORD_PIXELS)                                          \
            return word_of_bytes((const uint8_t *)in);                                             \
        uint8_t flags[TU_WORD_PIXELS] = {0};                                                       \
        for (int64_t i = 0; i < count; i++)                                                        \
            flags[i] = (in[i] & counted) != 0;                                                     \
        return word_of_bytes(flags);                                                               \
    }                                                                                              \
    static void pack_##type(const type *in, bool is_float, uint64_t *bits, int64_t count)          \
    {                                                                                              \
        const type counted = (type)((type)UINT64_MAX >> is_float);                                 \
        for (; count >= TU_WORD_PIXELS; count -= TU_WORD_PIXELS, in += TU_WORD_PIXELS)             \
            *bits++ = word_of_##type(in, counted, TU_WORD_PIXELS);                                 \
        if (count > 0)                                                                             \
            *bits = word_of_##type(in, counted, count);                                            \
    }

DEFINE_PACK(uint8_t)
DEFINE_PACK(uint16_t)
DEFINE_PACK(uint32_t)
DEFINE_PACK(uint64_t)

static void pack(tu_dtype dtype, const void *in, uint64_t *bits, int64_t count)
{
    const size_t size = tu_dtype_size(dtype);
    if (size == 1)
        pack_uint8_t(in, false, bits, count);
    else if (size == 2)
        pack_uint16_t(in, tu_is_float(dtype), bits, count);
    else if (size == 4)
        pack_uint32_t(in, tu_is_float(dtype), bits, count);
    else
        pack_uint64_t(in, tu_is_float(dtype), bits, count);
}

static void count_starts(const uint64_t *starts, int32_t *before, int64_t words)
{
    for (int64_t i = 0; i < words; i++)
        before[i] = __builtin_popcountll(starts[i]);
}

/* Rem's method: it climbs both trees at once, and hangs what it passes under the earlier one. */
TU_INLINE void join(int32_t *parents, int32_t a, int32_t b)
{
    int32_t above_a = parents[a];
    int32_t above_b = parents[b];
    while (above_a != above_b) {
        const int32_t mask = -(above_a < above_b);
        const int32_t climber = a ^ ((a ^ b) & mask);
        const int32_t later = above_a ^ ((above_a ^ above_b) & mask);
        b ^= a ^ climber;
        above_b ^= above_a ^ later;
        parents[climber] = above_b;
        a = later;
        above_a = parents[a];
    }
}

/* Of two runs that touch, one starts within the other, or diagonally just behind it. */
TU_INLINE void link_rows(const tu_run_map *map, int64_t row, const tu_row_link *link)
{
    const int64_t words = map->words;
    const uint64_t *bits = map->bits;
    const uint64_t *starts = map->starts;
    const uint64_t diagonal = -(uint64_t)link->is_diagonal;
    const uint64_t has_detour = -(uint64_t)(link->detour[0] != 0);
    uint64_t last_own = 0;
    uint64_t last_other = 0;
    for (int64_t own = row * words; own < (row + 1) * words; own++) {
        const int64_t other = own - link->back * words;
        const uint64_t near_own = bits[own] | ((bits[own] << 1 | last_own >> 63) & diagonal);
        const uint64_t near_other =
            bits[other] | ((bits[other] << 1 | last_other >> 63) & diagonal);
        const uint64_t known =
            bits[own - link->detour[0] * words] & bits[own - link->detour[1] * words] & has_detour;
        last_own = bits[own];
        last_other = bits[other];
        uint64_t meetings = ((starts[own] & near_other) | (starts[other] & near_own)) & ~known;
        const int32_t first_own = map->before[own];
        const int32_t first_other = map->before[other];
        for (; meetings; meetings &= meetings - 1) {
            const uint64_t so_far = meetings ^ (meetings - 1);
            join(map->labels, first_own + __builtin_popcountll(starts[own] & so_far),
                 first_other + __builtin_popcountll(starts[other] & so_far));
        }
    }
}

static void link_row(const tu_run_map *map, int64_t row, const tu_row_link *links, int count)
{
    for (int i = 0; i < count; i++)
        link_rows(map, row, &links[i]);
}

/* `labels` points to that of the last run before the word. */
TU_INLINE void paint_singly(uint64_t bits, uint64_t starts, const int32_t *labels, int32_t *out,
                            int64_t count)
{
    for (int64_t i = 0; i < count; i++, bits >>= 1, starts >>= 1) {
        labels += starts & 1;
        out[i] = *labels & -(int32_t)(bits & 1);
    }
}

TU_INLINE void paint_word(uint64_t bits, uint64_t starts, const int32_t *labels, int32_t *out)
{
#ifdef __AVX2__
    const __m256i lanes = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    for (int i = 0; i < TU_WORD_PIXELS; i += 8, bits >>= 8, starts >>= 8) {
        /* A byte for each pixel counts the runs that start after the first pixel and up to it. */
        const uint64_t spread = (starts & 0xFE) * each_byte & 0x8040201008040201;
        const uint64_t counts = ((spread + 0x7F * each_byte) >> 7 & each_byte) * each_byte;
        labels += starts & 1;
        const __m256i chosen =
            _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)labels),
                                        _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)counts)));
        const __m256i is_set = _mm256_cmpeq_epi32(_mm256_set1_epi32((int32_t)bits) & lanes, lanes);
        _mm256_storeu_si256((void *)(out + i), chosen & is_set);
        labels += counts >> 56;
    }
#else
    paint_singly(bits, starts, labels, out, TU_WORD_PIXELS);
#endif
}

static void paint(const tu_run_map *map, int64_t row, int32_t *out)
{
    int64_t word = row * map->words;
    for (int64_t x = 0; x < map->width; x += TU_WORD_PIXELS, word++) {
        const int32_t *labels = map->labels + map->before[word];
        if (map->width - x < TU_WORD_PIXELS)
            paint_singly(map->bits[word], map->starts[word], labels, out + x, map->width - x);
        else if (map->bits[word])
            paint_word(map->bits[word], map->starts[word], labels, out + x);
        else
            memset(out + x, 0, TU_WORD_PIXELS * sizeof *out);
    }
}

TU_KERNEL_TABLE(label) = {pack, count_starts, link_row, paint};
