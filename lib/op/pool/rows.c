/* The rows under a window are merged first, which fills vectors whatever the number of channels,
 * and the window then slides along that one row. */
#include "op/pool/rows.h"

#include <string.h>

#include "core/tape.h"
#include "core/threads.h"

enum { TASK_ELEMENTS = 1 << 16 };

typedef struct {
    const tu_pool_plan *plan;
    const tu_pool_functions *kernels;
    tu_pool_row row;
    int64_t row_count; /* Real numbers in a row of x. */
    size_t in_bytes;   /* In a row of x, */
    size_t out_bytes;  /* and of y. */
    const tu_tensor *x;
    const tu_tensor *y;
    const tu_tensor *dy;
    const tu_tensor *dx;
} pool_job;

/* The rows of x under one row of y: `planes` runs of `height`, each `pitch` after the last. */
typedef struct {
    int64_t first;
    int64_t planes;
    int64_t height;
    int64_t pitch;
} row_block;

static row_block rows_under(const tu_pool_plan *plan, int64_t image, int64_t depth, int64_t height)
{
    const tu_range planes = tu_pool_covered(&plan->axes[TU_POOL_DEPTH], depth);
    const tu_range rows = tu_pool_covered(&plan->axes[TU_POOL_HEIGHT], height);
    const int64_t pitch = plan->axes[TU_POOL_HEIGHT].size;
    return (row_block){(image * plan->axes[TU_POOL_DEPTH].size + planes.begin) * pitch + rows.begin,
                       planes.end - planes.begin, rows.end - rows.begin, pitch};
}

/* A place among the rows of y, which moves on without dividing. */
typedef struct {
    int64_t row;
    int64_t image;
    int64_t depth;
    int64_t height;
} cursor;

static cursor cursor_at(const tu_pool_plan *plan, int64_t row)
{
    const int64_t plane = row / plan->axes[TU_POOL_HEIGHT].outputs;
    return (cursor){row, plane / plan->axes[TU_POOL_DEPTH].outputs,
                    plane % plan->axes[TU_POOL_DEPTH].outputs,
                    row % plan->axes[TU_POOL_HEIGHT].outputs};
}

static void advance(const tu_pool_plan *plan, cursor *at)
{
    at->row++;
    if (++at->height < plan->axes[TU_POOL_HEIGHT].outputs)
        return;
    at->height = 0;
    if (++at->depth < plan->axes[TU_POOL_DEPTH].outputs)
        return;
    at->depth = 0;
    at->image++;
}

static char *in_row(const pool_job *job, const tu_tensor *tensor, int64_t row)
{
    return (char *)tensor->data + (size_t)row * job->in_bytes;
}

static char *out_row(const pool_job *job, const tu_tensor *tensor, int64_t row)
{
    return (char *)tensor->data + (size_t)row * job->out_bytes;
}

static const void *merge_rows(const pool_job *job, row_block block, void *room)
{
    const void *merged = in_row(job, job->x, block.first);
    for (int64_t plane = 0; plane < block.planes; plane++) {
        for (int64_t row = plane == 0; row < block.height; row++) {
            const char *next = in_row(job, job->x, block.first + plane * block.pitch + row);
            job->kernels->merge(room, merged, next, job->row_count);
            merged = room;
        }
    }
    return merged;
}

static bool pool_rows(void *context, tu_range rows)
{
    const pool_job *job = context;
    const tu_tensor *room = tu_tensor_new(TU_U8, TU_SHAPE((int64_t)job->in_bytes));
    for (cursor at = cursor_at(job->plan, rows.begin); room && at.row < rows.end;
         advance(job->plan, &at)) {
        const row_block block = rows_under(job->plan, at.image, at.depth, at.height);
        job->kernels->slide(&job->row, merge_rows(job, block, room->data),
                            block.planes * block.height, out_row(job, job->y, at.row));
    }
    return room;
}

/* A task owns a range of the rows of dx, so windows that overlap need no lock. */
typedef struct {
    tu_range owned;
    void *pending;
    void *spare; /* A row like those of dx. */
} backward_task;

static void hand_back_row(const pool_job *job, const backward_task *task, row_block block,
                          int64_t output)
{
    const int64_t rows = block.planes * block.height;
    memcpy(task->pending, out_row(job, job->dy, output), job->out_bytes);
    if (job->plan->is_mean && rows == 1) {
        job->kernels->hand_back(&job->row, NULL, NULL, rows, task->pending,
                                in_row(job, job->dx, block.first));
        return;
    }
    if (job->plan->is_mean) {
        memset(task->spare, 0, job->in_bytes);
        job->kernels->hand_back(&job->row, NULL, NULL, rows, task->pending, task->spare);
    }
    for (int64_t plane = 0; plane < block.planes; plane++) {
        const int64_t first = block.first + plane * block.pitch;
        for (int64_t row = first; row < tu_min(first + block.height, task->owned.end); row++) {
            char *dx = row >= task->owned.begin ? in_row(job, job->dx, row) : task->spare;
            if (!job->plan->is_mean)
                job->kernels->hand_back(&job->row, in_row(job, job->x, row),
                                        out_row(job, job->y, output), rows, task->pending, dx);
            else if (dx != task->spare)
                job->kernels->merge(dx, dx, task->spare, job->row_count);
        }
    }
}

