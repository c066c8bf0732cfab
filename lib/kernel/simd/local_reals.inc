/* The linear kernels for one type of ITEM. Every path adds an element's terms in the same order,
 * so its bits do not depend on where in a row it lies. */

#define FOLD TYPED(sum)
#define COMBINE(a, b) ((a) + (b))
#include "kernel/simd/local_fold.inc"

/* Adds one row of input, the tap `tap` of output 0, to the outputs from `first` to before `end`. */
TU_INLINE void TYPED(spread)(const void *row, int64_t at, const ITEM *tap, int first, int end,
                             int width, VECTOR sums[][ABREAST])
{
    VECTOR values[ABREAST];
    fetch_near((const ITEM *)row + at, AHEAD);
    TU_UNROLL
    for (int v = 0; v < width; v++)
        values[v] = TYPED(load)((const ITEM *)row + at + v * LANES);
    TU_UNROLL
    for (int out = first; out < end; out++) {
        const VECTOR weight = TYPED(splat)(tap[-out]);
        TU_UNROLL
        for (int v = 0; v < width; v++)
            sums[out][v] += weight * values[v];
    }
}

/* No weight of zero pads the ends, as it would spread a NaN. */
TU_INLINE void TYPED(weigh_block)(const void *const *rows, const ITEM *weights, int64_t taps,
                                  void *const *outs, int64_t at, int height, int width)
{
    VECTOR sums[TU_ROWS_WEIGHED][ABREAST] = {0};
    TU_UNROLL
    for (int row = 0; row < height - 1; row++)
        TYPED(spread)(rows[row], at, weights + row, 0, row + 1, width, sums);
    for (int64_t row = height - 1; row < taps; row++) {
        const ITEM *tap = weights + row;
        TU_OPAQUE(tap);
        TYPED(spread)(rows[row], at, tap, 0, height, width, sums);
    }
    TU_UNROLL
    for (int past = 0; past < height - 1; past++)
        TYPED(spread)(rows[taps + past], at, weights + taps + past, past + 1, height, width, sums);
    TU_UNROLL
    for (int out = 0; out < height; out++) {
        TU_UNROLL
        for (int v = 0; v < width; v++)
            TYPED(store)((ITEM *)outs[out] + at + v * LANES, sums[out][v]);
    }
}

TU_INLINE void TYPED(weigh_strip)(const void *const *rows, const ITEM *weights, int64_t taps,
                                  void *const *outs, int64_t count, int height, int width)
{
    for (int64_t at = 0; at < count; at += width * LANES) {
        const int64_t last = count - width * LANES;
        TYPED(weigh_block)(rows, weights, taps, outs, at < last ? at : last, height, width);
    }
}

static void TYPED(weigh_short_row)(const void *const *rows, const ITEM *weights, int64_t taps,
                                   ITEM *out, int64_t count)
{
    if (count >= LANES) {
        TYPED(weigh_strip)(rows, weights, taps, (void *[]){out}, count, 1, 1);
        return;
    }
    VECTOR sum = {0};
    for (int64_t tap = 0; tap < taps; tap++)
        sum += TYPED(splat)(weights[tap]) * TYPED(load_first)(rows[tap], count);
    TYPED(store_first)(out, sum, count);
}

static void TYPED(weigh_rows)(const void *const *rows, const void *weights, int64_t taps,
                              void *const *outs, int64_t out_count, int64_t count)
{
    int64_t out = 0;
    if (taps >= TU_ROWS_WEIGHED - 1 && count >= 2 * LANES) {
        for (; out + TU_ROWS_WEIGHED <= out_count; out += TU_ROWS_WEIGHED)
            TYPED(weigh_strip)(rows + out, weights, taps, outs + out, count, TU_ROWS_WEIGHED, 2);
    }
    for (; out < out_count; out++) {
        if (count >= ABREAST * LANES)
            TYPED(weigh_strip)(rows + out, weights, taps, outs + out, count, 1, ABREAST);
        else
            TYPED(weigh_short_row)(rows + out, weights, taps, outs[out], count);
    }
}

TU_INLINE void TYPED(weigh_run)(const ITEM *from, int64_t step, const ITEM *weights, int64_t taps,
                                ITEM *to, int width)
{
    VECTOR sums[2 * ABREAST] = {0};
    for (int64_t tap = 0; tap < taps; tap++, from += step) {
        const VECTOR weight = TYPED(splat)(weights[tap]);
        TU_UNROLL
        for (int v = 0; v < width; v++)
            sums[v] += weight * TYPED(load)(from + v * LANES);
    }
    TU_UNROLL
    for (int v = 0; v < width; v++)
        TYPED(store)(to + v * LANES, sums[v]);
}

static void TYPED(weigh_line)(const void *line, int64_t step, const void *weights, int64_t taps,
                              void *out, int64_t count)
{
    const ITEM *from = line;
    ITEM *to = out;
    if (count < LANES) {
        VECTOR sum = {0};
        for (int64_t tap = 0; tap < taps; tap++)
            sum += TYPED(splat)(((const ITEM *)weights)[tap]) *
                   TYPED(load_first)(from + tap * step, count);
        TYPED(store_first)(to, sum, count);
        return;
    }
    int64_t at = 0;
    for (; at + 2 * ABREAST * LANES <= count; at += 2 * ABREAST * LANES)
        TYPED(weigh_run)(from + at, step, weights, taps, to + at, 2 * ABREAST);
    for (; at + 2 * LANES <= count; at += 2 * LANES)
        TYPED(weigh_run)(from + at, step, weights, taps, to + at, 2);
    for (; at < count; at += LANES) {
        const int64_t inside = at + LANES <= count ? at : count - LANES;
        TYPED(weigh_run)(from + inside, step, weights, taps, to + inside, 1);
    }
}

static void TYPED(divide)(void *values, double divisor, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        ((ITEM *)values)[i] /= (ITEM)divisor;
}

static const tu_local_reals TYPED(reals) = {TYPED(weigh_rows), TYPED(weigh_line), TYPED(sum),
                                            TYPED(divide)};

#undef ITEM
#undef SUFFIX
