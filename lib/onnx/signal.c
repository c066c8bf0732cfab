/* Fourier transforms, their windows, and mel filters. ONNX has no complex arithmetic: the last axis
 * of a signal holds a real number, or the two parts of a complex one. */
#include <inttypes.h>
#include <math.h>

#include "onnx/registry.h"
#include "op/array/create.h"
#include "op/array/join.h"
#include "op/array/term.h"
#include "op/array/view.h"
#include "op/fft/stft.h"

/* An input that is absent leaves the value as it is. */
static bool read_length(const tu_node_call *call, int input, int64_t least, int64_t *length)
{
    return tu_int_input(call, input, length) &&
           (!call->in[input] || (*length >= least && *length <= INT32_MAX) ||
            tu_fail("its input %d cannot be %" PRId64, input, *length));
}

static tu_term *part_of(tu_tensor *x, int part)
{
    const int last = x->shape.rank - 1;
    tu_view view = tu_view_of(x);
    tu_view_narrow(&view, last, part, 1, 1);
    tu_view_remove_axis(&view, last);
    return tu_term_cast(tu_term_of(tu_view_tensor(&view)), tu_compute_dtype(x->dtype));
}

static tu_tensor *read_signal(const tu_node_call *call, int least_rank, int most_rank)
{
    tu_tensor *x = call->in[0];
    if (!tu_need_floats(call, 0) || !tu_need_rank(call, 0, least_rank, most_rank))
        return NULL;
    const int64_t parts = x->shape.dim[x->shape.rank - 1];
    if (parts != 1 && parts != 2)
        return tu_fail_null("its input is %s, but the last axis must be 1 or 2 long",
                            TU_SHAPE_TEXT(&x->shape));
    return tu_term_value(parts == 1 ? part_of(x, 0)
                                    : TU_APPLY(TU_EW_COMPLEX, part_of(x, 0), part_of(x, 1)));
}

static bool give_transform(tu_node_call *call, tu_tensor *x, const tu_fft_options *options)
{
    if (x && options->is_real && !options->is_inverse && tu_is_complex(x->dtype))
        return tu_fail("a complex signal has no one-sided transform");
    if (x && options->lengths[0] == 0 &&
        x->shape.dim[options->axes[0]] <= (options->is_real && options->is_inverse))
        return tu_fail("the transform would have no points");
    tu_tensor *y = tu_fft(x, options);
    if (!y)
        return false;
    const bool is_complex = tu_is_complex(y->dtype);
    tu_tensor *parts[] = {tu_term_value(TU_APPLY(TU_EW_REAL, tu_term_of(y))),
                          is_complex ? tu_term_value(TU_APPLY(TU_EW_IMAG, tu_term_of(y))) : NULL};
    return tu_give(
        call, 0,
        tu_wrapped(tu_stack(parts, is_complex ? 2 : 1, y->shape.rank), call->in[0]->dtype));
}

static bool dft(tu_node_call *call)
{
    tu_fft_options options = {tu_int_attribute(call, "inverse", 0),
                              tu_int_attribute(call, "onesided", 0), .axis_count = 1};
    int64_t given = tu_int_attribute(call, "axis", call->opset < 20 ? 1 : -2);
    int axis = 0;
    tu_tensor *x = read_signal(call, 2, TU_MAX_RANK);
    if (!x || !read_length(call, 1, 1, options.lengths) || !tu_int_input(call, 2, &given) ||
        !tu_shape_axis(&call->in[0]->shape, given, &axis))
        return false;
    options.axes[0] = axis;
    return axis < x->shape.rank ? give_transform(call, x, &options)
                                : tu_fail("its axis cannot be the last, which holds the parts");
}

static bool stft(tu_node_call *call)
{
    tu_tensor *x = read_signal(call, 3, 3);
    tu_tensor *window = call->in[2];
    if (!x || !tu_need_floats(call, 2) || !tu_need_rank(call, 2, 1, 1))
        return false;
    int64_t step = 1;
    int64_t length = window ? window->count : x->shape.dim[1];
    if (!read_length(call, 1, 1, &step) || !read_length(call, 3, 1, &length))
        return false;
    if (window && window->count != length)
        return tu_fail("its window has %" PRId64 " points, but a frame has %" PRId64, window->count,
                       length);
    return give_transform(call, tu_windowed_frames(x, 1, length, step, window),
                          &(tu_fft_options){.is_real = tu_int_attribute(call, "onesided", 1),
                                            .axis_count = 1,
                                            .axes = {2}});
}

