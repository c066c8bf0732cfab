#include "op/image/motion_blur.h"

#include <string.h>

#include "core/threads.h"
#include "kernel/border.h"
#include "kernel/streak.h"

/* What rounding leaves of a tap that is not on the line; it would spread a NaN. */
#define LEAST_WEIGHT 1e-12

typedef struct {
    const tu_tensor *in;
    tu_tensor *out;
    tu_size reach;  /* Of the line from its centre, in whole pixels. */
    int64_t stride; /* The values in a row with its borders. */
    int64_t taps;
    int64_t *offsets;
    double *weights;
} streaking;

static void add_tap(streaking *work, int64_t down, int64_t across, double weight)
{
    if (weight < LEAST_WEIGHT)
        return;
    work->offsets[work->taps] = down * work->stride + across * work->in->shape.dim[2];
    work->weights[work->taps++] = weight;
}

/* At each step along the axis that it follows most, the line lies between two pixels. */
static bool lay_taps(streaking *work, double length, double degrees)
{
    const double across = cos(degrees * (M_PI / 180));
    const double down = -sin(degrees * (M_PI / 180));
    const bool is_steep = fabs(down) > fabs(across);
    const double slope = is_steep ? across / down : down / across;
    const double half = length / 2 * fabs(is_steep ? down : across);
    const int64_t steps = (int64_t)ceil(half - 0.5);
    const int64_t aside = (int64_t)ceil((double)steps * fabs(slope));
    work->reach = is_steep ? (tu_size){steps, aside} : (tu_size){aside, steps};
    work->stride = (work->in->shape.dim[1] + 2 * work->reach.width) * work->in->shape.dim[2];
    work->offsets = tu_alloc((size_t)(4 * steps + 2), sizeof *work->offsets);
    work->weights = tu_alloc((size_t)(4 * steps + 2), sizeof *work->weights);
    if (!work->offsets || !work->weights)
        return false;
    for (int64_t step = -steps; step <= steps; step++) {
        const double at = (double)step;
        const double share = (fmin(at + 0.5, half) - fmax(at - 0.5, -half)) / (2 * half);
        const int64_t low = (int64_t)floor(at * slope);
        for (int64_t side = low; side <= low + 1; side++)
            add_tap(work, is_steep ? step : side, is_steep ? side : step,
                    share * (1 - fabs(at * slope - (double)side)));
    }
    return true;
}

static int64_t mirror(int64_t at, int64_t length)
{
    return tu_border_fold(TU_BORDER_REFLECT, at, length);
}

/* `row` is where its first pixel goes; the borders lie on both sides. */
static void load_bordered(const streaking *work, int64_t y, char *row)
{
    const tu_tensor *in = work->in;
    const int64_t *dim = in->shape.dim;
    const int64_t pixel = dim[2] * (int64_t)tu_working_size(in->dtype);
    tu_load_values(in->dtype, tu_pixel_at(in, mirror(y, dim[0]), 0), row, dim[1] * dim[2]);
    for (int64_t i = 1; i <= work->reach.width; i++) {
        const int64_t beyond = dim[1] - 1 + i;
        memcpy(row - i * pixel, row + mirror(-i, dim[1]) * pixel, (size_t)pixel);
        memcpy(row + beyond * pixel, row + mirror(beyond, dim[1]) * pixel, (size_t)pixel);
    }
}

static bool streak_band(void *context, tu_range rows)
{
    const streaking *work = context;
    const int64_t *dim = work->in->shape.dim;
    const int64_t item = (int64_t)tu_working_size(work->in->dtype);
    const int64_t row_size = work->stride * item;
    const int64_t above = work->reach.height;
    char *band = tu_scratch((size_t)((tu_range_length(rows) + 2 * above) * row_size));
    void *sums = tu_scratch((size_t)row_size);
    if (!band || !sums)
        return false;
    char *first = band + above * row_size + work->reach.width * dim[2] * item;
    tu_streak *streak = item == sizeof(float) ? tu_streak_kernel()->f32 : tu_streak_kernel()->f64;
    for (int64_t i = -above; i < above; i++)
        load_bordered(work, rows.begin + i, first + i * row_size);
    for (int64_t i = 0; i < tu_range_length(rows); i++) {
        load_bordered(work, rows.begin + i + above, first + (i + above) * row_size);
        streak(first + i * row_size, work->offsets, work->weights, work->taps, sums,
               dim[1] * dim[2]);
        tu_store_values(work->out->dtype, sums, tu_pixel_at(work->out, rows.begin + i, 0),
                        dim[1] * dim[2]);
    }
    return true;
}

tu_tensor *tu_motion_blur(const tu_tensor *image, double length, double degrees, tu_dtype to)
{
    streaking work = {image, tu_tensor_new(to, &image->shape)};
    if (!work.out || !lay_taps(&work, length, degrees))
        return NULL;
    const int64_t band_rows = tu_max(tu_rows_per_band(work.stride), 8 * work.reach.height);
    return tu_parallel_ranges(image->shape.dim[0], band_rows, streak_band, &work) ? work.out : NULL;
}
