/* Any path. The centres of a tile's pixels are traced back through the moves; the filter at each
 * is as wide, along each axis of the input, as the step to its neighbours. */
#include <string.h>

#include "core/threads.h"
#include "op/image/resample_job.h"

enum { STRIDE = TU_MOST_SAMPLES, SIDE = STRIDE - 1, POINTS = STRIDE * STRIDE };

typedef struct {
    tu_region region; /* Of the result. */
    tu_traced_tile from;
    double x_width[POINTS];
    double y_width[POINTS];
    tu_range shown[SIDE]; /* Of each row: from the first pixel that is inside to the last. */
} tile;

typedef struct {
    const tu_resample_job *job;
    const tu_homography *inverses;
    tu_size size;
    bool has_one_width; /* The filter is the same everywhere. */
} tiling;

static bool has_corners_within(const tu_traced_tile *t, int64_t rows, tu_size frame)
{
    bool are_within = true;
    for (int corner = 0; corner < 4; corner++) {
        const int64_t i = corner / 2 * (rows - 1) * STRIDE + corner % 2 * SIDE;
        are_within &= tu_is_within(t->x[i], (double)frame.width) &&
                      tu_is_within(t->y[i], (double)frame.height);
    }
    return are_within;
}

void tu_trace_tile(const tu_path *path, const tu_homography *inverses, tu_region region,
                   tu_traced_tile *traced)
{
    const tu_image_kernels *kernels = tu_image_kernel();
    const int64_t rows = tu_range_length(region.rows) + 1;
    const double corner[] = {(double)region.columns.begin + 0.5, (double)region.rows.begin + 0.5};
    bool is_convex = true;
    for (size_t move = 0; move < path->count; move++)
        is_convex &= !path->moves[move].elastic;
    traced->is_all_inside = is_convex;
    memset(traced->inside, 1, sizeof traced->inside);
    for (size_t move = path->count; move-- > 0;) {
        kernels->project(inverses[move].at, move + 1 == path->count ? corner : NULL, traced->x,
                         traced->y, rows);
        const tu_elastic *elastic = path->moves[move].elastic;
        for (int64_t i = 0; elastic && i < rows * STRIDE; i++) {
            const tu_point from = tu_elastic_back(elastic, (tu_point){traced->x[i], traced->y[i]});
            traced->x[i] = from.x;
            traced->y[i] = from.y;
        }
        const tu_size frame = tu_path_frame(path, move);
        if (is_convex && has_corners_within(traced, rows, frame))
            continue;
        traced->is_all_inside = false;
        kernels->mark(traced->x, traced->y, (double)frame.width, (double)frame.height,
                      traced->inside, rows * STRIDE);
    }
}

/* Returns whether any pixel is. */
static bool find_shown(tile *t)
{
    const tu_size size = tu_region_size(t->region);
    bool has_any = t->from.is_all_inside;
    for (int64_t y = 0; y < size.height; y++) {
        t->shown[y] = (tu_range){0, t->from.is_all_inside ? size.width : 0};
        const uint8_t *row = t->from.inside + y * STRIDE;
        const uint8_t *first = t->from.is_all_inside ? NULL : memchr(row, 1, (size_t)size.width);
        if (!first)
            continue;
        const uint8_t *last = memrchr(row, 1, (size_t)size.width);
        t->shown[y] = (tu_range){first - row, last + 1 - row};
        has_any = true;
    }
    return has_any;
}

static void fill_outside(const tu_resample_job *job, const tile *t, int64_t y, unsigned char *out)
{
    if (t->from.is_all_inside)
        return;
    const size_t pixel = (size_t)job->out->shape.dim[2] * job->out->item_size;
    const uint8_t *inside = t->from.inside + y * STRIDE;
    const uint8_t *end = inside + tu_range_length(t->region.columns);
    for (const uint8_t *gap = inside; (gap = memchr(gap, 0, (size_t)(end - gap)));) {
        const uint8_t *next = memchr(gap, 1, (size_t)(end - gap));
        next = next ? next : end;
        memcpy(out + (size_t)(gap - inside) * pixel, job->fill, (size_t)(next - gap) * pixel);
        gap = next;
    }
}

static void fill_all(const tiling *work, const tile *t)
{
    const tu_resample_job *job = work->job;
    const size_t size =
        (size_t)(tu_range_length(t->region.columns) * job->out->shape.dim[2]) * job->out->item_size;
    for (int64_t image = 0; image < job->images; image++) {
        for (int64_t y = t->region.rows.begin; y < t->region.rows.end; y++)
            memcpy(tu_pixel_at(job->out, image * work->size.height + y, t->region.columns.begin),
                   job->fill, size);
    }
}

