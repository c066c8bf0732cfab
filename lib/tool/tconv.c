#include <stdlib.h>
#include <string.h>

#include "call/axis_fields.h"
#include "call/options.h"
#include "op/conv/conv.h"
#include "op/gpu/memory.h"
#include "tool/device_option.h"
#include "tool/registry.h"
#include "tool/window_options.h"

typedef struct {
    tu_operand filter;
    tu_operand bias;
    tu_window_options window;
    tu_ints output_size;
    const char *filter_layout;
    tu_axes filter_axes;
    tu_conv_options conv;
} tconv;

#define AT(member) offsetof(tconv, member)

static const tu_option options[] = {
    {"filter", TU_OPTION_OPERAND, AT(filter), "FILTER",
     "The kernel or the layer's weights: a file, a literal or @NAME.", .letter = 'w',
     .is_required = true},
    {"flip", TU_OPTION_FLAG, AT(conv.flip), NULL,
     "Flip the filter, for a true convolution. An odd cell of --pad same then goes first, as in "
     "scipy.signal.convolve."},
    TU_WINDOW_OPTIONS(AT(window)),
    {"border", TU_OPTION_CHOICE, AT(conv.border), "zero|edge|reflect|symmetric|wrap",
     "What the padding holds, as in np.pad.", "zero"},
    {"stride", TU_OPTION_INTS, AT(window.stride), "S[,S...]", "The step between windows.", "1"},
    {"dilation", TU_OPTION_INTS, AT(window.dilation), "D[,D...]",
     "The step between the filter's taps.", "1"},
    {"groups", TU_OPTION_POSITIVE, AT(conv.groups), "G",
     "Divide a layer's inputs and outputs into this many separate groups, as in PyTorch.", "1"},
    {"bias", TU_OPTION_OPERAND, AT(bias), "B",
     "Add this afterwards: one number, or one for each channel of the output."},
    {"depthwise", TU_OPTION_FLAG, AT(conv.depthwise), NULL,
     "The filter has TensorFlow's depthwise axes in any layout: spatial, channels, multiplier."},
    {"transpose", TU_OPTION_FLAG, AT(conv.transpose), NULL,
     "Compute the transposed convolution: the plain call's gradient with respect to its input."},
    {"output-size", TU_OPTION_INTS, AT(output_size), "S[,S...]",
     "With --transpose, the output's spatial size. Default: the smallest that fits, or the input "
     "times the stride with --pad same."},
    {"filter-layout", TU_OPTION_TEXT, AT(filter_layout), "L",
     "The filter's axes, in the letters o i d h w: oihw, hwio, oiw and so on."},
    {"algo", TU_OPTION_CHOICE, AT(conv.algorithm), "auto|direct|gemm|winograd|fft",
     "The algorithm. auto chooses by a cost model, never by timing; -v shows its choice.", "auto"},
    {"device", TU_OPTION_CHOICE, AT(conv.device), TU_DEVICES,
     "Where to compute. cuda is an NVIDIA GPU, by FFT. Default: that of the call around this one, "
     "else TU_DEVICE, else cpu."},
    {0},
};

static const tu_example examples[] = {
    {"Sharpen a photograph", "tconv -w kernels/sharpen.csv --pad same --border edge \\\n"
                             "    photos/cat.png |\n"
                             "    tcast u8 --round nearest --saturate -o sharp.png"},
    {"Blur by true convolution, as scipy.signal.fftconvolve does",
     "tconv -w kernels/disk15.csv --flip --pad same \\\n"
     "    photos/camera.png -o blurred.npy"},
    {"Take the differences between neighbours", "echo 1 4 9 16 | tconv -w [-1,1] --format csv"},
    {"Apply a layer from three channels to one, at every second pixel",
     "tconv -w [[[[.299],[.587],[.114]]]] --stride 2 \\\n"
     "    photos/rocket.jpg -o grey.npy"},
    {"Double a picture's size by a transposed convolution",
     "tconv -w [[1,1],[1,1]] --stride 2 --transpose photos/camera.png |\n"
     "    tcast u8 -o large.png"},
    {0},
};

static bool setup_filter_layout(tconv *self)
{
    const tu_axes *layout = self->window.axes;
    if (!tu_axes_parse(self->filter_layout, "oi", &self->filter_axes))
        return false;
    self->conv.filter_layout = &self->filter_axes;
    if (self->conv.depthwise && (self->filter_axes.batch < 0 || self->filter_axes.channel < 0))
        return tu_fail_usage("with --depthwise, --filter-layout needs both i and o");
    return !layout || layout->spatial_count == self->filter_axes.spatial_count ||
           tu_fail_usage("--layout %s and --filter-layout %s differ in their spatial axes",
                         self->window.layout, self->filter_layout);
}

