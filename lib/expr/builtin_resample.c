/* resize and grid_sample, with PyTorch's names for their modes. */
#include <math.h>

#include "core/element.h"
#include "core/tape.h"
#include "expr/builtins.h"
#include "expr/space.h"
#include "kernel/filter.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/resample/grid_sample.h"
#include "op/resample/resize.h"

#define GRID_MODES TU_INTERPOLATIONS "|bilinear|bicubic|trilinear"
#define RESIZE_MODES GRID_MODES "|nearest-exact|area"

enum { BILINEAR = TU_CUBIC + 1, BICUBIC, TRILINEAR, NEAREST_EXACT, AREA };
enum { SIZE = 1, SCALE_FACTOR, MODE, ALIGN_CORNERS, ANTIALIAS, AXIS };

static tu_interpolation interpolation_of(int mode)
{
    if (mode == TU_CUBIC || mode == BICUBIC)
        return TU_CUBIC;
    return mode == TU_LINEAR || mode == BILINEAR || mode == TRILINEAR ? TU_LINEAR : TU_NEAREST;
}

static bool choose(const tu_arguments *call, size_t index, const char *choices, int *choice)
{
    const char *word = tu_argument_text(call, index);
    *choice = word ? tu_choice_index(choices, word) : 0;
    if (*choice < 0)
        return tu_fail_usage("%s is one of %s, not '%s'", tu_parameter_name(call->syntax, index),
                             choices, word);
    return word;
}

/* The sizes or the factors, in f64. */
static const tu_tensor *amounts_of(const tu_arguments *call)
{
    const bool has_size = !tu_argument_is_none(call, SIZE);
    if (has_size != tu_argument_is_none(call, SCALE_FACTOR))
        return tu_fail_usage_null("give either size or scale_factor");
    const size_t index = has_size ? SIZE : SCALE_FACTOR;
    const char *name = tu_parameter_name(call->syntax, index);
    const tu_tensor *amounts = tu_convert(tu_tape_detach(tu_argument_tensor(call, index)), TU_F64);
    if (amounts && (amounts->shape.rank > 1 || amounts->count > TU_MAX_RANK))
        return tu_fail_null("%s must be a number for each axis, not of shape %s", name,
                            TU_SHAPE_TEXT(&amounts->shape));
    for (int64_t i = 0; amounts && i < amounts->count; i++) {
        const double amount = tu_real_at(amounts, i);
        if (!(amount > 0) || isinf(amount) || (has_size && amount != floor(amount)))
            return tu_fail_null("%s must be %s above 0, not %g", name,
                                has_size ? "a whole number" : "finite and", amount);
    }
    return amounts;
}

/* Unless they are named, the axes come just before the channels, or are all that there are. */
static bool find_axes(const tu_arguments *call, const tu_tensor *amounts, int mode, int rank,
                      tu_numbers *axes)
{
    const bool is_list = amounts->shape.rank == 1;
    if (!tu_argument_is_none(call, AXIS)) {
        if (!tu_argument_axis_list(call, AXIS, rank, axes))
            return false;
        return !is_list || amounts->count == axes->count ||
               tu_fail("there are %d numbers for %d axes", (int)amounts->count, axes->count);
    }
    const int named = mode == TRILINEAR ? 3 : mode == BILINEAR || mode == BICUBIC ? 2 : 0;
    if (!is_list && !named && rank > 1)
        return tu_fail("one number does not tell which axes to resize; give one for each, as in "
                       "[2, 2], or axis=");
    *axes = (tu_numbers){.count = is_list || !named ? (int)amounts->count : named};
    if (axes->count > rank)
        return tu_fail("a tensor of rank %d does not have %d axes to resize", rank, axes->count);
    for (int i = 0; i < axes->count; i++)
        axes->items[i] = tu_max(rank - 1 - axes->count, 0) + i;
    return true;
}

typedef struct {
    int mode;
    bool has_size;
    int64_t aligns_corners;
    int64_t antialiases;
} resize_choices;

static bool place_axis(const resize_choices *choices, double amount, int64_t old_length,
                       tu_resize_axis *axis)
{
    const double wanted = choices->has_size ? amount : floor(amount * (double)old_length);
    if (wanted >= 0x1p62)
        return tu_fail("an axis cannot be %g long", wanted);
    const int64_t length = (int64_t)wanted;
    const double step = choices->has_size ? (double)old_length / wanted : 1 / amount;
    *axis = choices->aligns_corners ? tu_resize_by_corners(length, old_length)
                                    : tu_resize_by_cells(length, step);
    axis->rounding = choices->mode == NEAREST_EXACT ? TU_HALF_UP : TU_ALWAYS_DOWN;
    if (choices->mode == TU_NEAREST)
        axis->origin = 0;
    if (choices->antialiases)
        axis->width = axis->step;
    return true;
}