static void copy_nearest(const tiling *work, const tile *t)
{
    const tu_resample_job *job = work->job;
    const tu_size size = tu_region_size(t->region);
    const size_t pixel = (size_t)job->in->shape.dim[2] * job->in->item_size;
    tu_lookup across = {t->from.x, job->nudge.x, job->readable.columns, (int64_t)pixel};
    tu_lookup down = {t->from.y, job->nudge.y, job->readable.rows,
                      job->path.from.width * (int64_t)pixel};
    for (int64_t y = 0; y < size.height;
         y++, across.coordinates += STRIDE, down.coordinates += STRIDE) {
        int64_t offsets[STRIDE];
        tu_image_kernel()->locate(&across, &down, offsets);
        for (int64_t image = 0; image < job->images; image++) {
            unsigned char *out =
                tu_pixel_at(job->out, image * work->size.height + t->region.rows.begin + y,
                            t->region.columns.begin);
            tu_copy_pixels(tu_pixel_at(job->in, image * job->path.from.height, 0), offsets, pixel,
                           out, size.width);
            fill_outside(job, t, y, out);
        }
    }
}

static tu_spread measure(const tiling *work, const tile *t, const double *centres, double *widths)
{
    const tu_image_kernels *kernels = tu_image_kernel();
    const tu_sampling *sampling = &work->job->sampling;
    const tu_size size = tu_region_size(t->region);
    tu_spread all = {INFINITY, -INFINITY, 0};
    for (int64_t y = 0; y < size.height; y++) {
        const tu_range shown = t->shown[y];
        double *row_widths = widths + (work->has_one_width ? 0 : y * STRIDE);
        const double *row = centres + y * STRIDE;
        if (work->has_one_width ? y == 0 : shown.begin < shown.end)
            kernels->widths(sampling->filter, sampling->antialias, row, STRIDE, row_widths, STRIDE);
        /* A convex tile reaches furthest at its corners. */
        const bool is_telling =
            !work->has_one_width || !t->from.is_all_inside || y == 0 || y == size.height - 1;
        if (is_telling && shown.begin < shown.end)
            kernels->spread(row + shown.begin, row_widths + shown.begin, tu_range_length(shown),
                            &all);
    }
    return all;
}

static tu_range reached(tu_filter filter, tu_spread all, tu_range readable)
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
    const tu_spread across = measure(work, t, t->from.x, t->x_width);
    const tu_spread down = measure(work, t, t->from.y, t->y_width);
    const tu_region source = {reached(filter, down, job->readable.rows),
                              reached(filter, across, job->readable.columns)};
    tu_image_patch patch = {tu_load_region(job->in, source),
                            source.columns,
                            source.rows,
                            channels,
                            tu_alloc((size_t)tu_range_length(source.columns), sizeof(double)),
                            tu_alloc((size_t)tu_range_length(source.rows), sizeof(double))};
    void *row =
        tu_alloc((size_t)(STRIDE * channels + TU_PIXEL_SLACK), tu_working_size(job->in->dtype));
    if (!patch.values || !patch.x_weights || !patch.y_weights || !row)
        return false;
    const tu_pixel_kernels *kernels = tu_pixel_kernels_for(job->in->dtype);
    const int64_t count = tu_range_length(source.rows) * tu_range_length(source.columns) * channels;
    patch.is_finite = !tu_is_float(job->in->dtype) || kernels->are_finite(patch.values, count);
    for (int64_t y = 0, i = 0; y < size.height; y++, i += STRIDE) {
        const tu_sample_row at = {t->shown[y],
                                  t->from.x + i,
                                  t->from.y + i,
                                  t->x_width + (work->has_one_width ? 0 : i),
                                  t->y_width + (work->has_one_width ? 0 : i),
                                  t->from.inside + i,
                                  fmax(fmax(across.widest, down.widest), 1)};
        unsigned char *out =
            tu_pixel_at(job->out, t->region.rows.begin + y, t->region.columns.begin);
        if (at.wanted.begin < at.wanted.end) {
            kernels->sample(filter, &patch, &at, row);
            tu_store_values(job->out->dtype, row, out, size.width * channels);
        }
        fill_outside(job, t, y, out);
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
        tu_trace_tile(&work->job->path, work->inverses, t->region, &t->from);
        if (!find_shown(t))
            fill_all(work, t);
        else if (work->job->sampling.filter == TU_FILTER_NEAREST)
            copy_nearest(work, t);
        else if (!interpolate(work, t))
            return false;
    }
    return t;
}

bool tu_resample_by_tiles(const tu_resample_job *job)
{
    const tu_homography *inverses = tu_path_inverses(&job->path);
    tiling work = {job, inverses, tu_path_frame(&job->path, job->path.count), true};
    const bool may_widen = job->sampling.antialias || job->sampling.filter == TU_FILTER_AREA;
    for (size_t i = 0; i < job->path.count; i++)
        work.has_one_width &= !may_widen || tu_move_is_affine(&job->path.moves[i]);
    return inverses && tu_parallel_ranges(work.size.height, SIDE, resample_band, &work);
}
