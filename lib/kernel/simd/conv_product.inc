/* Register-blocked products. A last block with too few rows repeats one, and stores it once. */

static __attribute__((noinline)) void put_first(real *to, const real *values, int64_t count,
                                                bool accumulates)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = accumulates ? to[i] + values[i] : values[i];
}

/* Stores a vector, of which `room` lanes may fit. */
TU_INLINE void put(real *to, vec value, int64_t room, bool accumulates)
{
    if (__builtin_expect(room < LANES, 0)) {
        real lanes[LANES];
        store(lanes, value);
        put_first(to, lanes, room, accumulates);
    } else {
        store(to, accumulates ? load(to) + value : value);
    }
}

TU_INLINE void find_rows(const tu_conv_product *p, int64_t row, int count, const real **a)
{
    TU_UNROLL
    for (int r = 0; r < count; r++) {
        a[r] = (const real *)p->a + p->a_rows[tu_min(row + r, p->rows - 1)];
        TU_OPAQUE(a[r]);
    }
}

TU_INLINE vec bias_at(const tu_conv_product *p, int64_t column)
{
    return p->bias ? load((const real *)p->bias + column) : splat(0);
}

/* NaN stays. */
TU_INLINE vec at_least(vec values, vec low)
{
    return choose(values < low, low, values);
}

TU_INLINE vec at_most(vec values, vec high)
{
    return choose(values > high, high, values);
}

TU_INLINE const real *addend_of(const tu_epilogue *epilogue, const real *result)
{
    return (const real *)((uintptr_t)result + epilogue->to_addend); // NOLINT(*int-to-ptr)
}

TU_INLINE vec clipped(vec values, vec low, vec high)
{
    return at_most(at_least(values, low), high);
}

TU_INLINE void activate(const tu_epilogue *epilogue, vec *sums, int count)
{
    if (epilogue->activation == TU_RELU) {
        TU_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = at_least(sums[i], splat(0));
    } else if (epilogue->activation == TU_HARDSWISH) {
        TU_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] *= clipped(sums[i] + 3, splat(0), splat(6)) * (real)(1.0 / 6);
    } else if (epilogue->activation == TU_CLIP) {
        TU_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = clipped(sums[i], splat((real)epilogue->low), splat((real)epilogue->high));
    }
}

/* The form of a block, which must be constant. */
typedef struct {
    int rows;
    int vectors;
} dense_form;

typedef struct {
    uintptr_t next;
    uintptr_t step;
} fetching;

TU_INLINE void dense_step(const real *const *a, int64_t at, const real *b, dense_form form,
                          vec *sums)
{
    vec weights[PANEL_VECTORS];
    TU_UNROLL
    for (int v = 0; v < form.vectors; v++)
        weights[v] = load(b + v * LANES);
    TU_UNROLL
    for (int i = 0; i < form.rows * form.vectors; i++)
        sums[i] += splat(a[i / form.vectors][at]) * weights[i % form.vectors];
}

/* Of the last vector, `room` lanes may fit. */
TU_INLINE void put_block(const tu_conv_product *p, int64_t row, int64_t column, dense_form form,
                         const vec *sums, int64_t rows, int64_t room, bool accumulates)
{
    TU_UNROLL
    for (int r = 0; r < form.rows; r++) {
        if (r >= rows)
            break;
        real *c = (real *)p->c + p->c_rows[row + r] + column;
        TU_UNROLL
        for (int v = 0; v < form.vectors; v++)
            put(c + v * LANES, sums[r * form.vectors + v], v + 1 < form.vectors ? LANES : room,
                accumulates);
    }
}

TU_INLINE const real *result_at(const tu_conv_product *p, int64_t row, int64_t column)
{
    return (const real *)p->c + p->c_rows[tu_min(row, p->rows - 1)] + column;
}

TU_INLINE void finish_block(const tu_conv_product *p, int64_t row, int64_t column, dense_form form,
                            vec *sums)
{
    if (p->epilogue->offsets) {
        TU_UNROLL
        for (int i = 0; i < form.rows * form.vectors; i++)
            sums[i] += bias_at(p, column + i % form.vectors * LANES);
    }
    if (p->epilogue->adds) {
        TU_UNROLL
        for (int i = 0; i < form.rows * form.vectors; i++)
            sums[i] += load(addend_of(p->epilogue, result_at(p, row + i / form.vectors, column)) +
                            i % form.vectors * LANES);
    }
    activate(p->epilogue, sums, form.rows * form.vectors);
}

