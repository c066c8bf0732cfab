/* Each instruction set's image kernels against the portable ones, on random odd sizes. */
#include <string.h>

#include "check.h"
#include "core/random.h"
#include "kernel/image.h"

enum { ROUNDS = 200, ROOM = 4096, MOST_TAPS = 9, MOST_PIXELS = 70, SIDE = 20 };

typedef union {
    float f32[ROOM];
    double f64[ROOM];
} values;

typedef struct {
    const tu_image_kernels *table;
    const tu_pixel_kernels *kernels;
    bool is_double;
    tu_random random;
    values in;
    values weights;
    values out;
} trial;

static int64_t draw(trial *t, int64_t least, int64_t most)
{
    return least + tu_random_below(&t->random, most - least + 1);
}

static void fill(trial *t, values *v, double low, double high)
{
    for (int i = 0; i < ROOM; i++) {
        const double value = low + (high - low) * tu_random_uniform(&t->random);
        if (t->is_double)
            v->f64[i] = value;
        else
            v->f32[i] = (float)value;
    }
}

/* Each of these runs kernels on what it draws, and says how many values of `out` count. */
typedef int64_t exercise(trial *t);

static int64_t mix_rows(trial *t)
{
    const int64_t count = draw(t, 0, 300);
    const int64_t stride = count + draw(t, 0, 5);
    t->kernels->mix_rows(&t->in, stride, &t->weights, draw(t, 1, MOST_TAPS), &t->out, count);
    return count + 1;
}

static int64_t bytes(trial *t)
{
    uint8_t rounded[ROOM];
    const int64_t count = draw(t, 0, 300);
    if (t->is_double)
        return 0;
    t->table->to_bytes(t->in.f32, rounded, ROOM - draw(t, 0, 63));
    t->table->mix_byte_rows(rounded, count + 1, &t->weights, draw(t, 1, MOST_TAPS), &t->out, count);
    t->table->from_bytes(rounded, t->out.f32 + count, count);
    return 2 * count + 1;
}

static int64_t mix_columns(trial *t)
{
    int64_t first[MOST_PIXELS];
    int64_t length[MOST_PIXELS];
    tu_taps taps = {draw(t, 1, MOST_PIXELS), 0, first, length, &t->weights};
    taps.most = draw(t, 1, MOST_TAPS);
    taps.reads_most = draw(t, 0, 1);
    for (int64_t i = 0; i < taps.count; i++) {
        first[i] = draw(t, 0, 100);
        length[i] = draw(t, 1, taps.most);
    }
    const int64_t channels = draw(t, 1, 6);
    t->kernels->mix_columns(&t->in, &taps, channels, &t->out);
    return taps.count * channels;
}

static int64_t warp(trial *t)
{
    static const tu_filter filters[] = {TU_FILTER_BILINEAR, TU_FILTER_BICUBIC, TU_FILTER_LANCZOS,
                                        TU_FILTER_AREA};
    const double scale = 0.3 + 2 * tu_random_uniform(&t->random);
    const double matrix[] = {scale, 0.2, -1.234, -0.1, scale, 1.567, 0.001, 0.002, 1};
    enum { ROW = TU_MOST_SAMPLES };
    double x[2 * ROW];
    double y[2 * ROW];
    double widths[2][ROW];
    double weights[2][SIDE];
    uint8_t inside[ROW];
    memset(inside, 1, sizeof inside);
    t->table->project((const double[]){1, 0, 0, 0, 1, 1, 0, 0, 1}, (const double[]){0.5, 1.5}, x, y,
                      2);
    t->table->project(matrix, NULL, x, y, 2);
    t->table->mark(x, y, SIDE, SIDE, inside, ROW);
    const tu_filter filter = filters[draw(t, 0, 1) ? 0 : draw(t, 1, 3)];
    const bool antialias = draw(t, 0, 1);
    const tu_range wanted = {0, draw(t, 1, ROW - 1)};
    const tu_spread all = t->table->measure(filter, antialias, x, &wanted, 1, widths[0]);
    const tu_spread down = t->table->measure(filter, antialias, y, &wanted, 1, widths[1]);
    CHECK(all.low == x[0] && all.high == x[wanted.end - 1] && all.widest >= widths[0][0]);
    const double widest = fmax(fmax(all.widest, down.widest), 1);
    const int64_t channels = draw(t, 1, 6);
    const tu_image_patch patch = {&t->in,          {0, SIDE},  {0, SIDE},  channels,
                                  SIDE * channels, weights[0], weights[1], true};
    const tu_sample_row at = {wanted, x, y, widths[0], widths[1], inside, widest};
    t->kernels->sample(filter, &patch, &at, &t->out);
    const size_t pixel = (size_t)patch.channels * (t->is_double ? sizeof(double) : sizeof(float));
    int64_t offsets[ROW];
    t->table->locate(&(tu_lookup){x, 0.25, {2, SIDE}, 3}, &(tu_lookup){y, 0, {0, 5}, 100}, offsets);
    for (int i = 0; i < ROW; i++) {
        CHECK(offsets[i] == 3 * (int64_t)tu_confine(x[i] + 0.25, 2, SIDE - 1) +
                                100 * (int64_t)tu_confine(y[i], 0, 4));
        if (!inside[i] || i >= wanted.end)
            memset((char *)&t->out + (size_t)i * pixel, 0, pixel);
    }
    return wanted.end * patch.channels;
}

