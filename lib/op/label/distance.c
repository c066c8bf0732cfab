/* One pass for each axis, from the last to the first. They count in the pixel's least side, so that
 * squares are whole numbers where pixels are cubes, and stay in range whatever the unit. */
#include "op/label/distance.h"

#include <float.h>
#include <math.h>

#include "core/threads.h"
#include "kernel/distance.h"
#include "op/label/objects.h"

enum {
    TASK_PIXELS = 1 << 16,
    CACHED_PIXELS = 1 << 18, /* A plane up to this size has both of its passes at once. */
};

static const double most_stretch = 1e9;

bool tu_pixel_of(const tu_space *space, const tu_shape *shape, tu_pixel *pixel)
{
    const tu_spatial_axes axes = tu_spatial_axes_of(space->layout);
    *pixel = (tu_pixel){axes.count, {1, 1, 1}};
    char lacking = 0;
    for (int i = 0; i < axes.count; i++) {
        const double spacing = space->spacing[axes.axis[i]];
        if (!isnan(spacing))
            pixel->side[TU_MAX_SPATIAL - axes.count + i] = spacing;
        else if (shape->dim[axes.axis[i]] > 1)
            lacking = space->layout[axes.axis[i]];
        pixel->has_spacing |= !isnan(spacing);
    }
    return !lacking || !pixel->has_spacing ||
           tu_fail("axis %c has no spacing, though others have; set it with tmath, or work in "
                   "pixels after tfield --drop spacing",
                   lacking);
}

void tu_pixel_extremes(const tu_pixel *pixel, const tu_shape *volumes, double *least, double *most)
{
    *least = INFINITY;
    *most = 0;
    for (int i = 0; i < TU_MAX_SPATIAL; i++) {
        if (volumes->dim[i + 1] > 1) {
            *least = fmin(*least, pixel->side[i]);
            *most = fmax(*most, pixel->side[i]);
        }
    }
    if (*most == 0)
        *least = *most = 1;
}

typedef struct {
    const tu_tensor *volumes;
    float *out;
    int64_t width;
    tu_distance_pass passes[TU_MAX_SPATIAL];
    const tu_distance_pass *current;
} transform;

static bool do_rows(void *context, tu_range rows)
{
    const transform *job = context;
    const tu_distance_pass *pass = &job->passes[2];
    const size_t row_size = (size_t)job->width * job->volumes->item_size;
    uint64_t *bits = tu_scratch((size_t)tu_ceil_div(job->width, TU_WORD_PIXELS) * sizeof *bits);
    for (int64_t row = rows.begin; bits && row < rows.end; row++) {
        tu_label_kernel()->pack(job->volumes->dtype,
                                (const char *)job->volumes->data + (size_t)row * row_size, bits,
                                job->width);
        tu_distance_kernel()->along_row(bits, job->width, pass->step, pass->scale,
                                        job->out + row * job->width);
    }
    return bits;
}

/* A tile is a few lines side by side. This many of them fill a plane, or a volume. */
static int64_t count_tiles(const tu_distance_pass *pass)
{
    return tu_ceil_div(pass->stride, TU_DISTANCE_LINES);
}

static bool do_tiles_of(tu_distance_pass pass, float *out, tu_range tiles)
{
    pass.tile = tu_scratch((size_t)(pass.length + 2 * (int64_t)TU_DISTANCE_REACH) *
                           TU_DISTANCE_LINES * sizeof *pass.tile);
    pass.envelope = pass.tile ? tu_scratch((size_t)pass.length * sizeof *pass.envelope) : NULL;
    for (int64_t tile = tiles.begin; pass.envelope && tile < tiles.end; tile++) {
        const int64_t line = tile % count_tiles(&pass) * TU_DISTANCE_LINES;
        float *block = out + tile / count_tiles(&pass) * pass.length * pass.stride;
        tu_distance_kernel()->across(&pass, block + line,
                                     tu_min(pass.stride - line, TU_DISTANCE_LINES));
    }
    return pass.envelope;
}

static bool do_tiles(void *context, tu_range tiles)
{
    const transform *job = context;
    return do_tiles_of(*job->current, job->out, tiles);
}

static bool do_pass(transform *job, int axis)
{
    const tu_distance_pass *pass = job->current = &job->passes[axis];
    const int64_t blocks = job->volumes->count / (pass->length * pass->stride);
    return pass->length == 1 ||
           tu_parallel_ranges(blocks * count_tiles(pass),
                              tu_ceil_div(TASK_PIXELS, pass->length * TU_DISTANCE_LINES), do_tiles,
                              job);
}

static bool do_planes(void *context, tu_range planes)
{
    const transform *job = context;
    const tu_distance_pass *pass = &job->passes[1];
    const int64_t tiles = count_tiles(pass);
    return do_rows(context, (tu_range){planes.begin * pass->length, planes.end * pass->length}) &&
           do_tiles_of(*pass, job->out, (tu_range){planes.begin * tiles, planes.end * tiles});
}

static bool do_all(transform *job)
{
    const int64_t count = job->volumes->count;
    const int64_t plane = job->passes[0].stride;
    if (plane > job->width && plane <= CACHED_PIXELS && plane < count)
        return tu_parallel_ranges(count / plane, tu_ceil_div(TASK_PIXELS, plane), do_planes, job) &&
               do_pass(job, 0);
    return tu_parallel_ranges(count / job->width, tu_ceil_div(TASK_PIXELS, job->width), do_rows,
                              job) &&
           do_pass(job, 1) && do_pass(job, 0);
}

tu_tensor *tu_distances(const tu_tensor *volumes, const tu_pixel *pixel)
{
    tu_tensor *result = tu_check_volumes(volumes) ? tu_tensor_new(TU_F32, &volumes->shape) : NULL;
    if (!result || result->count == 0)
        return result;
    const tu_shape *shape = &volumes->shape;
    double least = 0;
    double most = 0;
    tu_pixel_extremes(pixel, shape, &least, &most);
    if (least < FLT_MIN || most > FLT_MAX || most / least > most_stretch)
        return tu_fail_null("spacings from %g to %g are beyond the range of f32", least, most);
    transform job = {volumes, result->data, shape->dim[3]};
    for (int axis = 0; axis < TU_MAX_SPATIAL; axis++) {
        const int64_t length = shape->dim[axis + 1];
        job.passes[axis] =
            (tu_distance_pass){length, tu_shape_product(shape, axis + 2, shape->rank),
                               length > 1 ? (float)(pixel->side[axis] / least) : 1};
    }
    job.passes[shape->dim[1] > 1 ? 0 : shape->dim[2] > 1 ? 1 : 2].scale = (float)least;
    return do_all(&job) ? result : NULL;
}