/* A stage that asks for an algorithm of the CPU keeps it, when only the default is the GPU. */
static bool setup_device(tu_stage *stage, tu_conv_options *conv)
{
    const char *name = tu_stage_inherited(stage, "device");
    name = name ? name : getenv("TU_DEVICE");
    const int device = name && *name ? tu_choice_index(TU_DEVICES, name) : TU_DEVICE_CPU;
    if (device < 0)
        return tu_fail_usage("TU_DEVICE must be cpu or cuda, not '%s'", name);
    if (conv->algorithm != TU_CONV_AUTO && conv->algorithm != TU_CONV_FFT)
        return conv->device == TU_DEVICE_CPU || tu_fail_usage("--device cuda has only --algo fft");
    conv->device = (tu_device)device;
    stage->hooks.takes_deferred = conv->device == TU_DEVICE_CUDA ? &tu_on_gpu : NULL;
    return conv->device == TU_DEVICE_CPU || tu_gpu_open();
}

static bool setup(tu_stage *stage)
{
    tconv *self = stage->state;
    if (self->output_size.count > 0 && !self->conv.transpose)
        return tu_fail_usage("--output-size goes with --transpose");
    if (self->conv.depthwise && self->conv.groups != 1)
        return tu_fail_usage("--depthwise and --groups exclude each other");
    if (!tu_window_options_setup(&self->window) ||
        (self->filter_layout && !setup_filter_layout(self)))
        return false;
    self->conv.layout = self->window.axes;
    self->conv.has_output_size = self->output_size.count > 0;
    self->conv.memo = tu_conv_memo_new();
    return self->conv.memo && setup_device(stage, &self->conv);
}

/* The filter settles how many axes the lists are for. */
static tu_tensor *resolve(const tu_call *call, const tu_record *record, tu_conv_options *conv)
{
    const tconv *self = call->state;
    tu_tensor *filter = NULL;
    int axes = 0;
    *conv = self->conv;
    if (!tu_operand_get(call, record, &self->filter, &filter) ||
        !tu_conv_spatial_count(conv, &filter->shape, &axes) ||
        !tu_window_options_spec(&self->window, axes, &conv->window) ||
        (conv->has_output_size &&
         !tu_ints_per_axis(&self->output_size, "--output-size", axes, 0, conv->output_size)))
        return NULL;
    conv->window.odd_cell_first = conv->flip;
    return filter;
}

static tu_tensor *convolve_field(const tu_call *call, const tu_record *record,
                                 const tu_field *field)
{
    const tconv *self = call->state;
    const tu_slab *slab = call->slab;
    tu_conv_options conv;
    tu_tensor *bias = NULL;
    tu_tensor *filter = resolve(call, record, &conv);
    if (!filter || !tu_operand_get(call, record, &self->bias, &bias))
        return NULL;
    tu_tensor *y = tu_conv(
        field->tensor, filter, bias, &conv,
        slab ? &(tu_conv_slab){slab->whole, slab->input.along[0], slab->output.along[0]} : NULL);
    int axes = 0;
    return y && tu_conv_spatial_count(&conv, &filter->shape, &axes)
               ? tu_tell_windows(call, field, y, conv.layout, axes, &conv.window, conv.transpose)
               : NULL;
}

static bool map(const tu_call *call, tu_record *record)
{
    return tu_map_fields(call, record, convolve_field);
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    tu_conv_options conv;
    const tu_tensor *filter = resolve(call, record, &conv);
    cuts->leading.rank = 1;
    return filter &&
           tu_conv_plan_slabs(field->tensor, filter, &conv, &cuts->leading.dim[0], &cuts->rows);
}

static bool input_needed(const tu_call *call, const tu_record *record, tu_slab *slab)
{
    tu_conv_options conv;
    tu_conv_slab rows = {.whole = slab->whole, .output = slab->output.along[0]};
    const tu_tensor *filter = resolve(call, record, &conv);
    if (!filter || !tu_conv_rows_needed(&filter->shape, &conv, &rows))
        return false;
    slab->input.along[0] = rows.input;
    return true;
}

const tu_tool tu_tconv_tool = {
    .name = "tconv",
    .summary = "convolve signals, images and volumes",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tconv),
    .setup = setup,
    .hooks = {.map = map,
              .plan_slabs = plan_slabs,
              .input_needed = input_needed,
              .has_gradient = true},
};
