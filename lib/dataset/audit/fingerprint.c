#include "dataset/audit/fingerprint.h"

#include <math.h>
#include <stdlib.h>

#include "core/hash.h"
#include "dataset/audit/bars.h"
#include "op/cast.h"
#include "op/image/resample.h"
#include "op/layout.h"

enum { SIDE = TU_THUMB_SIDE, AREA = TU_THUMB_AREA, LEAST_SIDE = 8, MOST_COLOURS = 4 };

static bool has_colours_first(const tu_shape *shape)
{
    return shape->rank == 3 && shape->dim[0] <= MOST_COLOURS && shape->dim[2] > MOST_COLOURS;
}

static bool is_picture(const tu_tensor *tensor, bool is_surely_picture)
{
    const tu_shape *shape = &tensor->shape;
    if (tensor->dtype == TU_TEXT || tu_is_complex(tensor->dtype) || shape->rank < 2 ||
        shape->rank > 3)
        return false;
    const int64_t *sides = shape->dim + has_colours_first(shape);
    return tu_min(sides[0], sides[1]) >= LEAST_SIDE &&
           (shape->rank == 2 || is_surely_picture || has_colours_first(shape) ||
            shape->dim[2] <= MOST_COLOURS);
}

/* To f64, SIDE,SIDE,C. */
static tu_tensor *shrink(tu_tensor *picture)
{
    const tu_shape *shape = &picture->shape;
    if (shape->rank == 2)
        picture = tu_reshape(picture, TU_SHAPE(shape->dim[0], shape->dim[1], 1));
    else if (has_colours_first(shape))
        picture = tu_permute(picture, (const int[]){1, 2, 0});
    if (picture && picture->dtype == TU_BOOL)
        picture = tu_convert(picture, TU_U8);
    if (!picture)
        return NULL;
    const tu_region shown = tu_region_within_bars(picture);
    const tu_size size = tu_region_size(shown);
    const tu_move moves[] = {
        tu_move_window(shown.rows.begin, shown.columns.begin, size),
        {{{SIDE / (double)size.width, 0, 0, 0, SIDE / (double)size.height, 0, 0, 0, 1}},
         {SIDE, SIDE}}};
    const tu_path path = {tu_image_size(picture), moves, TU_COUNT(moves)};
    const tu_sampling sampling = {TU_FILTER_BILINEAR, .antialias = true};
    return tu_convert(tu_resample(picture, &path, &sampling, tu_compute_dtype(picture->dtype)),
                      TU_F64);
}

static bool is_coloured(int64_t channels)
{
    return channels == 3 || channels == 4;
}

/* Alpha is left out. */
static double grey_of(const double *pixel, int64_t channels)
{
    if (is_coloured(channels))
        return .299 * pixel[0] + .587 * pixel[1] + .114 * pixel[2];
    double sum = 0;
    for (int64_t i = 0; i < channels; i++)
        sum += pixel[i] / (double)channels;
    return sum;
}

static void take_tint(const double *pixels, int64_t channels, double scale, tu_thumbnail *out)
{
    enum { CELL = SIDE / TU_TINT_SIDE };
    double sums[TU_TINT_SIDE * TU_TINT_SIDE][2] = {0};
    for (int i = 0; i < AREA; i++) {
        const double *pixel = pixels + i * channels;
        double *sum = sums[i / SIDE / CELL * TU_TINT_SIDE + i % SIDE / CELL];
        sum[0] += (pixel[0] - pixel[1]) / M_SQRT2;
        sum[1] += (2 * pixel[2] - pixel[0] - pixel[1]) / sqrt(6);
    }
    for (size_t i = 0; i < TU_COUNT(sums); i++) {
        for (int axis = 0; axis < 2; axis++) {
            const double mean = sums[i][axis] * scale / (CELL * CELL);
            out->tint[i][axis] = (int8_t)(isnan(mean) ? 0 : fmin(fmax(mean, -127), 127));
        }
    }
}

/* A pixel has texture if the picture bends there in every direction. */
static float measure_texture(const uint8_t *grey)
{
    enum { INNER = (SIDE - 2) * (SIDE - 2) };
    static const int steps[] = {1, SIDE - 1, SIDE, SIDE + 1};
    int gentlest[INNER];
    int64_t sum_of_sharpest = 0;
    for (int i = 0; i < INNER; i++) {
        const uint8_t *at = &grey[(i / (SIDE - 2) + 1) * SIDE + i % (SIDE - 2) + 1];
        int least = INT16_MAX;
        int most = 0;
        for (size_t k = 0; k < TU_COUNT(steps); k++) {
            const int bend = abs(2 * *at - at[steps[k]] - at[-steps[k]]);
            least = bend < least ? bend : least;
            most = bend > most ? bend : most;
        }
        gentlest[i] = least;
        sum_of_sharpest += most;
    }
    const float knee = (float)sum_of_sharpest / (4 * INNER) + 2;
    float sum = 0;
    for (int i = 0; i < INNER; i++)
        sum += (float)gentlest[i] / ((float)gentlest[i] + knee);
    return sum / INNER;
}

/* What is not finite counts as darkest. */
static tu_content take_thumbnail(const tu_tensor *small, tu_dtype original, tu_thumbnail *out)
{
    const double *pixels = small->data;
    const int64_t channels = small->shape.dim[2];
    double grey[AREA];
    double low = INFINITY;
    double high = -INFINITY;
    for (int i = 0; i < AREA; i++) {
        grey[i] = grey_of(pixels + i * channels, channels);
        low = isfinite(grey[i]) && grey[i] < low ? grey[i] : low;
        high = isfinite(grey[i]) && grey[i] > high ? grey[i] : high;
    }
    /* Less than this is rounding: the resampler's, or that of the picture's own type. */
    const double peak = fmax(fabs(low), fabs(high));
    if (!(high - low > fmax(peak * 1e-5, tu_is_integer(original) ? .01 : 0)))
        return TU_BLANK_PICTURE;
    for (int i = 0; i < AREA; i++) {
        const double level = (grey[i] - low) / (high - low);
        out->grey[i] = (uint8_t)(isfinite(level) ? lrint(255 * level) : 0);
    }
    if (is_coloured(channels))
        take_tint(pixels, channels, 255 / peak, out);
    out->texture = measure_texture(out->grey);
    return TU_DETAILED_PICTURE;
}

bool tu_take_fingerprint(tu_tensor *tensor, bool is_surely_picture, tu_fingerprint *print)
{
    *print = (tu_fingerprint){0};
    if (!tensor || tensor->count == 0)
        return true;
    const uint64_t form = tu_hash_bytes(tensor->dtype, tensor->shape.dim,
                                        (size_t)tensor->shape.rank * sizeof(int64_t));
    print->hash = tu_hash_bytes(form, tensor->data, tu_tensor_size(tensor));
    print->content = TU_NO_PICTURE;
    if (!is_picture(tensor, is_surely_picture))
        return true;
    const tu_tensor *small = shrink(tensor);
    if (small)
        print->content = take_thumbnail(small, tensor->dtype, &print->thumbnail);
    return small;
}
