/* A complex convolution is a real one over twice the channels. */
#include "core/deferred.h"
#include "core/tape.h"
#include "op/cast.h"
#include "op/conv/real.h"
#include "op/layout.h"

static tu_tensor *reinterpret(tu_tensor *x, tu_dtype dtype, const tu_shape *shape);

static bool reinterpret_backward(const tu_backward *step, tu_tensor **dx)
{
    dx[0] = reinterpret(step->dy, step->inputs[0]->dtype, &step->inputs[0]->shape);
    return dx[0];
}

/* Complex numbers as pairs of reals, or the other way. */
static tu_tensor *reinterpret(tu_tensor *x, tu_dtype dtype, const tu_shape *shape)
{
    if (!x)
        return NULL;
    return tu_tape_record(tu_tensor_over(x->buffer, x->data, dtype, tu_dtype_size(dtype), shape),
                          &(tu_operation){"tconv", reinterpret_backward, TU_INPUTS(x)});
}

/* Multiplying by a + ib is the real matrix [[a, b], [-b, a]]. Each row of the filter, of
 * `columns` complex numbers, becomes those two rows; the gradient folds them again. Both work in
 * double precision, which holds either type. */
static int64_t upper_pair(int64_t weight, int64_t columns)
{
    return 2 * (weight + weight / columns * columns);
}

static bool expand_backward(const tu_backward *step, tu_tensor **dx)
{
    const int64_t columns = step->inputs[0]->shape.dim[2];
    dx[0] = tu_tensor_new(TU_C128, &step->inputs[0]->shape);
    for (int64_t i = 0; dx[0] && i < dx[0]->count; i++) {
        double *weight = (double *)dx[0]->data + 2 * i;
        const double *upper = (const double *)step->dy->data + upper_pair(i, columns);
        const double *lower = upper + 2 * columns;
        weight[0] = upper[0] + lower[1];
        weight[1] = upper[1] - lower[0];
    }
    return dx[0];
}

static tu_tensor *expand_filter(tu_tensor *given, tu_dtype dtype)
{
    tu_tensor *filter = tu_convert(given, TU_C128);
    if (!filter)
        return NULL;
    const int64_t *dim = filter->shape.dim;
    const int64_t columns = dim[2];
    tu_tensor *matrix = tu_tensor_new(TU_F64, TU_SHAPE(dim[0], 2 * dim[1], 2 * columns));
    for (int64_t i = 0; matrix && i < filter->count; i++) {
        const double *weight = (const double *)filter->data + 2 * i;
        double *upper = (double *)matrix->data + upper_pair(i, columns);
        double *lower = upper + 2 * columns;
        upper[0] = weight[0];
        upper[1] = weight[1];
        lower[0] = -weight[1];
        lower[1] = weight[0];
    }
    matrix = tu_tape_record(matrix, &(tu_operation){"tconv", expand_backward, TU_INPUTS(filter)});
    return tu_convert(matrix, dtype);
}

static void move_channels_last(tu_shape *shape, int channel)
{
    const int64_t count = channel < 0 ? 1 : shape->dim[channel];
    if (channel >= 0)
        tu_shape_remove(shape, channel);
    shape->dim[shape->rank++] = count;
}

/* The geometry with its channels last, still complex. */
static tu_conv_geometry with_channels_last(const tu_conv_geometry *geometry)
{
    tu_conv_geometry g = *geometry;
    const int channel = g.axes.channel;
    move_channels_last(&g.input, channel);
    move_channels_last(&g.output, channel);
    g.axes.batch -= channel >= 0 && g.axes.batch > channel;
    for (int i = 0; i < g.axes.spatial_count; i++)
        g.axes.spatial[i] -= channel >= 0 && g.axes.spatial[i] > channel;
    g.axes.rank = g.input.rank;
    g.axes.channel = g.axes.rank - 1;
    return g;
}

static tu_tensor *move_axis(tu_tensor *x, int from, int to)
{
    if (!x || from < 0 || to < 0)
        return x;
    int order[TU_MAX_RANK];
    for (int axis = 0, next = 0; axis < x->shape.rank; axis++) {
        next += next == from && axis != to;
        order[axis] = axis == to ? from : next++;
    }
    return tu_permute(x, order);
}

tu_tensor *tu_conv_complex(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                           const tu_conv_geometry *geometry, const tu_conv_options *options)
{
    if (!x || !filter)
        return NULL;
    tu_conv_geometry g = with_channels_last(geometry);
    tu_conv_problem *p = &g.problem;
    const tu_shape output = g.output;
    filter = tu_broadcast_to(filter, TU_SHAPE(tu_conv_taps(p), p->in, p->groups * p->out));
    p->shares_filter = false;
    p->in *= 2;
    p->out *= 2;
    g.input.dim[g.axes.channel] *= 2;
    g.output.dim[g.axes.channel] *= 2;
    tu_tensor *pairs = bias ? reinterpret(bias, p->dtype, TU_SHAPE(2 * bias->count)) : NULL;
    if (bias && !pairs)
        return NULL;
    tu_conv_options forgetful = *options;
    forgetful.memo = NULL;
    tu_tensor *y = tu_conv_real(
        reinterpret(move_axis(x, geometry->axes.channel, g.axes.channel), p->dtype, &g.input),
        expand_filter(filter, p->dtype), pairs, &g, &forgetful);
    y = move_axis(reinterpret(tu_settled(y), x->dtype, &output), g.axes.channel,
                  geometry->axes.channel);
    return tu_reshape(y, &geometry->output);
}
