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
    /* What the kernels that take a whole tile give: at most four bytes for each sample. */
    float samples[POINTS];
} tile;

typedef struct {
    const tu_resample_job *job;
    const tu_homography *inverses;
    tu_size size;
    bool has_one_width; /* The filter is the same everywhere. */
    bool keeps_lines;   /* Straight lines stay straight. */
} tiling;

static bool keeps_lines(const tu_path *path)
{
    bool keeps = true;
    for (size_t move = 0; move < path->count; move++)
        keeps &= !path->moves[move].elastic;
    return keeps;
}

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
    const bool is_convex = keeps_lines(path);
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

/* Whether all corners lie well beyond one side of some frame, so that tracing would show nothing.
 */
static bool is_far_outside(const tiling *work, tu_region region)
{
    const tu_path *path = &work->job->path;
    tu_point corners[4];
    for (int i = 0; i < 4; i++)
        corners[i] = (tu_point){(double)(i % 2 ? region.columns.end : region.columns.begin),
                                (double)(i / 2 ? region.rows.end : region.rows.begin)};
    for (size_t move = path->count; work->keeps_lines && move-- > 0;) {
        const tu_size frame = tu_path_frame(path, move);
        const double *m = work->inverses[move].at;
        unsigned sides = ~0U;
        for (tu_point *p = corners; p < corners + 4; p++) {
            if (!(m[6] * p->x + m[7] * p->y + m[8] > 0))
                return false;
            *p = tu_move_point(&(tu_move){work->inverses[move]}, *p);
            sides &= (p->x < -1 ? 1U : 0) | (p->x > (double)frame.width + 1 ? 2U : 0) |
                     (p->y < -1 ? 4U : 0) | (p->y > (double)frame.height + 1 ? 8U : 0);
        }
        if (sides)
            return true;
    }
    return false;
}

