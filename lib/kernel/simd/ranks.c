#include "kernel/ranks.h"

#include "core/util.h"
#include "kernel/simd/vector.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { I16_LANES = TU_VECTOR_BYTES / 2 };

typedef int16_t vi16 __attribute__((vector_size(TU_VECTOR_BYTES)));
TU_VECTOR_FUNCTIONS(i16, int16_t)

/* Counting bytes */

enum { DIGITS = 16, PARTS = DIGITS > I16_LANES ? DIGITS / I16_LANES : 1 };

typedef uint16_t vcounts __attribute__((vector_size(sizeof(tu_digit_counts) / PARTS), may_alias));

typedef struct {
    vcounts part[PARTS];
} __attribute__((may_alias)) tally;

TU_INLINE void add_to(void *sum, const void *more)
{
    for (int i = 0; i < PARTS; i++)
        ((tally *)sum)->part[i] += ((const tally *)more)->part[i];
}

TU_INLINE void take_from(void *sum, const void *less)
{
    for (int i = 0; i < PARTS; i++)
        ((tally *)sum)->part[i] -= ((const tally *)less)->part[i];
}

/* The digit that has this rank. */
TU_INLINE int digit_of(const tally *counts, int32_t rank)
{
#ifdef __AVX2__
    if (PARTS == 1) {
        const vcounts is_below = (vcounts)(counts->part[0] <= (uint16_t)rank);
        __m256i lanes = {0};
        memcpy(&lanes, &is_below, sizeof is_below);
        return __builtin_popcount((unsigned)_mm256_movemask_epi8(lanes)) / 2;
    }
#endif
    int digit = 0;
    for (int i = 0; i < DIGITS; i++)
        digit += counts->part[i / (DIGITS / PARTS)][i % (DIGITS / PARTS)] <= rank;
    return digit;
}

static void count_row(const tu_byte_columns *columns, const uint8_t *entering,
                      const uint8_t *leaving, int64_t step)
{
    const tu_byte_columns own = *columns;
    tu_digit_counts one[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++) {
        for (int i = 0; i < DIGITS; i++)
            one[digit].at_most[i] = digit <= i;
    }
    for (int64_t i = 0; i < own.count; i++) {
        const uint8_t new = entering[i * step];
        tally high = *(const tally *)&own.high[i];
        add_to(&high, &one[new / DIGITS]);
        add_to(&own.low[new / DIGITS *own.pitch + i], &one[new % DIGITS]);
        if (leaving) {
            const uint8_t old = leaving[i * step];
            take_from(&high, &one[old / DIGITS]);
            take_from(&own.low[old / DIGITS * own.pitch + i], &one[old % DIGITS]);
        }
        *(tally *)&own.high[i] = high;
    }
}

/* Brings a window's counts from the column `from` to `to`, or makes them anew if that is less. */
TU_INLINE void catch_up(tally *kept, const tu_digit_counts *columns, int64_t side, int64_t from,
                        int64_t to)
{
    tally sum = *kept;
    if (2 * (to - from) > side) {
        sum = (tally){0};
        for (int64_t i = to; i < to + side; i++)
            add_to(&sum, &columns[i]);
    } else {
        for (int64_t i = from; i < to; i++) {
            add_to(&sum, &columns[i + side]);
            take_from(&sum, &columns[i]);
        }
    }
    *kept = sum;
}

/* The counts of low digits move on only for the high digit that is needed. */
static void find_bytes(const tu_byte_columns *columns, int64_t side, int32_t rank, uint8_t *out,
                       int64_t step)
{
    const tu_byte_columns own = *columns;
    tally high = {0};
    tally low[DIGITS] = {0};
    int64_t reached[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++)
        reached[digit] = -side;
    for (int64_t i = 0; i < side - 1; i++)
        add_to(&high, &own.high[i]);
    for (int64_t i = 0; i + side <= own.count; i++) {
        add_to(&high, &own.high[i + side - 1]);
        const int digit = digit_of(&high, rank);
        uint16_t below[1 + DIGITS];
        below[0] = 0;
        memcpy(below + 1, &high, sizeof high);
        take_from(&high, &own.high[i]);
        catch_up(&low[digit], own.low + digit * own.pitch, side, reached[digit], i);
        reached[digit] = i;
        out[i * step] = (uint8_t)(digit * DIGITS + digit_of(&low[digit], rank - below[digit]));
    }
}

/* Searching sorted cells */

static void recount(const int16_t *runs, const tu_window_faces *faces, tu_rank_guesses guesses,
                    int64_t count)
{
    for (int64_t at = 0; at < count; at += I16_LANES) {
        const vi16 pivots = load_i16(guesses.pivots + at);
        for (int64_t first = 0; first < faces->count; first += INT16_MAX) {
            const int64_t end = tu_min(first + INT16_MAX, faces->count);
            vi16 gained = {0};
            vi16 lost = {0};
            for (int64_t i = first; i < end; i++) {
                gained -= pivots > load_i16(runs + at + faces->entering[i]);
                lost -= pivots > load_i16(runs + at + faces->leaving[i]);
            }
            int16_t change[I16_LANES];
            store_i16(change, gained - lost);
            for (int lane = 0; lane < I16_LANES; lane++)
                guesses.below[at + lane] += change[lane];
        }
    }
}

