/* Aligned paths without interpolation: a pixel's place is its row's offset plus its column's. */
#include <stdlib.h>
#include <string.h>

#include "core/threads.h"
#include "op/image/resample_job.h"

/* Where rows become columns, a band is copied in strips that stay in the cache. */
enum { STRIP = 64 };

/* A crop may take a few pixels of a resizing that is too long to step through. */
enum { LONGEST_FORESEEN = 1 << 22 };

typedef struct {
    const tu_resample_job *job;
    tu_nearest_axis rows;
    tu_nearest_axis columns;
    size_t pixel_size;
} copying;

static inline void copy_sized(const unsigned char *in, const int64_t *offsets, size_t size,
                              unsigned char *out, int64_t count)
{
    _Pragma("GCC unroll 8") for (int64_t i = 0; i < count; i++)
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

/* Pillow steps through a resized axis by adding, so that rounding errors decide its ties. */
typedef struct {
    const bool *goes_back; /* For each pixel after the resizing; NULL for any other path. */
    double origin;         /* The input's position p lies at `origin + scale * p` among those. */
    double scale;
    int64_t count;
} ties;

/* The path's only move that interpolates, if it just stretches the whole frame. */
static const tu_move *only_resizing(const tu_path *path, size_t index)
{
    if (index == path->count)
        return NULL;
    const tu_path after = tu_path_part(path, index + 1, path->count);
    const tu_size from = tu_path_frame(path, index);
    const tu_move *move = &path->moves[index];
    const double *m = move->matrix.at;
    const bool stretches = m[2] == 0 && m[5] == 0 &&
                           m[0] == (double)move->to.width / (double)from.width &&
                           m[4] == (double)move->to.height / (double)from.height;
    return stretches && tu_path_exact_moves(&after) == after.count ? move : NULL;
}

bool tu_foresee_ties(int64_t from, int64_t to, const bool **goes_back)
{
    *goes_back = NULL;
    if (to > LONGEST_FORESEEN || from > INT32_MAX)
        return true;
    bool *found = tu_alloc((size_t)to, sizeof *found);
    const double step = (double)from / (double)to;
    double position = step * 0.5;
    for (int64_t i = 0; found && i < to; i++) {
        found[i] = (int64_t)position < (2 * i + 1) * from / (2 * to);
        position += step;
    }
    *goes_back = found;
    return found;
}

static bool foresee_ties(const tu_resample_job *job, bool runs_down, ties *found)
{
    const size_t index = tu_path_exact_moves(&job->path);
    const tu_move *move = job->sampling.antialias ? only_resizing(&job->path, index) : NULL;
    if (!move)
        return true;
    const tu_path so_far = tu_path_part(&job->path, 0, index + 1);
    const tu_homography matrix = tu_path_matrix(&so_far);
    const bool is_height = matrix.at[runs_down] == 0;
    const double *row = matrix.at + (is_height ? 3 : 0);
    const tu_size frame = tu_path_frame(&job->path, index);
    const int64_t from = is_height ? frame.height : frame.width;
    const int64_t to = is_height ? move->to.height : move->to.width;
    *found = (ties){NULL, row[2], row[runs_down], to};
    return tu_foresee_ties(from, to, &found->goes_back);
}

/* Which way along the input a tie at this position goes. */
static double nudge_at(const tu_resample_job *job, const tu_resample_axis *axis, const ties *known,
                       double centre)
{
    const double nudge = axis->runs_down ? job->nudge.y : job->nudge.x;
    const bool goes_back =
        known->goes_back && known->goes_back[tu_nearest_pixel(known->origin + known->scale * centre,
                                                              (tu_range){0, known->count})];
    return goes_back ? -nudge : nudge;
}

/* Resized padding may end at a pixel's centre, which is a tie like any other. */
static void settle_edges(const tu_resample_job *job, const ties *known, double low, double high,
                         tu_resample_axis *axis)
{
    int64_t *const ends[] = {&axis->visible.begin, &axis->visible.end};
    for (int i = 0; i < 2; i++) {
        if (fabs((i ? high : low) - 0.5 - (double)*ends[i]) < TU_PIXEL_EPSILON &&
            nudge_at(job, axis, known, tu_resample_centre(axis, *ends[i])) * axis->step < 0)
            ++*ends[i];
    }
}

/* The image is seen from `low` to `high` along this axis of the output. */
static const int64_t *offsets_along(const tu_resample_job *job, double low, double high,
                                    const int64_t strides[2], tu_resample_axis *axis)
{
    const tu_range readable = axis->runs_down ? job->readable.rows : job->readable.columns;
    const int64_t stride = strides[axis->runs_down];
    ties known = {0};
    if (!foresee_ties(job, axis->runs_down, &known))
        return NULL;
    if (only_resizing(&job->path, tu_path_exact_moves(&job->path)))
        settle_edges(job, &known, low, high, axis);
    int64_t *offsets = tu_alloc((size_t)axis->visible.end, sizeof *offsets);
    for (int64_t i = axis->visible.begin; offsets && i < axis->visible.end; i++) {
        const double centre = tu_resample_centre(axis, i);
        offsets[i] =
            tu_nearest_pixel(centre + nudge_at(job, axis, &known, centre), readable) * stride;
    }
    return offsets;
}

bool tu_nearest_axes(const tu_resample_job *job, int64_t x_stride, int64_t y_stride,
                     tu_nearest_axis *rows, tu_nearest_axis *columns)
{
    const int64_t strides[] = {x_stride, y_stride};
    const tu_bounds seen = tu_path_visible(&job->path);
    tu_resample_axes(&job->path, &rows->axis, &columns->axis);
    rows->offsets = offsets_along(job, seen.low.y, seen.high.y, strides, &rows->axis);
    columns->offsets = offsets_along(job, seen.low.x, seen.high.x, strides, &columns->axis);
    return rows->offsets && columns->offsets;
}

/* Whether these pixels of the result come from consecutive ones, forwards or backwards. */
static bool is_unbroken(const tu_nearest_axis *along, tu_range pixels, int64_t stride)
{
    return fabs(along->axis.step) == 1 &&
           llabs(along->offsets[pixels.end - 1] - along->offsets[pixels.begin]) ==
               (tu_range_length(pixels) - 1) * stride;
}

static void copy_strip(const copying *work, tu_range band, tu_range columns)
{
    const tu_resample_job *job = work->job;
    const int64_t height = job->out->shape.dim[0] / job->images;
    const int64_t *offsets = work->columns.offsets + columns.begin;
    const int64_t count = tu_range_length(columns);
    const int64_t size = (int64_t)work->pixel_size;
    const bool is_run = !work->columns.axis.runs_down && is_unbroken(&work->columns, columns, size);
    for (int64_t row = band.begin; row < band.end; row++) {
        const int64_t y = row % height;
        if (y < work->rows.axis.visible.begin || y >= work->rows.axis.visible.end)
            continue;
        const unsigned char *in =
            tu_pixel_at(job->in, row / height * job->path.from.height, 0) + work->rows.offsets[y];
        unsigned char *out = tu_pixel_at(job->out, row, columns.begin);
        if (is_run && work->columns.axis.step > 0)
            memcpy(out, in + offsets[0], (size_t)(count * size));
        else if (is_run)
            tu_image_kernel()->reverse(in + offsets[count - 1], size, out, count);
        else
            tu_copy_pixels(in, offsets, work->pixel_size, out, count);
    }
}

/* The pixels of the input between the first and the last that these of the result take. */
static tu_range source_of(const tu_nearest_axis *along, tu_range pixels, int64_t stride)
{
    const int64_t first = along->offsets[pixels.begin] / stride;
    const int64_t last = along->offsets[pixels.end - 1] / stride;
    return (tu_range){tu_min(first, last), tu_max(first, last) + 1};
}

/* For a quarter turn of one image: fetches a strip's pixels ahead, and transposes them if they are
 * bytes. Returns whether it has copied them. */
static bool turn_strip(const copying *work, tu_range band, tu_range columns)
{
    const tu_resample_job *job = work->job;
    const tu_range visible = work->rows.axis.visible;
    const tu_range rows = {tu_max(band.begin, visible.begin), tu_min(band.end, visible.end)};
    const int64_t size = (int64_t)work->pixel_size;
    const int64_t in_stride = size * job->path.from.width;
    if (!work->columns.axis.runs_down || job->images > 1 ||
        tu_min(tu_range_length(rows), tu_range_length(columns)) < TU_LEAST_TRANSPOSED ||
        !is_unbroken(&work->rows, rows, size) || !is_unbroken(&work->columns, columns, in_stride))
        return false;
    const tu_region source = {source_of(&work->columns, columns, in_stride),
                              source_of(&work->rows, rows, size)};
    tu_prefetch_region(job->in, source);
    if (size > 1)
        return false;
    const bool goes_up = work->rows.axis.step < 0;
    const int64_t out_stride = job->out->shape.dim[1];
    tu_image_kernel()->transpose(
        tu_pixel_at(job->in, 0, source.columns.begin) + work->columns.offsets[columns.begin],
        work->columns.axis.step < 0 ? -in_stride : in_stride,
        tu_pixel_at(job->out, goes_up ? rows.end - 1 : rows.begin, columns.begin),
        goes_up ? -out_stride : out_stride, tu_range_length(rows), tu_range_length(columns));
    return true;
}

static bool copy_band(void *context, tu_range band)
{
    const copying *work = context;
    const tu_resample_job *job = work->job;
    const int64_t height = job->out->shape.dim[0] / job->images;
    const tu_range rows = work->rows.axis.visible;
    const tu_range columns = work->columns.axis.visible;
    for (int64_t row = band.begin; row < band.end; row++)
        tu_fill_margins(job->out, job->fill, row,
                        row % height >= rows.begin && row % height < rows.end, columns);
    const int64_t strip = work->columns.axis.runs_down ? STRIP : columns.end;
    for (int64_t x = columns.begin; x < columns.end; x += strip) {
        const tu_range some = {x, tu_min(x + strip, columns.end)};
        if (!turn_strip(work, band, some))
            copy_strip(work, band, some);
    }
    return true;
}

bool tu_resample_by_copying(const tu_resample_job *job)
{
    const int64_t *dim = job->out->shape.dim;
    copying work = {.job = job, .pixel_size = (size_t)dim[2] * job->out->item_size};
    const int64_t pixel = (int64_t)work.pixel_size;
    return tu_nearest_axes(job, pixel, pixel * job->path.from.width, &work.rows, &work.columns) &&
           tu_parallel_ranges(dim[0], tu_max(STRIP, tu_rows_per_band(dim[1] * dim[2])), copy_band,
                              &work);
}
