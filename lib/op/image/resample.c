/* Chooses how to resample. */
#include <string.h>

#include "op/image/resample_job.h"

static tu_range centres_within(double low, double high)
{
    return (tu_range){(int64_t)ceil(low - 0.5 - TU_PIXEL_EPSILON),
                      (int64_t)ceil(high - 0.5 - TU_PIXEL_EPSILON)};
}

void tu_resample_axes(const tu_path *path, tu_resample_axis *rows, tu_resample_axis *columns)
{
    const tu_homography forward = tu_path_matrix(path);
    const tu_bounds visible = tu_path_visible(path);
    const double *m = forward.at;
    *columns = (tu_resample_axis){centres_within(visible.low.x, visible.high.x),
                                  -m[2] / (m[0] + m[1]), 1 / (m[0] + m[1]), m[0] == 0};
    *rows = (tu_resample_axis){centres_within(visible.low.y, visible.high.y), -m[5] / (m[3] + m[4]),
                               1 / (m[3] + m[4]), m[0] != 0};
}

bool tu_fill_margins(const tu_tensor *out, const unsigned char *fill, int64_t row,
                     bool is_row_visible, tu_range columns)
{
    const size_t pixel = (size_t)out->shape.dim[2] * out->item_size;
    const tu_range kept = is_row_visible ? columns : (tu_range){0, 0};
    memcpy(tu_pixel_at(out, row, 0), fill, (size_t)kept.begin * pixel);
    memcpy(tu_pixel_at(out, row, kept.end), fill, (size_t)(out->shape.dim[1] - kept.end) * pixel);
    return kept.begin < kept.end;
}

/* A tie goes right and down in the frame where interpolation starts, so that flipping first gives
 * what flipping in an earlier call would. */
static tu_point nudge_for(const tu_path *path)
{
    const tu_path exact = tu_path_part(path, 0, tu_path_exact_moves(path));
    const tu_homography m = tu_path_matrix(&exact);
    return (tu_point){(m.at[0] + m.at[3]) * TU_PIXEL_EPSILON,
                      (m.at[1] + m.at[4]) * TU_PIXEL_EPSILON};
}

tu_resample_job tu_resample_job_for(const tu_path *path, const tu_sampling *sampling)
{
    return (tu_resample_job){.path = *path,
                             .sampling = *sampling,
                             .readable = tu_path_readable(path),
                             .nudge = nudge_for(path)};
}

static bool is_aligned(const tu_path *path)
{
    return tu_path_aligned_moves(path) == path->count;
}

static tu_tensor *run_job(const tu_tensor *in, int64_t images, const tu_path *path,
                          const tu_sampling *sampling, tu_dtype to)
{
    const tu_size size = tu_path_frame(path, path->count);
    const int64_t channels = in->shape.dim[2];
    tu_tensor *out = tu_tensor_new(to, TU_SHAPE(images * size.height, size.width, channels));
    if (!out || out->count == 0)
        return out;
    tu_resample_job job = tu_resample_job_for(path, sampling);
    job.in = in;
    job.out = out;
    job.images = images;
    job.fill = tu_colour_row(sampling->fill, to, size.width, channels);
    if (!job.fill)
        return NULL;
    if (tu_range_length(job.readable.rows) == 0 || tu_range_length(job.readable.columns) == 0) {
        for (int64_t y = 0; y < out->shape.dim[0]; y++)
            tu_fill_margins(out, job.fill, y, false, (tu_range){0, 0});
        return out;
    }
    if (!is_aligned(path))
        return tu_resample_by_tiles(&job) ? out : NULL;
    if (sampling->filter == TU_FILTER_NEAREST)
        return tu_resample_by_copying(&job) ? out : NULL;
    return tu_resample_separably(&job) ? out : NULL;
}

static tu_tensor *copy_along(const tu_tensor *in, int64_t images, const tu_path *path,
                             const tu_sampling *sampling)
{
    const tu_sampling nearest = {TU_FILTER_NEAREST, sampling->antialias, sampling->fill};
    return in ? run_job(in, images, path, &nearest, in->dtype) : NULL;
}

