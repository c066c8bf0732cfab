/* The pooling kernels for one ELEMENT type, as a maximum or, if IS_MEAN, as a mean. They are plain
 * loops, shaped for the compiler to vectorise. */

#if IS_MEAN
#define TOTAL double
#define COMBINED(a, b) ((a) + (b))
#elif defined HAS_GRADIENT
#define TOTAL ELEMENT
#define COMBINED(a, b) (((b) > (a)) | isnan(b) ? (b) : (a))
#else
#define TOTAL ELEMENT
#define COMBINED(a, b) ((b) > (a) ? (b) : (a))
#endif

/* Going forward `out` is y; going back it is what is pending. */
typedef struct {
    const ELEMENT *x;
    ELEMENT *dx;
    const ELEMENT *y;
    ELEMENT *out;
} NAMED(arrays);

static void NAMED(merge)(void *out, const void *a, const void *b, int64_t count)
{
    const ELEMENT *first = a;
    const ELEMENT *second = b;
    INDEPENDENT
    for (int64_t i = 0; i < count; i++)
        ((ELEMENT *)out)[i] = COMBINED(first[i], second[i]);
}

/* Pairs `count` inputs with as many outputs; each side has a first index and a step. */
TU_INLINE void NAMED(pair)(action what, NAMED(arrays) a, int64_t in, int64_t in_step, int64_t out,
                           int64_t out_step, int64_t count)
{
    INDEPENDENT
    for (int64_t n = 0; n < count; n++) {
        const int64_t i = in + n * in_step;
        const int64_t o = out + n * out_step;
        if (what == START)
            a.out[o] = a.x[i];
        if (what == COMBINE)
            a.out[o] = COMBINED(a.out[o], a.x[i]);
#if IS_MEAN
        if (what == HAND_BACK)
            a.dx[i] += a.out[o];
#elif defined HAS_GRADIENT
        if (what == HAND_BACK) {
            const ELEMENT pending = a.out[o];
            const bool takes = (a.x[i] == a.y[o]) | isnan(a.x[i]);
            a.dx[i] += takes ? pending : 0;
            a.out[o] = takes ? 0 : pending;
        }
#endif
    }
}

/* Pairs the pixel at one place in each whole window with that window's output. */
TU_INLINE void NAMED(pair_across)(action what, NAMED(arrays) a, const tu_pool_row *row,
                                  int64_t place)
{
    const int64_t channels = row->channels;
    const int64_t stride = row->axis.stride;
    const int64_t count = row->whole.end - row->whole.begin;
    const int64_t in = (row->axis.start + row->whole.begin * stride + place) * channels;
    const int64_t out = row->whole.begin * channels;
    if (stride == 1) {
        NAMED(pair)(what, a, in, 1, out, 1, count * channels);
    } else if (stride == 2 && channels == 1) {
        NAMED(pair)(what, a, in, 2, out, 1, count);
    } else {
        for (int64_t c = 0; c < channels; c++)
            NAMED(pair)(what, a, in + c, stride * channels, out + c, channels, count);
    }
}

/* The outputs that are better taken across windows than window by window. */
TU_INLINE tu_range NAMED(taken_across)(const tu_pool_row *row)
{
    const bool pays = row->axis.window < LONG_WINDOW && row->whole.end - row->whole.begin > 1 &&
                      (row->channels < MANY_CHANNELS || row->axis.stride == 1);
    return pays ? row->whole : (tu_range){row->axis.outputs, row->axis.outputs};
}

/* Sums are kept in double precision. Few channels are taken several pixels at a time. */
TU_INLINE void NAMED(reduce_long)(const ELEMENT *x, int64_t pixels, int64_t channels,
                                  double divisor, ELEMENT *y)
{
    enum { ROOM = 256, LEAST_SPAN = 16 };
    const int64_t group = channels < LEAST_SPAN ? LEAST_SPAN / channels : 1;
    TOTAL totals[ROOM];
    for (int64_t first = 0; first < channels; first += ROOM) {
        const int64_t width = tu_min(ROOM, channels - first);
        for (int64_t i = 0; i < group * width; i++)
            totals[i] = x[first + i];
        int64_t pixel = group;
        for (; pixel + group <= pixels; pixel += group) {
            for (int64_t i = 0; i < group * width; i++)
                totals[i] = COMBINED(totals[i], x[pixel * channels + first + i]);
        }
        for (int64_t i = 0; i < (pixels - pixel) * width; i++)
            totals[i] = COMBINED(totals[i], x[pixel * channels + first + i]);
        for (int64_t c = 0; c < width; c++) {
            TOTAL total = totals[c];
            for (int64_t k = 1; k < group; k++)
                total = COMBINED(total, totals[k * width + c]);
            y[first + c] = IS_MEAN ? (ELEMENT)((double)total / divisor) : (ELEMENT)total;
        }
    }
}

