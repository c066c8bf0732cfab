/* The layer kernels for one type: REAL is the scalar, VECTOR its vector of LANES, and TYPED(name)
 * adds the type's suffix to a name. The compiler vectorises the plain loops. */

TU_INLINE double TYPED(term)(summand what, const REAL *x, const REAL *dy, double mean, int64_t at)
{
    const double d = x[at] - mean;
    return what == VALUES ? x[at] : d * (what == D_SQUARED ? d : dy[at]);
}

TU_INLINE double TYPED(run_total)(summand what, const REAL *x, const REAL *dy, double mean,
                                  int64_t first, int64_t count)
{
    double strands[STRANDS] = {0};
    int64_t at = first;
    for (; at + STRANDS <= first + count; at += STRANDS) {
        TU_UNROLL
        for (int i = 0; i < STRANDS; i++)
            strands[i] += TYPED(term)(what, x, dy, mean, at + i);
    }
    double total = 0;
    for (; at < first + count; at++)
        total += TYPED(term)(what, x, dy, mean, at);
    TU_UNROLL
    for (int i = 0; i < STRANDS / 4; i++)
        total += (strands[i] + strands[i + 4]) + (strands[i + 8] + strands[i + 12]);
    return total;
}

/* x becomes (x - high) scale + offset. The offset holds what rounding took from the mean. */
typedef struct {
    REAL high;
    REAL scale;
    REAL offset;
} TYPED(line);

TU_INLINE TYPED(line) TYPED(line_through)(double mean, double scale, double offset)
{
    const REAL high = (REAL)mean;
    return (TYPED(line)){high, (REAL)scale, (REAL)(offset - (mean - high) * scale)};
}

TU_INLINE REAL TYPED(along)(TYPED(line) line, REAL x)
{
    return (x - line.high) * line.scale + line.offset;
}

TU_INLINE TYPED(line) TYPED(standardising)(const tu_norm_rows *rows, const REAL *x)
{
    const double count = (double)rows->length;
    const double mean =
        rows->centres ? TYPED(run_total)(VALUES, x, NULL, 0, 0, rows->length) / count : 0;
    const double variance = TYPED(run_total)(D_SQUARED, x, NULL, mean, 0, rows->length) / count;
    return TYPED(line_through)(mean, 1 / sqrt(variance + rows->epsilon), 0);
}

static void TYPED(normalise_rows)(const tu_norm_rows *rows, void *out)
{
    const int64_t length = rows->length;
    const REAL *weight = rows->weight;
    const REAL *bias = rows->bias;
    for (int64_t row = 0; row < rows->rows; row++) {
        const REAL *x = (const REAL *)rows->x + row * length;
        REAL *restrict y = (REAL *)out + row * length;
        const TYPED(line) line = TYPED(standardising)(rows, x);
        for (int64_t i = 0; i < length; i++)
            y[i] = TYPED(along)(line, x[i]) * weight[i] + bias[i];
    }
}

static void TYPED(row_gradients)(const tu_norm_rows *rows, const void *dys, void *dxs,
                                 double *restrict dweight, double *restrict dbias)
{
    const int64_t length = rows->length;
    const REAL *weight = rows->weight;
    for (int64_t row = 0; row < rows->rows; row++) {
        const REAL *x = (const REAL *)rows->x + row * length;
        const REAL *dy = (const REAL *)dys + row * length;
        REAL *dx = (REAL *)dxs + row * length;
        const TYPED(line) line = TYPED(standardising)(rows, x);
        for (int64_t i = 0; dweight && i < length; i++) {
            dweight[i] += dy[i] * TYPED(along)(line, x[i]);
            dbias[i] += dy[i];
        }
        for (int64_t i = 0; i < length; i++)
            dx[i] = dy[i] * weight[i];
        const double sum = rows->centres ? TYPED(run_total)(VALUES, dx, NULL, 0, 0, length) : 0;
        const double products = TYPED(run_total)(D_TIMES_DY, x, dx, line.high, 0, length);
        const REAL shift = (REAL)(sum / (double)length);
        const REAL tilt = (REAL)((products * line.scale + sum * line.offset) / (double)length);
        for (int64_t i = 0; i < length; i++)
            dx[i] = (dx[i] - shift - tilt * TYPED(along)(line, x[i])) * line.scale;
    }
}

TU_INLINE void TYPED(add_rows)(summand what, tu_norm_tile tile, const REAL *x, const REAL *dy,
                               const double *means, double *restrict totals, int64_t first,
                               int rows)
{
    for (int64_t slot = 0; slot < tile.slots; slot++) {
        const double mean = what == VALUES ? 0 : means[slot];
        double total = totals[slot];
        TU_UNROLL
        for (int row = 0; row < rows; row++)
            total += TYPED(term)(what, x, dy, mean, (first + row) * tile.row_stride + slot);
        totals[slot] = total;
    }
}

TU_INLINE void TYPED(add_tile)(summand what, tu_norm_tile tile, const REAL *x, const REAL *dy,
                               const double *means, double *restrict totals)
{
    int64_t row = 0;
    if (tile.slot_stride == 1) {
        for (; row + ROWS_TOGETHER <= tile.rows; row += ROWS_TOGETHER)
            TYPED(add_rows)(what, tile, x, dy, means, totals, row, ROWS_TOGETHER);
        for (; row < tile.rows; row++)
            TYPED(add_rows)(what, tile, x, dy, means, totals, row, 1);
    }
    for (; row < tile.rows; row++) {
        for (int64_t slot = 0; slot < tile.slots; slot++)
            totals[slot] +=
                TYPED(run_total)(what, x, dy, what == VALUES ? 0 : means[slot],
                                 row * tile.row_stride + slot * tile.slot_stride, tile.run);
    }
}

