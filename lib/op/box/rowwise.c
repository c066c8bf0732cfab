#include "op/box/rowwise.h"

#include <string.h>

#include "core/loop.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/cast.h"

enum { BLOCK = 256, TASK = 1 << 14 };

/* The loop's operands are the rows of a, of b, and then of any gradients. */
typedef struct {
    const tu_row_function *function;
    tu_loop loop;
    int64_t a_width;
    int64_t b_width;
    int64_t out_width;
    int64_t computed; /* The columns of a result that are not carried over. */
    tu_tensor *out;   /* The result, or its gradient. */
} mapping;

static tu_shape leading_shape(const tu_tensor *rows)
{
    tu_shape shape = rows->shape;
    shape.rank--;
    return shape;
}

static bool add_rows(tu_loop *loop, const tu_tensor *rows)
{
    const tu_shape shape = leading_shape(rows);
    const tu_tensor whole_rows = {.item_size = (size_t)rows->shape.dim[shape.rank] * sizeof(double),
                                  .shape = shape,
                                  .count = tu_shape_product(&shape, 0, shape.rank),
                                  .data = rows->data};
    return tu_loop_add(loop, &whole_rows);
}

static bool plan(mapping *job, const tu_row_function *function, const tu_tensor *a,
                 const tu_tensor *b)
{
    const tu_shape a_shape = leading_shape(a);
    const tu_shape b_shape = leading_shape(b);
    *job = (mapping){function, .a_width = a->shape.dim[a_shape.rank],
                     .b_width = b->shape.dim[b_shape.rank], .computed = tu_max(function->width, 1)};
    job->out_width = function->width == 4 ? job->a_width : job->computed;
    if (!tu_shape_broadcast(&a_shape, &b_shape, &job->loop.shape))
        return tu_fail("the rows of %s and %s do not pair up", TU_SHAPE_TEXT(&a->shape),
                       TU_SHAPE_TEXT(&b->shape));
    return add_rows(&job->loop, a) && add_rows(&job->loop, b);
}

static double *row_at(const tu_run *run, int operand, int64_t i)
{
    return (double *)(run->at[operand] + i * run->step[operand]);
}

static bool forward_run(void *context, const tu_run *run)
{
    const mapping *job = context;
    const tu_row_function *function = job->function;
    const int64_t width = job->out_width;
    double block[BLOCK * TU_ROW_MOST];
    for (int64_t first = 0; first < run->count; first += BLOCK) {
        const int64_t count = tu_min(BLOCK, run->count - first);
        for (int64_t i = 0; i < count; i++) {
            const tu_row_inputs in = {row_at(run, 0, first + i), row_at(run, 1, first + i),
                                      function->settings};
            if (!function->forward(&in, block + i * width))
                return false;
            for (int64_t column = job->computed; column < width; column++)
                block[i * width + column] = in.a[column];
        }
        const size_t offset = (size_t)((run->index + first) * width) * job->out->item_size;
        if (!tu_cast_kernel()->narrow(job->out->dtype, block, (char *)job->out->data + offset,
                                      count * width))
            return tu_fail("a result is too large for %s; tcast the boxes to a wider type",
                           tu_dtype_name(job->out->dtype));
    }
    return true;
}

static bool forward_range(void *context, tu_range range)
{
    const mapping *job = context;
    return tu_loop_run_range(&job->loop, range, forward_run, context);
}

static bool backward_run(void *context, const tu_run *run)
{
    const mapping *job = context;
    for (int64_t i = 0; i < run->count; i++) {
        const double *dy = (const double *)job->out->data + (run->index + i) * job->out_width;
        /* A row that the result ignores, such as padding, may have no finite slopes. */
        bool is_ignored = true;
        for (int64_t column = 0; column < job->computed; column++)
            is_ignored &= dy[column] == 0;
        const tu_row_inputs in = {row_at(run, 0, i), row_at(run, 1, i), job->function->settings};
        double da[TU_ROW_MOST] = {0};
        double db[TU_ROW_MOST] = {0};
        if (!is_ignored)
            job->function->backward(&in, dy, da, db);
        for (int64_t column = job->computed; column < job->out_width; column++)
            da[column] = dy[column];
        for (int64_t column = 0; column < job->a_width; column++)
            row_at(run, 2, i)[column] += da[column];
        for (int64_t column = 0; column < job->b_width; column++)
            row_at(run, 3, i)[column] += db[column];
    }
    return true;
}

static bool backward(const tu_backward *step, tu_tensor **dx)
{
    mapping job;
    if (!plan(&job, step->saved, step->inputs[0], step->inputs[1]))
        return false;
    job.out = tu_convert(step->dy, TU_F64);
    for (int i = 0; i < 2; i++) {
        tu_tensor *gradient = tu_tensor_zeros(TU_F64, &step->inputs[i]->shape);
        if (!gradient || !add_rows(&job.loop, gradient))
            return false;
        dx[i] = step->wanted[i] ? gradient : NULL;
    }
    return job.out && tu_loop_run(&job.loop, backward_run, &job);
}

tu_tensor *tu_map_rows(const tu_row_function *function, tu_tensor *a, tu_tensor *b)
{
    if (!a)
        return NULL;
    const tu_dtype dtype = tu_result_dtype(a->dtype);
    a = tu_convert(a, TU_F64);
    b = b ? tu_convert(b, TU_F64) : tu_tensor_zeros(TU_F64, TU_SHAPE(1));
    mapping job;
    if (!a || !b || !plan(&job, function, a, b))
        return NULL;
    tu_shape shape = job.loop.shape;
    if (function->width > 0 && !tu_shape_insert(&shape, shape.rank, job.out_width))
        return NULL;
    job.out = tu_tensor_new(dtype, &shape);
    if (!job.out || !tu_parallel_ranges(job.out->count / job.out_width, TASK, forward_range, &job))
        return NULL;
    return tu_tape_record(job.out,
                          &(tu_operation){function->name, function->backward ? backward : NULL,
                                          TU_INPUTS(a, b), TU_SAVED(*function)});
}
