/* Pooling of tiles in one float type, with a vector of channels at a time held in a register. A
 * last vector that would be short overlaps the one before it. */

TU_INLINE void TYPED(pool_tile)(bool is_mean, const tu_pool_tiles *row, int64_t in, int64_t out)
{
    const REAL *x = (const REAL *)row->inputs + in;
    VECTOR total = TYPED(load)(x);
    VECTOR winner = TYPED(splat)(0);
    VECTOR number = winner;
    for (int64_t tap = 1; tap < row->taps; tap++) {
        const VECTOR next = TYPED(load)(x + row->offsets[tap]);
        const MASK stays = (next <= total) | ~(total <= INFINITY);
        number += 1;
        winner = TYPED(select)(stays, winner, number);
        total = is_mean ? total + next : TYPED(select)(stays, total, next);
    }
    TYPED(store)((REAL *)row->outputs + out, is_mean ? total / (REAL)row->taps : total);
    if (!is_mean && row->winners)
        TYPED(store)((REAL *)row->winners + out, winner);
}

TU_INLINE void TYPED(share_out)(bool is_mean, const tu_pool_tiles *row, int64_t in, int64_t out)
{
    const VECTOR zero = TYPED(splat)(0);
    const VECTOR dy = TYPED(load)((const REAL *)row->outputs + out);
    const VECTOR winner = is_mean ? zero : TYPED(load)((const REAL *)row->winners + out);
    VECTOR number = zero;
    for (int64_t tap = 0; tap < row->taps; tap++, number += 1) {
        const VECTOR share =
            is_mean ? dy / (REAL)row->taps : TYPED(select)(winner == number, dy, zero);
        TYPED(store)((REAL *)row->inputs + in + row->offsets[tap], share);
    }
}

TU_INLINE void TYPED(each_tile)(bool is_mean, bool goes_back, tu_pool_tiles row)
{
    for (int64_t tile = 0; tile < row.tiles; tile++) {
        for (int64_t next = 0; next < row.channels; next += LANES) {
            const int64_t channel = tu_min(next, row.channels - LANES);
            const int64_t in = tile * row.step + channel;
            const int64_t out = tile * row.channels + channel;
            if (goes_back)
                TYPED(share_out)(is_mean, &row, in, out);
            else
                TYPED(pool_tile)(is_mean, &row, in, out);
        }
    }
}

static void TYPED(tiles)(const tu_pool_tiles *row)
{
    if (row->is_mean && row->goes_back)
        TYPED(each_tile)(true, true, *row);
    else if (row->is_mean)
        TYPED(each_tile)(true, false, *row);
    else if (row->goes_back)
        TYPED(each_tile)(false, true, *row);
    else
        TYPED(each_tile)(false, false, *row);
}

#undef MASK
#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED
