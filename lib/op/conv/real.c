#include "op/conv/real.h"

#include "core/deferred.h"
#include "core/tape.h"
#include "op/conv/adjoint.h"
#include "op/conv/bias.h"
#include "op/conv/method.h"
#include "op/gpu/convolve.h"

typedef struct {
    tu_conv_geometry geometry;
    tu_conv_algorithm algorithm;
    bool is_transposed;
    tu_conv_memo *memo;
} convolution;

static tu_conv_job job_of(const convolution *c, const tu_tensor *source, const tu_tensor *result,
                          tu_tensor *filter)
{
    const tu_axes *axes = &c->geometry.axes;
    return (tu_conv_job){c->geometry.problem,
                         tu_conv_view_of(axes, &source->shape, source->data),
                         tu_conv_view_of(axes, &result->shape, result->data),
                         filter,
                         .algorithm = c->algorithm,
                         .memo = c->memo};
}

/* The problem, or its adjoint, applied to x. */
static tu_tensor *apply(const convolution *c, bool is_adjoint, const tu_tensor *x,
                        tu_tensor *filter, const tu_tensor *bias, const tu_shape *shape)
{
    tu_tensor *y = tu_tensor_new(x->dtype, shape);
    if (!y)
        return NULL;
    tu_conv_job job = job_of(c, is_adjoint ? y : x, is_adjoint ? x : y, filter);
    job.bias = bias;
    return (is_adjoint ? tu_conv_adjoint : tu_conv_forward)(&job) ? y : NULL;
}

static bool backward(const tu_backward *step, tu_tensor **dx)
{
    const convolution *c = step->saved;
    const tu_tensor *x = step->inputs[0];
    tu_tensor *filter = step->inputs[1];
    const tu_conv_job job =
        job_of(c, c->is_transposed ? step->dy : x, c->is_transposed ? x : step->dy, filter);
    if (step->wanted[0] &&
        !(dx[0] = apply(c, !c->is_transposed, step->dy, filter, NULL, &x->shape)))
        return false;
    if (step->wanted[1] && !(dx[1] = tu_conv_filter_gradient(&job)))
        return false;
    if (step->wanted[2])
        dx[2] = tu_conv_bias_gradient(&c->geometry.axes, step->dy, &step->inputs[2]->shape);
    return !step->wanted[2] || dx[2];
}

static bool check_algorithm(const convolution *c)
{
    return c->algorithm != TU_CONV_WINOGRAD || tu_winograd_applies(&c->geometry.problem) ||
           tu_fail_usage("--algo winograd needs a filter whose last two spatial axes are 3x3, "
                         "with stride and dilation 1");
}

tu_tensor *tu_conv_real(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                        const tu_conv_geometry *geometry, const tu_conv_options *options)
{
    if (options->device == TU_DEVICE_CUDA && x && filter && x->count > 0 && filter->count > 0 &&
        tu_shape_product(&geometry->output, 0, geometry->output.rank) > 0)
        return tu_gpu_convolve(x, filter, bias, geometry, options);
    x = tu_settled(x);
    /* A filter that is being trained is never the same twice. */
    const convolution c = {*geometry, options->algorithm, options->transpose,
                           tu_is_tracked(filter) ? NULL : options->memo};
    tu_tensor *weights = tu_tape_detach(filter);
    if (!x || !weights || !check_algorithm(&c))
        return NULL;
    return tu_tape_record(apply(&c, c.is_transposed, x, weights, bias, &geometry->output),
                          &(tu_operation){"tconv", backward, TU_INPUTS(x, filter, bias),
                                          TU_SAVED(c), .is_output_unread = true});
}

bool tu_conv_real_into(tu_tensor *target, const tu_finisher *finisher, tu_tensor *const operands[3],
                       const tu_conv_geometry *geometry, const tu_conv_options *options)
{
    const convolution c = {*geometry, options->algorithm, false, options->memo};
    const tu_tensor *y = tu_tensor_view(target, 0, &geometry->output);
    if (!y || !check_algorithm(&c))
        return false;
    tu_conv_job job = job_of(&c, operands[0], y, operands[1]);
    job.bias = operands[2];
    job.finisher = finisher;
    return tu_conv_forward(&job);
}
