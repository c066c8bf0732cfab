/* Copying pixels, and transposing in registers. */

#if LANES == 2
#define EACH_LANE(F, ...) F(0, __VA_ARGS__), F(1, __VA_ARGS__)
#elif LANES == 4
#define EACH_LANE(F, ...) FOUR_LANES(F, 0, __VA_ARGS__)
#elif LANES == 8
#define EACH_LANE(F, ...) FOUR_LANES(F, 0, __VA_ARGS__), FOUR_LANES(F, 4, __VA_ARGS__)
#else
#define EACH_LANE(F, ...)                                                                          \
    FOUR_LANES(F, 0, __VA_ARGS__), FOUR_LANES(F, 4, __VA_ARGS__), FOUR_LANES(F, 8, __VA_ARGS__),   \
        FOUR_LANES(F, 12, __VA_ARGS__)
#endif
#define FOUR_LANES(F, i, ...)                                                                      \
    F(i, __VA_ARGS__), F(i + 1, __VA_ARGS__), F(i + 2, __VA_ARGS__), F(i + 3, __VA_ARGS__)

/* Within each `span` of lanes, interleaves one half of a and of b in pieces of `unit` lanes. */
#define ZIP_LANE(i, span, unit, half)                                                              \
    (((i) / (span) * (span) + (half) * (span) / 2 + (i) % (span) / (2 * (unit)) * (unit) +         \
      (i) % (unit)) %                                                                              \
         LANES +                                                                                   \
     (i) / (unit) % 2 * LANES)
#define ZIP(a, b, span, unit, half)                                                                \
    __builtin_shufflevector(a, b, EACH_LANE(ZIP_LANE, span, unit, half))

/* Shuffles are cheapest within 16 bytes, so squares of that size are transposed first. */
#define QUAD (16 / (int)sizeof(real))

TU_INLINE void transpose_square(vec rows[LANES])
{
    vec next[LANES];
    TU_UNROLL
    for (int round = 1; round < QUAD; round *= 2) {
        TU_UNROLL
        for (int i = 0; i < LANES; i += 2) {
            const int first = i / QUAD * QUAD + i % QUAD / 2;
            next[i] = ZIP(rows[first], rows[first + QUAD / 2], QUAD, 1, 0);
            next[i + 1] = ZIP(rows[first], rows[first + QUAD / 2], QUAD, 1, 1);
        }
        TU_UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = next[i];
    }
#if TU_VECTOR_BYTES > 16
    TU_UNROLL
    for (int round = QUAD; round < LANES; round *= 2) {
        TU_UNROLL
        for (int i = 0; i < LANES / 2; i++) {
            const int first = i / QUAD * 2 * QUAD + i % QUAD;
            next[first] = ZIP(rows[i], rows[i + LANES / 2], LANES, QUAD, 0);
            next[first + QUAD] = ZIP(rows[i], rows[i + LANES / 2], LANES, QUAD, 1);
        }
        TU_UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = next[i];
    }
#endif
}

TU_INLINE void move_square(real *to, int64_t to_row, const real *from, int64_t from_row)
{
    vec rows[LANES];
    TU_UNROLL
    for (int i = 0; i < LANES; i++)
        rows[i] = load(from + i * from_row);
    transpose_square(rows);
    TU_UNROLL
    for (int i = 0; i < LANES; i++)
        store(to + i * to_row, rows[i]);
}

static void transpose(const tu_squares *to, const tu_squares *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        for (int part = 0; part < 2 * LANES; part += LANES)
            move_square((real *)to->data + i * to->square + part, 2 * LANES,
                        (const real *)from->data + i * from->square + part, 2 * LANES);
    }
}

/* Here and below, a last piece that would be short overlaps the one before it. */
static void copy_transposed(real *to, int64_t to_row, const real *from, int64_t from_row,
                            int64_t rows, int64_t columns)
{
    for (int64_t column = 0; column < columns; column += LANES) {
        const int64_t c = tu_min(column, columns - LANES);
        for (int64_t row = 0; row < rows; row += LANES) {
            const int64_t r = tu_min(row, rows - LANES);
            move_square(to + r * to_row + c, to_row, from + c * from_row + r, from_row);
        }
    }
}

static void copy_rows(real *to, int64_t to_row, const real *from, int64_t from_row, int64_t rows,
                      int64_t columns)
{
    for (int64_t row = 0; row < rows; row++, to += to_row) {
        const real *source = from ? from + row * from_row : NULL;
        for (int64_t i = 0; i + LANES < columns; i += LANES)
            store(to + i, source ? load(source + i) : splat(0));
        store(to + columns - LANES, source ? load(source + columns - LANES) : splat(0));
    }
}

static void copy_strided(real *to, int64_t to_step, const void *source, int64_t from_step,
                         int64_t count)
{
    typedef real loose_real __attribute__((aligned(1)));
    const loose_real *from = source;
    if (!from) {
        for (int64_t i = 0; i < count; i++)
            to[i * to_step] = 0;
    } else if (to_step == 1 && from_step == 2) {
        for (int64_t i = 0; i < count; i++)
            to[i] = from[2 * i];
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            to[i * to_step] = from[i * from_step];
    }
}

static void copy(const tu_pixels *to, const tu_pixels *from, int64_t pixels, int64_t channels)
{
    const tu_pixels *source = from->data ? from : to;
    real *out = to->data;
    const real *in = from->data;
    const bool by_channel = channels == 1 || (to->channel == 1 && source->channel == 1);
    const bool is_wide = pixels >= LANES && channels >= LANES;
    if (by_channel && to->pixel == channels && source->pixel == channels &&
        pixels * channels >= LANES)
        copy_rows(out, 0, in, 0, 1, pixels * channels);
    else if (by_channel && channels >= LANES)
        copy_rows(out, to->pixel, in, from->pixel, pixels, channels);
    else if (to->pixel == 1 && source->pixel == 1 && pixels >= LANES)
        copy_rows(out, to->channel, in, from->channel, channels, pixels);
    else if (in && is_wide && to->channel == 1 && from->pixel == 1)
        copy_transposed(out, to->pixel, in, from->channel, pixels, channels);
    else if (in && is_wide && to->pixel == 1 && from->channel == 1)
        copy_transposed(out, to->channel, in, from->pixel, channels, pixels);
    else if (in && to->channel == 1 && channels > 4 && llabs(from->channel) < llabs(from->pixel))
        for (int64_t i = 0; i < pixels; i++)
            copy_strided(out + i * to->pixel, 1, in + i * from->pixel, from->channel, channels);
    else
        for (int64_t c = 0; c < channels; c++)
            copy_strided(out + c * to->channel, to->pixel, in ? in + c * from->channel : NULL,
                         from->pixel, pixels);
}

static void add(void *sums, const void *values, int64_t count)
{
    real *to = sums;
    const real *from = values;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i, load(to + i) + load(from + i));
    for (; i < count; i++)
        to[i] += from[i];
}