TU_INLINE void dense_block(const tu_conv_product *p, int64_t row, int64_t column, const real *b,
                           fetching *ahead, dense_form form)
{
    const int vectors = form.vectors;
    const real *a[ROWS];
    const bool adds_bias_last = p->epilogue && p->epilogue->offsets;
    vec sums[ROWS * PANEL_VECTORS];
    if (p->epilogue && p->epilogue->adds) {
        TU_UNROLL
        for (int r = 0; r < form.rows; r++)
            fetch_near(addend_of(p->epilogue, result_at(p, row + r, column)), 0);
    }
    find_rows(p, row, form.rows, a);
    TU_UNROLL
    for (int i = 0; i < form.rows * vectors; i++)
        sums[i] = adds_bias_last ? splat(0) : bias_at(p, column + i % vectors * LANES);
    const int64_t b_row = p->b_row;
    const int64_t *k = p->a_depth;
    /* Two steps a round save instructions, which count when another thread shares the core. More
     * were slower. */
    for (const int64_t *end = k + (p->depth & ~1); k < end; k += 2, b += 2 * b_row) {
        fetch_far(ahead->next);
        ahead->next += ahead->step;
        dense_step(a, k[0], b, form, sums);
        dense_step(a, k[1], b + b_row, form, sums);
    }
    if (p->depth & 1)
        dense_step(a, *k, b, form, sums);
    if (p->epilogue)
        finish_block(p, row, column, form, sums);
    const int64_t room = p->columns - column - (vectors - 1) * LANES;
    if (room >= LANES && row + form.rows <= p->rows && !p->accumulates)
        put_block(p, row, column, form, sums, form.rows, LANES, false);
    else
        put_block(p, row, column, form, sums, p->rows - row, room, p->accumulates);
}

/* Eight last rows go as two blocks of four, which wastes none. */
TU_INLINE void dense_panel(const tu_conv_product *p, int64_t column, const real *b, fetching ahead,
                           int vectors)
{
    int64_t row = 0;
    for (; p->rows - row > 2 * FEW_ROWS || (p->rows - row > FEW_ROWS && p->rows - row <= ROWS);
         row += ROWS)
        dense_block(p, row, column, b, &ahead, (dense_form){ROWS, vectors});
    for (; row + 1 < p->rows; row += FEW_ROWS)
        dense_block(p, row, column, b, &ahead, (dense_form){FEW_ROWS, vectors});
    if (row < p->rows)
        dense_block(p, row, column, b, &ahead, (dense_form){1, vectors});
}

static void dense(const tu_conv_product *product)
{
    /* A copy, which no store can be taken to change. */
    const tu_conv_product p = *product;
    const real *b = p.b;
    const int64_t share =
        p.upcoming_bytes / tu_max(tu_ceil_div(p.columns, PANEL_VECTORS * LANES), 1);
    const int64_t step = tu_ceil_div(2 * share, tu_max(tu_ceil_div(p.rows, ROWS) * p.depth, 1));
    fetching ahead = {share > 0 ? p.upcoming : (uintptr_t)b, (uintptr_t)step};
    for (int64_t column = 0; column < p.columns;
         column += PANEL_VECTORS * LANES, b += p.b_panel, ahead.next += (uintptr_t)share) {
        const int64_t vectors = tu_ceil_div(p.columns - column, LANES);
        if (vectors >= PANEL_VECTORS)
            dense_panel(&p, column, b, ahead, PANEL_VECTORS);
        else if (PANEL_VECTORS > 2 && vectors == PANEL_VECTORS - 1)
            dense_panel(&p, column, b, ahead, PANEL_VECTORS - 1);
        else if (PANEL_VECTORS > 2 && vectors == 2)
            dense_panel(&p, column, b, ahead, 2);
        else
            dense_panel(&p, column, b, ahead, 1);
    }
}

TU_INLINE void complex_block(const tu_conv_product *p, int64_t row, int64_t column, const real *b,
                             int vectors, bool conjugates)
{
    const real *a[ROWS];
    vec re[ROWS][PANEL_VECTORS / 2] = {0};
    vec im[ROWS][PANEL_VECTORS / 2] = {0};
    find_rows(p, row, ROWS, a);
    for (const int64_t *k = p->a_depth, *end = k + p->depth; k < end; k++, b += p->b_row) {
        TU_UNROLL
        for (int i = 0; i < ROWS * vectors; i++) {
            const int r = i / vectors;
            const int v = i % vectors;
            const vec b_re = load(b + 2 * v * LANES);
            const vec b_im = load(b + 2 * v * LANES + LANES);
            const vec a_re = splat(a[r][*k]);
            re[r][v] += a_re * b_re;
            im[r][v] = conjugates ? im[r][v] - a_re * b_im : im[r][v] + a_re * b_im;
            const vec a_im = splat(a[r][*k + LANES]);
            re[r][v] = conjugates ? re[r][v] + a_im * b_im : re[r][v] - a_im * b_im;
            im[r][v] += a_im * b_re;
        }
    }
    TU_UNROLL
    for (int i = 0; i < ROWS * vectors; i++) {
        if (row + i / vectors >= p->rows)
            break;
        real *c = (real *)p->c + p->c_rows[row + i / vectors] + 2 * (column + i % vectors * LANES);
        put(c, re[i / vectors][i % vectors], LANES, p->accumulates);
        put(c + LANES, im[i / vectors][i % vectors], LANES, p->accumulates);
    }
}

