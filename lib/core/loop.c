#include "core/loop.h"

#include <string.h>

#include "core/threads.h"

enum {
    ELEMENTS_PER_TASK = 1 << 15,
    BYTES_PER_TASK = 1 << 18,
    TILE_COLUMNS = 32,
    TILE_ROWS = 256,
    FEW_COLUMNS = 8,
    PIECE = 16,
    LONGEST_IN_PIECES = 1024
};

void tu_tensor_strides(const tu_tensor *tensor, int64_t strides[TU_MAX_RANK])
{
    int64_t stride = (int64_t)tensor->item_size;
    for (int axis = tensor->shape.rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= tensor->shape.dim[axis];
    }
}

void tu_loop_add_strided(tu_loop *loop, void *base, const int64_t *strides)
{
    loop->base[loop->operands] = base;
    memcpy(loop->stride[loop->operands], strides, (size_t)loop->shape.rank * sizeof *strides);
    loop->operands++;
}

bool tu_loop_add(tu_loop *loop, const tu_tensor *tensor)
{
    if (!tensor)
        return false;
    tu_shape joint;
    if (!tu_shape_broadcast(&tensor->shape, &loop->shape, &joint) ||
        !tu_shape_equal(&joint, &loop->shape))
        return tu_fail("the shape %s does not broadcast to %s", TU_SHAPE_TEXT(&tensor->shape),
                       TU_SHAPE_TEXT(&loop->shape));
    int64_t own[TU_MAX_RANK];
    int64_t strides[TU_MAX_RANK] = {0};
    tu_tensor_strides(tensor, own);
    const int missing = loop->shape.rank - tensor->shape.rank;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        strides[missing + axis] = tensor->shape.dim[axis] == 1 ? 0 : own[axis];
    tu_loop_add_strided(loop, tensor->data, strides);
    return true;
}

static bool continues(const tu_loop *merged, const tu_loop *loop, int axis)
{
    if (merged->shape.rank == 0)
        return false;
    for (int i = 0; i < loop->operands; i++) {
        const int64_t span = loop->stride[i][axis] * loop->shape.dim[axis];
        if (merged->stride[i][merged->shape.rank - 1] != span)
            return false;
    }
    return true;
}

/* The same walk with as few axes as can be, but at least one. */
static tu_loop merge_axes(const tu_loop *loop)
{
    tu_loop merged = {.shape = {0, {1}}, .operands = loop->operands};
    memcpy(merged.base, loop->base, sizeof merged.base);
    for (int axis = 0; axis < loop->shape.rank; axis++) {
        if (loop->shape.dim[axis] == 1)
            continue;
        if (!continues(&merged, loop, axis))
            merged.shape.dim[merged.shape.rank++] = 1;
        merged.shape.dim[merged.shape.rank - 1] *= loop->shape.dim[axis];
        for (int i = 0; i < loop->operands; i++)
            merged.stride[i][merged.shape.rank - 1] = loop->stride[i][axis];
    }
    if (merged.shape.rank == 0)
        merged.shape.rank = 1;
    return merged;
}

static void move(const tu_loop *loop, int axis, int64_t steps, int64_t *position, tu_run *run)
{
    position[axis] += steps;
    for (int i = 0; i < loop->operands; i++)
        run->at[i] += steps * loop->stride[i][axis];
}

static void move_to_next_row(const tu_loop *loop, int64_t *position, tu_run *run)
{
    int axis = loop->shape.rank - 1;
    do {
        move(loop, axis, -position[axis], position, run);
        axis--;
    } while (axis > 0 && position[axis] + 1 == loop->shape.dim[axis]);
    move(loop, axis, 1, position, run);
}

static bool walk(const tu_loop *loop, tu_range range, tu_loop_body *body, void *context)
{
    const int last = loop->shape.rank - 1;
    int64_t position[TU_MAX_RANK] = {0};
    tu_run run = {.index = range.begin};
    for (int i = 0; i < loop->operands; i++) {
        run.at[i] = loop->base[i];
        run.step[i] = loop->stride[i][last];
    }
    for (int64_t rest = range.begin, axis = last; rest > 0; rest /= loop->shape.dim[axis--])
        move(loop, (int)axis, rest % loop->shape.dim[axis], position, &run);
    for (;;) {
        run.count = tu_min(loop->shape.dim[last] - position[last], range.end - run.index);
        if (!body(context, &run))
            return false;
        run.index += run.count;
        if (run.index == range.end)
            return true;
        move_to_next_row(loop, position, &run);
    }
}

