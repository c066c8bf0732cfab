#include "op/image/lab.h"

#include <pthread.h>

#include "core/threads.h"

/* The bits behind the point of each kind of number. */
enum { MATRIX_BITS = 12, ROOT_BITS = 15, XYZ_BITS = 14, OUTPUT_BITS = 12 };

enum {
    LINEAR_WHITE = 255 * 8,
    ONE = 1 << XYZ_BITS,
    LEAST_ROOT = -ONE / 2, /* Those that any three bytes give lie between these. */
    MOST_ROOT = 7 * ONE / 4,
    TASK_PIXELS = 1 << 15,
};

static const double white[3] = {0.950456, 1, 1.088754};
static const double rgb_to_xyz[3][3] = {
    {0.412453, 0.357580, 0.180423}, {0.212671, 0.715160, 0.072169}, {0.019334, 0.119193, 0.950227}};
static const double xyz_to_rgb[3][3] = {{3.240479, -1.53715, -0.498535},
                                        {-0.969256, 1.875991, 0.041556},
                                        {0.055648, -0.204043, 1.057311}};

/* A root is CIE's f of X, Y or Z: the cube root, but straight near black. */
static struct {
    int32_t to_xyz[3][3];
    int32_t to_rgb[3][3];
    uint16_t linear[256];
    uint16_t root[LINEAR_WHITE + 1];
    int32_t y_of_lightness[256];
    int32_t root_of_lightness[256];
    int32_t root_of_a[256];
    int32_t root_of_b[256];
    int32_t cube[MOST_ROOT - LEAST_ROOT];
    uint8_t encoded[1 << OUTPUT_BITS];
} tables;

static int32_t nearest(double value)
{
    return (int32_t)lrint(value);
}

static int32_t shift_rounding(int32_t value, int bits)
{
    return (value + (1 << (bits - 1))) >> bits;
}

static void fill_forward_tables(void)
{
    for (int i = 0; i < 9; i++)
        tables.to_xyz[i / 3][i % 3] =
            nearest((1 << MATRIX_BITS) * rgb_to_xyz[i / 3][i % 3] / white[i / 3]);
    for (int i = 0; i < 256; i++) {
        const double v = i / 255.0;
        tables.linear[i] = (uint16_t)nearest(
            LINEAR_WHITE * (v <= 0.04045 ? v / 12.92 : pow((v + 0.055) / 1.055, 2.4)));
    }
    for (int i = 0; i <= LINEAR_WHITE; i++) {
        const double v = (double)i / LINEAR_WHITE;
        const float root = (float)(v < 216.0 / 24389 ? v * 841 / 108 + 16.0 / 116 : cbrt(v));
        tables.root[i] = (uint16_t)nearest((1 << ROOT_BITS) * root);
    }
}

static void fill_backward_tables(void)
{
    for (int i = 0; i < 9; i++)
        tables.to_rgb[i / 3][i % 3] =
            nearest((1 << MATRIX_BITS) * xyz_to_rgb[i / 3][i % 3] * white[i % 3]);
    for (int i = 0; i < 256; i++) {
        const double lightness = i / 2.55;
        const double root = (lightness + 16) / 116;
        tables.root_of_lightness[i] = nearest(ONE * root);
        tables.y_of_lightness[i] =
            nearest(ONE * (lightness <= 8 ? lightness * 27 / 24389 : root * root * root));
        tables.root_of_a[i] = ((5 * 53687 * i + 128) >> 13) - 128 * ONE / 500;
        tables.root_of_b[i] = ((41943 * i + 16) >> 9) - 128 * ONE / 200 + 1;
    }
    for (int i = LEAST_ROOT; i < MOST_ROOT; i++)
        tables.cube[i - LEAST_ROOT] =
            i <= 3390 ? i * 108 / 841 - ONE * 16 / 116 * 108 / 841 : i * i / ONE * i / ONE;
    for (int i = 0; i < 1 << OUTPUT_BITS; i++) {
        const double v = ldexp(i, -OUTPUT_BITS);
        tables.encoded[i] =
            (uint8_t)nearest(255 * (v <= 0.0031308 ? v * 12.92 : 1.055 * pow(v, 1 / 2.4) - 0.055));
    }
}