static void TYPED(add_values)(const tu_norm_tile *tile, const void *x, double *totals)
{
    TYPED(add_tile)(VALUES, *tile, x, NULL, NULL, totals);
}

static void TYPED(add_products)(const tu_norm_tile *tile, const void *x, const void *dy,
                                const double *means, double *totals)
{
    if (dy)
        TYPED(add_tile)(D_TIMES_DY, *tile, x, dy, means, totals);
    else
        TYPED(add_tile)(D_SQUARED, *tile, x, NULL, means, totals);
}

typedef struct {
    REAL high[TU_MOST_SLOTS];
    REAL scale[TU_MOST_SLOTS];
    REAL offset[TU_MOST_SLOTS];
    REAL of_dy[TU_MOST_SLOTS];
} TYPED(factors);

/* With a step of 0, all values belong to one slot. */
TU_INLINE void TYPED(combine_run)(const TYPED(factors) * f, int64_t slot, int step, const REAL *x,
                                  const REAL *dy, REAL *restrict out, int64_t first, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const int64_t own = slot + i * step;
        const REAL value = (x[first + i] - f->high[own]) * f->scale[own] + f->offset[own];
        out[first + i] = dy ? value + dy[first + i] * f->of_dy[own] : value;
    }
}

TU_INLINE void TYPED(combine_tile)(tu_norm_tile tile, const TYPED(factors) * f, const REAL *x,
                                   const REAL *dy, REAL *restrict out)
{
    for (int64_t row = 0, first = 0; row < tile.rows; row++, first += tile.row_stride) {
        if (tile.slot_stride == 1)
            TYPED(combine_run)(f, 0, 1, x, dy, out, first, tile.slots);
        for (int64_t slot = 0; tile.slot_stride > 1 && slot < tile.slots; slot++)
            TYPED(combine_run)(f, slot, 0, x, dy, out, first + slot * tile.slot_stride, tile.run);
    }
}

static void TYPED(combine)(const tu_norm_tile *tile, const tu_norm_factors *factors, const void *x,
                           const void *dy, void *out)
{
    TYPED(factors) rounded;
    for (int64_t slot = 0; slot < tile->slots; slot++) {
        const TYPED(line) line =
            TYPED(line_through)(factors->mean[slot], factors->of_x[slot], factors->offset[slot]);
        rounded.high[slot] = line.high;
        rounded.scale[slot] = line.scale;
        rounded.offset[slot] = line.offset;
        rounded.of_dy[slot] = (REAL)factors->of_dy[slot];
    }
    if (dy)
        TYPED(combine_tile)(*tile, &rounded, x, dy, out);
    else
        TYPED(combine_tile)(*tile, &rounded, x, NULL, out);
}

/* The greatest number, passing over NaN. */
TU_INLINE REAL TYPED(greatest)(const REAL *values, int64_t count)
{
    VECTOR tops = TYPED(splat)(-INFINITY);
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        const VECTOR next = TYPED(load)(values + at);
        tops = TYPED(select)(next > tops, next, tops);
    }
    REAL top = -INFINITY;
    for (int lane = 0; lane < LANES; lane++)
        top = tops[lane] > top ? tops[lane] : top;
    for (; at < count; at++)
        top = values[at] > top ? values[at] : top;
    return top;
}

TU_INLINE void TYPED(exponentiate)(REAL *values, REAL shift, int64_t count)
{
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        TYPED(store)(values + at, TYPED(exp)(TYPED(load)(values + at) - shift));
    if (at < count) {
        const VECTOR rest = TYPED(load_first)(values + at, count - at);
        TYPED(store_first)(values + at, TYPED(exp)(rest - shift), count - at);
    }
}

static void TYPED(softmax)(void *scores, const void *bias, double scale, int64_t count)
{
    REAL *restrict values = scores;
    for (int64_t i = 0; bias && i < count; i++)
        values[i] = values[i] * (REAL)scale + ((const REAL *)bias)[i];
    for (int64_t i = 0; !bias && i < count; i++)
        values[i] *= (REAL)scale;
    const REAL top = TYPED(greatest)(values, count);
    TYPED(exponentiate)(values, top == -INFINITY ? 0 : top, count);
    const double total = TYPED(run_total)(VALUES, values, NULL, 0, 0, count);
    const REAL factor = total == 0 ? 0 : (REAL)(1 / total);
    for (int64_t i = 0; i < count; i++)
        values[i] *= factor;
}

static void TYPED(softmax_gradient)(const void *softmax, void *gradient, void *dbias, double scale,
                                    int64_t count)
{
    const REAL *weights = softmax;
    REAL *restrict values = gradient;
    const REAL mean = (REAL)TYPED(run_total)(D_TIMES_DY, weights, values, 0, 0, count);
    for (int64_t i = 0; dbias && i < count; i++)
        ((REAL *)dbias)[i] = weights[i] * (values[i] - mean);
    for (int64_t i = 0; i < count; i++)
        values[i] = weights[i] * (values[i] - mean) * (REAL)scale;
}

static const tu_layer_functions TYPED(functions) = {
    TYPED(normalise_rows), TYPED(row_gradients), TYPED(add_values),      TYPED(add_products),
    TYPED(combine),        TYPED(softmax),       TYPED(softmax_gradient)};

#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED
