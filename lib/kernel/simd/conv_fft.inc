/* Stockham's FFT over vectors: each lane is a transform of its own, so nothing is shuffled. */

typedef struct {
    vec re;
    vec im;
} pair;

TU_INLINE pair plus(pair a, pair b)
{
    return (pair){a.re + b.re, a.im + b.im};
}

TU_INLINE pair minus(pair a, pair b)
{
    return (pair){a.re - b.re, a.im - b.im};
}

TU_INLINE pair plus_scaled(pair a, double factor, pair b)
{
    return (pair){a.re + (real)factor * b.re, a.im + (real)factor * b.im};
}

TU_INLINE pair times(pair a, vec re, vec im)
{
    return (pair){a.re * re - a.im * im, a.re * im + a.im * re};
}

/* Sets a - i factor b and a + i factor b. */
TU_INLINE void cross(pair a, double factor, pair b, pair *lower, pair *upper)
{
    *lower = (pair){a.re + (real)factor * b.im, a.im - (real)factor * b.re};
    *upper = (pair){a.re - (real)factor * b.im, a.im + (real)factor * b.re};
}

TU_INLINE void dft3(pair a, pair b, pair c, pair *y0, pair *y1, pair *y2)
{
    const pair sum = plus(b, c);
    *y0 = plus(a, sum);
    cross(plus_scaled(a, -0.5, sum), 0.86602540378443864676, minus(b, c), y1, y2);
}

TU_INLINE void dft4(pair a, pair b, pair c, pair d, pair *y, int step)
{
    y[0] = plus(plus(a, c), plus(b, d));
    y[2 * step] = minus(plus(a, c), plus(b, d));
    cross(minus(a, c), 1, minus(b, d), &y[step], &y[3 * step]);
}

TU_INLINE void dft5(const pair *x, pair *y)
{
    const double cos1 = 0.30901699437494742410;
    const double cos2 = -0.80901699437494742410;
    const double sin1 = 0.95105651629515357212;
    const double ratio = 0.61803398874989484820; /* The other sine over sin1. */
    const pair outer = plus(x[1], x[4]);
    const pair inner = plus(x[2], x[3]);
    const pair outer_odd = minus(x[1], x[4]);
    const pair inner_odd = minus(x[2], x[3]);
    const pair first = plus_scaled(plus_scaled(x[0], cos1, outer), cos2, inner);
    const pair second = plus_scaled(plus_scaled(x[0], cos2, outer), cos1, inner);
    y[0] = plus(x[0], plus(outer, inner));
    cross(first, sin1, plus_scaled(outer_odd, ratio, inner_odd), &y[1], &y[4]);
    cross(second, -sin1, plus_scaled(inner_odd, -ratio, outer_odd), &y[2], &y[3]);
}

/* As 2 and 3 are coprime, no twiddle factors come between them. */
TU_INLINE void dft6(const pair *x, pair *y)
{
    dft3(plus(x[0], x[3]), plus(x[2], x[5]), plus(x[4], x[1]), &y[0], &y[4], &y[2]);
    dft3(minus(x[0], x[3]), minus(x[2], x[5]), minus(x[4], x[1]), &y[3], &y[1], &y[5]);
}

TU_INLINE void dft8(const pair *x, pair *y)
{
    const double root_half = 0.70710678118654752440;
    pair even[2];
    pair odd[2];
    dft4(plus(x[0], x[4]), plus(x[1], x[5]), plus(x[2], x[6]), plus(x[3], x[7]), y, 2);
    cross(minus(x[0], x[4]), 1, minus(x[2], x[6]), &even[0], &even[1]);
    cross(minus(x[1], x[5]), 1, minus(x[3], x[7]), &odd[0], &odd[1]);
    const pair eighth = {odd[0].re + odd[0].im, odd[0].im - odd[0].re};
    const pair three_eighths = {odd[1].re - odd[1].im, odd[1].re + odd[1].im};
    y[1] = plus_scaled(even[0], root_half, eighth);
    y[5] = plus_scaled(even[0], -root_half, eighth);
    y[3] = plus_scaled(even[1], -root_half, three_eighths);
    y[7] = plus_scaled(even[1], root_half, three_eighths);
}

TU_INLINE void dft(int radix, const pair *x, pair *y)
{
    if (radix == 1) {
        y[0] = x[0];
    } else if (radix == 2) {
        y[0] = plus(x[0], x[1]);
        y[1] = minus(x[0], x[1]);
    } else if (radix == 3) {
        dft3(x[0], x[1], x[2], &y[0], &y[1], &y[2]);
    } else if (radix == 4) {
        dft4(x[0], x[1], x[2], x[3], y, 1);
    } else if (radix == 5) {
        dft5(x, y);
    } else if (radix == 6) {
        dft6(x, y);
    } else {
        dft8(x, y);
    }
}

/* One side of a pass. All distances are in bytes. */
typedef struct {
    char *at;
    int64_t imaginary;
    int64_t step;
} side;

/* The `span` butterflies that share their twiddle factors: every `turn`th root, or none for 0. */
TU_INLINE void butterflies(int radix, side in, int64_t in_gap, side out, int64_t span,
                           const real *roots, int64_t turn)
{
    const int64_t out_gap = span * out.step;
    for (; span > 0; span--, in.at += in.step, out.at += out.step) {
        pair x[8];
        pair y[8];
        const char *from = in.at;
        char *to = out.at;
        const real *root = roots;
        TU_UNROLL
        for (int j = 0; j < radix; j++, from += in_gap) {
            TU_OPAQUE(from);
            x[j] = (pair){load((const real *)from), load((const real *)(from + in.imaginary))};
        }
        dft(radix, x, y);
        TU_UNROLL
        for (int j = 0; j < radix; j++, to += out_gap) {
            if (roots && j > 0) {
                root += 2 * turn;
                TU_OPAQUE(root);
                y[j] = times(y[j], splat(root[0]), splat(root[1]));
            }
            TU_OPAQUE(to);
            store((real *)to, y[j].re);
            store((real *)(to + out.imaginary), y[j].im);
        }
    }
}

/* `span` is the product of the earlier passes' radices. */
TU_INLINE void pass(int radix, const tu_fft_line *plan, int64_t span, side in, side out)
{
    const int64_t part = plan->length / radix;
    const int64_t in_gap = part * in.step;
    butterflies(radix, in, in_gap, out, span, NULL, 0);
    const real *roots = plan->roots;
    if (!roots)
        __builtin_unreachable();
    for (int64_t turn = span; turn < part; turn += span) {
        in.at += span * in.step;
        out.at += radix * span * out.step;
        butterflies(radix, in, in_gap, out, span, roots, turn);
    }
}

#define PASS_OF_RADIX(radix)                                                                       \
    static void pass##radix(const tu_fft_line *plan, int64_t span, const side *in,                 \
                            const side *out)                                                       \
    {                                                                                              \
        pass(radix, plan, span, *in, *out);                                                        \
    }

PASS_OF_RADIX(1)
PASS_OF_RADIX(2)
PASS_OF_RADIX(3)
PASS_OF_RADIX(4)
PASS_OF_RADIX(5)
PASS_OF_RADIX(6)
PASS_OF_RADIX(8)

static side side_of(const tu_lines *lines)
{
    return (side){lines->re, (char *)lines->im - (char *)lines->re,
                  lines->step * (int64_t)sizeof(real)};
}

static void transform(const tu_fft_line *plan, const tu_lines *in, const tu_lines *out,
                      int64_t count, void *scratch)
{
    static void (*const passes[])(const tu_fft_line *, int64_t, const side *, const side *) = {
        NULL, pass1, pass2, pass3, pass4, pass5, pass6, NULL, pass8};
    const side between[2] = {
        {scratch, sizeof(vec), sizeof(pair)},
        {(char *)scratch + (size_t)plan->length * sizeof(pair), sizeof(vec), sizeof(pair)}};
    side first = side_of(in);
    side last = side_of(out);
    for (int64_t line = 0; line < count; line++) {
        int64_t span = 1;
        for (int i = 0; i < plan->passes; span *= plan->radix[i++])
            passes[plan->radix[i]](plan, span, i == 0 ? &first : &between[(i - 1) % 2],
                                   i + 1 == plan->passes ? &last : &between[i % 2]);
        first.at += in->line * (int64_t)sizeof(real);
        last.at += out->line * (int64_t)sizeof(real);
    }
}

static void multiply(void *out, const void *a, const void *b, int64_t count, bool conjugates_b,
                     bool accumulates)
{
    const real sign = conjugates_b ? -1 : 1;
    real *to = out;
    const real *x = a;
    const real *y = b;
    for (int64_t i = 0; i < count * 2 * LANES; i += 2 * LANES) {
        pair product = times((pair){load(x + i), load(x + i + LANES)}, load(y + i),
                             sign * load(y + i + LANES));
        if (accumulates)
            product = plus(product, (pair){load(to + i), load(to + i + LANES)});
        store(to + i, product.re);
        store(to + i + LANES, product.im);
    }
}
