#include "op/conv/conv.h"

#include <inttypes.h>

#include "core/tape.h"
#include "core/unaligned.h"
#include "op/cast.h"
#include "op/conv/batches.h"
#include "op/conv/memo.h"
#include "op/conv/real.h"
#include "op/conv/slab.h"
#include "op/layout.h"

typedef struct {
    tu_tensor *filter;
    tu_dtype dtype;
    const tu_conv_geometry *geometry;
    bool flips;
    bool may_be_unaligned;
} filter_request;

static tu_tensor *arrange_filter(const void *context)
{
    const filter_request *request = context;
    const tu_conv_problem *p = &request->geometry->problem;
    const unsigned spatial_axes = (1U << request->geometry->axes.spatial_count) - 1;
    if (request->may_be_unaligned && p->has_strides && request->filter->dtype == request->dtype)
        return request->filter;
    tu_tensor *filter = tu_convert(tu_settled(request->filter), request->dtype);
    if (p->has_strides)
        return filter;
    filter = tu_flip(tu_permute(filter, request->geometry->filter_order),
                     request->flips ? spatial_axes : 0);
    return tu_reshape(filter,
                      TU_SHAPE(tu_conv_taps(p), p->in, p->shares_filter ? 1 : p->groups * p->out));
}

static tu_tensor *arranged_filter(const filter_request *request, tu_conv_memo *memo)
{
    tu_memo_key key = {"filter", {request->dtype, request->may_be_unaligned}};
    for (int axis = 0; axis < request->filter->shape.rank; axis++)
        key.numbers[axis + 2] = request->geometry->filter_order[axis];
    return tu_memo_get(memo, request->filter, &key, arrange_filter, request);
}

/* A vector with a value for each channel of the output. */
static tu_tensor *arranged_bias(tu_tensor *bias, tu_dtype dtype, const tu_conv_geometry *geometry)
{
    const int64_t channels = tu_conv_output_channels(geometry);
    if (bias->count != 1 && bias->count != channels)
        return tu_fail_null("the bias is %s, but the output has %" PRId64 " channel%s",
                            TU_SHAPE_TEXT(&bias->shape), channels, channels == 1 ? "" : "s");
    return tu_broadcast_to(tu_reshape(tu_convert(bias, dtype), TU_SHAPE(bias->count)),
                           TU_SHAPE(channels));
}

/* The input sets the precision, but a complex operand makes the work complex. */
tu_dtype tu_conv_working_dtype(const tu_tensor *x, const tu_tensor *filter, const tu_tensor *bias)
{
    const tu_dtype dtype = tu_compute_dtype(x->dtype);
    if (!tu_is_complex(filter->dtype) && !(bias && tu_is_complex(bias->dtype)))
        return dtype;
    return tu_real_dtype(dtype) == TU_F32 ? TU_C64 : TU_C128;
}

/* On a GPU, each group needs a filter of its own, with one stride for all output channels. */
static bool can_use_strides(const tu_conv_problem *problem, const tu_conv_options *options)
{
    return options->device == TU_DEVICE_CPU || !(problem->shares_filter || options->depthwise);
}

/* What is on a GPU stays there if it has the type. */
static tu_tensor *converted(tu_tensor *tensor, tu_dtype dtype)
{
    return tensor && tensor->dtype == dtype ? tensor : tu_convert(tu_settled(tensor), dtype);
}

/* A call with its operands in the problem's type and form. */
typedef struct {
    tu_producer producer;
    tu_conv_geometry geometry;
    tu_conv_options options;
    tu_tensor *operands[3]; /* The input, the filter, and the bias or NULL. */
} arranged_call;

static bool arrange(tu_tensor *x, tu_tensor *filter, tu_tensor *bias, const tu_slab *slab,
                    arranged_call *call)
{
    const tu_conv_options *options = &call->options;
    tu_conv_geometry *g = &call->geometry;
    if (!tu_conv_geometry_of(slab ? &slab->whole : &x->shape, &filter->shape, options, g))
        return false;
    const tu_dtype dtype = tu_conv_working_dtype(x, filter, bias);
    if ((!tu_is_unaligned(filter) && !(filter = tu_settled(filter))) ||
        (bias && !(bias = tu_settled(bias))))
        return false;
    g->problem.dtype = tu_real_dtype(dtype);
    tu_memo_start_call(options->memo, slab);
    tu_tensor *offsets = bias ? arranged_bias(bias, dtype, g) : NULL;
    if (offsets && slab && g->axes.channel >= 0 && g->axes.channel < slab->output.rank)
        offsets = tu_tensor_rows(offsets, slab->output.along[g->axes.channel]);
    if (bias && !offsets)
        return false;
    if (slab)
        tu_conv_narrow(g, slab, options->transpose);
    if (!tu_is_complex(dtype) && can_use_strides(&g->problem, options))
        tu_conv_use_strides(g, &filter->shape, options);
    /* A term has no gradient, and so its filter is read only through op/conv/filter.h. */
    const bool is_term = call->producer.fill;
    call->operands[1] =
        arranged_filter(&(filter_request){filter, dtype, g, options->flip, is_term}, options->memo);
    call->operands[0] = call->operands[1] ? tu_reshape(converted(x, dtype), &g->input) : NULL;
    call->operands[2] = offsets;
    return call->operands[0];
}

tu_tensor *tu_conv(tu_tensor *x, tu_tensor *filter, tu_tensor *bias, const tu_conv_options *options,
                   const tu_slab *slab)
{
    TU_SCOPE;
    if (options->layout && options->layout->further_batches)
        return tu_escape(tu_conv_batches(x, filter, bias, options, slab));
    arranged_call call = {.options = *options};
    if (!x || !arrange(x, filter, bias, slab, &call))
        return NULL;
    tu_tensor *const *in = call.operands;
    if (tu_is_complex(in[0]->dtype))
        return tu_escape(tu_conv_complex(in[0], in[1], in[2], &call.geometry, options));
    return tu_escape(converted(tu_conv_real(in[0], in[1], in[2], &call.geometry, options),
                               tu_result_dtype(x->dtype)));
}

static bool fill(const tu_producer *self, tu_tensor *target, const tu_finisher *finisher)
{
    const arranged_call *call = (const arranged_call *)self;
    return tu_conv_real_into(target, finisher, call->operands, &call->geometry, &call->options);
}

static bool can_wait(const tu_tensor *x, const tu_tensor *filter, const tu_tensor *bias,
                     const tu_conv_options *options)
{
    const tu_axes *layout = options->layout;
    return !tu_is_tracked(x) && !tu_is_tracked(filter) && !tu_is_tracked(bias) &&
           !tu_is_deferred(x) && tu_is_float(x->dtype) &&
           x->dtype == tu_conv_working_dtype(x, filter, bias) && !options->transpose &&
           options->device == TU_DEVICE_CPU && layout && layout->channel == layout->rank - 1;
}

tu_term *tu_conv_term(tu_tensor *x, tu_tensor *filter, tu_tensor *bias,
                      const tu_conv_options *options, const tu_shape *shape)
{
    if (!x || !filter)
        return NULL;
    if (!can_wait(x, filter, bias, options)) {
        tu_tensor *y = tu_conv(x, filter, bias, options, NULL);
        return tu_term_of(shape ? tu_reshape(y, shape) : y);
    }
    arranged_call *call = tu_alloc(1, sizeof *call);
    if (!call)
        return NULL;
    *call = (arranged_call){{fill}, .options = *options};
    return arrange(x, filter, bias, NULL, call)
               ? tu_term_produced(&call->producer, x->dtype, shape ? shape : &call->geometry.output)
               : NULL;
}
