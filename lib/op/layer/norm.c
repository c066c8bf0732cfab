#include "op/layer/norm.h"

#include <inttypes.h>

#include "op/array/along.h"
#include "op/array/term.h"
#include "op/cast.h"
#include "op/layer/norm_method.h"
#include "op/layout.h"
#include "op/loss/operands.h"

static bool are_sound(const tu_tensor *x, const tu_norm_options *options)
{
    return x && tu_check_real(x, "the input") && tu_check_real(options->weight, "the weight") &&
           tu_check_real(options->bias, "the bias") &&
           (options->epsilon >= 0 ||
            tu_fail("epsilon must be 0 or more, not %g", options->epsilon));
}

static tu_tensor *for_channels(tu_tensor *given, int64_t usual, tu_dtype dtype, int64_t channels)
{
    if (given)
        return tu_reshape(tu_convert(given, dtype), TU_SHAPE(channels));
    return tu_broadcast_to(tu_term_value_as(tu_term_integer(usual), dtype), TU_SHAPE(channels));
}

/* The result is in x's tu_compute_dtype. */
static tu_tensor *solve(tu_norm_problem problem, tu_tensor *x, const tu_norm_options *options)
{
    x = x ? tu_convert(x, tu_compute_dtype(x->dtype)) : NULL;
    if (!x || x->count == 0)
        return x;
    problem.epsilon = options->epsilon;
    problem.centres = !options->is_rms;
    const int64_t channels = problem.groups * problem.members;
    tu_tensor *weight = for_channels(options->weight, 1, x->dtype, channels);
    tu_tensor *bias = for_channels(options->bias, 0, x->dtype, channels);
    if (!weight || !bias)
        return NULL;
    const bool are_rows = problem.before * problem.groups * problem.after == 1;
    return (are_rows ? tu_normalise_rows : tu_normalise_tiles)(&problem, x, weight, bias);
}

/* Takes the axes from the last as runs that are in the set and out of it by turns. False if there
 * are more runs than the problem has places for. */
static bool read_axes(const tu_shape *shape, unsigned axes, tu_norm_problem *problem)
{
    int64_t runs[] = {1, 1, 1, 1};
    size_t run = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        run += shape->dim[axis] != 1 && (axes >> axis & 1) == run % 2;
        if (run == TU_COUNT(runs))
            return false;
        runs[run] *= shape->dim[axis];
    }
    *problem = runs[2] == 1 ? (tu_norm_problem){runs[1], 1, 1, runs[0], 1}
                            : (tu_norm_problem){runs[3], runs[2], runs[1], 1, runs[0]};
    return true;
}

static tu_tensor *with_axes_last(tu_tensor *x, unsigned axes, const tu_norm_options *options)
{
    int order[TU_MAX_RANK] = {0};
    int inverse[TU_MAX_RANK] = {0};
    int64_t sides[] = {1, 1};
    int next = 0;
    for (unsigned side = 0; side < 2; side++) {
        for (int axis = 0; axis < x->shape.rank; axis++) {
            if ((axes >> axis & 1) != side)
                continue;
            sides[side] *= x->shape.dim[axis];
            inverse[axis] = next;
            order[next++] = axis;
        }
    }
    const tu_norm_problem rows = {sides[0], 1, 1, sides[1], 1};
    return tu_permute(solve(rows, tu_permute(x, order), options), inverse);
}

/* Whether what broadcasts to the shape has one value for each of its last `count` elements. */
static bool covers_last(const tu_tensor *given, const tu_shape *shape, int64_t count)
{
    if (!given)
        return true;
    int64_t covered = 1;
    for (int back = 1; back <= given->shape.rank; back++) {
        if (given->shape.dim[given->shape.rank - back] != shape->dim[shape->rank - back])
            break;
        covered *= shape->dim[shape->rank - back];
    }
    return covered == count && given->count == count;
}

tu_tensor *tu_layer_norm(tu_tensor *x, unsigned axes, const tu_norm_options *options)
{
    if (!are_sound(x, options) || !tu_check_spreads(options->weight, &x->shape, "the weight") ||
        !tu_check_spreads(options->bias, &x->shape, "the bias"))
        return NULL;
    tu_norm_problem problem = {0};
    const bool fits = read_axes(&x->shape, axes, &problem);
    if (fits && problem.before == 1 && covers_last(options->weight, &x->shape, problem.members) &&
        covers_last(options->bias, &x->shape, problem.members))
        return tu_convert(solve(problem, x, options), tu_result_dtype(x->dtype));
    const tu_norm_options plain = {NULL, NULL, options->epsilon, options->is_rms};
    tu_term *y = tu_term_of(fits ? solve(problem, x, &plain) : with_axes_last(x, axes, &plain));
    if (options->weight)
        y = TU_APPLY(TU_EW_MULTIPLY, y, tu_term_of(options->weight));
    if (options->bias)
        y = TU_APPLY(TU_EW_ADD, y, tu_term_of(options->bias));
    return tu_term_value_as(y, tu_result_dtype(x->dtype));
}

static bool is_for_channels(const tu_tensor *given, int64_t channels, const char *name)
{
    return !given || tu_shape_equal(&given->shape, TU_SHAPE(channels)) ||
           tu_fail("a %s of shape %s does not fit %" PRId64 " channels", name,
                   TU_SHAPE_TEXT(&given->shape), channels);
}

static bool suit_channels(const tu_tensor *x, int axis, const tu_norm_options *options)
{
    return are_sound(x, options) &&
           is_for_channels(options->weight, x->shape.dim[axis], "weight") &&
           is_for_channels(options->bias, x->shape.dim[axis], "bias");
}

tu_tensor *tu_batch_norm(tu_tensor *x, int axis, const tu_norm_options *options)
{
    if (!suit_channels(x, axis, options))
        return NULL;
    const tu_shape around = tu_shape_around(&x->shape, axis, axis + 1);
    const tu_norm_problem problem = {1, around.dim[0], around.dim[1], 1, around.dim[2]};
    return tu_convert(solve(problem, x, options), tu_result_dtype(x->dtype));
}

tu_tensor *tu_group_norm(tu_tensor *x, int axis, int64_t groups, const tu_norm_options *options)
{
    if (!suit_channels(x, axis, options))
        return NULL;
    const tu_shape *shape = &x->shape;
    if (axis == 0)
        return tu_fail_null("the first axis of %s is the batch, and cannot be the channels",
                            TU_SHAPE_TEXT(shape));
    if (groups < 1 || shape->dim[axis] % groups != 0)
        return tu_fail_null("%" PRId64 " channels do not make %" PRId64 " equal groups",
                            shape->dim[axis], groups);
    const tu_norm_problem problem = {shape->dim[0], tu_shape_product(shape, 1, axis), groups,
                                     shape->dim[axis] / groups,
                                     tu_shape_product(shape, axis + 1, shape->rank)};
    return tu_convert(solve(problem, x, options), tu_result_dtype(x->dtype));
}
