/* Any path. The centres of a tile's pixels are traced back through the moves; the filter at each
 * is as wide, along each axis of the input, as the step to its neighbours. */
#include <string.h>

#include "core/threads.h"
#include "op/image/resample_job.h"

/* One more row and column of points give the last pixels their neighbours. */
enum { STRIDE = TU_MOST_SAMPLES, SIDE = STRIDE - 1, POINTS = STRIDE * STRIDE };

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
    bool is_affine;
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

/* Along one axis of the input: where the tile's samples lie, and the widest filter among them. */
typedef struct {
    double low;
    double high;
    double widest;
} spread;

static void include(spread *all, double centre, double width)
{
    all->low = centre < all->low ? centre : all->low;
    all->high = centre > all->high ? centre : all->high;
    all->widest = width > all->widest ? width : all->widest;
}

static spread measure(const tiling *work, const tile *t, const double *centres, double *widths)
{
    const tu_sampling *sampling = &work->job->sampling;
    const tu_size size = tu_region_size(t->region);
    spread all = {INFINITY, -INFINITY, 0};
    /* An affine path has one width, so a band's first tile serves the rest; its corners tell all.
     */
    if (!work->is_affine || t->region.columns.begin == 0)
        tu_image_kernel()->widths(sampling->filter, sampling->antialias, centres, STRIDE, widths,
                                  size.height * STRIDE);
    for (int corner = 0; work->is_affine && corner < 4; corner++)
        include(&all,
                centres[corner / 2 * (size.height - 1) * STRIDE + corner % 2 * (size.width - 1)],
                widths[0]);
    for (int64_t y = 0; !work->is_affine && y < size.height; y++) {
        for (int64_t i = y * STRIDE; i < y * STRIDE + size.width; i++) {
            if (t->inside[i])
                include(&all, centres[i], widths[i]);
        }
    }
    return all;
}

static tu_range reached(tu_filter filter, spread all, tu_range readable)
{
    const int64_t begin = tu_filter_span(filter, all.low, all.widest, readable).begin;
    return (tu_range){begin,
                      tu_max(begin, tu_filter_span(filter, all.high, all.widest, readable).end)};
}

static bool interpolate(const tiling *work, tile *t)
{
    const tu_resample_job *job = work->job;
    const tu_filter filter = job->sampling.filter;
    const tu_size size = tu_region_size(t->region);
    const int64_t channels = job->in->shape.dim[2];
    const spread across = measure(work, t, t->x, t->x_width);
    const spread down = measure(work, t, t->y, t->y_width);
    const tu_region source = {reached(filter, down, job->readable.rows),
                              reached(filter, across, job->readable.columns)};
    tu_patch patch = {tu_load_region(job->in, source),
                      source.columns,
                      source.rows,
                      channels,
                      tu_alloc((size_t)tu_range_length(source.columns), sizeof(double)),
                      tu_alloc((size_t)tu_range_length(source.rows), sizeof(double))};
    void *row =
        tu_alloc((size_t)(SIDE * channels + TU_PIXEL_SLACK), tu_working_size(job->in->dtype));
    if (!patch.values || !patch.x_weights || !patch.y_weights || !row)
        return false;
    const tu_pixel_kernels *kernels = tu_pixel_kernels_for(job->in->dtype);
    const int64_t count = tu_range_length(source.rows) * tu_range_length(source.columns) * channels;
    patch.is_finite = !tu_is_float(job->in->dtype) || kernels->are_finite(patch.values, count);
    for (int64_t y = 0, i = 0; y < size.height; y++, i += STRIDE) {
        const tu_samples at = {size.width,
                               t->x + i,
                               t->y + i,
                               t->x_width + i,
                               t->y_width + i,
                               t->inside + i,
                               fmax(fmax(across.widest, down.widest), 1)};
        unsigned char *out =
            tu_pixel_at(job->out, t->region.rows.begin + y, t->region.columns.begin);
        kernels->sample(filter, &patch, &at, row);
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
        else if (!interpolate(work, t))
            return false;
    }
    return t;
}

bool tu_resample_by_tiles(const tu_resample_job *job)
{
    tu_homography *inverses = tu_alloc(job->path.count, sizeof *inverses);
    tiling work = {job, inverses, tu_path_frame(&job->path, job->path.count), true};
    for (size_t i = 0; inverses && i < job->path.count; i++) {
        const tu_move *move = &job->path.moves[i];
        inverses[i] = tu_homography_inverse(&move->matrix);
        work.is_affine &= tu_move_is_affine(move);
    }
    return inverses && tu_parallel_ranges(work.size.height, SIDE, resample_band, &work);
}
