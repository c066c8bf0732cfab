/* The members of tu_dots_loops for one type, REAL. */

#define ACROSS (TU_PANEL_WIDTH / LANES)

/* Several runs share each load of the panel. */
TU_INLINE void TYPED(some_runs)(const tu_panel_product *product, int64_t first, int count)
{
    const REAL *panel = product->panel;
    const REAL *in = (const REAL *)product->in + first * product->in_step;
    VECTOR sums[TOTALS] = {{0}};
    for (int64_t at = 0; at < product->depth; at++, panel += TU_PANEL_WIDTH) {
        TU_UNROLL
        for (int run = 0; run < count; run++) {
            const VECTOR value = TYPED(splat)(in[run * product->in_step + at]);
            TU_UNROLL
            for (int k = 0; k < ACROSS; k++)
                sums[run * ACROSS + k] += value * TYPED(load)(panel + k * LANES);
        }
    }
    TU_UNROLL
    for (int run = 0; run < count; run++) {
        REAL *out = (REAL *)product->out + (first + run) * product->out_step;
        TU_UNROLL
        for (int k = 0; k < ACROSS; k++)
            TYPED(store)(out + k * LANES, sums[run * ACROSS + k]);
    }
}

static void TYPED(by_panel)(const tu_panel_product *given)
{
    const tu_panel_product product = *given;
    int64_t done = 0;
    for (; done + TOTALS / ACROSS <= product.count; done += TOTALS / ACROSS)
        TYPED(some_runs)(&product, done, TOTALS / ACROSS);
    for (; done < product.count; done++)
        TYPED(some_runs)(&product, done, 1);
}

static void TYPED(by_two_rows)(const void *in, const void *rows, int64_t length, double sums[2])
{
    VECTOR totals[2][2] = {{{0}}};
    for (int64_t at = 0; at < length; at += 2 * LANES) {
        TU_UNROLL
        for (int k = 0; k < 2; k++) {
            const VECTOR values = TYPED(load)((const REAL *)in + at + k * LANES);
            const REAL *weights = (const REAL *)rows + at + k * LANES;
            totals[0][k] += values * TYPED(load)(weights);
            totals[1][k] += values * TYPED(load)(weights + length);
        }
    }
    TU_UNROLL
    for (int row = 0; row < 2; row++) {
        const VECTOR lanes = totals[row][0] + totals[row][1];
        REAL sum = 0;
        TU_UNROLL
        for (int k = 0; k < LANES; k += 2)
            sum += lanes[k] + lanes[k + 1];
        sums[row] = sum;
    }
}

#undef ACROSS
#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED
