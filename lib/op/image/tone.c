#include "op/image/tone.h"

#include <string.h>

#include "core/threads.h"
#include "kernel/cast.h"
#include "kernel/random.h"

typedef struct {
    const tu_tensor *image;
    const tu_tone *tones;
    size_t count;
    int64_t band_rows;
    tu_tensor *out; /* The result, or each band's sums. */
} toning;

static void draw_noise(tu_random random, tu_dtype working, void *out, int64_t count)
{
    if (working != TU_F64) {
        tu_random_kernel()->floats(&random, true, out, count);
        return;
    }
    for (int64_t done = 0; done < count; done += TU_RANDOM_GROUP) {
        float normals[TU_RANDOM_GROUP];
        const int64_t length = tu_min(TU_RANDOM_GROUP, count - done);
        tu_random_kernel()->floats(&random, true, normals, length);
        tu_cast_kernel()->widen(TU_F32, normals, (double *)out + done, length);
        random.counter += TU_RANDOM_GROUP / TU_FLOATS_PER_BLOCK;
    }
}

static void overwrite(const tu_tensor *image, const tu_tone *tone, int64_t y, char *row)
{
    const tu_region *region = &tone->region;
    if (y < region->rows.begin || y >= region->rows.end)
        return;
    const size_t item = tu_working_size(image->dtype);
    const int64_t count = tu_range_length(region->columns) * image->shape.dim[2];
    char *to = row + (size_t)(region->columns.begin * image->shape.dim[2]) * item;
    if (tone->kind == TU_TONE_PAINT)
        memcpy(to, tone->row, (size_t)count * item);
    else
        tu_load_values(tone->other->dtype, tu_pixel_at(tone->other, y - region->rows.begin, 0), to,
                       count);
}

static void apply(const tu_tensor *image, const tu_tone *tone, int64_t y, void *row, void *spare)
{
    const tu_pixel_kernels *kernels = tu_pixel_kernels_for(image->dtype);
    const int64_t width = image->shape.dim[1];
    const int64_t channels = image->shape.dim[2];
    const int64_t count = width * channels;
    switch (tone->kind) {
    case TU_TONE_LINEAR:
        kernels->combine(row, tone->amount, tone->row, 1, row, count);
        break;
    case TU_TONE_CLIP:
        kernels->clip(row, tone->amount, tone->limit, count);
        break;
    case TU_TONE_GAMMA:
        kernels->gamma(row, tone->amount, tone->limit, count);
        break;
    case TU_TONE_SATURATION:
        kernels->saturate(row, tone->amount, width, channels);
        break;
    case TU_TONE_HUE:
        kernels->turn_hue(row, tone->amount, width, channels);
        break;
    case TU_TONE_GRAY:
        kernels->gray(row, width, channels);
        break;
    case TU_TONE_NOISE:
        draw_noise(tu_random_fork(&tone->random, (uint64_t)y), tu_compute_dtype(image->dtype),
                   spare, count);
        kernels->combine(row, 1, spare, tone->amount, row, count);
        break;
    case TU_TONE_BLEND:
        tu_load_values(tone->other->dtype, tu_pixel_at(tone->other, y, 0), spare, count);
        kernels->combine(row, 1 - tone->amount, spare, tone->amount, row, count);
        break;
    default:
        overwrite(image, tone, y, row);
    }
}

static int64_t row_values(const tu_tensor *image)
{
    return image->shape.dim[1] * image->shape.dim[2];
}

static void *new_row(const tu_tensor *image)
{
    return tu_scratch((size_t)row_values(image) * tu_working_size(image->dtype));
}

