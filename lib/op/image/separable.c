/* Columns are filtered first, as that pass reads bytes directly and fills whole vectors. */
#include "op/image/separable.h"

#include <string.h>

#include "core/threads.h"
#include "kernel/border.h"
#include "op/image/resample_job.h"

typedef struct {
    tu_range visible; /* The result's pixels that the taps are for. */
    tu_range reads;   /* The input's pixels that they take; `first` counts from the beginning. */
    tu_taps taps;
    tu_range even; /* Samples that have the same weights, each a pixel on from the last. */
} pass;

typedef struct {
    const tu_tensor *in;
    tu_tensor *out;
    pass down;
    pass across;
} filtering;

static bool start_pass(pass *self, tu_range visible)
{
    const size_t count = (size_t)tu_range_length(visible);
    *self = (pass){visible, {INT64_MAX, 0}, {.count = (int64_t)count}};
    self->taps.first = tu_alloc(count, sizeof(int64_t));
    self->taps.length = tu_alloc(count, sizeof(int64_t));
    return self->taps.first && self->taps.length;
}

static void set_span(pass *self, int64_t i, tu_range span)
{
    self->taps.first[i] = span.begin;
    self->taps.length[i] = tu_range_length(span);
    self->taps.most = tu_max(self->taps.most, tu_range_length(span));
    self->reads =
        (tu_range){tu_min(self->reads.begin, span.begin), tu_max(self->reads.end, span.end)};
}

/* Writes a sample's weights, and returns the factor that normalises them. */
typedef double weigher(const void *context, int64_t pixel, tu_range span, double *weights);

static bool repeats(const tu_taps *taps, size_t item, int64_t i)
{
    const size_t size = (size_t)taps->most * item;
    const char *weights = (const char *)taps->weights + (size_t)i * size;
    return taps->first[i] == taps->first[i - 1] + 1 && taps->length[i] == taps->length[i - 1] &&
           memcmp(weights, weights - size, size) == 0;
}

static tu_range find_even(const tu_taps *taps, size_t item)
{
    tu_range even = {taps->count / 2, taps->count / 2 + 1};
    while (even.begin > 0 && repeats(taps, item, even.begin))
        even.begin--;
    while (even.end < taps->count && repeats(taps, item, even.end))
        even.end++;
    return tu_range_length(even) > 1 ? even : (tu_range){0, 0};
}

/* Once all spans are set. */
static bool weigh_pass(pass *self, const tu_tensor *in, weigher *weigh, const void *context)
{
    tu_taps *taps = &self->taps;
    const bool is_double = tu_compute_dtype(in->dtype) == TU_F64;
    double *weights = tu_alloc((size_t)taps->most, sizeof *weights);
    taps->weights = tu_alloc((size_t)(taps->count * taps->most), tu_working_size(in->dtype));
    if (!weights || !taps->weights)
        return false;
    self->reads.begin = tu_min(self->reads.begin, self->reads.end);
    for (int64_t i = 0; i < taps->count; i++) {
        const tu_range span = {taps->first[i], taps->first[i] + taps->length[i]};
        const double scale = weigh(context, self->visible.begin + i, span, weights);
        for (int64_t tap = 0; tap < taps->length[i]; tap++) {
            if (is_double)
                ((double *)taps->weights)[i * taps->most + tap] = weights[tap] * scale;
            else
                ((float *)taps->weights)[i * taps->most + tap] = (float)(weights[tap] * scale);
        }
        taps->first[i] -= self->reads.begin;
    }
    self->even = find_even(taps, tu_working_size(in->dtype));
    return true;
}

/* The input that a band needs, as bytes or in the working type. */
typedef struct {
    const char *values;
    int64_t first_row;
    int64_t stride;
    size_t item_size;
} source;