tu_tensor *tu_resample_nearest(tu_tensor *images, const tu_path *path, const tu_sampling *sampling)
{
    if (!images || path->count == 0)
        return images;
    const int64_t *dim = images->shape.dim;
    const tu_size size = tu_path_frame(path, path->count);
    const tu_shape shape = {4, {dim[0], size.height, size.width, dim[3]}};
    int64_t bytes = 0;
    if (!tu_shape_bytes(&shape, (int64_t)images->item_size, &bytes))
        return NULL;
    const tu_tensor *column = tu_tensor_view(images, 0, TU_SHAPE(dim[0] * dim[1], dim[2], dim[3]));
    return tu_tensor_view(copy_along(column, dim[0], path, sampling), 0, &shape);
}

static bool shows_padding(const tu_path *path)
{
    const tu_bounds visible = tu_path_visible(path);
    const tu_size size = tu_path_frame(path, path->count);
    return visible.high.x - visible.low.x < (double)size.width - 0.5 ||
           visible.high.y - visible.low.y < (double)size.height - 0.5;
}

/* The separable passes keep rows as rows, so the axes are swapped once more, and back by a copy. */
static tu_tensor *resample_swapped(tu_tensor *image, const tu_path *path,
                                   const tu_sampling *sampling, tu_dtype to)
{
    const tu_homography swap = {{0, 1, 0, 1, 0, 0, 0, 0, 1}};
    const tu_size size = tu_path_frame(path, path->count);
    tu_move *moves = tu_alloc(path->count + 2, sizeof *moves);
    if (!moves)
        return NULL;
    memcpy(moves, path->moves, path->count * sizeof *moves);
    moves[path->count] = (tu_move){swap, {size.width, size.height}};
    moves[path->count + 1] = (tu_move){swap, size};
    const tu_path there = {path->from, moves, path->count + 1};
    const tu_path back = {moves[path->count].to, moves + path->count + 1, 1};
    return copy_along(run_job(image, 1, &there, sampling, to), 1, &back, sampling);
}

tu_tensor *tu_resample(tu_tensor *image, const tu_path *path, const tu_sampling *sampling,
                       tu_dtype to)
{
    if (!image || path->count == 0)
        return image;
    const tu_homography matrix = tu_path_matrix(path);
    const tu_path exact = tu_path_part(path, 0, tu_path_exact_moves(path));
    if (sampling->filter == TU_FILTER_NEAREST || exact.count == path->count ||
        (is_aligned(path) && tu_homography_is_exact(&matrix)))
        return copy_along(image, 1, path, sampling);
    /* Padding that comes before a filter is part of what it reads. */
    if (shows_padding(&exact)) {
        const tu_path rest = tu_path_part(path, exact.count, path->count);
        return tu_resample(copy_along(image, 1, &exact, sampling), &rest, sampling, to);
    }
    if (is_aligned(path) && matrix.at[0] == 0)
        return resample_swapped(image, path, sampling, to);
    return run_job(image, 1, path, sampling, to);
}

static tu_range widen_within(tu_range range, int64_t margin, tu_range limit)
{
    return (tu_range){tu_clamp(range.begin - margin, limit.begin, limit.end),
                      tu_clamp(range.end + margin, limit.begin, limit.end)};
}

tu_region tu_resample_reads(const tu_path *path, const tu_sampling *sampling, bool is_complete)
{
    const tu_path exact = tu_path_part(path, 0, tu_path_exact_moves(path));
    const tu_region cropped = tu_path_kept(&exact);
    if (!is_complete || !is_aligned(path))
        return cropped;
    const tu_homography m = tu_path_matrix(path);
    const double step = 1 / fmin(fabs(m.at[0] + m.at[1]), fabs(m.at[3] + m.at[4]));
    const tu_filter filter = sampling->filter;
    const double reach =
        tu_filter_reach(filter, tu_filter_width(filter, sampling->antialias, step));
    const int64_t margin = (int64_t)tu_confine(reach + 2, 0, INT32_MAX);
    const tu_region shown = tu_path_kept(path);
    return (tu_region){widen_within(shown.rows, margin, cropped.rows),
                       widen_within(shown.columns, margin, cropped.columns)};
}
