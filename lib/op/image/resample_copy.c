/* Aligned paths without interpolation: a pixel's place is its row's offset plus its column's. */
#include <stdlib.h>
#include <string.h>

#include "core/threads.h"
#include "op/image/resample_job.h"

/* Where rows become columns, a band is copied in strips that stay in the cache. */
enum { STRIP = 64 };

typedef struct {
    const tu_resample_job *job;
    tu_resample_axis rows;
    tu_resample_axis columns;
    const int64_t *row_offsets;
    const int64_t *column_offsets;
    size_t pixel_size;
} copying;

static inline void copy_sized(const unsigned char *in, const int64_t *offsets, size_t size,
                              unsigned char *out, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(out + (size_t)i * size, in + offsets[i], size);
}

void tu_copy_pixels(const unsigned char *in, const int64_t *offsets, size_t size,
                    unsigned char *out, int64_t count)
{
    /* Constant sizes turn memcpy into plain moves. */
    if (size == 1)
        copy_sized(in, offsets, 1, out, count);
    else if (size == 2)
        copy_sized(in, offsets, 2, out, count);
    else if (size == 3)
        copy_sized(in, offsets, 3, out, count);
    else if (size == 4)
        copy_sized(in, offsets, 4, out, count);
    else if (size == 12)
        copy_sized(in, offsets, 12, out, count);
    else
        copy_sized(in, offsets, size, out, count);
}

static const int64_t *offsets_along(const copying *work, const tu_resample_axis *axis)
{
    const tu_resample_job *job = work->job;
    const tu_range readable = axis->runs_down ? job->readable.rows : job->readable.columns;
    const double nudge = axis->runs_down ? job->nudge.y : job->nudge.x;
    const int64_t stride = (int64_t)work->pixel_size * (axis->runs_down ? job->path.from.width : 1);
    int64_t *offsets = tu_alloc((size_t)axis->visible.end, sizeof *offsets);
    for (int64_t i = axis->visible.begin; offsets && i < axis->visible.end; i++)
        offsets[i] = tu_nearest_pixel(tu_resample_centre(axis, i) + nudge, readable) * stride;
    return offsets;
}

static void copy_strip(const copying *work, tu_range band, tu_range columns)
{
    const tu_resample_job *job = work->job;
    const int64_t height = job->out->shape.dim[0] / job->images;
    const int64_t *offsets = work->column_offsets + columns.begin;
    const int64_t count = tu_range_length(columns);
    const int64_t size = (int64_t)work->pixel_size;
    const bool is_run = !work->columns.runs_down && fabs(work->columns.step) == 1 &&
                        llabs(offsets[count - 1] - offsets[0]) == (count - 1) * size;
    for (int64_t row = band.begin; row < band.end; row++) {
        const int64_t y = row % height;
        if (y < work->rows.visible.begin || y >= work->rows.visible.end)
            continue;
        const unsigned char *in =
            tu_pixel_at(job->in, row / height * job->path.from.height, 0) + work->row_offsets[y];
        unsigned char *out = tu_pixel_at(job->out, row, columns.begin);
        if (is_run && work->columns.step > 0)
            memcpy(out, in + offsets[0], (size_t)(count * size));
        else if (is_run)
            tu_image_kernel()->reverse(in + offsets[count - 1], size, out, count);
        else
            tu_copy_pixels(in, offsets, work->pixel_size, out, count);
    }
}

static bool copy_band(void *context, tu_range band)
{
    const copying *work = context;
    const tu_resample_job *job = work->job;
    const int64_t height = job->out->shape.dim[0] / job->images;
    const tu_range rows = work->rows.visible;
    const tu_range columns = work->columns.visible;
    for (int64_t row = band.begin; row < band.end; row++)
        tu_fill_margins(job->out, job->fill, row,
                        row % height >= rows.begin && row % height < rows.end, columns);
    const int64_t strip = work->columns.runs_down ? STRIP : columns.end;
    for (int64_t x = columns.begin; x < columns.end; x += strip)
        copy_strip(work, band, (tu_range){x, tu_min(x + strip, columns.end)});
    return true;
}

bool tu_resample_by_copying(const tu_resample_job *job)
{
    const int64_t *dim = job->out->shape.dim;
    copying work = {.job = job, .pixel_size = (size_t)dim[2] * job->out->item_size};
    tu_resample_axes(&job->path, &work.rows, &work.columns);
    work.row_offsets = offsets_along(&work, &work.rows);
    work.column_offsets = offsets_along(&work, &work.columns);
    return work.row_offsets && work.column_offsets &&
           tu_parallel_ranges(dim[0], tu_max(STRIP, tu_rows_per_band(dim[1] * dim[2])), copy_band,
                              &work);
}
