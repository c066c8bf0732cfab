#include "op/conv/slab.h"

#include "op/conv/fft.h"
#include "op/gpu/device.h"

/* The problem's axis that one of the tensor's is; -1 for the channels and any further batch. */
static int problem_axis(const tu_axes *axes, int axis)
{
    for (int i = 0; i < axes->spatial_count; i++) {
        if (axes->spatial[i] == axis)
            return tu_conv_axis_of(axes, i);
    }
    return axis == axes->batch ? 0 : -1;
}

static void narrow_axis(tu_conv_axis *axis, tu_range source, tu_range result)
{
    axis->start += result.begin * axis->stride;
    axis->output = tu_range_length(result);
    axis->present = source;
    if (source.begin >= 0 && source.end <= axis->size)
        return;
    /* The cells from the other end have come with it, so it is an axis without padding. */
    axis->start -= source.begin;
    axis->size = tu_range_length(source);
    axis->present = axis->padded = (tu_range){0, axis->size};
}

void tu_conv_narrow(tu_conv_geometry *geometry, const tu_slab *slab, bool is_transposed)
{
    tu_conv_problem *p = &geometry->problem;
    p->uses = 1;
    for (int axis = 0; axis < slab->output.rank; axis++) {
        const tu_range input = slab->input.along[axis];
        const tu_range output = slab->output.along[axis];
        const int own = problem_axis(&geometry->axes, axis);
        p->uses *= tu_ceil_div(geometry->output.dim[axis], tu_range_length(output));
        geometry->input.dim[axis] = tu_range_length(input);
        geometry->output.dim[axis] = tu_range_length(output);
        if (own >= 0)
            narrow_axis(&p->axes[own], is_transposed ? output : input,
                        is_transposed ? input : output);
        else if (axis == geometry->axes.channel && p->shares_filter)
            p->groups = tu_range_length(output);
    }
}

bool tu_conv_halo(const tu_tensor *whole, const tu_tensor *filter, const tu_tensor *bias,
                  const tu_conv_options *options, tu_halo *halo)
{
    tu_conv_geometry g;
    if (!tu_conv_geometry_of(&whole->shape, &filter->shape, options, &g))
        return false;
    const tu_dtype working = tu_conv_working_dtype(whole, filter, bias);
    *halo = tu_halo_of(whole, working,
                       tu_is_complex(working) ? working : tu_result_dtype(whole->dtype));
    halo->border = options->border;
    halo->is_transposed = options->transpose;
    /* These rearrange both sides, or gather sums beside the output. */
    if (tu_is_complex(working) || (g.axes.further_batches && !tu_has_batches_together(&g.axes))) {
        halo->input_size += halo->working_size;
        halo->output_size += halo->working_size;
    }
    if (options->transpose && options->border != TU_BORDER_ZERO)
        halo->output_size += halo->working_size;
    for (int i = 0; i < g.axes.spatial_count; i++) {
        const tu_conv_axis *a = &g.problem.axes[tu_conv_axis_of(&g.axes, i)];
        halo->axes[g.axes.spatial[i]] = (tu_window_axis){
            a->size,  a->window, a->stride, a->dilation, -a->padded.begin, a->padded.end - a->size,
            a->output};
    }
    const int channel = g.axes.channel;
    if (channel == halo->rank) {
        halo->output_size *= g.output.dim[channel];
    } else if (channel >= 0 && !g.problem.shares_filter) {
        halo->axes[channel].size = (options->transpose ? g.output : g.input).dim[channel];
        halo->axes[channel].output = (options->transpose ? g.input : g.output).dim[channel];
        halo->uncut |= (unsigned)(g.input.dim[channel] > 1 || g.output.dim[channel] > 1) << channel;
    }
    return true;
}

/* How many rows one tile gives, with the method that the largest slab would get. */
static int64_t rows_per_tile(tu_conv_geometry g, const tu_conv_options *options,
                             const tu_halo *halo, const tu_halo_plan *plan)
{
    const int axis = problem_axis(&g.axes, plan->cuts.leading.rank - 1);
    const tu_section output = tu_cuts_slab(&(tu_cuts){plan->cuts.leading, plan->most_rows}, 0);
    tu_slab slab = {g.input, tu_halo_input(halo, &output), output};
    slab.input.along[output.rank - 1] = (tu_range){0, g.input.dim[output.rank - 1]};
    tu_conv_narrow(&g, &slab, false);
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

/* Slabs pass through the host between stages, so a GPU takes more at once. */
static bool goes_whole_to_gpu(const tu_conv_geometry *g, tu_dtype dtype, tu_device device)
{
    const int64_t count = tu_max(tu_shape_product(&g->input, 0, g->input.rank),
                                 tu_shape_product(&g->output, 0, g->output.rank));
    const int64_t item_size = (int64_t)tu_dtype_size(tu_compute_dtype(dtype));
    return device == TU_DEVICE_CUDA && count <= tu_min(1024 * TU_MIB, tu_gpu_memory()) / item_size;
}

bool tu_conv_plan(const tu_tensor *whole, const tu_tensor *filter, const tu_conv_options *options,
                  const tu_halo *halo, tu_halo_plan *plan)
{
    tu_conv_geometry g;
    *plan = (tu_halo_plan){0};
    if (!tu_conv_geometry_of(&whole->shape, &filter->shape, options, &g))
        return false;
    if (filter->count == 0 || goes_whole_to_gpu(&g, whole->dtype, options->device))
        return true;
    *plan = tu_plan_halo(halo);
    if (plan->cuts.rows == 0 || options->transpose ||
        problem_axis(&g.axes, plan->cuts.leading.rank - 1) <= 0)
        return true;
    g.problem.dtype = tu_real_dtype(tu_compute_dtype(whole->dtype));
    const int64_t tile = rows_per_tile(g, options, halo, plan);
    const int64_t whole_tiles = tu_max(plan->cuts.rows / tile, 1) * tile;
    if (whole_tiles <= plan->most_rows)
        plan->cuts.rows = whole_tiles;
    return true;
}
