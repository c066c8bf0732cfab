/* Resize, and Upsample which it replaced. They work on a tensor as it lies. */
#include "op/resample/resize.h"

#include <math.h>

#include "core/element.h"
#include "kernel/filter.h"
#include "onnx/registry.h"
#include "op/cast.h"

#define COORDINATES                                                                                \
    "half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|"                 \
    "tf_half_pixel_for_nn|tf_crop_and_resize"
#define ROUNDINGS "round_prefer_floor|round_prefer_ceil|floor|ceil"

enum { HALF_PIXEL, SYMMETRIC, PYTORCH, CORNERS, ASYMMETRIC, SHIFTED, CROPPED };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };
enum { ROI = 1, SCALES, SIZES, FIRST_FULL_OPSET = 11, LARGEST_DENOMINATOR = 1024 };

/* What the node asks of an axis. */
typedef struct {
    int axis;
    int64_t old_length;
    int64_t length;
    double scale;
    double start; /* The part that is shown, from 0 to 1. */
    double end;
} target;

typedef struct {
    int count;
    target items[TU_MAX_RANK];
} targets;

typedef struct {
    int mode;
    int coordinates;
    int rounding;
    bool antialiases;
    bool is_early; /* Upsample, or Resize before it had a choice of coordinates. */
} method;

/* Until opset 13, an input that is not used is empty. */
static bool has_numbers(const tu_node_call *call, int input)
{
    const tu_wire *wire = &call->inputs[input];
    return tu_wire_is_present(wire) && !(wire->tensor && wire->tensor->count == 0);
}

static bool read_reals(const tu_node_call *call, int input, const char *name, int count,
                       double *values)
{
    const tu_onnx_attribute *written = tu_attribute(call, name);
    const tu_tensor *numbers = NULL;
    if (has_numbers(call, input))
        numbers = tu_wire_plain(&call->inputs[input]);
    else if (written && written->floats.count > 0)
        numbers =
            tu_tensor_from(TU_F32, TU_SHAPE((int64_t)written->floats.count), written->floats.items);
    else
        return tu_fail("it lacks its %s", name);
    if (!numbers)
        return false;
    if (numbers->count != count || !tu_is_float(numbers->dtype))
        return tu_fail("its %s must be %d floats, not %s %s", name, count,
                       tu_dtype_name(numbers->dtype), TU_SHAPE_TEXT(&numbers->shape));
    for (int i = 0; i < count; i++)
        values[i] = tu_real_at(numbers, i);
    return true;
}

static bool name_axes(const tu_node_call *call, targets *all)
{
    const tu_shape shape = tu_wire_shape(call->inputs);
    tu_int_list axes;
    unsigned set = 0;
    if (!tu_int_list_of(call, TU_NO_INPUT, "axes", &axes) || !tu_axis_set(&axes, &shape, &set))
        return false;
    *all = (targets){.count = axes.count > 0 ? axes.count : shape.rank};
    for (int i = 0; i < all->count; i++) {
        tu_shape_axis(&shape, axes.count > 0 ? axes.items[i] : i, &all->items[i].axis);
        all->items[i].old_length = shape.dim[all->items[i].axis];
        all->items[i].end = 1;
    }
    return true;
}

/* The fraction that a scale in f32 stands for: its rounding must not decide which cell is nearest.
 */
static double as_fraction(double scale)
{
    for (int denominator = 1; denominator <= LARGEST_DENOMINATOR; denominator++) {
        const double fraction = rint(scale * denominator) / denominator;
        if ((float)fraction == scale)
            return fraction;
    }
    return scale;
}

static bool set_length(double length, int64_t *result)
{
    if (!(length < 0x1p56))
        return tu_fail("an axis cannot be %g long", length);
    *result = (int64_t)length;
    return true;
}

static bool apply_scales(const tu_node_call *call, int input, targets *all)
{
    double scales[TU_MAX_RANK];
    if (!read_reals(call, input, "scales", all->count, scales))
        return false;
    for (int i = 0; i < all->count; i++) {
        if (!(scales[i] > 0 && scales[i] < 0x1p56))
            return tu_fail("a scale cannot be %g", scales[i]);
        all->items[i].scale = as_fraction(scales[i]);
        /* Rounding must not cost a whole length its last cell. */
        const double length = all->items[i].scale * (double)all->items[i].old_length;
        if (!set_length(length * (1 + 0x1p-50), &all->items[i].length))
            return false;
    }
    return true;
}

static bool apply_sizes(const tu_node_call *call, targets *all)
{
    tu_int_list sizes;
    tu_shape checked;
    int policy = STRETCH;
    if (!tu_int_list_of(call, SIZES, NULL, &sizes) || !tu_shape_from_list(&sizes, &checked) ||
        !tu_choice_attribute(call, "keep_aspect_ratio_policy", "stretch|not_larger|not_smaller",
                             &policy))
        return false;
    if (sizes.count != all->count)
        return tu_fail("it has %d sizes for %d axes", sizes.count, all->count);
    double common = NAN;
    for (int i = 0; i < all->count; i++) {
        all->items[i].length = sizes.items[i];
        all->items[i].scale = (double)sizes.items[i] / (double)all->items[i].old_length;
        common = (policy == NOT_LARGER ? fmin : fmax)(common, all->items[i].scale);
    }
    for (int i = 0; policy != STRETCH && i < all->count; i++) {
        all->items[i].scale = common;
        if (!set_length(round(common * (double)all->items[i].old_length), &all->items[i].length))
            return false;
    }
    return true;
}