static int64_t element_count(const tu_loop *loop)
{
    return tu_shape_product(&loop->shape, 0, loop->shape.rank);
}

bool tu_loop_run_range(const tu_loop *loop, tu_range range, tu_loop_body *body, void *context)
{
    const tu_loop merged = merge_axes(loop);
    return range.begin >= range.end || walk(&merged, range, body, context);
}

bool tu_loop_run(const tu_loop *loop, tu_loop_body *body, void *context)
{
    return tu_loop_run_range(loop, (tu_range){0, element_count(loop)}, body, context);
}

typedef struct {
    tu_loop loop;
    tu_loop_body *body;
    void *context;
} loop_job;

static bool walk_range(void *context, tu_range range)
{
    const loop_job *job = context;
    return walk(&job->loop, range, job->body, job->context);
}

static bool run_in_tasks(const tu_loop *loop, int64_t grain, tu_loop_body *body, void *context)
{
    loop_job job = {merge_axes(loop), body, context};
    return tu_parallel_ranges(element_count(loop), grain, walk_range, &job);
}

bool tu_loop_run_parallel(const tu_loop *loop, tu_loop_body *body, void *context)
{
    return run_in_tasks(loop, ELEMENTS_PER_TASK, body, context);
}

/* Inlined with a constant size, the memcpy becomes one move. */
static inline void copy_items(char *to, int64_t to_step, const char *from, int64_t from_step,
                              int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

static bool goes_in_pieces(size_t size)
{
    return size % PIECE == 0 && size <= LONGEST_IN_PIECES;
}

/* Items such as the channels of a pixel are too short for a call of memcpy each. */
static void copy_in_pieces(char *to, int64_t to_step, const char *from, int64_t from_step,
                           int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++, to += to_step, from += from_step) {
        for (size_t at = 0; at < size; at += PIECE)
            memcpy(to + at, from + at, PIECE);
    }
}

static void copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step,
                         int64_t count, size_t size)
{
    if (to_step == (int64_t)size && from_step == (int64_t)size)
        memcpy(to, from, (size_t)count * size);
    else if (size == 1)
        copy_items(to, to_step, from, from_step, count, 1);
    else if (size == 2)
        copy_items(to, to_step, from, from_step, count, 2);
    else if (size == 3)
        copy_items(to, to_step, from, from_step, count, 3);
    else if (size == 4)
        copy_items(to, to_step, from, from_step, count, 4);
    else if (size == 8)
        copy_items(to, to_step, from, from_step, count, 8);
    else if (size == 12)
        copy_items(to, to_step, from, from_step, count, 12);
    else if (goes_in_pieces(size))
        copy_in_pieces(to, to_step, from, from_step, count, size);
    else
        copy_items(to, to_step, from, from_step, count, size);
}

typedef struct {
    size_t item_size;
    int64_t columns; /* The last axis, when it is copied in tiles, */
    int64_t column_step[2];
} copy_job;

static bool copy_run(void *context, const tu_run *run)
{
    const copy_job *job = context;
    copy_strided(run->at[0], run->step[0], run->at[1], run->step[1], run->count, job->item_size);
    return true;
}

/* Transposes a square of 4-byte items, whose rows are `step` bytes apart. */
static inline void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step)
{
    typedef uint32_t row __attribute__((vector_size(16), aligned(1), may_alias));
    const row a = *(const row *)from;
    const row b = *(const row *)(from + from_step);
    const row c = *(const row *)(from + 2 * from_step);
    const row d = *(const row *)(from + 3 * from_step);
    *(row *)to = (row){a[0], b[0], c[0], d[0]};
    *(row *)(to + to_step) = (row){a[1], b[1], c[1], d[1]};
    *(row *)(to + 2 * to_step) = (row){a[2], b[2], c[2], d[2]};
    *(row *)(to + 3 * to_step) = (row){a[3], b[3], c[3], d[3]};
}

/* Copies as many of a tile's rows as it can four at a time, and says how many. */
static int64_t copy_squares(const copy_job *job, const tu_run *run, int64_t column, int64_t width)
{
    if (job->item_size != 4 || job->column_step[0] != 4 || run->step[1] != 4 || width % 4 != 0)
        return 0;
    int64_t done = 0;
    for (; done + 4 <= run->count; done += 4) {
        for (int64_t i = column; i < column + width; i += 4)
            transpose_square(run->at[0] + done * run->step[0] + 4 * i, run->step[0],
                             run->at[1] + 4 * done + i * job->column_step[1], job->column_step[1]);
    }
    return done;
}

