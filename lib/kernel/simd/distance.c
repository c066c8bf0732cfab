#include "kernel/distance.h"

#include <math.h>

#include "kernel/simd/vector.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum {
    LINES = TU_DISTANCE_LINES,
    VECTORS = LINES / F32_LANES,
    STEPS_AT_ONCE = 4,
    FAIR_REACH = 96, /* A search that goes so far costs as much as the envelope. */
    ROWS_AHEAD = 12,
};

TU_INLINE vf32 lesser(vf32 a, vf32 b)
{
#if defined __AVX512F__
    return _mm512_min_ps(a, b);
#elif defined __AVX2__ && TU_VECTOR_BYTES == 32
    return _mm256_min_ps(a, b);
#elif defined __SSE2__ && TU_VECTOR_BYTES == 16
    return _mm_min_ps(a, b);
#else
    return select_f32(a < b, a, b);
#endif
}

TU_INLINE bool has_any(vi32 mask)
{
#if defined __AVX512F__
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined __AVX2__ && TU_VECTOR_BYTES == 32
    return _mm256_movemask_ps((vf32)mask);
#else
    int32_t any = 0;
    for (int i = 0; i < F32_LANES; i++)
        any |= mask[i];
    return any;
#endif
}

/* Along rows */

/* The position of each lane's highest bit, as a float's exponent tells it. */
TU_INLINE vi32 highest_bit(vi32 bits)
{
    return ((vi32) __builtin_convertvector(bits, vf32) >> 23) - 127;
}

/* The clear bits among a vector's pixels. Those past the row's end do not count. */
TU_INLINE int32_t zeros_at(const uint64_t *bits, int64_t x, int64_t count)
{
    return (int32_t)(~bits[x >> 6] >> (x & 63) & ((1U << count) - 1));
}

/* `beyond` is the distance from the vector's first pixel back to a zero, and becomes the next's. */
TU_INLINE vf32 from_left(int32_t zeros, vi32 lane, vi32 up_to_lane, double *beyond)
{
    const vi32 seen = zeros & up_to_lane;
    const vf32 found =
        select_f32(seen != 0, __builtin_convertvector(lane - highest_bit(seen), vf32),
                   __builtin_convertvector(lane, vf32) + (float)*beyond);
    *beyond = zeros ? F32_LANES - 31 + __builtin_clz((unsigned)zeros) : *beyond + F32_LANES;
    return found;
}

/* Here it is the distance on from the pixel behind the vector. */
TU_INLINE vf32 from_right(int32_t zeros, vi32 lane, vi32 from_lane, double *beyond)
{
    const vi32 seen = zeros & from_lane;
    const vf32 found =
        select_f32(seen != 0, __builtin_convertvector(highest_bit(seen & -seen) - lane, vf32),
                   __builtin_convertvector(F32_LANES - lane, vf32) + (float)*beyond);
    *beyond = zeros ? __builtin_ctz((unsigned)zeros) : *beyond + F32_LANES;
    return found;
}

TU_INLINE vf32 row_result(vf32 pixels, float step, float scale)
{
    const vf32 distance = pixels * step;
    return distance * (scale > 0 ? splat_f32(scale) : distance);
}

static void along_row(const uint64_t *bits, int64_t width, float step, float scale, float *out)
{
    vi32 lane;
    for (int i = 0; i < F32_LANES; i++)
        lane[i] = i;
    const vi32 up_to_lane = (2 << lane) - 1;
    const vi32 from_lane = ~(up_to_lane >> 1);
    const int64_t rest = width % F32_LANES;
    const int64_t whole = width - rest;
    double left = INFINITY;
    double right = INFINITY;
    for (int64_t x = 0; x < whole; x += F32_LANES)
        store_f32(out + x, from_left(zeros_at(bits, x, F32_LANES), lane, up_to_lane, &left));
    if (rest > 0) {
        const int32_t zeros = zeros_at(bits, whole, rest);
        const vf32 pixels = lesser(from_left(zeros, lane, up_to_lane, &left),
                                   from_right(zeros, lane, from_lane, &right));
        store_first_f32(out + whole, row_result(pixels, step, scale), rest);
    }
    for (int64_t x = whole - F32_LANES; x >= 0; x -= F32_LANES) {
        const vf32 pixels = from_right(zeros_at(bits, x, F32_LANES), lane, from_lane, &right);
        store_f32(out + x, row_result(lesser(pixels, load_f32(out + x)), step, scale));
    }
}

/* Across rows. The lines are copied to a tile, between margins of Inf. */

TU_INLINE void fetch_row(const tu_distance_pass *pass, const float *row)
{
    const int64_t ahead = ROWS_AHEAD * pass->stride * (int64_t)sizeof *row;
    fetch_near(row, ahead);
    fetch_near(row + LINES / 2, ahead);
}

static float *load_tile(const tu_distance_pass *pass, const float *values, int64_t lines)
{
    const int64_t margin =
        (pass->length + STEPS_AT_ONCE < TU_DISTANCE_REACH ? pass->length + STEPS_AT_ONCE
                                                          : TU_DISTANCE_REACH) *
        LINES;
    float *tile = pass->tile + margin;
    for (int64_t i = 0; i < margin; i++)
        pass->tile[i] = tile[pass->length * LINES + i] = INFINITY;
    for (int64_t y = 0; y < pass->length; y++) {
        const float *row = values + y * pass->stride;
        if (lines == LINES) {
            fetch_row(pass, row);
            TU_UNROLL
            for (int64_t v = 0; v < VECTORS; v++)
                store_f32(tile + y * LINES + v * F32_LANES, load_f32(row + v * F32_LANES));
        } else {
            memset(tile + y * LINES, 0, LINES * sizeof *tile);
            memcpy(tile + y * LINES, row, (size_t)lines * sizeof *tile);
        }
    }
    return tile;
}