static bool read_lengths(const tu_node_call *call, const method *chosen, targets *all)
{
    if (chosen->is_early)
        return apply_scales(call, 1, all);
    if (has_numbers(call, SCALES) == has_numbers(call, SIZES))
        return tu_fail("it needs either scales or sizes");
    return has_numbers(call, SCALES) ? apply_scales(call, SCALES, all) : apply_sizes(call, all);
}

static bool read_crops(const tu_node_call *call, targets *all)
{
    double ends[2 * TU_MAX_RANK];
    if (!read_reals(call, ROI, "roi", 2 * all->count, ends))
        return false;
    for (int i = 0; i < all->count; i++) {
        all->items[i].start = ends[i];
        all->items[i].end = ends[all->count + i];
    }
    return true;
}

static tu_resize_axis placed(const target *self, const method *chosen)
{
    const int coordinates = chosen->coordinates;
    const double step = 1 / self->scale;
    tu_resize_axis axis = coordinates == CORNERS || coordinates == CROPPED
                              ? tu_resize_by_corners(self->length, self->old_length)
                              : tu_resize_by_cells(self->length, step);
    if (coordinates == ASYMMETRIC || (coordinates == PYTORCH && self->length == 1)) {
        axis.origin = 0;
    } else if (coordinates == SHIFTED) {
        axis.origin = step / 2;
    } else if (coordinates == SYMMETRIC) {
        axis.origin += ((double)self->old_length - (double)self->length * step) / 2;
    } else if (coordinates == CROPPED) {
        const double first = self->length > 1 ? self->start : (self->start + self->end) / 2;
        axis.origin = first * (double)(self->old_length - 1);
        axis.step *= self->end - self->start;
    }
    axis.width = chosen->antialiases ? step : 1;
    axis.rounding = !chosen->is_early ? (tu_nearest_rounding)chosen->rounding
                    : step > 1        ? TU_ALWAYS_UP
                                      : TU_ALWAYS_DOWN;
    return axis;
}

static bool read_method(const tu_node_call *call, method *chosen)
{
    *chosen = (method){.coordinates = ASYMMETRIC,
                       .antialiases = tu_int_attribute(call, "antialias", 0),
                       .is_early = call->opset < FIRST_FULL_OPSET || call->variant};
    if (!tu_choice_attribute(call, "mode", TU_INTERPOLATIONS, &chosen->mode))
        return false;
    return chosen->is_early ||
           (tu_choice_attribute(call, "coordinate_transformation_mode", COORDINATES,
                                &chosen->coordinates) &&
            tu_choice_attribute(call, "nearest_mode", ROUNDINGS, &chosen->rounding));
}

/* Integers are rounded, and kept within their type. */
static tu_tensor *in_type(tu_tensor *x, tu_dtype dtype)
{
    if (!x || x->dtype == dtype || tu_is_inexact(dtype))
        return tu_convert(x, dtype);
    return tu_cast(x, &(tu_cast_options){dtype, TU_ROUND_NEAREST, TU_MISFIT_SATURATES});
}

static bool resize(tu_node_call *call)
{
    tu_tensor *x = tu_wire_stored(call->inputs);
    method chosen;
    targets all;
    if (!x || !read_method(call, &chosen) || !name_axes(call, &all) ||
        !read_lengths(call, &chosen, &all))
        return false;
    tu_resizing how = {(tu_interpolation)chosen.mode,
                       tu_real_attribute(call, "cubic_coeff_a", TU_SHARP_CUBIC),
                       tu_int_attribute(call, "exclude_outside", 0)};
    if (chosen.coordinates == CROPPED) {
        const double beyond = tu_real_attribute(call, "extrapolation_value", 0);
        how.fill = in_type(tu_tensor_from(TU_F64, TU_SCALAR, &beyond), x->dtype);
        if (!how.fill || !read_crops(call, &all))
            return false;
    }
    for (const target *self = all.items; self < all.items + all.count; self++) {
        const int stored = tu_wire_stored_axis(call->inputs, self->axis);
        how.axes[stored] = placed(self, &chosen);
        if (self->scale != 1 || self->start != 0 || self->end != 1)
            how.resized |= 1U << stored;
    }
    return tu_give_wire(call, 0, tu_wire_like(call->inputs, in_type(tu_resize(x, &how), x->dtype)));
}

const tu_operator tu_resize_operators[] = {
    {"Resize", resize, 1, 4,
     "antialias|axes|coordinate_transformation_mode|cubic_coeff_a|exclude_outside|"
     "extrapolation_value|keep_aspect_ratio_policy|mode|nearest_mode",
     TU_TAKES_WIRES},
    {"Upsample", resize, 1, 2, "mode|scales", TU_TAKES_WIRES, true},
    {0},
};