static void fill_tables(void)
{
    fill_forward_tables();
    fill_backward_tables();
}

typedef struct {
    uint8_t *rgb;
    uint8_t *lab;
    int64_t pixels;
} converting;

static int32_t dot(const int32_t row[3], int32_t first, int32_t second, int32_t third)
{
    return row[0] * first + row[1] * second + row[2] * third;
}

static bool to_lab(void *context, tu_range pixels)
{
    const converting work = *(const converting *)context;
    const int32_t black = (16 * 255 * (1 << ROOT_BITS) + 50) / 100;
    for (int64_t i = pixels.begin; i < pixels.end; i++) {
        const int32_t red = tables.linear[work.rgb[3 * i]];
        const int32_t green = tables.linear[work.rgb[3 * i + 1]];
        const int32_t blue = tables.linear[work.rgb[3 * i + 2]];
        const int32_t x =
            tables.root[shift_rounding(dot(tables.to_xyz[0], red, green, blue), MATRIX_BITS)];
        const int32_t y =
            tables.root[shift_rounding(dot(tables.to_xyz[1], red, green, blue), MATRIX_BITS)];
        const int32_t z =
            tables.root[shift_rounding(dot(tables.to_xyz[2], red, green, blue), MATRIX_BITS)];
        work.lab[i] = (uint8_t)shift_rounding((116 * 255 + 50) / 100 * y - black, ROOT_BITS);
        work.lab[work.pixels + i] = (uint8_t)(128 + shift_rounding(500 * (x - y), ROOT_BITS));
        work.lab[2 * work.pixels + i] = (uint8_t)(128 + shift_rounding(200 * (y - z), ROOT_BITS));
    }
    return true;
}

static uint8_t encode(int32_t linear)
{
    const int32_t index = shift_rounding(linear, MATRIX_BITS + XYZ_BITS - OUTPUT_BITS);
    return tables.encoded[tu_clamp(index, 0, (1 << OUTPUT_BITS) - 1)];
}

static bool to_rgb(void *context, tu_range pixels)
{
    const converting work = *(const converting *)context;
    for (int64_t i = pixels.begin; i < pixels.end; i++) {
        const int32_t place = tables.root_of_lightness[work.lab[i]] - LEAST_ROOT;
        const int32_t x = tables.cube[place + tables.root_of_a[work.lab[work.pixels + i]]];
        const int32_t y = tables.y_of_lightness[work.lab[i]];
        const int32_t z = tables.cube[place - tables.root_of_b[work.lab[2 * work.pixels + i]]];
        work.rgb[3 * i] = encode(dot(tables.to_rgb[0], x, y, z));
        work.rgb[3 * i + 1] = encode(dot(tables.to_rgb[1], x, y, z));
        work.rgb[3 * i + 2] = encode(dot(tables.to_rgb[2], x, y, z));
    }
    return true;
}

static bool convert(const tu_tensor *rgb, const tu_tensor *lab, bool (*task)(void *, tu_range))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    converting work = {rgb->data, lab->data, rgb->count / 3};
    return tu_parallel_ranges(work.pixels, TASK_PIXELS, task, &work);
}

tu_tensor *tu_lab_from_rgb(const tu_tensor *rgb)
{
    tu_tensor *lab =
        rgb ? tu_tensor_new(TU_U8, TU_SHAPE(3, rgb->shape.dim[0], rgb->shape.dim[1])) : NULL;
    return lab && convert(rgb, lab, to_lab) ? lab : NULL;
}

tu_tensor *tu_rgb_from_lab(const tu_tensor *lab)
{
    tu_tensor *rgb =
        lab ? tu_tensor_new(TU_U8, TU_SHAPE(lab->shape.dim[1], lab->shape.dim[2], 3)) : NULL;
    return rgb && convert(rgb, lab, to_rgb) ? rgb : NULL;
}