TU_INLINE void store_row(const tu_distance_pass *pass, const float *restrict squares,
                         float *restrict row, int64_t lines)
{
    const float scale = pass->scale;
    if (lines == LINES)
        fetch_row(pass, row);
    if (scale > 0) {
        for (int64_t i = 0; i < lines; i++)
            row[i] = sqrtf(squares[i]) * scale;
    } else {
        for (int64_t i = 0; i < lines; i++)
            row[i] = squares[i];
    }
}

TU_INLINE void put_row(const tu_distance_pass *pass, const float *squares, float *row,
                       int64_t lines)
{
    if (lines == LINES)
        store_row(pass, squares, row, LINES);
    else
        store_row(pass, squares, row, lines);
}

/* Tries rows ever further off, until the way to them alone is longer than the best. Returns how
 * far it went; more than TU_DISTANCE_REACH if it gave up. */
TU_INLINE int64_t search_row(const float *row, const float *costs, int64_t farthest, float *out)
{
    vf32 best[VECTORS];
    TU_UNROLL
    for (int64_t v = 0; v < VECTORS; v++)
        best[v] = load_f32(row + v * F32_LANES);
    int64_t next = 1;
    for (; next <= farthest; next += STEPS_AT_ONCE) {
        vi32 may_gain = {0};
        TU_UNROLL
        for (int64_t v = 0; v < VECTORS; v++)
            may_gain |= best[v] > costs[next];
        if (!has_any(may_gain))
            break;
        if (next > TU_DISTANCE_REACH)
            return next;
        TU_UNROLL
        for (int64_t k = next; k < next + STEPS_AT_ONCE; k++) {
            TU_UNROLL
            for (int64_t v = 0; v < VECTORS; v++) {
                const float *at = row + v * F32_LANES;
                best[v] = lesser(
                    best[v], lesser(load_f32(at - k * LINES), load_f32(at + k * LINES)) + costs[k]);
            }
        }
    }
    TU_UNROLL
    for (int64_t v = 0; v < VECTORS; v++)
        store_f32(out + v * F32_LANES, best[v]);
    return next - 1;
}

/* Quick where zeros are near, as they mostly are. Returns the number of rows that it has done. */
static int64_t search(const tu_distance_pass *pass, const float *tile, float *values, int64_t lines)
{
    float costs[TU_DISTANCE_REACH + 2];
    for (int k = 0; k < TU_DISTANCE_REACH + 2; k++)
        costs[k] = (float)(k * k) * (pass->step * pass->step);
    int64_t credit = (int64_t)TU_DISTANCE_REACH * 32;
    for (int64_t y = 0; y < pass->length; y++) {
        float squares[LINES];
        const int64_t below = pass->length - 1 - y;
        const int64_t reach = search_row(tile + y * LINES, costs, y > below ? y : below, squares);
        credit += FAIR_REACH - reach;
        if (reach > TU_DISTANCE_REACH || credit < 0)
            return y;
        put_row(pass, squares, values + y * pass->stride, lines);
    }
    return pass->length;
}

/* The lower envelope of a line's parabolas, after Felzenszwalb and Huttenlocher. It is the lower
 * hull of their keys, which needs no division. Returns their number. */
static int64_t find_envelope(const tu_distance_pass *pass, const float *line)
{
    const double per_cost = 1 / (double)(pass->step * pass->step);
    tu_parabola *hull = pass->envelope;
    int64_t count = 0;
    for (int32_t y = 0; y < pass->length; y++) {
        const float least = line[(int64_t)y * LINES];
        if (least == INFINITY)
            continue;
        const double key = least * per_cost + (double)y * y;
        for (; count >= 2; count--) {
            const tu_parabola *top = &hull[count - 1];
            if ((key - top->key) * (top->at - top[-1].at) >
                (top->key - top[-1].key) * (y - top->at))
                break;
        }
        hull[count++] = (tu_parabola){key, least, y};
    }
    return count;
}

/* In time that does not depend on the distances. */
static void lower_to_envelope(const tu_distance_pass *pass, float *line, int64_t first)
{
    const float cost = pass->step * pass->step;
    const tu_parabola *own = pass->envelope;
    const tu_parabola *end = own + find_envelope(pass, line);
    for (int64_t y = first; own < end && y < pass->length; y++) {
        while (own + 1 < end && own[1].key - own->key <= (double)(2 * y * (own[1].at - own->at)))
            own++;
        const float offset = (float)(y - own->at);
        line[y * LINES] = own->least + offset * offset * cost;
    }
}

static void across(const tu_distance_pass *pass, float *values, int64_t lines)
{
    float *tile = load_tile(pass, values, lines);
    const int64_t done = search(pass, tile, values, lines);
    for (int64_t line = 0; done < pass->length && line < lines; line++)
        lower_to_envelope(pass, tile + line, done);
    for (int64_t y = done; y < pass->length; y++)
        put_row(pass, tile + y * LINES, values + y * pass->stride, lines);
}

TU_KERNEL_TABLE(distance) = {along_row, across};
