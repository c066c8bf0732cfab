#include "op/layout.h"

#include <string.h>

#include "core/loop.h"
#include "core/tape.h"
#include "core/threads.h"
#include "op/cast.h"

static bool reshape_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_reshape(step->dy, &step->inputs[0]->shape);
    return dx[0];
}

tu_tensor *tu_reshape(tu_tensor *x, const tu_shape *shape)
{
    int64_t count = 0;
    if (!x || tu_shape_equal(&x->shape, shape))
        return x;
    if (!tu_shape_bytes(shape, 1, &count) || count != x->count)
        return tu_fail_null("cannot reshape %s to %s", TU_SHAPE_TEXT(&x->shape),
                            TU_SHAPE_TEXT(shape));
    return tu_tape_record(tu_tensor_view(x, 0, shape),
                          &(tu_operation){"reshape", reshape_backward, TU_INPUTS(x)});
}

static bool permute_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_permute(step->dy, step->saved);
    return dx[0];
}

tu_tensor *tu_permute(tu_tensor *x, const int *order)
{
    if (!x)
        return NULL;
    int inverse[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        inverse[order[axis]] = axis;
    return tu_tape_record(
        tu_tensor_permute(x, order),
        &(tu_operation){"transpose", permute_backward, TU_INPUTS(x), TU_SAVED(inverse)});
}

static bool flip_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_flip(step->dy, *(const unsigned *)step->saved);
    return dx[0];
}

tu_tensor *tu_flip(tu_tensor *x, unsigned axes)
{
    if (!x || axes == 0 || x->count == 0)
        return x;
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(x, strides);
    char *first = x->data;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (axes >> axis & 1) {
            first += (x->shape.dim[axis] - 1) * strides[axis];
            strides[axis] = -strides[axis];
        }
    }
    return tu_tape_record(tu_tensor_gather(x, first, &x->shape, strides),
                          &(tu_operation){"flip", flip_backward, TU_INPUTS(x), TU_SAVED(axes)});
}

static bool broadcast_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_sum_to(step->dy, &step->inputs[0]->shape);
    return dx[0];
}

tu_tensor *tu_broadcast_to(tu_tensor *x, const tu_shape *shape)
{
    if (!x || tu_shape_equal(&x->shape, shape))
        return x;
    tu_loop loop = {.shape = *shape};
    if (!tu_loop_add(&loop, x))
        return NULL;
    return tu_tape_record(tu_tensor_gather(x, x->data, shape, loop.stride[0]),
                          &(tu_operation){"broadcast", broadcast_backward, TU_INPUTS(x)});
}

/* Sums are kept in double precision, one set for each of a fixed number of shares of x. */
enum { MOST_SHARES = 16, LEAST_SHARE = 1 << 16 };

typedef struct {
    const tu_tensor *x;
    tu_tensor *sums; /* A row for each share. */
    tu_shape shape;
    int64_t share_size;
} summation;

#define ADD_RUN(name, type)                                                                        \
    static bool name(void *context, const tu_run *run)                                             \
    {                                                                                              \
        const int64_t parts = *(const int64_t *)context;                                           \
        double *sums = (double *)run->at[0];                                                       \
        const type *values = (const type *)run->at[1];                                             \
        for (int64_t i = 0; run->step[0] != 0 && i < run->count * parts; i++)                      \
            sums[i] += values[i];                                                                  \
        for (int64_t part = 0; run->step[0] == 0 && part < parts; part++) {                        \
            double sum = 0;                                                                        \
            for (int64_t i = 0; i < run->count; i++)                                               \
                sum += values[i * parts + part];                                                   \
            sums[part] += sum;                                                                     \
        }                                                                                          \
        return true;                                                                               \
    }

ADD_RUN(add_floats, float)
ADD_RUN(add_doubles, double)

static bool sum_share(void *context, tu_range range)
{
    const summation *job = context;
    const int64_t offset = range.begin / job->share_size * job->sums->shape.dim[1];
    int64_t parts = 1 + tu_is_complex(job->x->dtype);
    tu_loop loop = {.shape = job->x->shape};
    return tu_loop_add(&loop, tu_tensor_view(job->sums, offset, &job->shape)) &&
           tu_loop_add(&loop, job->x) &&
           tu_loop_run_range(&loop, range,
                             tu_real_dtype(job->x->dtype) == TU_F32 ? add_floats : add_doubles,
                             &parts);
}

static bool sum_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = tu_broadcast_to(step->dy, &step->inputs[0]->shape);
    return dx[0];
}

tu_tensor *tu_sum_to(tu_tensor *x, const tu_shape *shape)
{
    if (!x || tu_shape_equal(&x->shape, shape))
        return x;
    const int64_t count = tu_shape_product(shape, 0, shape->rank);
    const int64_t shares = tu_clamp(x->count / (LEAST_SHARE + 16 * count), 1, MOST_SHARES);
    const tu_dtype wide = tu_is_complex(x->dtype) ? TU_C128 : TU_F64;
    summation job = {x, tu_tensor_zeros(wide, TU_SHAPE(shares, count)), *shape,
                     tu_ceil_div(x->count, shares)};
    if (!job.sums || !tu_parallel_ranges(x->count, job.share_size, sum_share, &job))
        return NULL;
    double *sums = job.sums->data;
    const int64_t row = count << tu_is_complex(wide);
    for (int64_t share = 1; share < shares; share++) {
        for (int64_t i = 0; i < row; i++)
            sums[i] += sums[share * row + i];
    }
    return tu_tape_record(tu_convert(tu_tensor_view(job.sums, 0, shape), x->dtype),
                          &(tu_operation){"sum", sum_backward, TU_INPUTS(x)});
}