static bool read_choices(const tu_arguments *call, resize_choices *choices)
{
    *choices = (resize_choices){.has_size = !tu_argument_is_none(call, SIZE)};
    if (!choose(call, MODE, RESIZE_MODES, &choices->mode) ||
        !tu_argument_integer(call, ALIGN_CORNERS, &choices->aligns_corners) ||
        !tu_argument_integer(call, ANTIALIAS, &choices->antialiases))
        return false;
    if (interpolation_of(choices->mode) == TU_NEAREST &&
        (choices->aligns_corners || choices->antialiases))
        return tu_fail_usage("align_corners and antialias need a linear or cubic mode");
    return true;
}

/* Rounding down takes a position back, on average, by this much of a cell. */
static double rounding_shift(int64_t old_length, int64_t length)
{
    int64_t divisor = length;
    for (int64_t rest = old_length % length; rest > 0;) {
        const int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return (1 - (double)divisor / (double)length) / 2;
}

static tu_space resized_space(const tu_space *old, const tu_shape *shape, const tu_resizing *how,
                              int mode)
{
    tu_space space = *old;
    for (int axis = 0; axis < space.rank; axis++) {
        const tu_resize_axis *own = &how->axes[axis];
        if (!(how->resized >> axis & 1) || own->length == 0)
            continue;
        const double step =
            mode == AREA ? (double)shape->dim[axis] / (double)own->length : own->step;
        const double origin = mode == AREA         ? (step - 1) / 2
                              : mode == TU_NEAREST ? -rounding_shift(shape->dim[axis], own->length)
                                                   : own->origin;
        space = tu_space_along(&space, axis, step > 0 ? step : NAN, origin);
    }
    return space;
}

tu_value *tu_call_resize(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    const tu_tensor *amounts = x ? amounts_of(call) : NULL;
    resize_choices choices;
    tu_numbers axes;
    if (!amounts || !read_choices(call, &choices) ||
        !find_axes(call, amounts, choices.mode, x->shape.rank, &axes))
        return NULL;
    tu_resizing how = {
        .mode = interpolation_of(choices.mode),
        .cubic = choices.antialiases ? TU_SMOOTH_CUBIC : TU_SHARP_CUBIC,
        .excludes_outside = choices.antialiases,
    };
    tu_shape shape = x->shape;
    for (int i = 0; i < axes.count; i++) {
        const int64_t axis = axes.items[i];
        if (!place_axis(&choices, tu_real_at(amounts, i % amounts->count), x->shape.dim[axis],
                        &how.axes[axis]))
            return NULL;
        how.resized |= 1U << axis;
        shape.dim[axis] = how.axes[axis].length;
    }
    tu_value *result =
        tu_value_of(choices.mode == AREA ? tu_resize_by_means(x, &shape) : tu_resize(x, &how));
    if (result && call->values[0]->space) {
        const tu_space space = resized_space(call->values[0]->space, &x->shape, &how, choices.mode);
        tu_give_space(result, &space);
    }
    return result;
}

/* Gives x the batch axis and the channels that it lacks, and takes them from the result. */
static tu_tensor *sample_any(tu_tensor *x, tu_tensor *grid, const tu_grid_options *options)
{
    tu_shape shape = x->shape;
    tu_shape points = grid->shape;
    const int64_t spare = points.rank > 0 ? shape.rank - points.dim[points.rank - 1] : -1;
    if (spare < 0 || spare > 2 || spare == shape.rank)
        return tu_fail_null("the last axis of a grid holds a coordinate for each axis but the "
                            "batch's and the channels, so %s does not suit %s",
                            TU_SHAPE_TEXT(&points), TU_SHAPE_TEXT(&shape));
    if ((spare < 1 && !tu_shape_insert(&shape, shape.rank, 1)) ||
        (spare < 2 && (!tu_shape_insert(&shape, 0, 1) || !tu_shape_insert(&points, 0, 1))))
        return NULL;
    tu_tensor *y = tu_grid_sample(tu_reshape(x, &shape), tu_reshape(grid, &points), options);
    if (!y)
        return NULL;
    shape = y->shape;
    if (spare < 2)
        tu_shape_remove(&shape, 0);
    shape.rank -= spare < 1;
    return tu_reshape(y, &shape);
}

tu_value *tu_call_grid_sample(const tu_arguments *call)
{
    tu_term *operands[] = {tu_argument_term(call, 0), tu_argument_term(call, 1)};
    int mode = 0;
    int padding = 0;
    int64_t aligns_corners = 0;
    if (!operands[0] || !operands[1] || !choose(call, 2, GRID_MODES, &mode) ||
        !choose(call, 3, TU_GRID_PADDINGS, &padding) ||
        !tu_argument_integer(call, 4, &aligns_corners))
        return NULL;
    const tu_grid_options options = {interpolation_of(mode), (tu_grid_padding)padding,
                                     aligns_corners ? TU_GRID_CORNERS : TU_GRID_EDGES};
    tu_tensor *x = tu_term_value(operands[0]);
    tu_tensor *grid = tu_term_value(operands[1]);
    tu_tensor *y = x && grid ? sample_any(x, grid, &options) : NULL;
    if (!y || !operands[0]->is_weak)
        return tu_value_of(y);
    return operands[1]->is_weak ? tu_value_of_term(tu_term_weak(y))
                                : tu_value_of(tu_convert(y, tu_result_dtype(grid->dtype)));
}
