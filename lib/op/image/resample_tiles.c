/* Any path. The centres of a tile's pixels are traced back through the moves; the filter at each
 * is as wide, along each axis of the input, as the step to its neighbours. */
#include <string.h>

#include "core/threads.h"
#include "op/image/resample_job.h"

/* One more row and column of points give the last pixels their neighbours. */
enum { SIDE = 47, STRIDE = SIDE + 1, POINTS = STRIDE * STRIDE };

typedef struct {
    tu_region region; /* Of the result. */
    double x[POINTS];
    double y[POINTS];
    double x_width[POINTS];
    double y_width[POINTS];
    uint8_t inside[POINTS];
} tile;

typedef struct {
    const tu_resample_job *job;
    const tu_homography *inverses;
    tu_size size;
} tiling;

static void trace_back(const tiling *work, tile *t)
{
    const tu_path *path = &work->job->path;
    const tu_size size = tu_region_size(t->region);
    const int64_t count = (size.height + 1) * STRIDE;
    for (int y = 0; y <= size.height; y++) {
        for (int x = 0; x < STRIDE; x++) {
            t->x[y * STRIDE + x] = (double)t->region.columns.begin + 0.5 + x;
            t->y[y * STRIDE + x] = (double)t->region.rows.begin + 0.5 + y;
        }
    }
    memset(t->inside, 1, sizeof t->inside);
    for (size_t move = path->count; move-- > 0;) {
        const tu_elastic *elastic = path->moves[move].elastic;
        const tu_size frame = tu_path_frame(path, move);
        for (int64_t i = 0; elastic && i < count; i++) {
            const tu_point from = tu_elastic_back(elastic, (tu_point){t->x[i], t->y[i]});
            t->x[i] = from.x;
            t->y[i] = from.y;
        }
        tu_image_kernel()->project(work->inverses[move].at, (double)frame.width,
                                   (double)frame.height, t->x, t->y, t->inside, count);
    }
}

static void fill_outside(const tu_resample_job *job, const uint8_t *inside, unsigned char *out,
                         int64_t count)
{
    const size_t pixel = (size_t)job->out->shape.dim[2] * job->out->item_size;
    const uint8_t *end = inside + count;
    for (const uint8_t *gap = inside; (gap = memchr(gap, 0, (size_t)(end - gap)));) {
        const uint8_t *next = memchr(gap, 1, (size_t)(end - gap));
        next = next ? next : end;
        memcpy(out + (size_t)(gap - inside) * pixel, job->fill, (size_t)(next - gap) * pixel);
        gap = next;
    }
}

static void copy_nearest(const tiling *work, const tile *t)
{
    const tu_resample_job *job = work->job;
    const tu_size size = tu_region_size(t->region);
    const size_t pixel = (size_t)job->in->shape.dim[2] * job->in->item_size;
    for (int64_t y = 0; y < size.height; y++) {
        int64_t offsets[SIDE];
        for (int64_t x = 0, i = y * STRIDE; x < size.width; x++, i++) {
            const int64_t row = tu_nearest_pixel(t->y[i] + job->nudge.y, job->readable.rows);
            const int64_t column = tu_nearest_pixel(t->x[i] + job->nudge.x, job->readable.columns);
            offsets[x] = (row * job->path.from.width + column) * (int64_t)pixel;
        }
        for (int64_t image = 0; image < job->images; image++) {
            unsigned char *out =
                tu_pixel_at(job->out, image * work->size.height + t->region.rows.begin + y,
                            t->region.columns.begin);
            tu_copy_pixels(tu_pixel_at(job->in, image * job->path.from.height, 0), offsets, pixel,
                           out, size.width);
            fill_outside(job, t->inside + y * STRIDE, out, size.width);
        }
    }
}

/* The input's pixels along one axis that the tile may take. */
static tu_range reached(const tile *t, const double *centres, const double *widths,
                        tu_filter filter, tu_range readable)
{
    const tu_size size = tu_region_size(t->region);
    double low = INFINITY;
    double high = -INFINITY;
    double widest = 0;
    for (int64_t y = 0; y < size.height; y++) {
        for (int64_t i = y * STRIDE; i < y * STRIDE + size.width; i++) {
            if (!t->inside[i])
                continue;
            low = centres[i] < low ? centres[i] : low;
            high = centres[i] > high ? centres[i] : high;
            widest = widths[i] > widest ? widths[i] : widest;
        }
    }
    if (low > high)
        return (tu_range){0, 0};
    return (tu_range){tu_filter_span(filter, low, widest, readable).begin,
                      tu_filter_span(filter, high, widest, readable).end};
}

static bool interpolate(const tu_resample_job *job, tile *t)
{
    const tu_filter filter = job->sampling.filter;
    const tu_size size = tu_region_size(t->region);
    const int64_t channels = job->in->shape.dim[2];
    const int64_t count = size.height * STRIDE;
    tu_image_kernel()->widths(filter, job->sampling.antialias, t->x, STRIDE, t->x_width, count);
    tu_image_kernel()->widths(filter, job->sampling.antialias, t->y, STRIDE, t->y_width, count);
    const tu_region source = {reached(t, t->y, t->y_width, filter, job->readable.rows),
                              reached(t, t->x, t->x_width, filter, job->readable.columns)};
    const tu_patch patch = {tu_load_region(job->in, source),
                            source.columns,
                            source.rows,
                            channels,
                            tu_alloc((size_t)tu_range_length(source.columns), sizeof(double)),
                            tu_alloc((size_t)tu_range_length(source.rows), sizeof(double))};
    void *row =
        tu_alloc((size_t)(SIDE * channels + TU_PIXEL_SLACK), tu_working_size(job->in->dtype));
    if (!patch.values || !patch.x_weights || !patch.y_weights || !row)
        return false;
    for (int64_t y = 0, i = 0; y < size.height; y++, i += STRIDE) {
        const tu_samples at = {size.width,     t->x + i,       t->y + i,
                               t->x_width + i, t->y_width + i, t->inside + i};
        unsigned char *out =
            tu_pixel_at(job->out, t->region.rows.begin + y, t->region.columns.begin);
        tu_pixel_kernels_for(job->in->dtype)->sample(filter, &patch, &at, row);
        tu_store_values(job->out->dtype, row, out, size.width * channels);
        fill_outside(job, at.inside, out, size.width);
    }
    return true;
}

static bool resample_band(void *context, tu_range rows)
{
    const tiling *work = context;
    tile *t = tu_scratch(sizeof *t);
    for (int64_t x = 0; t && x < work->size.width; x += SIDE) {
        TU_SCOPE;
        t->region = (tu_region){rows, {x, tu_min(x + SIDE, work->size.width)}};
        trace_back(work, t);
        if (work->job->sampling.filter == TU_FILTER_NEAREST)
            copy_nearest(work, t);
        else if (!interpolate(work->job, t))
            return false;
    }
    return t;
}

bool tu_resample_by_tiles(const tu_resample_job *job)
{
    tu_homography *inverses = tu_alloc(job->path.count, sizeof *inverses);
    for (size_t i = 0; inverses && i < job->path.count; i++)
        inverses[i] = tu_homography_inverse(&job->path.moves[i].matrix);
    tiling work = {job, inverses, tu_path_frame(&job->path, job->path.count)};
    return inverses && tu_parallel_ranges(work.size.height, SIDE, resample_band, &work);
}
