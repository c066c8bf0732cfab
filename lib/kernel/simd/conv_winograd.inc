/* Winograd's F(4, 3) at the points 0, +-A, +-B and infinity. A = 1/sqrt(2) and B = sqrt(2) halve
 * the rounding error of the usual 1 and 2. Each step maps a column; a tile takes two steps. */

#define POINT_A ((real)0.70710678118654752440)
#define POINT_B ((real)1.41421356237309504880)

TU_INLINE void input_step(const vec d[6], vec t[6])
{
    const vec even_a = d[4] - 2 * d[2];
    const vec odd_a = d[3] - 2 * d[1];
    const vec even_b = d[4] - (real)0.5 * d[2];
    const vec odd_b = d[3] - (real)0.5 * d[1];
    t[0] = d[0] + d[4] - (real)2.5 * d[2];
    t[1] = even_a + POINT_A * odd_a;
    t[2] = even_a - POINT_A * odd_a;
    t[3] = even_b + POINT_B * odd_b;
    t[4] = even_b - POINT_B * odd_b;
    t[5] = d[1] + d[5] - (real)2.5 * d[3];
}

TU_INLINE void output_step(const vec m[6], vec y[6])
{
    const vec even_a = m[1] + m[2];
    const vec odd_a = m[1] - m[2];
    const vec even_b = m[3] + m[4];
    const vec odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = POINT_A * odd_a + POINT_B * odd_b;
    y[2] = (real)0.5 * even_a + 2 * even_b;
    y[3] = m[5] + POINT_A / 2 * odd_a + 2 * POINT_B * odd_b;
}

TU_INLINE void output_adjoint_step(const vec y[6], vec m[6])
{
    const vec even_a = y[0] + (real)0.5 * y[2];
    const vec odd_a = y[1] + (real)0.5 * y[3];
    const vec even_b = y[0] + 2 * y[2];
    const vec odd_b = y[1] + 2 * y[3];
    m[0] = y[0];
    m[1] = even_a + POINT_A * odd_a;
    m[2] = even_a - POINT_A * odd_a;
    m[3] = even_b + POINT_B * odd_b;
    m[4] = even_b - POINT_B * odd_b;
    m[5] = y[3];
}

#define WEIGHT_A ((real)(-2.0 / 3))
#define WEIGHT_B ((real)(1.0 / 6))

TU_INLINE void filter_step(const vec g[6], vec u[6])
{
    const vec even_a = g[0] + (real)0.5 * g[2];
    const vec even_b = g[0] + 2 * g[2];
    u[0] = g[0];
    u[1] = WEIGHT_A * (even_a + POINT_A * g[1]);
    u[2] = WEIGHT_A * (even_a - POINT_A * g[1]);
    u[3] = WEIGHT_B * (even_b + POINT_B * g[1]);
    u[4] = WEIGHT_B * (even_b - POINT_B * g[1]);
    u[5] = g[2];
}

TU_INLINE void filter_adjoint_step(const vec u[6], vec g[6])
{
    const vec even_a = WEIGHT_A * (u[1] + u[2]);
    const vec even_b = WEIGHT_B * (u[3] + u[4]);
    g[0] = u[0] + even_a + even_b;
    g[1] = WEIGHT_A * POINT_A * (u[1] - u[2]) + WEIGHT_B * POINT_B * (u[3] - u[4]);
    g[2] = u[5] + (real)0.5 * even_a + 2 * even_b;
}

typedef void column_step(const vec in[6], vec out[6]);

/* The first step of a square of `ins` vectors: down its columns, into `outs` rows. */
TU_INLINE void step_columns(column_step *step, int ins, int outs, const real *from, int64_t row,
                            int64_t column, vec half[6][6])
{
    for (int x = 0; x < ins; x++, from += column) {
        const real *at = from;
        vec in[6];
        vec out[6];
        TU_UNROLL
        for (int y = 0; y < ins; y++, at += row) {
            TU_OPAQUE(at);
            in[y] = load(at);
        }
        step(in, out);
        TU_UNROLL
        for (int y = 0; y < outs; y++)
            half[y][x] = out[y];
    }
}

/* Both steps, into a square whose vectors lie `stride` apart. */
TU_INLINE void step_square(column_step *step, int ins, int outs, const real *from, int64_t row,
                           int64_t column, real *to, int64_t stride)
{
    vec half[6][6];
    step_columns(step, ins, outs, from, row, column, half);
    for (int y = 0; y < outs; y++) {
        vec out[6];
        step(half[y], out);
        TU_UNROLL
        for (int x = 0; x < outs; x++, to += stride) {
            TU_OPAQUE(to);
            store(to, out[x]);
        }
    }
}

TU_INLINE void to_points(column_step *step, int ins, const tu_winograd_row *row)
{
    const tu_winograd_row r = *row;
    for (int64_t tile = 0; tile < r.tiles; tile++) {
        const real *pixels = (const real *)r.pixels + 4 * tile * r.pixel;
        real *points = (real *)r.points + tile * r.tile;
        for (int64_t c = 0; c < r.channels; c += LANES)
            step_square(step, ins, 6, pixels + c, r.row, r.pixel, points + c, r.point);
    }
}

static void winograd_input(const tu_winograd_row *row)
{
    to_points(input_step, 6, row);
}

static void winograd_output_adjoint(const tu_winograd_row *row)
{
    to_points(output_adjoint_step, 4, row);
}

TU_INLINE void output_tile(const tu_winograd_row *r, int64_t tile, int64_t channel, int64_t width,
                           int64_t room)
{
    const real *points = (const real *)r->points + tile * r->tile + channel;
    real *pixels = (real *)r->pixels + 4 * tile * r->pixel + channel;
    const vec bias = r->bias ? load((const real *)r->bias + channel) : splat(0);
    vec half[6][6];
    step_columns(output_step, 6, 4, points, 6 * r->point, r->point, half);
    for (int y = 0; y < r->height; y++, pixels += r->row) {
        real *to = pixels;
        vec out[6];
        output_step(half[y], out);
        TU_UNROLL
        for (int x = 0; x < 4; x++, to += r->pixel) {
            TU_OPAQUE(to);
            fetch_near(to, 4 * r->pixel * (int64_t)sizeof(real));
            if (x < width)
                put(to, out[x] + bias, room, false);
        }
    }
}

static void winograd_output(const tu_winograd_row *row)
{
    const tu_winograd_row r = *row;
    for (int64_t tile = 0; tile < r.tiles; tile++) {
        const int64_t width = r.width - 4 * tile;
        int64_t c = 0;
        for (; width >= 4 && c + LANES <= r.channels; c += LANES)
            output_tile(&r, tile, c, 4, LANES);
        for (; c < r.channels; c += LANES)
            output_tile(&r, tile, c, width, r.channels - c);
    }
}

static void winograd_filter(const void *taps, int64_t tap, void *points, int64_t point,
                            int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        step_square(filter_step, 3, 6, (const real *)taps + i, 3 * tap, tap, (real *)points + i,
                    point);
}

static void winograd_filter_adjoint(const void *points, int64_t point, void *taps, int64_t tap,
                                    int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        step_square(filter_adjoint_step, 6, 3, (const real *)points + i, 6 * point, point,
                    (real *)taps + i, tap);
}