static int64_t recolour(trial *t)
{
    const int64_t pixels = draw(t, 0, MOST_PIXELS);
    const int64_t channels = draw(t, 3, 4);
    t->out = t->in;
    t->kernels->turn_hue(&t->out, 4 * tu_random_uniform(&t->random) - 2, pixels, channels);
    t->kernels->saturate(&t->out, 2 * tu_random_uniform(&t->random), pixels, channels);
    t->kernels->combine(&t->out, 1.25, &t->weights, 30, &t->out, pixels * channels);
    t->kernels->clip(&t->out, -20, 280, pixels * channels);
    t->kernels->gamma(&t->out, 1.3, 255, pixels * channels);
    t->kernels->gray(&t->out, pixels / 2, channels);
    return pixels * channels + 1;
}

static int64_t add_up(trial *t)
{
    double sums[MOST_PIXELS] = {0};
    const int64_t count = draw(t, 0, MOST_PIXELS);
    t->kernels->add_to(&t->in, draw(t, 1, 9), sums, count);
    t->kernels->add_to(&t->weights, 1, sums, count);
    for (int i = 0; i < MOST_PIXELS; i++) {
        if (t->is_double)
            t->out.f64[i] = sums[i];
        else
            t->out.f32[i] = (float)sums[i];
    }
    return MOST_PIXELS;
}

static void use_level(trial *t, tu_cpu level)
{
    t->table = tu_image_kernel_at(level);
    t->kernels = t->is_double ? &t->table->f64 : &t->table->f32;
}

static void compare(exercise *run, tu_cpu level, bool is_double)
{
    static trial want;
    static trial got;
    want = (trial){.is_double = is_double, .random = {1, 2, 0}};
    fill(&want, &want.in, -30, 300);
    fill(&want, &want.weights, -0.2, 0.5);
    for (int round = 0; round < ROUNDS; round++) {
        got = want;
        use_level(&want, TU_CPU_PORTABLE);
        use_level(&got, level);
        const int64_t count = run(&want);
        CHECK(run(&got) == count);
        for (int64_t i = 0; i < count; i++)
            CHECK(is_double ? fabs(got.out.f64[i] - want.out.f64[i]) < 1e-10
                            : fabsf(got.out.f32[i] - want.out.f32[i]) < 1e-3F);
    }
}

static void check_rounding(tu_cpu level)
{
    static const float in[] = {NAN,  -INFINITY, -1,     0.5F,  1.5F,
                               2.5F, 254.5F,    255.5F, 1e30F, INFINITY};
    static const uint8_t want[] = {0, 0, 0, 0, 2, 2, 254, 255, 255, 255};
    float many[200];
    uint8_t got[TU_COUNT(many)];
    for (size_t i = 0; i < TU_COUNT(many); i++)
        many[i] = in[i % TU_COUNT(in)];
    tu_image_kernel_at(level)->to_bytes(many, got, TU_COUNT(many));
    for (size_t i = 0; i < TU_COUNT(many); i++)
        CHECK(got[i] == want[i % TU_COUNT(want)]);
}

static void check_reversal(tu_cpu level)
{
    uint8_t in[250];
    for (size_t i = 0; i < sizeof in; i++)
        in[i] = (uint8_t)(i + 1);
    for (int64_t size = 1; size < 20; size++) {
        for (int64_t count = 0; count * size < (int64_t)sizeof in; count++) {
            uint8_t out[sizeof in] = {0};
            tu_image_kernel_at(level)->reverse(in, size, out, count);
            for (int64_t i = 0; i < count; i++)
                CHECK(memcmp(out + i * size, in + (count - 1 - i) * size, (size_t)size) == 0);
            CHECK(out[count * size] == 0);
        }
    }
}