static bool hand_back_rows(void *context, tu_range owned)
{
    const pool_job *job = context;
    const tu_pool_axis *axes = job->plan->axes;
    const int64_t in_rows = axes[TU_POOL_DEPTH].size * axes[TU_POOL_HEIGHT].size;
    const int64_t out_rows = axes[TU_POOL_DEPTH].outputs * axes[TU_POOL_HEIGHT].outputs;
    const tu_tensor *pending = tu_tensor_new(TU_U8, TU_SHAPE((int64_t)job->out_bytes));
    const tu_tensor *spare = tu_tensor_zeros(TU_U8, TU_SHAPE((int64_t)job->in_bytes));
    if (!pending || !spare)
        return false;
    const backward_task task = {owned, pending->data, spare->data};
    memset(in_row(job, job->dx, owned.begin), 0, (size_t)(owned.end - owned.begin) * job->in_bytes);
    const int64_t end = tu_ceil_div(owned.end, in_rows) * out_rows;
    for (cursor at = cursor_at(job->plan, owned.begin / in_rows * out_rows); at.row < end;
         advance(job->plan, &at)) {
        const row_block block = rows_under(job->plan, at.image, at.depth, at.height);
        if (block.first < owned.end &&
            block.first + (block.planes - 1) * block.pitch + block.height > owned.begin)
            hand_back_row(job, &task, block, at.row);
    }
    return true;
}

static pool_job job_for(const tu_pool_plan *plan, const tu_tensor *x, const tu_tensor *y)
{
    const tu_pool_axis *axis = &plan->axes[TU_POOL_WIDTH];
    const int64_t begin = tu_clamp(tu_ceil_div(-axis->start, axis->stride), 0, axis->outputs);
    const int64_t end = tu_floor_div(axis->size - axis->window - axis->start, axis->stride) + 1;
    const size_t pixel = (size_t)plan->channels * x->item_size;
    /* A complex mean is that of two real channels. */
    const int64_t channels = plan->channels * (1 + tu_is_complex(x->dtype));
    const tu_dtype real = tu_real_dtype(x->dtype);
    return (pool_job){.plan = plan,
                      .kernels =
                          (plan->is_mean ? tu_pool_kernel()->mean : tu_pool_kernel()->max)[real],
                      .row = {*axis, {begin, tu_clamp(end, begin, axis->outputs)}, channels},
                      .row_count = axis->size * channels,
                      .in_bytes = (size_t)axis->size * pixel,
                      .out_bytes = (size_t)axis->outputs * pixel,
                      .x = x,
                      .y = y};
}

/* Whole images where they are small; else enough rows that few windows reach into two tasks. */
static int64_t rows_to_own(const pool_job *job)
{
    const tu_pool_axis *axes = job->plan->axes;
    const int64_t image = axes[TU_POOL_DEPTH].size * axes[TU_POOL_HEIGHT].size;
    const int64_t reach = tu_min(axes[TU_POOL_DEPTH].window - 1, axes[TU_POOL_DEPTH].size) *
                              axes[TU_POOL_HEIGHT].size +
                          tu_min(axes[TU_POOL_HEIGHT].window, axes[TU_POOL_HEIGHT].size);
    const int64_t worthwhile = tu_ceil_div(TASK_ELEMENTS, job->row_count);
    const int64_t rows = tu_max(worthwhile, 8 * reach);
    return 2 * rows > image ? tu_round_up(worthwhile, image) : rows;
}

static bool pool_backward(const tu_backward *step, tu_tensor **dx)
{
    const tu_tensor *x = step->inputs[0];
    if (step->dy->count == 0)
        return true;
    pool_job job = job_for(step->saved, x, step->output);
    job.dy = step->dy;
    job.dx = dx[0] = tu_tensor_like(x, &x->shape);
    const int64_t rows = (int64_t)(tu_tensor_size(x) / job.in_bytes);
    return job.dx && tu_parallel_ranges(rows, rows_to_own(&job), hand_back_rows, &job);
}

tu_tensor *tu_pool_rows(tu_tensor *x, const tu_pool_plan *plan, const tu_shape *shape)
{
    tu_tensor *y = x ? tu_tensor_like(x, shape) : NULL;
    if (y && y->count > 0) {
        pool_job job = job_for(plan, x, y);
        const int64_t rows = y->count / (plan->axes[TU_POOL_WIDTH].outputs * plan->channels);
        const int64_t grain = tu_ceil_div(TASK_ELEMENTS, tu_max(x->count / rows, job.row_count));
        if (!tu_parallel_ranges(rows, grain, pool_rows, &job))
            return NULL;
    }
    return tu_tape_record(y,
                          &(tu_operation){"tpool", pool_backward, TU_INPUTS(x), TU_SAVED(*plan)});
}