/* A bit for each lane of a comparison's result. */
TU_INLINE uint32_t bits_of(vi32 mask)
{
#if defined __AVX512DQ__ && TU_VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined __AVX2__ && TU_VECTOR_BYTES == 32
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
#elif defined __SSE2__ && TU_VECTOR_BYTES == 16
    return (uint32_t)_mm_movemask_ps((__m128)mask);
#else
    uint32_t bits = 0;
    for (int lane = 0; lane < F32_LANES; lane++)
        bits |= (uint32_t)mask[lane] & 1U << lane;
    return bits;
#endif
}

typedef enum { BOX, DISK, BALL } window_kind;

/* All fields are compared at once: a difference below zero takes its guard bit. */
TU_INLINE vi32 is_in_box(const tu_ranked_cells *cells, uint32_t corner, vi32 places)
{
    const int32_t guards = (int32_t)cells->guards;
    const vi32 after_first = places + (guards - (int32_t)corner);
    const vi32 before_last = (guards + (int32_t)(corner + cells->span)) - places;
    return (after_first & before_last & guards) == guards;
}

TU_INLINE vi32 is_in_ball(const tu_ranked_cells *cells, uint32_t corner, vi32 places, int first)
{
    const int32_t centre = (int32_t)(corner + cells->span / 2);
    vf32 sum = {0};
    TU_UNROLL
    for (int axis = first; axis < 3; axis++) {
        /* The fields stay where they are, and the weights make up for that. */
        const int32_t field =
            (axis == 0 ? 0 : 1 << cells->shift[axis - 1]) - (1 << cells->shift[axis]);
        const vf32 distance = __builtin_convertvector((places & field) - (centre & field), vf32);
        sum += distance * distance * cells->weights[axis];
    }
    return (sum <= 1) & is_in_box(cells, corner, places);
}

/* Which cells of a run are in the window. */
TU_INLINE uint32_t members_of(const tu_ranked_cells *cells, window_kind kind, uint32_t corner,
                              int64_t run)
{
    uint32_t members = 0;
    TU_UNROLL
    for (int at = 0; at < TU_RANK_RUN; at += F32_LANES) {
        const vi32 places = load_i32((const int32_t *)cells->places + run * TU_RANK_RUN + at);
        members |= bits_of(kind == BOX ? is_in_box(cells, corner, places)
                                       : is_in_ball(cells, corner, places, kind == DISK))
                   << at;
    }
    return members;
}

/* The position of the set bit that has so many below it. */
TU_INLINE int nth_bit(uint32_t bits, int below)
{
    int position = 0;
    TU_UNROLL
    for (int half = TU_RANK_RUN / 2; half > 0; half /= 2) {
        const int lower = __builtin_popcount(bits >> position & ((1U << half) - 1));
        const int is_higher = -(below >= lower);
        below -= lower & is_higher;
        position += half & is_higher;
    }
    return position;
}

TU_INLINE void search_in(const tu_ranked_cells *cells, window_kind kind, uint32_t corner,
                         tu_rank_guesses guesses, uint32_t *found, int64_t count)
{
    for (int64_t i = 0; i < count; i++, corner++) {
        /* One loop serves both directions, so that there is only its end to foresee. */
        const int32_t is_down = -(guesses.below[i] > cells->rank);
        int32_t to_pass = (cells->rank - guesses.below[i]) ^ is_down;
        int32_t run = guesses.pivots[i] - INT16_MIN + is_down;
        uint32_t members = members_of(cells, kind, corner, run);
        while (__builtin_popcount(members) <= to_pass) {
            to_pass -= __builtin_popcount(members);
            run += is_down | 1;
            members = members_of(cells, kind, corner, run);
        }
        const int32_t in_run = __builtin_popcount(members);
        const int32_t earlier = (to_pass ^ is_down) + (in_run & is_down);
        const int position = nth_bit(members, earlier);
        found[i] = cells->places[run * TU_RANK_RUN + position];
        const int32_t goes_on = (position >= TU_RANK_RUN / 2) & (run + 1 < cells->run_count);
        guesses.pivots[i] = (int16_t)(run + goes_on + INT16_MIN);
        guesses.below[i] = cells->rank - earlier + (in_run & -goes_on);
    }
}

static void search(const tu_ranked_cells *cells, uint32_t first_corner, tu_rank_guesses guesses,
                   uint32_t *found, int64_t count)
{
    tu_ranked_cells own = *cells;
    for (int axis = 0; axis < 2; axis++)
        own.weights[axis] /= (float)((uint64_t)1 << 2 * own.shift[axis]);
    if (!own.is_ball)
        search_in(&own, BOX, first_corner, guesses, found, count);
    else if (own.weights[0] == 0)
        search_in(&own, DISK, first_corner, guesses, found, count);
    else
        search_in(&own, BALL, first_corner, guesses, found, count);
}

TU_KERNEL_TABLE(ranks) = {count_row, find_bytes, recount, search};