static void check_transposition(tu_cpu level)
{
    enum { MOST = 40 };
    uint8_t in[MOST][MOST];
    tu_random random = {3, 4, 0};
    for (int i = 0; i < MOST * MOST; i++)
        in[i / MOST][i % MOST] = (uint8_t)(1 + tu_random_below(&random, UINT8_MAX));
    for (int rows = TU_LEAST_TRANSPOSED; rows <= MOST; rows += 3) {
        for (int columns = TU_LEAST_TRANSPOSED; columns <= MOST; columns += 4) {
            uint8_t out[MOST * MOST] = {0};
            tu_image_kernel_at(level)->transpose((const uint8_t *)in + sizeof in - MOST, -MOST, out,
                                                 MOST, rows, columns);
            for (int i = 0; i < MOST * MOST; i++)
                CHECK(out[i] == (i / MOST < rows && i % MOST < columns
                                     ? in[MOST - 1 - i % MOST][i / MOST]
                                     : 0));
        }
    }
}

/* The kernels for whole tiles against `sample`, with filters from 2 to 8 taps wide. */
static void check_tile(const tu_image_kernels *table, tu_filter filter, double scale,
                       int64_t channels)
{
    enum { ROW = TU_MOST_SAMPLES, ROWS = 3, COUNT = SIDE * SIDE * 3 + TU_BYTE_SLACK };
    uint8_t bytes[COUNT];
    float floats[COUNT];
    tu_random random = {5, 6, 0};
    for (int i = 0; i < COUNT; i++)
        floats[i] = bytes[i] = (uint8_t)tu_random_below(&random, UINT8_MAX + 1);
    double x[(ROWS + 1) * ROW];
    double y[(ROWS + 1) * ROW];
    double widths[2][ROWS * ROW];
    uint8_t inside[ROWS * ROW];
    memset(inside, 1, sizeof inside);
    const double matrix[] = {0.4, scale * 0.9, -0.3, 0.37, scale * 0.7, -0.2, 0.001, 0, 1};
    table->project(matrix, (const double[]){0.5, 0.5}, x, y, ROWS + 1);
    const tu_range wanted[ROWS] = {{0, ROW - 1}, {9, 9}, {19, 35}};
    const double widest = fmax(table->measure(filter, true, x, wanted, ROWS, widths[0]).widest,
                               table->measure(filter, true, y, wanted, ROWS, widths[1]).widest);
    const tu_sample_tile tile = {ROWS, wanted, x, y, widths[0], widths[1], ROW, inside, widest};
    tu_image_patch patch = {bytes,    {0, SIDE},       {0, SIDE},
                            channels, SIDE * channels, .is_finite = true};
    uint8_t rounded[ROWS * ROW * 3 + TU_BYTE_SLACK];
    float greys[ROWS * ROW];
    CHECK(table->sample_bytes(filter, &patch, &tile, rounded));
    patch.values = floats;
    CHECK(channels > 1 || table->sample_greys(filter, &patch, &tile, greys));
    for (int64_t row = 0; row < ROWS; row++) {
        float want[ROW * 3 + TU_PIXEL_SLACK];
        const tu_sample_row at = tu_tile_row(&tile, row);
        table->f32.sample(filter, &patch, &at, want);
        for (int64_t i = at.wanted.begin * channels; i < at.wanted.end * channels; i++) {
            CHECK(fabs(rounded[row * ROW * channels + i] - tu_confine(want[i], 0, UINT8_MAX)) <
                  0.501);
            CHECK(channels > 1 || fabsf(greys[row * ROW + i] - want[i]) < 1e-3F);
        }
    }
}

static void check_tiles(tu_cpu level)
{
    for (int64_t channels = 1; channels <= 3; channels += 2) {
        for (int halves = 1; halves <= 8; halves++) {
            check_tile(tu_image_kernel_at(level), TU_FILTER_BILINEAR, halves * 0.5, channels);
            check_tile(tu_image_kernel_at(level), TU_FILTER_BICUBIC, halves * 0.25, channels);
        }
    }
}

int main(void)
{
    static exercise *const exercises[] = {mix_rows, bytes, mix_columns, warp, recolour, add_up};
    for (tu_cpu level = TU_CPU_PORTABLE; level <= tu_cpu_level(); level++) {
        check_rounding(level);
        check_reversal(level);
        check_transposition(level);
        check_tiles(level);
        for (size_t i = 0; level > TU_CPU_PORTABLE && i < TU_COUNT(exercises); i++) {
            compare(exercises[i], level, false);
            compare(exercises[i], level, true);
        }
    }
    return 0;
}