static bool give_as_asked(tu_node_call *call, tu_tensor *values)
{
    tu_dtype dtype = TU_F32;
    return values && tu_dtype_attribute(call, "output_datatype", &dtype) &&
           (dtype != TU_TEXT || tu_fail("it cannot give text")) &&
           tu_give(call, 0, tu_wrapped(values, dtype));
}

enum { HANN, HAMMING, BLACKMAN };

/* A periodic one is a symmetric one without its last point. */
static bool make_window(tu_node_call *call)
{
    const bool is_old = call->opset < 29;
    int64_t length = 0;
    if (!read_length(call, 0, 0, &length))
        return false;
    const int64_t points = length + (tu_int_attribute(call, "periodic", 1) != 0);
    const tu_tensor *window =
        call->variant == HAMMING
            ? tu_hamming_window(points, tu_real_attribute(call, "alpha", is_old ? 25.0 / 46 : 0.54),
                                tu_real_attribute(call, "beta", is_old ? 21.0 / 46 : 0.46))
            : (call->variant == HANN ? tu_hann_window : tu_blackman_window)(points);
    return give_as_asked(call, tu_tensor_rows(window, (tu_range){0, length}));
}

typedef struct {
    int64_t bands;
    int64_t points;
    int64_t rate;
    double low;
    double high;
} mel_scale;

/* ONNX rounds the corners of the triangles down to whole bins, and stops a step below the top. */
static double corner(const mel_scale *scale, int64_t index)
{
    const double low = log1p(scale->low / 700);
    const double step = (log1p(scale->high / 700) - low) / (double)(scale->bands + 2);
    const double hertz = index == 0 ? scale->low : 700 * expm1(low + step * (double)index);
    return floor((double)(scale->points + 1) * hertz / (double)scale->rate);
}

static bool mel_matrix(tu_node_call *call)
{
    mel_scale scale = {0};
    if (!read_length(call, 0, 0, &scale.bands) || !read_length(call, 1, 1, &scale.points) ||
        !read_length(call, 2, 1, &scale.rate) || !tu_real_input(call, 3, &scale.low) ||
        !tu_real_input(call, 4, &scale.high))
        return false;
    if (!(scale.low >= 0 && scale.low <= scale.high && scale.high <= (double)scale.rate))
        return tu_fail("its edges of %g and %g Hz do not fit its sample rate", scale.low,
                       scale.high);
    const int64_t bins = scale.points / 2 + 1;
    tu_tensor *matrix = tu_tensor_zeros(TU_F64, TU_SHAPE(bins, scale.bands));
    for (int64_t band = 0; matrix && band < scale.bands; band++) {
        const double peak = corner(&scale, band + 1);
        const double feet[] = {corner(&scale, band), corner(&scale, band + 2)};
        for (int64_t bin = (int64_t)feet[0]; bin < bins && (double)bin <= feet[1]; bin++) {
            const double foot = feet[(double)bin > peak];
            ((double *)matrix->data)[bin * scale.bands + band] =
                (double)bin == peak ? 1 : fabs(((double)bin - foot) / (peak - foot));
        }
    }
    return give_as_asked(call, matrix);
}

const tu_operator tu_signal_operators[] = {
    {"BlackmanWindow", make_window, 1, 1, "output_datatype|periodic", 0, BLACKMAN},
    {"DFT", dft, 1, 3, "axis|inverse|onesided"},
    {"HammingWindow", make_window, 1, 1, "output_datatype|periodic|alpha|beta", 0, HAMMING},
    {"HannWindow", make_window, 1, 1, "output_datatype|periodic", 0, HANN},
    {"MelWeightMatrix", mel_matrix, 5, 5, "output_datatype"},
    {"STFT", stft, 2, 4, "onesided"},
    {0},
};
