#include <stdlib.h>
#include <string.h>

#include "call/options.h"
#include "op/conv/slab.h"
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
    self->conv.has_output_size = self->output_size.count > 0;
    self->conv.memo = tu_conv_memo_new();
    return self->conv.memo && setup_device(stage, &self->conv);
}

/* The call on one field. */
typedef struct {
    tu_conv_options options;
    tu_own_layout own;
    tu_tensor *filter;
    tu_tensor *bias;
    int axes;
} resolved;

/* A filter with one axis more than the layout's spatial ones has a kernel for each channel, and one
 * with two a layer. Without channels, those of up to three axes are rather plain kernels. */
static bool suit_own_layout(resolved *call)
{
    const tu_axes *layout = &call->own.axes;
    tu_conv_options alone = call->options;
    alone.layout = NULL;
    int axes = 0;
    if (!tu_conv_spatial_count(&alone, &call->filter->shape, &axes))
        return false;
    const int others = call->filter->shape.rank - layout->spatial_count;
    const bool has_channels = layout->channel >= 0 && layout->spatial_count > 0 &&
                              !alone.filter_layout && (others == 1 || others == 2);
    if (axes != layout->spatial_count && !has_channels)
        return tu_refuse_layout(&call->own, "the filter", axes);
    /* Then a layer may add channels, as it does to a bare tensor. */
    if (others == 2 && strcmp(call->own.letters, &"dhw"[TU_MAX_SPATIAL - axes]) == 0)
        call->options.layout = NULL;
    return true;
}

/* The filter settles how many axes the lists are for. */
static bool resolve(const tu_call *call, const tu_record *record, const tu_field *field,
                    resolved *to)
{
    const tconv *self = call->state;
    tu_conv_options *conv = &to->options;
    *conv = self->conv;
    conv->layout = tu_window_layout(&self->window, call, record, field, &to->own);
    if (!tu_operand_get(call, record, &self->filter, &to->filter) ||
        !tu_operand_get(call, record, &self->bias, &to->bias) ||
        (*to->own.letters && !suit_own_layout(to)) ||
        !tu_conv_spatial_count(conv, &to->filter->shape, &to->axes) ||
        !tu_window_options_spec(&self->window, to->axes, &conv->window))
        return false;
    conv->window.odd_cell_first = conv->flip;
    return !conv->has_output_size ||
           tu_ints_per_axis(&self->output_size, "--output-size", to->axes, 0, conv->output_size);
}

static bool plan(const resolved *call, const tu_tensor *whole, tu_halo *halo, tu_halo_plan *cuts)
{
    return tu_conv_halo(whole, call->filter, call->bias, &call->options, halo) &&
           tu_conv_plan(whole, call->filter, &call->options, halo, cuts);
}

static tu_tensor *convolve(const void *context, tu_tensor *x, const tu_slab *slab)
{
    const resolved *call = context;
    return tu_conv(tu_is_stored(x) ? tu_settled(x) : x, call->filter, call->bias, &call->options,
                   slab);
}

static tu_tensor *convolve_field(const tu_call *call, const tu_record *record,
                                 const tu_field *field)
{
    resolved conv;
    tu_halo halo;
    tu_halo_plan parts = {0};
    if (!resolve(call, record, field, &conv) ||
        (tu_may_go_in_tiles(call, field) && !plan(&conv, field->tensor, &halo, &parts)))
        return NULL;
    tu_tensor *y = parts.tile.rank > 0
                       ? tu_compute_in_tiles(field->tensor, &halo, &parts.tile, convolve, &conv)
                       : convolve(&conv, field->tensor, call->slab);
    if (!y || !call->axes)
        return y;
    const tu_tensor whole = tu_whole_input(call, field);
    return tu_conv_halo(&whole, conv.filter, conv.bias, &conv.options, &halo)
               ? tu_tell_halo(call, field, y, conv.options.layout, conv.axes, &halo)
               : NULL;
}

/* It is read many times, and may stay in the record. */
static bool settle_operand(const tu_operand *operand, tu_record *record)
{
    tu_field *field =
        tu_operand_is_reference(operand) ? tu_record_field(record, operand->text + 1) : NULL;
    return !field || !tu_is_stored(field->tensor) || tu_settle_held(&field->tensor);
}

static bool map(const tu_call *call, tu_record *record)
{
    const tconv *self = call->state;
    return settle_operand(&self->filter, record) && settle_operand(&self->bias, record) &&
           tu_map_fields(call, record, convolve_field);
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    resolved conv;
    tu_halo halo;
    tu_halo_plan parts;
    if (!resolve(call, record, field, &conv) || !plan(&conv, field->tensor, &halo, &parts))
        return false;
    *cuts = parts.cuts;
    return true;
}

static bool input_needed(const tu_call *call, const tu_record *record, tu_slab *slab)
{
    const tu_field *field = tu_cut_field(call, record);
    resolved conv;
    tu_halo halo;
    if (!field || !resolve(call, record, field, &conv) ||
        !tu_conv_halo(field->tensor, conv.filter, conv.bias, &conv.options, &halo))
        return false;
    slab->input = tu_halo_input(&halo, &slab->output);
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
              .takes_stored = true,
              .has_gradient = true},
};
