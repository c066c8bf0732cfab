/* The members of tu_blend_loops for one type, REAL. */

/* For rows of at least `vectors` vectors. The last block may overlap the one before it. */
TU_INLINE void TYPED(gather_wide)(tu_blend_sums sums, const REAL *restrict in, int64_t width,
                                  int vectors, REAL *restrict out)
{
    const REAL *weights = sums.weights;
    const int64_t block = (int64_t)vectors * LANES;
    for (int64_t i = 0; i < sums.count; i++, out += width) {
        const tu_range taps = {sums.starts[i], sums.starts[i + 1]};
        for (int64_t next = 0; next < width; next += block) {
            const int64_t at = tu_min(next, width - block);
            VECTOR totals[4] = {{0}};
            for (int64_t tap = taps.begin; tap < taps.end; tap++) {
                const REAL *from = in + sums.sources[tap] * width + at;
                TU_UNROLL
                for (int k = 0; k < vectors; k++)
                    totals[k] += weights[tap] * TYPED(load)(from + k * LANES);
            }
            TU_UNROLL
            for (int k = 0; k < vectors; k++)
                TYPED(store)(out + at + k * LANES, totals[k]);
        }
    }
}

/* The same for rows shorter than a vector, in blocks of up to four values. */
TU_INLINE void TYPED(gather_narrow)(tu_blend_sums sums, const REAL *restrict in, int64_t width,
                                    int block, REAL *restrict out)
{
    const REAL *weights = sums.weights;
    for (int64_t i = 0; i < sums.count; i++, out += width) {
        const tu_range taps = {sums.starts[i], sums.starts[i + 1]};
        for (int64_t next = 0; next < width; next += block) {
            const int64_t at = tu_min(next, width - block);
            REAL totals[4] = {0};
            for (int64_t tap = taps.begin; tap < taps.end; tap++) {
                /* Vectors along so few taps would cost more than they save. */
                TU_OPAQUE(tap);
                const REAL *from = in + sums.sources[tap] * width + at;
                TU_UNROLL
                for (int k = 0; k < block; k++)
                    totals[k] += weights[tap] * from[k];
            }
            TU_UNROLL
            for (int k = 0; k < block; k++)
                out[at + k] = totals[k];
        }
    }
}

static void TYPED(gather)(const tu_blend_sums *sums, const void *in, int64_t width, void *out)
{
    if (width >= 4 * LANES)
        TYPED(gather_wide)(*sums, in, width, 4, out);
    else if (width >= LANES)
        TYPED(gather_wide)(*sums, in, width, 1, out);
    else if (width == 1)
        TYPED(gather_narrow)(*sums, in, 1, 1, out);
    else if (width == 2)
        TYPED(gather_narrow)(*sums, in, 2, 2, out);
    else if (width == 3)
        TYPED(gather_narrow)(*sums, in, 3, 3, out);
    else
        TYPED(gather_narrow)(*sums, in, width, 4, out);
}

static void TYPED(spread)(const tu_blend_sums *shared, const void *rows, int64_t width,
                          void *sources)
{
    const tu_blend_sums sums = *shared;
    const REAL *restrict row = rows;
    for (int64_t i = 0; i < sums.count; i++, row += width) {
        for (int64_t tap = sums.starts[i]; tap < sums.starts[i + 1]; tap++) {
            const REAL weight = ((const REAL *)sums.weights)[tap];
            REAL *restrict to = (REAL *)sources + sums.sources[tap] * width;
            for (int64_t k = 0; k < width; k++)
                to[k] += weight * row[k];
        }
    }
}

#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED
