/* As conv_slide.inc, with a weight for each lane, and the input wherever its pixels lie. */

TU_INLINE void add_pixels(const real *const *pixels, int64_t column, const real *b, int length,
                          int rows, vec *sums)
{
    vec weights[TU_LONGEST_RUN];
    TU_UNROLL
    for (int t = 0; t < length; t++)
        weights[t] = load(b + t * LANES);
    TU_UNROLL
    for (int row = 0; row < rows + length - 1; row++) {
        const vec values = load(pixels[row] + column);
        TU_UNROLL
        for (int t = 0; t < length; t++) {
            if (row >= t && row - t < rows)
                sums[row - t] += values * weights[t];
        }
    }
}

/* The form of a block, which must be constant. */
typedef struct {
    int rows;
    int shortest; /* Of the runs. */
    int longest;
    bool may_be_short; /* Whether there may be fewer columns than lanes. */
} depthwise_form;

/* Returns the weights of the next vector of columns. */
TU_INLINE const real *depthwise_block(const tu_conv_depthwise *d, depthwise_form form, int64_t row,
                                      int64_t column, const real *b)
{
    const real *const *pixels = (const real *const *)d->pixels + row;
    const int64_t *run = d->runs;
    vec sums[LANEWISE_SUMS];
    TU_UNROLL
    for (int r = 0; r < form.rows; r++)
        sums[r] = d->bias ? load((const real *)d->bias + column) : splat(0);
    TU_UNROLL
    for (int length = form.longest; length >= form.shortest; length--) {
        for (; run < d->run_ends[length - 1]; run++, b += length * LANES)
            add_pixels(pixels + *run, column, b, length, form.rows, sums);
    }
    if (d->epilogue)
        activate(d->epilogue, sums, form.rows);
    real *c = (real *)d->c + row * d->c_row + column;
    TU_UNROLL
    for (int r = 0; r < form.rows; r++, c += d->c_row) {
        TU_OPAQUE(c);
        put(c, sums[r], form.may_be_short ? d->columns : LANES, false);
    }
    return b;
}

TU_INLINE void depthwise_in(const tu_conv_depthwise *d, depthwise_form form)
{
    const int64_t last_row = d->rows - form.rows;
    const int64_t last_column = tu_max(d->columns - LANES, 0);
    const int64_t blocks = tu_ceil_div(d->rows, form.rows) * tu_ceil_div(d->columns, LANES);
    const uintptr_t share = (uintptr_t)tu_ceil_div(d->upcoming_bytes, blocks);
    uintptr_t ahead = d->upcoming;
    for (int64_t row = 0; row < d->rows; row += form.rows) {
        const real *b = d->b;
        for (int64_t column = 0; column < d->columns; column += LANES, ahead += share) {
            for (uintptr_t line = 0; line < share; line += 64)
                fetch_far(ahead + line);
            b = depthwise_block(d, form, tu_min(row, last_row), tu_min(column, last_column), b);
        }
    }
}

/* Short runs leave little room for looking at lengths that do not occur. */
TU_INLINE void depthwise_by_runs(const tu_conv_depthwise *d, int rows)
{
    if (d->run_ends[3] > d->runs)
        depthwise_in(d, (depthwise_form){rows, 1, TU_LONGEST_RUN});
    else if (d->run_ends[2] == d->run_ends[0])
        depthwise_in(d, (depthwise_form){rows, 3, 3});
    else
        depthwise_in(d, (depthwise_form){rows, 1, 3});
}

static void depthwise(const tu_conv_depthwise *work)
{
    /* A copy, which no store can be taken to change. */
    const tu_conv_depthwise d = *work;
    if (d.rows < 4)
        depthwise_in(&d, (depthwise_form){1, 1, TU_LONGEST_RUN, true});
    else if (d.rows < 7 || d.columns < LANES)
        depthwise_in(&d, (depthwise_form){4, 1, TU_LONGEST_RUN, true});
    else if (tu_ceil_div(d.rows, 7) == tu_ceil_div(d.rows, 8))
        depthwise_by_runs(&d, 7);
    else
        depthwise_by_runs(&d, 8);
}
