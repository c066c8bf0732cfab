/* Run-length masks along a path. The result is halved until a part shows only foreground or only
 * background, so single pixels are looked at only along the mask's edge. */
#include "op/image/resample_job.h"
#include "op/mask/lookup.h"

/* In pixels: far more than rounding, or the nudge of a tie, can move a point. */
static const double margin = 0.01;

struct tu_run_sampler {
    tu_resample_job job; /* Without tensors. */
    const tu_homography *inverses;
    bool is_aligned; /* Then these two say where each row and column comes from. */
    tu_nearest_axis rows;
    tu_nearest_axis columns;
};

typedef struct {
    const tu_run_sampler *sampler;
    tu_rle_lookup mask;
    int64_t height; /* Of the result. */
    tu_traced_tile *tile;
    tu_rle_changes changes;
} sampling_work;

static bool is_blank(tu_region region)
{
    return tu_range_length(region.rows) <= 0 || tu_range_length(region.columns) <= 0;
}

const tu_run_sampler *tu_run_sampler_new(const tu_path *path, bool antialias)
{
    const tu_size size = tu_path_frame(path, path->count);
    tu_run_sampler *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_rle_check_size(size.height, size.width))
        return NULL;
    self->job = tu_resample_job_for(path, &(tu_sampling){TU_FILTER_NEAREST, antialias});
    self->inverses = tu_path_inverses(path);
    self->is_aligned = tu_path_aligned_moves(path) == path->count;
    const bool needs_axes = self->is_aligned && !is_blank(self->job.readable);
    return self->inverses &&
                   (!needs_axes || tu_nearest_axes(&self->job, 1, 1, &self->rows, &self->columns))
               ? self
               : NULL;
}

/* Bounds around all that a move takes into these. */
static tu_bounds bounds_before(const tu_move *move, const tu_homography *inverse, tu_bounds bounds)
{
    const double reach = margin + (move->elastic ? tu_elastic_reach(move->elastic) : 0);
    const double *m = inverse->at;
    tu_bounds before = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (int corner = 0; corner < 4; corner++) {
        const tu_point from = {corner % 2 ? bounds.high.x : bounds.low.x,
                               corner / 2 ? bounds.high.y : bounds.low.y};
        if (!(m[6] * from.x + m[7] * from.y + m[8] > 0))
            return (tu_bounds){{-INFINITY, -INFINITY}, {INFINITY, INFINITY}};
        const tu_point p = tu_move_point(&(tu_move){*inverse}, from);
        before.low = (tu_point){fmin(before.low.x, p.x - reach), fmin(before.low.y, p.y - reach)};
        before.high =
            (tu_point){fmax(before.high.x, p.x + reach), fmax(before.high.y, p.y + reach)};
    }
    return before;
}

static tu_range pixels_between(double low, double high, tu_range readable)
{
    return (tu_range){tu_nearest_pixel(low, readable), tu_nearest_pixel(high, readable) + 1};
}

static tu_rle_share share_shown(const sampling_work *work, tu_region region)
{
    const tu_resample_job *job = &work->sampler->job;
    tu_bounds bounds = {{(double)region.columns.begin + 0.5, (double)region.rows.begin + 0.5},
                        {(double)region.columns.end - 0.5, (double)region.rows.end - 0.5}};
    bool is_all_inside = true;
    for (size_t i = job->path.count; i-- > 0;) {
        const tu_size frame = tu_path_frame(&job->path, i);
        const tu_point end = {(double)frame.width, (double)frame.height};
        bounds = bounds_before(&job->path.moves[i], &work->sampler->inverses[i], bounds);
        if (bounds.high.x < 0 || bounds.high.y < 0 || bounds.low.x > end.x || bounds.low.y > end.y)
            return TU_RLE_NONE;
        is_all_inside &=
            bounds.low.x > 0 && bounds.low.y > 0 && bounds.high.x < end.x && bounds.high.y < end.y;
        bounds = tu_confine_bounds(bounds, frame);
    }
    const tu_rle_share share = tu_rle_share_of(
        &work->mask,
        (tu_region){pixels_between(bounds.low.y, bounds.high.y, job->readable.rows),
                    pixels_between(bounds.low.x, bounds.high.x, job->readable.columns)});
    return share == TU_RLE_ALL && !is_all_inside ? TU_RLE_SOME : share;
}

static bool is_visible(const tu_nearest_axis *axis, int64_t index)
{
    return index >= axis->axis.visible.begin && index < axis->axis.visible.end;
}

/* Unless the path is aligned, the tile must have been traced for the region. */
static bool shows_foreground(const sampling_work *work, tu_region region, int64_t x, int64_t y)
{
    const tu_run_sampler *self = work->sampler;
    if (!self->is_aligned) {
        const tu_resample_job *job = &self->job;
        const int64_t i = (y - region.rows.begin) * TU_MOST_SAMPLES + x - region.columns.begin;
        return work->tile->inside[i] &&
               tu_rle_has(&work->mask,
                          tu_nearest_pixel(work->tile->x[i] + job->nudge.x, job->readable.columns),
                          tu_nearest_pixel(work->tile->y[i] + job->nudge.y, job->readable.rows));
    }
    if (!is_visible(&self->columns, x) || !is_visible(&self->rows, y))
        return false;
    const int64_t across = self->columns.offsets[x];
    const int64_t down = self->rows.offsets[y];
    return self->rows.axis.runs_down ? tu_rle_has(&work->mask, across, down)
                                     : tu_rle_has(&work->mask, down, across);
}

static bool sample_pixels(sampling_work *work, tu_region region)
{
    if (!work->sampler->is_aligned)
        tu_trace_tile(&work->sampler->job.path, work->sampler->inverses, region, work->tile);
    for (int64_t x = region.columns.begin; x < region.columns.end; x++) {
        bool was_set = false;
        for (int64_t y = region.rows.begin; y <= region.rows.end; y++) {
            const bool is_set = y < region.rows.end && shows_foreground(work, region, x, y);
            if (is_set != was_set && !tu_rle_change_at(&work->changes, x * work->height + y))
                return false;
            was_set = is_set;
        }
    }
    return true;
}

static bool sample_region(sampling_work *work, tu_region region)
{
    const tu_rle_share share = share_shown(work, region);
    if (share != TU_RLE_SOME)
        return share == TU_RLE_NONE ||
               tu_rle_change_in(&work->changes, region.rows, region.columns, work->height);
    const tu_size size = tu_region_size(region);
    if (size.height < TU_MOST_SAMPLES && size.width < TU_MOST_SAMPLES)
        return sample_pixels(work, region);
    tu_region rest = region;
    if (size.height > size.width)
        rest.rows.begin = region.rows.end -= size.height / 2;
    else
        rest.columns.begin = region.columns.end -= size.width / 2;
    return sample_region(work, region) && sample_region(work, rest);
}

bool tu_resample_runs(const tu_run_sampler *sampler, tu_rle *mask)
{
    const tu_path *path = &sampler->job.path;
    const tu_size size = tu_path_frame(path, path->count);
    const tu_region whole = {{0, size.height}, {0, size.width}};
    sampling_work work = {sampler, .height = size.height};
    bool ok = true;
    if (!is_blank(whole) && !is_blank(sampler->job.readable)) {
        TU_SCOPE;
        work.tile = tu_scratch(sizeof *work.tile);
        ok = work.tile && tu_rle_lookup_open(mask, &work.mask) && sample_region(&work, whole);
    }
    ok = ok && tu_rle_from_changes(&work.changes, size.height, size.width, mask);
    tu_array_free_items(&work.changes.items);
    return ok;
}
