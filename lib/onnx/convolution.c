#include "onnx/convolution.h"

#include <inttypes.h>

#include "core/tape.h"
#include "onnx/registry.h"
#include "op/array/join.h"
#include "op/array/notation.h"
#include "op/array/view.h"
#include "op/conv/conv.h"

bool tu_prepare_convolution(tu_node_call *call)
{
    call->state = tu_conv_memo_new();
    return call->state;
}

static bool check_channels(const tu_shape *x, const tu_shape *filter, int64_t groups,
                           bool is_transposed)
{
    const bool divides = groups > 0 && filter->dim[0] % groups == 0 && x->dim[1] % groups == 0;
    return (divides && filter->dim[0] > 0 && filter->dim[1] > 0 &&
            (is_transposed ? x->dim[1] == filter->dim[0] : x->dim[1] / groups == filter->dim[1])) ||
           tu_fail("the filter %s in %" PRId64 " group%s does not fit the input %s",
                   TU_SHAPE_TEXT(filter), groups, groups == 1 ? "" : "s", TU_SHAPE_TEXT(x));
}

/* Sets the output's size on one axis, and the padding that is cut off before and after it. */
static bool size_transposed(tu_conv_options *options, int axis, int64_t length, int64_t kernel,
                            int64_t extra)
{
    tu_window_axis *along = &options->window.axes[axis];
    int64_t *size = &options->output_size[axis];
    if (length < 1 || length > INT32_MAX || kernel > INT32_MAX)
        return tu_fail("a length of %" PRId64 " cannot be spread", length);
    const int64_t full = (length - 1) * along->stride + (kernel - 1) * along->dilation + 1;
    const bool is_same = options->window.pad == TU_PAD_SAME;
    if (*size == 0 && is_same)
        *size = tu_min(length * along->stride, full + extra);
    if (*size == 0)
        *size = full + extra - along->before - along->after;
    else
        along->before =
            (tu_max(full + extra - *size, 0) + (!is_same || options->window.odd_cell_first)) / 2;
    const int64_t after = full - along->before - *size;
    along->after = tu_max(after, 0);
    return (*size > 0 && -after < along->stride) ||
           tu_fail("an input of %" PRId64 " cannot give an output of %" PRId64
                   " on spatial axis %d",
                   length, *size, axis);
}

static bool make_transposed(const tu_node_call *call, const tu_shape *x, const int64_t *kernel,
                            tu_conv_options *options)
{
    const int count = x->rank - 2;
    int64_t extra[TU_MAX_SPATIAL] = {0};
    if (!tu_lengths_attribute(call, "output_padding", count, 0, extra) ||
        !tu_lengths_attribute(call, "output_shape", count, 1, options->output_size))
        return false;
    for (int axis = 0; axis < count; axis++) {
        if (!size_transposed(options, axis, x->dim[2 + axis], kernel[axis], extra[axis]))
            return false;
    }
    options->window.pad = TU_PAD_GIVEN;
    options->transpose = true;
    options->has_output_size = true;
    return true;
}

static tu_wire slide(const tu_wire *x, tu_tensor *filter, tu_tensor *bias, tu_conv_options options)
{
    static const char *const layouts[] = {"oiw", "oihw", "oidhw"};
    tu_axes filter_layout;
    tu_axes_parse(layouts[options.layout->spatial_count - 1], "oi", &filter_layout);
    options.filter_layout = &filter_layout;
    tu_tensor *input = tu_wire_channels_last(x);
    tu_wire y = tu_wire_from_channels_last(input);
    y.tensor = NULL;
    y.term = tu_conv_term(input, filter, bias, &options, NULL);
    return y;
}

static tu_wire convolve_by(const tu_node_call *call, const tu_wire *x, tu_tensor *filter,
                           tu_tensor *bias, bool is_transposed)
{
    const tu_shape shape = tu_wire_shape(x);
    tu_node_windows windows;
    if (!filter || !tu_wire_is_tensor(x) ||
        !tu_node_windows_of(call, &shape, &filter->shape, &windows))
        return (tu_wire){0};
    tu_conv_options options = {&windows.layout,
                               .window = windows.spec,
                               .border = TU_BORDER_ZERO,
                               .groups = tu_int_attribute(call, "group", 1),
                               .is_reused = tu_is_steady_input(call, 1) && !tu_is_tracked(filter),
                               .memo = call->state};
    if (!check_channels(&shape, &filter->shape, options.groups, is_transposed) ||
        (is_transposed && !make_transposed(call, &shape, windows.kernel, &options)))
        return (tu_wire){0};
    for (int axis = 0; !is_transposed && axis + 2 < shape.rank; axis++) {
        if (!tu_fit_node_window(&windows, axis, shape.dim[2 + axis], &(tu_window_axis){0}))
            return (tu_wire){0};
    }
    return slide(x, filter, bias, options);
}