/* Returns whether any pixel is. */
static bool find_shown(const tiling *work, tile *t)
{
    if (is_far_outside(work, t->region))
        return false;
    tu_trace_tile(&work->job->path, work->inverses, t->region, &t->from);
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

/* Where lines stay straight, a row reaches furthest at its ends. Gives the columns shown, too. */
static tu_spread spread_of_ends(const tile *t, const double *centres, tu_range *columns)
{
    const int64_t rows = tu_range_length(t->region.rows);
    tu_spread all = {INFINITY, -INFINITY, 1};
    *columns = (tu_range){STRIDE, 0};
    for (int64_t y = 0; y < rows; y += t->from.is_all_inside ? tu_max(rows - 1, 1) : 1) {
        const tu_range shown = t->shown[y];
        if (shown.begin == shown.end)
            continue;
        const double first = centres[y * STRIDE + shown.begin];
        const double last = centres[y * STRIDE + shown.end - 1];
        all.low = tu_confine(first < last ? first : last, -INFINITY, all.low);
        all.high = tu_confine(first < last ? last : first, all.high, INFINITY);
        *columns = (tu_range){tu_min(columns->begin, shown.begin), tu_max(columns->end, shown.end)};
    }
    return all;
}

static tu_spread measure(const tiling *work, const tile *t, const double *centres, double *widths)
{
    const tu_sampling *how = &work->job->sampling;
    if (!work->has_one_width || !work->keeps_lines)
        return tu_image_kernel()->measure(how->filter, how->antialias, centres, t->shown,
                                          tu_range_length(t->region.rows), widths);
    tu_range columns;
    tu_spread all = spread_of_ends(t, centres, &columns);
    all.widest = tu_image_kernel()
                     ->measure(how->filter, how->antialias, centres, &columns, 1, widths)
                     .widest;
    return all;
}

static tu_range reached(tu_filter filter, tu_spread all, tu_range readable)
{
    const int64_t begin = tu_filter_span(filter, all.low, all.widest, readable).begin;
    return (tu_range){begin,
                      tu_max(begin, tu_filter_span(filter, all.high, all.widest, readable).end)};
}

/* Where the image shrinks much, few of the region's pixels are taken. */
static void prefetch_nearest(const tu_resample_job *job, const tile *t)
{
    tu_range columns;
    const tu_region source = {
        reached(TU_FILTER_BILINEAR, spread_of_ends(t, t->from.y, &columns), job->readable.rows),
        reached(TU_FILTER_BILINEAR, spread_of_ends(t, t->from.x, &columns), job->readable.columns)};
    const tu_size size = tu_region_size(source);
    if (size.height * size.width < (int64_t)8 * POINTS)
        tu_prefetch_region(job->in, source);
}

static void copy_nearest(const tiling *work, const tile *t)
{
    const tu_resample_job *job = work->job;
    const tu_size size = tu_region_size(t->region);
    const size_t pixel = (size_t)job->in->shape.dim[2] * job->in->item_size;
    tu_lookup across = {t->from.x, job->nudge.x, job->readable.columns, (int64_t)pixel};
    tu_lookup down = {t->from.y, job->nudge.y, job->readable.rows,
                      job->path.from.width * (int64_t)pixel};
    prefetch_nearest(job, t);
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

/* Takes a tile of `samples`, which have the result's type or its working type, to the result. */
static void store_samples(const tu_resample_job *job, const tile *t, tu_dtype dtype)
{
    const int64_t channels = job->out->shape.dim[2];
    const int64_t count = tu_range_length(t->region.columns) * channels;
    const size_t item = tu_dtype_size(dtype);
    const char *row = (const char *)t->samples;
    for (int64_t y = 0; y < tu_range_length(t->region.rows);
         y++, row += (size_t)(STRIDE * channels) * item) {
        unsigned char *out =
            tu_pixel_at(job->out, t->region.rows.begin + y, t->region.columns.begin);
        if (dtype == job->out->dtype)
            memcpy(out, row, (size_t)count * item);
        else
            tu_store_values(job->out->dtype, row, out, count);
        fill_outside(job, t, y, out);
    }
}

/* Bytes are read where they lie, unless the kernel would read past the image. */
static bool sample_in_place(const tu_resample_job *job, tile *t, tu_region source,
                            const tu_sample_tile *at)
{
    const tu_tensor *in = job->in;
    if (in->dtype != TU_U8 || job->out->dtype != TU_U8 ||
        tu_pixel_at(in, in->shape.dim[0], 0) -
                tu_pixel_at(in, source.rows.end - 1, source.columns.end) <
            TU_BYTE_SLACK)
        return false;
    const tu_image_patch patch = {tu_pixel_at(in, source.rows.begin, source.columns.begin),
                                  source.columns,
                                  source.rows,
                                  in->shape.dim[2],
                                  in->shape.dim[1] * in->shape.dim[2],
                                  .is_finite = true};
    tu_prefetch_region(in, source);
    if (!tu_image_kernel()->sample_bytes(job->sampling.filter, &patch, at, t->samples))
        return false;
    store_samples(job, t, TU_U8);
    return true;
}

static bool sample_rows(const tu_resample_job *job, const tile *t, tu_image_patch *patch,
                        const tu_sample_tile *at)
{
    patch->x_weights = tu_alloc((size_t)tu_range_length(patch->columns), sizeof(double));
    patch->y_weights = tu_alloc((size_t)tu_range_length(patch->rows), sizeof(double));
    void *values = tu_alloc((size_t)(STRIDE * patch->channels + TU_PIXEL_SLACK),
                            tu_working_size(job->in->dtype));
    if (!patch->x_weights || !patch->y_weights || !values)
        return false;
    const tu_pixel_kernels *kernels = tu_pixel_kernels_for(job->in->dtype);
    for (int64_t y = 0; y < at->rows; y++) {
        const tu_sample_row row = tu_tile_row(at, y);
        unsigned char *out =
            tu_pixel_at(job->out, t->region.rows.begin + y, t->region.columns.begin);
        if (row.wanted.begin < row.wanted.end) {
            kernels->sample(job->sampling.filter, patch, &row, values);
            tu_store_values(job->out->dtype, values, out,
                            tu_range_length(t->region.columns) * patch->channels);
        }
        fill_outside(job, t, y, out);
    }
    return true;
}

static bool sample_copy(const tu_resample_job *job, tile *t, tu_region source,
                        const tu_sample_tile *at)
{
    const tu_dtype dtype = job->in->dtype;
    const int64_t channels = job->in->shape.dim[2];
    tu_image_patch patch = {tu_load_region(job->in, source), source.columns, source.rows, channels,
                            tu_range_length(source.columns) * channels};
    if (!patch.values)
        return false;
    patch.is_finite =
        !tu_is_float(dtype) || tu_pixel_kernels_for(dtype)->are_finite(
                                   patch.values, tu_range_length(source.rows) * patch.stride);
    if (channels > 1 || tu_compute_dtype(dtype) != TU_F32 ||
        !tu_image_kernel()->sample_greys(job->sampling.filter, &patch, at, t->samples))
        return sample_rows(job, t, &patch, at);
    store_samples(job, t, TU_F32);
    return true;
}

static bool interpolate(const tiling *work, tile *t)
{
    const tu_resample_job *job = work->job;
    const tu_spread across = measure(work, t, t->from.x, t->x_width);
    const tu_spread down = measure(work, t, t->from.y, t->y_width);
    const tu_region source = {reached(job->sampling.filter, down, job->readable.rows),
                              reached(job->sampling.filter, across, job->readable.columns)};
    const tu_sample_tile at = {tu_range_length(t->region.rows),
                               t->shown,
                               t->from.x,
                               t->from.y,
                               t->x_width,
                               t->y_width,
                               work->has_one_width ? 0 : STRIDE,
                               t->from.inside,
                               fmax(fmax(across.widest, down.widest), 1)};
    return sample_in_place(job, t, source, &at) || sample_copy(job, t, source, &at);
}

static bool resample_band(void *context, tu_range rows)
{
    const tiling *work = context;
    tile *t = tu_scratch(sizeof *t);
    for (int64_t x = 0; t && x < work->size.width; x += SIDE) {
        TU_SCOPE;
        t->region = (tu_region){rows, {x, tu_min(x + SIDE, work->size.width)}};
        if (!find_shown(work, t))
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
    tiling work = {job, inverses, tu_path_frame(&job->path, job->path.count), true,
                   keeps_lines(&job->path)};
    const bool may_widen = job->sampling.antialias || job->sampling.filter == TU_FILTER_AREA;
    for (size_t i = 0; i < job->path.count; i++)
        work.has_one_width &= !may_widen || tu_move_is_affine(&job->path.moves[i]);
    return inverses && tu_parallel_ranges(work.size.height, SIDE, resample_band, &work);
}