/* Returns the values: in `row`, or the image's own if they serve. */
static const void *tone_row(const toning *work, int64_t y, void *row, void *spare)
{
    const tu_tensor *image = work->image;
    const void *in = tu_pixel_at(image, y, 0);
    const bool is_working = image->dtype == tu_compute_dtype(image->dtype);
    size_t done = 0;
    if (is_working && work->count == 0)
        return in;
    if (is_working && work->tones[0].kind == TU_TONE_LINEAR) {
        const tu_tone *first = &work->tones[done++];
        tu_pixel_kernels_for(image->dtype)
            ->combine(in, first->amount, first->row, 1, row, row_values(image));
    } else {
        tu_load_values(image->dtype, in, row, row_values(image));
    }
    for (; done < work->count; done++)
        apply(image, &work->tones[done], y, row, spare);
    return row;
}

static bool store_band(void *context, tu_range rows)
{
    const toning *work = context;
    void *row = new_row(work->image);
    void *spare = new_row(work->image);
    if (!row || !spare)
        return false;
    for (int64_t y = rows.begin; y < rows.end; y++)
        tu_store_values(work->out->dtype, tone_row(work, y, row, spare),
                        tu_pixel_at(work->out, y, 0), row_values(work->out));
    return true;
}

tu_tensor *tu_apply_tones(tu_tensor *image, const tu_tone *tones, size_t count, tu_dtype to)
{
    if (!image || (count == 0 && image->dtype == to))
        return image;
    toning work = {image, tones, count, tu_rows_per_band(row_values(image)),
                   tu_tensor_new(to, &image->shape)};
    if (!work.out || work.out->count == 0)
        return work.out;
    return tu_parallel_ranges(image->shape.dim[0], work.band_rows, store_band, &work) ? work.out
                                                                                      : NULL;
}

static bool sum_band(void *context, tu_range rows)
{
    const toning *work = context;
    const int64_t count = row_values(work->image);
    const int64_t channels = work->image->shape.dim[2];
    void *row = new_row(work->image);
    void *spare = new_row(work->image);
    double *column_sums = tu_alloc((size_t)count, sizeof(double));
    if (!row || !spare || !column_sums)
        return false;
    const bool is_ready =
        work->count == 0 && work->image->dtype == tu_compute_dtype(work->image->dtype);
    const int64_t at_once = is_ready ? tu_range_length(rows) : 1;
    for (int64_t y = rows.begin; y < rows.end; y += at_once)
        tu_pixel_kernels_for(work->image->dtype)
            ->add_to(tone_row(work, y, row, spare), at_once, column_sums, count);
    for (int64_t c = 0; c < channels; c++) {
        double sum = 0;
        for (int64_t i = c; i < count; i += channels)
            sum += column_sums[i];
        ((double *)work->out->data)[rows.begin / work->band_rows * channels + c] = sum;
    }
    return true;
}

static double *measure_means(const tu_tensor *image, const tu_tone *tones, size_t count)
{
    const int64_t *dim = image->shape.dim;
    const int64_t band_rows = tu_rows_per_band(row_values(image));
    toning work = {image, tones, count, band_rows,
                   tu_tensor_new(TU_F64, TU_SHAPE(tu_ceil_div(dim[0], band_rows), dim[2]))};
    double *means = tu_alloc((size_t)dim[2], sizeof *means);
    if (!work.out || !means || !tu_parallel_ranges(dim[0], band_rows, sum_band, &work))
        return NULL;
    for (int64_t i = 0; i < work.out->count; i++)
        means[i % dim[2]] += ((const double *)work.out->data)[i];
    for (int64_t c = 0; c < dim[2]; c++)
        means[c] /= (double)(dim[0] * dim[1]);
    return means;
}

/* A linear tone does to the means what it does to the pixels. */
double *tu_toned_means(const tu_tensor *image, const tu_tone *tones, size_t count)
{
    if (count == 0 || tones[count - 1].kind != TU_TONE_LINEAR)
        return measure_means(image, tones, count);
    const tu_tone *last = &tones[count - 1];
    const bool is_double = tu_compute_dtype(image->dtype) == TU_F64;
    double *means = tu_toned_means(image, tones, count - 1);
    for (int64_t c = 0; means && c < image->shape.dim[2]; c++)
        means[c] = means[c] * last->amount +
                   (is_double ? ((const double *)last->row)[c] : ((const float *)last->row)[c]);
    return means;
}