/* Each element of the run stands for a row of `columns`, which lie far apart in the source. */
static bool copy_tiles(void *context, const tu_run *run)
{
    const copy_job *job = context;
    const int64_t *across = job->column_step;
    for (int64_t column = 0; column < job->columns; column += TILE_COLUMNS) {
        const int64_t width = tu_min(TILE_COLUMNS, job->columns - column);
        char *to = run->at[0] + column * across[0];
        const char *from = run->at[1] + column * across[1];
        for (int64_t i = width < FEW_COLUMNS ? run->count : copy_squares(job, run, column, width);
             i < run->count; i++)
            copy_strided(to + i * run->step[0], across[0], from + i * run->step[1], across[1],
                         width, job->item_size);
        for (int64_t i = 0; width < FEW_COLUMNS && i < width; i++)
            copy_strided(to + i * across[0], run->step[0], from + i * across[1], run->step[1],
                         run->count, job->item_size);
    }
    return true;
}

static void swap(int64_t *values, int first)
{
    const int64_t held = values[first];
    values[first] = values[first + 1];
    values[first + 1] = held;
}

/* A copy may go in any order, so the axis along which the source is contiguous is moved to just
 * before the last, where it makes tiles. */
static void bring_source_rows_in(tu_loop *loop, size_t item_size)
{
    for (int axis = 0; axis + 2 < loop->shape.rank; axis++) {
        if (loop->stride[1][axis] == (int64_t)item_size) {
            swap(loop->shape.dim, axis);
            swap(loop->stride[0], axis);
            swap(loop->stride[1], axis);
        }
    }
}

void tu_loop_copy(const tu_loop *loop, size_t item_size)
{
    tu_loop rows = merge_axes(loop);
    const int last = rows.shape.rank - 1;
    const bool is_short = last > 0 && rows.shape.dim[last] < FEW_COLUMNS;
    const bool is_pixel =
        is_short || (last > 0 && goes_in_pieces(item_size * (size_t)rows.shape.dim[last]));
    if (is_pixel && rows.stride[0][last] == (int64_t)item_size &&
        rows.stride[1][last] == (int64_t)item_size && rows.shape.dim[last] > 1) {
        /* A short row, such as a pixel, moves as one item. */
        rows.shape.rank--;
        tu_loop_copy(&rows, item_size * (size_t)rows.shape.dim[last]);
        return;
    }
    if (rows.stride[1][last] != (int64_t)item_size)
        bring_source_rows_in(&rows, item_size);
    copy_job job = {item_size, rows.shape.dim[last], {rows.stride[0][last], rows.stride[1][last]}};
    const bool transposes = last > 0 && rows.stride[1][last - 1] == (int64_t)item_size;
    if (!(transposes || is_short) || job.columns == 0) {
        run_in_tasks(
            &rows,
            tu_min(ELEMENTS_PER_TASK, tu_ceil_div(BYTES_PER_TASK, tu_max((int64_t)item_size, 1))),
            copy_run, &job);
        return;
    }
    rows.shape.rank--;
    run_in_tasks(&rows, tu_max(TILE_ROWS, ELEMENTS_PER_TASK / job.columns), copy_tiles, &job);
}

tu_tensor *tu_tensor_gather(const tu_tensor *source, void *first, const tu_shape *shape,
                            const int64_t *strides)
{
    tu_tensor *result = tu_tensor_like(source, shape);
    tu_loop loop = {.shape = *shape};
    if (!tu_loop_add(&loop, result))
        return NULL;
    tu_loop_add_strided(&loop, first, strides);
    tu_loop_copy(&loop, result->item_size);
    return result;
}

tu_tensor *tu_tensor_permute(const tu_tensor *tensor, const int *order)
{
    if (!tensor)
        return NULL;
    int64_t own[TU_MAX_RANK];
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(tensor, own);
    tu_shape shape = tensor->shape;
    bool moves = false;
    for (int axis = 0, previous = -1; axis < shape.rank; axis++) {
        shape.dim[axis] = tensor->shape.dim[order[axis]];
        strides[axis] = own[order[axis]];
        if (shape.dim[axis] > 1) {
            moves |= order[axis] < previous;
            previous = order[axis];
        }
    }
    if (!moves)
        return tu_tensor_view(tensor, 0, &shape);
    return tu_tensor_gather(tensor, tensor->data, &shape, strides);
}
