/* The tu_row_fold named FOLD, which joins two vectors by COMBINE. */

TU_INLINE void JOINED(FOLD, _at)(const void *const *rows, int64_t row_count, int64_t at, int width,
                                 VECTOR *folded)
{
    TU_UNROLL
    for (int v = 0; v < width; v++)
        folded[v] = TYPED(load)((const ITEM *)rows[0] + at + v * LANES);
    for (int64_t row = 1; row < row_count; row++) {
        const ITEM *from = (const ITEM *)rows[row] + at;
        TU_UNROLL
        for (int v = 0; v < width; v++)
            folded[v] = COMBINE(folded[v], TYPED(load)(from + v * LANES));
    }
}

static void FOLD(const void *const *rows, int64_t row_count, void *out, int64_t count)
{
    ITEM *to = out;
    VECTOR last;
    if (count < LANES) {
        last = TYPED(load_first)(rows[0], count);
        for (int64_t row = 1; row < row_count; row++)
            last = COMBINE(last, TYPED(load_first)(rows[row], count));
        TYPED(store_first)(to, last, count);
        return;
    }
    /* The last vector may overlap the others, so it is read before they are written. */
    JOINED(FOLD, _at)(rows, row_count, count - LANES, 1, &last);
    VECTOR folded[ABREAST];
    int64_t at = 0;
    for (; at + ABREAST * LANES <= count; at += ABREAST * LANES) {
        JOINED(FOLD, _at)(rows, row_count, at, ABREAST, folded);
        TU_UNROLL
        for (int v = 0; v < ABREAST; v++)
            TYPED(store)(to + at + v * LANES, folded[v]);
    }
    for (; at + LANES < count; at += LANES) {
        JOINED(FOLD, _at)(rows, row_count, at, 1, folded);
        TYPED(store)(to + at, folded[0]);
    }
    TYPED(store)(to + count - LANES, last);
}

#undef FOLD
#undef COMBINE