static bool open_source(const filtering *work, tu_range samples, source *from)
{
    const tu_tensor *in = work->in;
    const tu_taps *taps = &work->down.taps;
    const tu_range columns = work->across.reads;
    const int64_t top = work->down.reads.begin;
    if (in->dtype == TU_U8 || in->dtype == tu_compute_dtype(in->dtype)) {
        *from = (source){(const char *)tu_pixel_at(in, top, columns.begin), 0,
                         in->shape.dim[1] * in->shape.dim[2], in->item_size};
        return true;
    }
    tu_range rows = {INT64_MAX, 0};
    for (int64_t i = samples.begin; i < samples.end; i++)
        rows = (tu_range){tu_min(rows.begin, taps->first[i]),
                          tu_max(rows.end, taps->first[i] + taps->length[i])};
    *from = (source){tu_load_region(in, (tu_region){{top + rows.begin, top + rows.end}, columns}),
                     rows.begin, tu_range_length(columns) * in->shape.dim[2],
                     tu_working_size(in->dtype)};
    return from->values;
}

/* The even samples are a sum of shifted copies of the line, which fills whole vectors. */
static void filter_line(const filtering *work, const char *line, char *row)
{
    const tu_pixel_kernels *kernels = tu_pixel_kernels_for(work->in->dtype);
    const size_t item = tu_working_size(work->in->dtype);
    const int64_t channels = work->in->shape.dim[2];
    const size_t pixel = (size_t)channels * item;
    tu_taps all = work->across.taps;
    const tu_range even = work->across.even;
    all.reads_most = !tu_is_float(work->in->dtype) ||
                     (even.end == 0 &&
                      kernels->are_finite(line, tu_range_length(work->across.reads) * channels));
    if (even.end > 0) {
        const tu_taps before = tu_some_taps(&all, (tu_range){0, even.begin}, item);
        const tu_taps middle = tu_some_taps(&all, even, item);
        kernels->mix_columns(line, &before, channels, row);
        kernels->mix_rows(line + (size_t)middle.first[0] * pixel, channels, middle.weights,
                          middle.length[0], row + (size_t)even.begin * pixel,
                          middle.count * channels);
    }
    const tu_taps after = tu_some_taps(&all, (tu_range){even.end, all.count}, item);
    kernels->mix_columns(line, &after, channels, row + (size_t)even.end * pixel);
}

static bool filter_band(void *context, tu_range samples)
{
    const filtering *work = context;
    const tu_taps *down = &work->down.taps;
    const tu_taps *across = &work->across.taps;
    const tu_pixel_kernels *kernels = tu_pixel_kernels_for(work->in->dtype);
    const size_t item = tu_working_size(work->in->dtype);
    const int64_t channels = work->in->shape.dim[2];
    const int64_t count = tu_range_length(work->across.reads) * channels;
    void *line = tu_alloc((size_t)(count + across->most * channels + TU_PIXEL_SLACK), item);
    void *row = tu_scratch((size_t)(across->count * channels + TU_PIXEL_SLACK) * item);
    source from;
    if (!line || !row || !open_source(work, samples, &from))
        return false;
    /* The slack after a row may then fall on the band's next row. */
    const bool may_go_direct = work->out->dtype == tu_compute_dtype(work->in->dtype) &&
                               across->count == work->out->shape.dim[1] &&
                               across->count * channels >= TU_PIXEL_SLACK;
    for (int64_t i = samples.begin; i < samples.end; i++) {
        const size_t offset = (size_t)((down->first[i] - from.first_row) * from.stride);
        (from.item_size == 1 ? tu_image_kernel()->mix_byte_rows : kernels->mix_rows)(
            from.values + offset * from.item_size, from.stride,
            (const char *)down->weights + (size_t)(i * down->most) * item, down->length[i], line,
            count);
        void *out =
            tu_pixel_at(work->out, work->down.visible.begin + i, work->across.visible.begin);
        const bool goes_direct = may_go_direct && i + 1 < samples.end;
        filter_line(work, line, goes_direct ? out : row);
        if (!goes_direct)
            tu_store_values(work->out->dtype, row, out, across->count * channels);
    }
    return true;
}

static bool filter(filtering *work)
{
    const int64_t widest = tu_max(tu_range_length(work->across.reads), work->across.taps.count);
    return work->across.taps.count == 0 ||
           tu_parallel_ranges(work->down.taps.count,
                              tu_rows_per_band(widest * work->in->shape.dim[2]), filter_band, work);
}

