#include "op/pool/tiles.h"

#include "core/tape.h"
#include "core/threads.h"

enum { MOST_TAPS = 27, TASK_ELEMENTS = 1 << 15 };

typedef struct {
    const tu_pool_plan *plan;
    tu_dtype dtype;
    tu_pool_tiles first_row;
    int64_t offsets[MOST_TAPS];
} tiling;

bool tu_pool_has_tiles(const tu_tensor *x, const tu_pool_plan *plan)
{
    int64_t taps = 1;
    for (size_t i = 0; i < TU_COUNT(plan->axes); i++) {
        const tu_pool_axis *axis = &plan->axes[i];
        if (axis->window > MOST_TAPS || axis->stride != axis->window || axis->start != 0 ||
            axis->outputs * axis->window > axis->size)
            return false;
        taps *= axis->window;
    }
    return taps <= MOST_TAPS && tu_pool_kernel()->tiles[x->dtype] &&
           plan->channels * (int64_t)x->item_size >= tu_pool_kernel()->vector_bytes;
}

/* The first row of x under this row of y. */
static int64_t row_under(const tu_pool_axis *axes, int64_t row)
{
    const int64_t plane = row / axes[TU_POOL_HEIGHT].outputs;
    const int64_t image = plane / axes[TU_POOL_DEPTH].outputs;
    const int64_t depth = plane % axes[TU_POOL_DEPTH].outputs * axes[TU_POOL_DEPTH].window;
    const int64_t height = row % axes[TU_POOL_HEIGHT].outputs * axes[TU_POOL_HEIGHT].window;
    return (image * axes[TU_POOL_DEPTH].size + depth) * axes[TU_POOL_HEIGHT].size + height;
}

static bool visit_rows(void *context, tu_range rows)
{
    const tiling *job = context;
    const tu_pool_axis *axes = job->plan->axes;
    const int64_t pixel = job->plan->channels * (int64_t)tu_dtype_size(job->dtype);
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t in = row_under(axes, i) * axes[TU_POOL_WIDTH].size * pixel;
        const int64_t out = i * axes[TU_POOL_WIDTH].outputs * pixel;
        tu_pool_tiles row = job->first_row;
        row.inputs = (char *)row.inputs + in;
        row.outputs = (char *)row.outputs + out;
        row.winners = row.winners ? (char *)row.winners + out : NULL;
        tu_pool_kernel()->tiles[job->dtype](&row);
    }
    return true;
}

/* Gives how many there are. */
static int64_t list_offsets(const tu_pool_plan *plan, int64_t *offsets)
{
    const tu_pool_axis *height = &plan->axes[TU_POOL_HEIGHT];
    const tu_pool_axis *width = &plan->axes[TU_POOL_WIDTH];
    int64_t taps = 0;
    for (int64_t d = 0; d < plan->axes[TU_POOL_DEPTH].window; d++) {
        for (int64_t h = 0; h < height->window; h++) {
            for (int64_t w = 0; w < width->window; w++)
                offsets[taps++] = ((d * height->size + h) * width->size + w) * plan->channels;
        }
    }
    return taps;
}

static bool visit(const tu_pool_plan *plan, bool goes_back, const tu_tensor *x, const tu_tensor *y,
                  const tu_tensor *winners)
{
    const tu_pool_axis *width = &plan->axes[TU_POOL_WIDTH];
    tiling job = {plan, x->dtype};
    job.first_row = (tu_pool_tiles){.is_mean = plan->is_mean,
                                    .goes_back = goes_back,
                                    .tiles = width->outputs,
                                    .step = width->window * plan->channels,
                                    .channels = plan->channels,
                                    .taps = list_offsets(plan, job.offsets),
                                    .offsets = job.offsets,
                                    .inputs = x->data,
                                    .outputs = y->data,
                                    .winners = winners ? winners->data : NULL};
    const int64_t row = width->outputs * plan->channels;
    const int64_t grain = tu_ceil_div(TASK_ELEMENTS, tu_max(1, row * job.first_row.taps));
    return y->count == 0 || tu_parallel_ranges(y->count / row, grain, visit_rows, &job);
}

static bool tiles_backward(const tu_backward *step, tu_tensor **dx)
{
    const tu_pool_plan *plan = step->saved;
    const tu_tensor *x = step->inputs[0];
    bool leaves_gaps = false;
    for (size_t i = 0; i < TU_COUNT(plan->axes); i++)
        leaves_gaps |= plan->axes[i].outputs * plan->axes[i].window < plan->axes[i].size;
    dx[0] = (leaves_gaps ? tu_tensor_zeros : tu_tensor_new)(x->dtype, &x->shape);
    return dx[0] && visit(plan, true, dx[0], step->dy, step->inputs[1]);
}

tu_tensor *tu_pool_in_tiles(tu_tensor *x, const tu_pool_plan *plan, const tu_shape *shape)
{
    tu_tensor *y = tu_tensor_like(x, shape);
    /* Noting the winners spares the gradient a second reading of x. */
    const bool notes_winners = tu_is_tracked(x) && !plan->is_mean;
    tu_tensor *winners = notes_winners ? tu_tensor_like(x, shape) : NULL;
    if (!y || (notes_winners && !winners) || !visit(plan, false, x, y, winners))
        return NULL;
    return tu_tape_record(y, &(tu_operation){"tpool", tiles_backward, TU_INPUTS(x, winners),
                                             TU_SAVED(*plan), .unread_inputs = 1,
                                             .is_output_unread = true});
}