TU_INLINE void NAMED(divide)(ELEMENT *values, int64_t count, int64_t divisor)
{
    for (int64_t i = 0; IS_MEAN && i < count; i++)
        values[i] /= (ELEMENT)divisor;
}

TU_INLINE void NAMED(one_window)(bool back, NAMED(arrays) a, const tu_pool_row *row, int64_t rows,
                                 int64_t output)
{
    const int64_t channels = row->channels;
    const int64_t out = output * channels;
    const tu_range covered = tu_pool_covered(&row->axis, output);
    const int64_t pixels = covered.end - covered.begin;
    const double cells = (double)(rows * pixels);
    if (back && IS_MEAN && channels == 1) {
        const ELEMENT share = a.out[out] / (ELEMENT)cells;
        for (int64_t pixel = covered.begin; pixel < covered.end; pixel++)
            a.dx[pixel] += share;
    } else if (back) {
        NAMED(divide)(a.out + out, channels, rows * pixels);
        for (int64_t pixel = covered.begin; pixel < covered.end; pixel++)
            NAMED(pair)(HAND_BACK, a, pixel * channels, 1, out, 1, channels);
    } else if (pixels >= LONG_WINDOW && channels == 1) {
        NAMED(reduce_long)(a.x + covered.begin, pixels, 1, cells, a.out + out);
    } else if (pixels >= LONG_WINDOW) {
        NAMED(reduce_long)(a.x + covered.begin * channels, pixels, channels, cells, a.out + out);
    } else {
        NAMED(pair)(START, a, covered.begin * channels, 1, out, 1, channels);
        for (int64_t pixel = covered.begin + 1; pixel < covered.end; pixel++)
            NAMED(pair)(COMBINE, a, pixel * channels, 1, out, 1, channels);
        NAMED(divide)(a.out + out, channels, rows * pixels);
    }
}

TU_INLINE void NAMED(all_windows)(bool back, NAMED(arrays) a, tu_pool_row row, int64_t rows)
{
    const tu_range across = NAMED(taken_across)(&row);
    for (int64_t output = 0; output < across.begin; output++)
        NAMED(one_window)(back, a, &row, rows, output);
    if (across.begin == across.end)
        return;
    ELEMENT *out = a.out + across.begin * row.channels;
    const int64_t count = (across.end - across.begin) * row.channels;
    if (back) {
        NAMED(divide)(out, count, rows * row.axis.window);
        for (int64_t place = 0; place < row.axis.window; place++)
            NAMED(pair_across)(HAND_BACK, a, &row, place);
    } else {
        NAMED(pair_across)(START, a, &row, 0);
        for (int64_t place = 1; place < row.axis.window; place++)
            NAMED(pair_across)(COMBINE, a, &row, place);
        NAMED(divide)(out, count, rows * row.axis.window);
    }
    for (int64_t output = across.end; output < row.axis.outputs; output++)
        NAMED(one_window)(back, a, &row, rows, output);
}

static void NAMED(slide)(const tu_pool_row *row, const void *x, int64_t rows, void *y)
{
    NAMED(all_windows)(false, (NAMED(arrays)){.x = x, .out = y}, *row, rows);
}

#ifdef HAS_GRADIENT
static void NAMED(hand_back)(const tu_pool_row *row, const void *x, const void *y, int64_t rows,
                             void *pending, void *dx)
{
    NAMED(all_windows)(true, (NAMED(arrays)){x, dx, y, pending}, *row, rows);
}

static const tu_pool_functions NAMED(functions) = {NAMED(merge), NAMED(slide), NAMED(hand_back)};
#else
static const tu_pool_functions NAMED(functions) = {NAMED(merge), NAMED(slide), NULL};
#endif

#undef TOTAL
#undef COMBINED
#undef ELEMENT
#undef NAMED
