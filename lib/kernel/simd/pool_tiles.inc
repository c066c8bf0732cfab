/* Pooling of tiles in one float type, with a vector of channels at a time held in a register. A
 * last vector that would be short overlaps the one before it. */

TU_INLINE VECTOR TYPED(pooled)(bool is_mean, const tu_pool_tiles *row, const REAL *x)
{
    VECTOR total = TYPED(load)(x);
    for (int64_t tap = 1; tap < row->taps; tap++) {
        const VECTOR next = TYPED(load)(x + row->offsets[tap]);
        total = is_mean ? total + next : TYPED(select)((next > total) | IS_NAN(next), next, total);
    }
    return is_mean ? total / (REAL)row->taps : total;
}

TU_INLINE void TYPED(share_out)(bool is_mean, const tu_pool_tiles *row, const REAL *x, VECTOR y,
                                VECTOR dy, REAL *dx)
{
    VECTOR pending = is_mean ? dy / (REAL)row->taps : dy;
    for (int64_t tap = 0; tap < row->taps; tap++) {
        VECTOR share = pending;
        if (!is_mean) {
            const VECTOR value = TYPED(load)(x + row->offsets[tap]);
            share = TYPED(select)((value == y) | IS_NAN(value), pending, TYPED(splat)(0));
            pending = TYPED(select)((value == y) | IS_NAN(value), TYPED(splat)(0), pending);
        }
        TYPED(store)(dx + row->offsets[tap], share);
    }
}

TU_INLINE void TYPED(each_tile)(bool is_mean, bool back, tu_pool_tiles row)
{
    for (int64_t tile = 0; tile < row.tiles; tile++) {
        for (int64_t channel = 0; channel < row.channels; channel += LANES) {
            const int64_t in = tile * row.step + tu_min(channel, row.channels - LANES);
            const int64_t out = tile * row.channels + tu_min(channel, row.channels - LANES);
            const REAL *x = (const REAL *)row.x + in;
            REAL *y = (REAL *)row.y + out;
            if (back)
                TYPED(share_out)
            (is_mean, &row, x, TYPED(load)(y), TYPED(load)((const REAL *)row.dy + out),
             (REAL *)row.dx + in);
            else TYPED(store)(y, TYPED(pooled)(is_mean, &row, x));
        }
    }
}

static void TYPED(tiles)(const tu_pool_tiles *row, bool is_mean)
{
    if (is_mean && row->dx)
        TYPED(each_tile)(true, true, *row);
    else if (is_mean)
        TYPED(each_tile)(true, false, *row);
    else if (row->dx)
        TYPED(each_tile)(false, true, *row);
    else
        TYPED(each_tile)(false, false, *row);
}

#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED
