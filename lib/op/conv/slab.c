#include "op/conv/slab.h"

#include "op/conv/adjoint.h"
#include "op/conv/fft.h"
#include "op/gpu/device.h"

enum {
    SLAB_BYTES = 6 << 20,
    DEEP_SLAB_BYTES = 32 << 20, /* What a slab may grow to for the sake of a deep kernel, */
    MEMORY_BYTES = 208 << 20,   /* and all that is held at once, for a very deep one. */
    SLAB_TO_HALO = 6,
};

/* The problem's axis that is the tensor's first; -1 if that holds the channels. */
static int first_axis(const tu_axes *axes)
{
    return axes->channel == 0 ? -1 : axes->batch == 0 ? 0 : tu_conv_axis_of(axes, 0);
}

void tu_conv_narrow(tu_conv_geometry *geometry, const tu_conv_slab *slab, bool is_transposed)
{
    const tu_range source = is_transposed ? slab->output : slab->input;
    const tu_range result = is_transposed ? slab->input : slab->output;
    const int64_t rows = slab->output.end - slab->output.begin;
    geometry->problem.uses = tu_ceil_div(geometry->output.dim[0], tu_max(rows, 1));
    geometry->input.dim[0] = slab->input.end - slab->input.begin;
    geometry->output.dim[0] = rows;
    if (first_axis(&geometry->axes) < 0) {
        geometry->problem.groups = rows;
        return;
    }
    tu_conv_axis *axis = &geometry->problem.axes[first_axis(&geometry->axes)];
    axis->present = source;
    axis->start += result.begin * axis->stride;
    axis->output = result.end - result.begin;
}

/* A mirror at either end reads as far in as the padding reaches out. */
static tu_range source_rows(const tu_conv_axis *axis, tu_border border, tu_range outputs)
{
    const int64_t first = axis->start + outputs.begin * axis->stride;
    tu_range rows = {first, first + tu_conv_span(axis, outputs.end - outputs.begin)};
    if (border != TU_BORDER_ZERO) {
        rows.begin = tu_min(rows.begin, 2 * axis->size - 1 - axis->padded.end);
        rows.end = tu_max(rows.end, 1 - axis->padded.begin);
    }
    return rows;
}

static tu_range result_rows(tu_conv_axis axis, tu_border border, tu_range sources)
{
    axis.present = sources;
    const tu_range reach = tu_conv_adjoint_reach(&axis, border);
    return (tu_range){
        tu_ceil_div(reach.begin - axis.start - tu_conv_extent(&axis) + 1, axis.stride),
        tu_ceil_div(reach.end - axis.start, axis.stride)};
}

bool tu_conv_rows_needed(const tu_shape *filter, const tu_conv_options *options, tu_conv_slab *slab)
{
    tu_conv_geometry geometry;
    if (!tu_conv_geometry_of(&slab->whole, filter, options, &geometry))
        return false;
    tu_range rows = slab->output;
    if (first_axis(&geometry.axes) > 0) {
        const tu_conv_axis *axis = &geometry.problem.axes[first_axis(&geometry.axes)];
        rows = options->transpose ? result_rows(*axis, options->border, rows)
                                  : source_rows(axis, options->border, rows);
    }
    slab->input.begin = tu_clamp(rows.begin, 0, slab->whole.dim[0] - 1);
    slab->input.end = tu_clamp(rows.end, slab->input.begin + 1, slab->whole.dim[0]);
    return true;
}

/* A border that wraps needs the last rows first. */
static bool can_stream(const tu_conv_geometry *g)
{
    if (first_axis(&g->axes) < 0)
        return g->problem.shares_filter;
    const tu_conv_axis *axis = &g->problem.axes[first_axis(&g->axes)];
    const int64_t padding = tu_max(-axis->padded.begin, axis->padded.end - axis->size);
    return padding == 0 || g->problem.border == TU_BORDER_ZERO ||
           (g->problem.border != TU_BORDER_WRAP && padding < axis->size);
}

/* How many rows one tile gives, with the method that a slab of `most` rows would get. */
static int64_t rows_per_tile(tu_conv_geometry g, const tu_conv_options *options, int64_t most)
{
    const int axis = first_axis(&g.axes);
    tu_conv_narrow(&g, &(tu_conv_slab){.input = {0, g.input.dim[0]}, .output = {0, most}}, false);
    const tu_conv_job job = {g.problem, tu_conv_view_of(&g.axes, &g.input, NULL),
                             tu_conv_view_of(&g.axes, &g.output, NULL),
                             .algorithm = options->algorithm};
    tu_conv_run run;
    if (!tu_conv_choose(&job, job.algorithm, false, &run) || run.method->algorithm != TU_CONV_FFT)
        return 4;
    /* Tiles go in pairs. */
    const tu_grid grid = tu_fft_grid(&run);
    return grid.size[axis] * (grid.count == grid.along[axis] ? 2 : 1);
}

/* The bytes of a row as it is stored, and of its copy in the working type if that is another. */
static int64_t held_bytes(const tu_conv_problem *p, const tu_shape *shape, tu_dtype stored)
{
    const int64_t count = tu_shape_product(shape, 1, shape->rank);
    return tu_conv_bytes(p, count) +
           (stored == p->dtype ? 0 : count * (int64_t)tu_dtype_size(stored));
}

/* Beside a slab of input there are a row of it arriving, and three slabs of output: one being
 * computed, one being written, and a last one of another size. */
static int64_t rows_in_memory(const tu_conv_geometry *g, tu_dtype dtype, int64_t halo)
{
    const int64_t in =
        held_bytes(&g->problem, &g->input, dtype) * tu_max(g->input.dim[0] / g->output.dim[0], 1);
    const int64_t out = held_bytes(&g->problem, &g->output, tu_result_dtype(dtype));
    const double left = MEMORY_BYTES - (double)(halo + 1) * (double)in;
    return left > 0 ? tu_max((int64_t)left / (in + 3 * out), 1) : 0;
}

static int64_t rows_per_slab_of(const tu_conv_geometry *g, tu_dtype dtype,
                                const tu_conv_options *options)
{
    const tu_conv_problem *p = &g->problem;
    const int64_t all = g->output.dim[0];
    const int64_t in_row = tu_shape_product(&g->input, 1, g->input.rank);
    const int64_t out_row = tu_shape_product(&g->output, 1, g->output.rank);
    const int64_t row_bytes =
        tu_conv_bytes(p, tu_max(in_row * tu_max(g->input.dim[0] / all, 1), out_row));
    const int64_t usual = tu_max(SLAB_BYTES / row_bytes, 1);
    if (first_axis(&g->axes) <= 0)
        return tu_ceil_div(all, tu_ceil_div(all, usual));
    const tu_conv_axis *axis = &p->axes[first_axis(&g->axes)];
    const int64_t halo = (tu_conv_extent(axis) - 1) / (options->transpose ? 1 : axis->stride);
    const int64_t deep = tu_max(DEEP_SLAB_BYTES / row_bytes - halo, halo);
    const int64_t fitting = rows_in_memory(g, dtype, halo);
    /* Where not even the overlap fits, speed may as well have its due. */
    const int64_t most = tu_clamp(fitting > 0 ? tu_min(deep, fitting) : halo / 4 + 1, 1, all);
    const int64_t wanted = tu_min(tu_max(usual, SLAB_TO_HALO * halo), most);
    const int64_t tile = options->transpose ? 1 : rows_per_tile(*g, options, most);
    const int64_t whole_tiles = tu_max(wanted / tile, 1) * tile;
    return whole_tiles <= most ? whole_tiles : wanted;
}

/* Slabs pass through the host between stages, so a GPU takes more at once. */
static bool goes_whole_to_gpu(const tu_conv_geometry *g, tu_dtype dtype, tu_device device)
{
    const int64_t count = tu_max(tu_shape_product(&g->input, 0, g->input.rank),
                                 tu_shape_product(&g->output, 0, g->output.rank));
    const int64_t item_size = (int64_t)tu_dtype_size(tu_compute_dtype(dtype));
    return device == TU_DEVICE_CUDA && count <= tu_min(1024 * TU_MIB, tu_gpu_memory()) / item_size;
}

bool tu_conv_plan_slabs(const tu_tensor *whole, const tu_tensor *filter,
                        const tu_conv_options *options, int64_t *rows, int64_t *rows_per_slab)
{
    tu_conv_geometry geometry;
    if (!tu_conv_geometry_of(&whole->shape, &filter->shape, options, &geometry))
        return false;
    geometry.problem.dtype = tu_real_dtype(tu_compute_dtype(whole->dtype));
    const bool is_empty =
        filter->count == 0 || tu_shape_product(&geometry.output, 0, geometry.output.rank) == 0;
    const bool is_cut = can_stream(&geometry) && !is_empty &&
                        !goes_whole_to_gpu(&geometry, whole->dtype, options->device);
    *rows = geometry.output.dim[0];
    *rows_per_slab = is_cut ? rows_per_slab_of(&geometry, whole->dtype, options) : 0;
    return true;
}
