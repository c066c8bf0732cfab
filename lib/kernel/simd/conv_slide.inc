/* Sums within each channel. A block of rows slides along a run of taps, so that a vector of input
 * is loaded once for all of them. A last block that would be short overlaps the one before it. */

/* The form of a block, which must be constant. */
typedef struct {
    int rows;
    int vectors;
    bool may_be_short; /* Whether there may be fewer columns than lanes. */
} slide_block;

TU_INLINE void add_run(const tu_conv_slide *s, slide_block block, const real *a, const real *b,
                       int length, vec *sums)
{
    vec weights[TU_LONGEST_RUN];
    TU_UNROLL
    for (int t = 0; t < length; t++, b += s->tap_step * s->b_row)
        weights[t] = splat(*b);
    TU_UNROLL
    for (int row = 0; row < block.rows + length - 1; row++, a += s->a_row) {
        TU_OPAQUE(a);
        TU_UNROLL
        for (int v = 0; v < block.vectors; v++) {
            const vec values = load(a + v * LANES);
            TU_UNROLL
            for (int t = 0; t < length; t++) {
                if (row >= t && row - t < block.rows)
                    sums[(row - t) * block.vectors + v] += values * weights[t];
            }
        }
    }
}

TU_INLINE void slide_at(const tu_conv_slide *s, slide_block block, int64_t row, int64_t column)
{
    vec sums[LANEWISE_SUMS];
    TU_UNROLL
    for (int i = 0; i < block.rows * block.vectors; i++)
        sums[i] =
            s->bias ? load((const real *)s->bias + column + i % block.vectors * LANES) : splat(0);
    const real *a = (const real *)s->a + row * s->a_row + column;
    const real *b = s->b;
    const tu_tap_run *run = s->runs;
    const tu_tap_run *end = run + s->run_count;
    TU_UNROLL
    for (int length = TU_LONGEST_RUN; length > 0; length--) {
        for (; run < end && run->length == length; run++)
            add_run(s, block, a + s->a_taps[run->tap], b + run->tap * s->b_row, length, sums);
    }
    real *c = (real *)s->c + row * s->c_row + column;
    TU_UNROLL
    for (int r = 0; r < block.rows; r++, c += s->c_row) {
        TU_OPAQUE(c);
        TU_UNROLL
        for (int v = 0; v < block.vectors; v++)
            put(c + v * LANES, sums[r * block.vectors + v], block.may_be_short ? s->columns : LANES,
                false);
    }
}

/* Does it all in such blocks, if one fits. */
TU_INLINE bool slide_in(const tu_conv_slide *s, slide_block block)
{
    const int64_t last_row = s->rows - block.rows;
    const int64_t last_column = s->columns - block.vectors * LANES;
    if (last_row < 0 || (last_column < 0 && !block.may_be_short))
        return false;
    for (int64_t row = 0; row < s->rows; row += block.rows) {
        for (int64_t column = 0; column < s->columns; column += block.vectors * LANES)
            slide_at(s, block, tu_min(row, last_row), tu_max(tu_min(column, last_column), 0));
    }
    return true;
}

static void slide(const tu_conv_slide *work)
{
    /* A copy, which no store can be taken to change. */
    const tu_conv_slide s = *work;
    (void)(slide_in(&s, (slide_block){4, 2}) || slide_in(&s, (slide_block){1, 8}) ||
           slide_in(&s, (slide_block){4, 1, true}) || slide_in(&s, (slide_block){1, 1, true}));
}