typedef struct {
    tu_resample_axis axis;
    tu_filter filter;
    double width;
} resizing;

static double weigh_resized(const void *context, int64_t pixel, tu_range span, double *weights)
{
    const resizing *self = context;
    return tu_filter_weights(self->filter, tu_resample_centre(&self->axis, pixel), self->width,
                             span, weights);
}

static bool plan_resizing(pass *self, const tu_resample_job *job, const tu_resample_axis *axis,
                          tu_range readable)
{
    /* An axis that keeps its pixels takes one each, so that a NaN does not spread along it. */
    const bool is_kept = fabs(axis->step) == 1 && axis->origin == rint(axis->origin);
    resizing how = {*axis, is_kept ? TU_FILTER_BILINEAR : job->sampling.filter};
    how.width = tu_filter_width(how.filter, job->sampling.antialias, fabs(axis->step));
    if (!start_pass(self, axis->visible))
        return false;
    for (int64_t i = 0; i < self->taps.count; i++) {
        const double centre = tu_resample_centre(axis, axis->visible.begin + i);
        set_span(self, i, tu_filter_span(how.filter, centre, how.width, readable));
    }
    return weigh_pass(self, job->in, weigh_resized, &how);
}

bool tu_resample_separably(const tu_resample_job *job)
{
    tu_resample_axis rows;
    tu_resample_axis columns;
    tu_resample_axes(&job->path, &rows, &columns);
    for (int64_t y = 0; y < job->out->shape.dim[0]; y++)
        tu_fill_margins(job->out, job->fill, y, y >= rows.visible.begin && y < rows.visible.end,
                        columns.visible);
    filtering work = {job->in, job->out};
    return plan_resizing(&work.down, job, &rows, job->readable.rows) &&
           plan_resizing(&work.across, job, &columns, job->readable.columns) && filter(&work);
}

typedef struct {
    const double *bell; /* By distance. */
    int64_t radius;
    int64_t length; /* Of the axis. */
} blurring;

static double weigh_blurred(const void *context, int64_t pixel, tu_range span, double *weights)
{
    const blurring *self = context;
    double sum = 0;
    memset(weights, 0, (size_t)tu_range_length(span) * sizeof *weights);
    for (int64_t offset = -self->radius; offset <= self->radius; offset++) {
        const double weight = self->bell[offset < 0 ? -offset : offset];
        int64_t at = pixel + offset;
        if (at < 0 || at >= self->length)
            at = tu_border_fold(TU_BORDER_REFLECT, at, self->length);
        weights[at - span.begin] += weight;
        sum += weight;
    }
    return 1 / sum;
}

static bool plan_blurring(pass *self, const tu_tensor *image, const blurring *how)
{
    if (!start_pass(self, (tu_range){0, how->length}))
        return false;
    for (int64_t i = 0; i < how->length; i++)
        set_span(self, i,
                 (tu_range){tu_max(i - how->radius, 0), tu_min(i + how->radius + 1, how->length)});
    return weigh_pass(self, image, weigh_blurred, how);
}

tu_tensor *tu_blur(tu_tensor *image, double sigma, tu_dtype to)
{
    const int64_t radius = (int64_t)floor(4 * sigma + 0.5);
    if (!image || image->count == 0 || radius == 0)
        return image;
    double *bell = tu_alloc((size_t)radius + 1, sizeof *bell);
    filtering work = {image, tu_tensor_new(to, &image->shape)};
    if (!bell || !work.out)
        return NULL;
    for (int64_t i = 0; i <= radius; i++)
        bell[i] = exp(-0.5 * (double)(i * i) / (sigma * sigma));
    const bool ok =
        plan_blurring(&work.down, image, &(blurring){bell, radius, image->shape.dim[0]}) &&
        plan_blurring(&work.across, image, &(blurring){bell, radius, image->shape.dim[1]}) &&
        filter(&work);
    return ok ? work.out : NULL;
}