tu_wire tu_node_convolve(const tu_node_call *call, const tu_wire *x, tu_tensor *filter,
                         tu_tensor *bias)
{
    const tu_wire y = convolve_by(call, x, filter, bias, false);
    return tu_wire_like(&y, tu_wire_stored(&y));
}

static bool take_operands(const tu_node_call *call, tu_tensor **filter, tu_tensor **bias)
{
    return tu_need_floats(call, 0) && tu_need_floats(call, 1) && tu_need_floats(call, 2) &&
           tu_need_rank(call, 2, 1, 1) && (*filter = tu_wire_plain(&call->inputs[1])) &&
           (!call->inputs[2].tensor || (*bias = tu_wire_plain(&call->inputs[2])));
}

/* The variant tells whether it is transposed. */
static bool convolve(tu_node_call *call)
{
    tu_tensor *filter = NULL;
    tu_tensor *bias = NULL;
    return take_operands(call, &filter, &bias) &&
           tu_give_wire(call, 0, convolve_by(call, call->inputs, filter, bias, call->variant));
}

/* The input, after the samples that came before it. */
static tu_tensor *with_history(const tu_node_call *call, int64_t length)
{
    tu_tensor *x = tu_wire_plain(call->inputs);
    if (!x)
        return NULL;
    const tu_shape *shape = TU_SHAPE(x->shape.dim[0], x->shape.dim[1], length);
    tu_tensor *past =
        call->inputs[3].tensor ? tu_wire_plain(&call->inputs[3]) : tu_tensor_zeros(x->dtype, shape);
    if (past && (past->dtype != x->dtype || !tu_shape_equal(&past->shape, shape)))
        return tu_fail_null("its state must be %s %s", tu_dtype_name(x->dtype),
                            TU_SHAPE_TEXT(shape));
    return past ? tu_concatenate((tu_tensor *[]){past, x}, 2, 2) : NULL;
}

static bool convolve_causally(tu_node_call *call)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    tu_tensor *filter = NULL;
    tu_tensor *bias = NULL;
    tu_axes layout;
    tu_conv_options options = {&layout, .window.axes = {{.stride = 1, .dilation = 1}},
                               .groups = shape.dim[1], .memo = call->state};
    int activation = 0;
    if (!take_operands(call, &filter, &bias) || !tu_need_rank(call, 0, 3, 3) ||
        !tu_need_rank(call, 1, 3, 3) || !tu_axes_parse("nwc", "nc", &layout) ||
        !check_channels(&shape, &filter->shape, options.groups, false) ||
        !tu_lengths_attribute(call, "dilation", 1, 1, &options.window.axes[0].dilation) ||
        !tu_choice_attribute(call, "activation", "none|silu|swish", &activation))
        return false;
    const int64_t history =
        (tu_min(filter->shape.dim[2], INT32_MAX) - 1) * options.window.axes[0].dilation;
    const tu_wire all = tu_wire_of(with_history(call, history));
    if (!all.tensor)
        return false;
    const tu_wire y = shape.dim[2] > 0 ? slide(&all, filter, bias, options) : call->inputs[0];
    tu_view state = tu_view_of(all.tensor);
    tu_view_narrow(&state, 2, shape.dim[2], history, 1);
    return tu_give_wire(call, 0,
                        tu_wire_like(&y, tu_term_value(TU_NOTATION(
                                             activation ? "a * sigmoid(a)" : "a",
                                             y.term ? y.term : tu_term_of(y.tensor))))) &&
           tu_give(call, 1, tu_view_tensor(&state));
}

const tu_operator tu_convolution_operators[] = {
    {"CausalConvWithState", convolve_causally, 2, 4, "activation|dilation", TU_TAKES_WIRES, 0,
     tu_prepare_convolution},
    {"Conv", convolve, 2, 3, TU_CONV_ATTRIBUTES, TU_PACKS_WEIGHTS | TU_GIVES_TERM, false,
     tu_prepare_convolution},
    {"ConvTranspose", convolve, 2, 3, TU_CONV_ATTRIBUTES "|output_padding|output_shape",
     TU_TAKES_WIRES, true, tu_prepare_convolution},
    {0},
};