TU_INLINE void complex_panels(const tu_conv_product *p, bool conjugates)
{
    const int most = PANEL_VECTORS / 2;
    const real *b = p->b;
    for (int64_t column = 0; column < p->columns; column += most * LANES, b += p->b_panel) {
        for (int64_t row = 0; row < p->rows; row += ROWS) {
            if (most > 1 && p->columns - column > LANES)
                complex_block(p, row, column, b, most, conjugates);
            else
                complex_block(p, row, column, b, 1, conjugates);
        }
    }
}

static void complex_dense(const tu_conv_product *product)
{
    const tu_conv_product p = *product;
    if (p.conjugates_b)
        complex_panels(&p, true);
    else
        complex_panels(&p, false);
}

TU_INLINE void lanewise_block(const tu_conv_product *p, const real *const *a, int64_t row,
                              int64_t column, int rows, int vectors)
{
    vec sums[LANEWISE_SUMS] = {0};
    const real *b = (const real *)p->b + (uint64_t)column / LANES * (uint64_t)p->b_panel;
    for (const int64_t *k = p->a_depth, *end = k + p->depth; k < end; k++, b += p->b_row) {
        int64_t at = *k + column;
        TU_OPAQUE(at);
        TU_UNROLL
        for (int i = 0; i < rows * vectors; i++)
            sums[i] += load(a[i / vectors] + at + i % vectors * LANES) *
                       load(b + i % vectors * p->b_panel);
    }
    TU_UNROLL
    for (int i = 0; i < rows * vectors; i++) {
        const int64_t at = column + i % vectors * LANES;
        if (row + i / vectors < p->rows)
            put((real *)p->c + p->c_rows[row + i / vectors] + at, sums[i], p->columns - at, true);
    }
}

/* Does the rows from `first` on while there are at least `least`, and returns the next. */
TU_INLINE int64_t lanewise_rows(const tu_conv_product *p, int64_t first, int64_t least, int rows,
                                int vectors)
{
    for (; first + least <= p->rows; first += rows) {
        const real *a[LANEWISE_SUMS];
        find_rows(p, first, rows, a);
        int64_t column = 0;
        for (; column + vectors * LANES <= p->columns; column += vectors * LANES)
            lanewise_block(p, a, first, column, rows, vectors);
        for (; column < p->columns; column += LANES)
            lanewise_block(p, a, first, column, rows, 1);
    }
    return first;
}

static void lanewise(const tu_conv_product *product)
{
    const tu_conv_product p = *product;
    const int half = LANEWISE_SUMS / 2;
    const int64_t row =
        p.columns < 2 * LANES ? lanewise_rows(&p, 0, half + 1, LANEWISE_SUMS, 1) : 0;
    lanewise_rows(&p, row, 1, half, 2);
}

TU_INLINE void pixels_block(const tu_conv_product *p, const real *const *a, int64_t row,
                            int64_t column, int rows, int columns)
{
    vec sums[ROWS * PANEL_VECTORS];
    TU_UNROLL
    for (int i = 0; i < rows * columns; i++)
        sums[i] = splat(p->bias ? ((const real *)p->bias)[column + i / rows] : 0);
    const real *b = (const real *)p->b + column / ROWS * p->b_panel;
    for (const int64_t *k = p->a_depth, *end = k + p->depth; k < end; k++, b += ROWS) {
        vec pixels[LANEWISE_SUMS];
        TU_UNROLL
        for (int r = 0; r < rows; r++)
            pixels[r] = load(a[r] + *k);
        TU_UNROLL
        for (int i = 0; i < rows * columns; i++)
            sums[i] += pixels[i % rows] * splat(b[i / rows]);
    }
    TU_UNROLL
    for (int r = 0; r < rows; r++) {
        if (row + r >= p->rows)
            break;
        real *c = (real *)p->c + p->c_rows[row + r] + column * p->c_column;
        TU_UNROLL
        for (int j = 0; j < columns; j++, c += p->c_column)
            store(c, sums[j * rows + r]);
    }
}

/* The fewer the columns of a panel, the more rows the registers hold. */
TU_INLINE void pixels_panels(const tu_conv_product *p, int64_t begin, int64_t end, int columns)
{
    const int rows = columns > 4   ? PANEL_VECTORS
                     : columns > 2 ? 3 * PANEL_VECTORS / 2
                     : columns > 1 ? 2 * PANEL_VECTORS
                                   : LANEWISE_SUMS;
    for (int64_t row = 0; begin < end && row < p->rows; row += rows) {
        const real *a[LANEWISE_SUMS];
        find_rows(p, row, rows, a);
        for (int64_t column = begin; column < end; column += ROWS)
            pixels_block(p, a, row, column, rows, columns);
    }
}

static void by_pixels(const tu_conv_product *product)
{
    const tu_conv_product p = *product;
    const int64_t whole = p.columns / ROWS * ROWS;
    pixels_panels(&p, 0, whole, ROWS);
    TU_UNROLL
    for (int rest = 1; rest < ROWS; rest++) {
        if (p.columns - whole == rest)
            pixels_panels(&p, whole, p.columns, rest);
    }
}
