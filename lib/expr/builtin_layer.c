#include "expr/builtins.h"
#include "op/layer/attention.h"
#include "op/layer/dropout.h"
#include "op/layer/norm.h"
#include "op/layout.h"

enum { MOST_MET = 3 };

/* The arguments at these places, in the float type that they meet in. After the first `needed`,
 * None gives NULL. */
static bool floats_at(const tu_arguments *call, const size_t *places, size_t needed, size_t count,
                      tu_tensor **tensors, bool *are_weak)
{
    tu_term *terms[MOST_MET] = {0};
    tu_term *given[MOST_MET] = {0};
    size_t given_count = 0;
    *are_weak = true;
    for (size_t i = 0; i < count; i++) {
        if (i >= needed && tu_argument_is_none(call, places[i]))
            continue;
        if (!(terms[i] = given[given_count++] = tu_argument_term(call, places[i])))
            return false;
        *are_weak &= terms[i]->is_weak;
    }
    const tu_dtype dtype = tu_promote(TU_AS_FLOATING, given, given_count);
    for (size_t i = 0; i < count; i++) {
        if (terms[i] && !(tensors[i] = tu_term_value_as(terms[i], dtype)))
            return false;
    }
    return true;
}

static tu_value *result_of(tu_tensor *tensor, bool is_weak)
{
    return is_weak ? tu_value_weakened(tu_value_of(tensor)) : tu_value_of(tensor);
}

/* Gives what has the shape of these axes of x the other axes too, 1 long. */
static bool spread(tu_tensor **given, const tu_shape *shape, unsigned axes, const char *name)
{
    tu_shape own = {0};
    tu_shape wide = *shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axes >> axis & 1)
            own.dim[own.rank++] = shape->dim[axis];
        else
            wide.dim[axis] = 1;
    }
    if (*given && !tu_shape_equal(&(*given)->shape, &own))
        return tu_fail("the %s must have the shape %s of the axes, not %s", name,
                       TU_SHAPE_TEXT(&own), TU_SHAPE_TEXT(&(*given)->shape));
    return !*given || (*given = tu_reshape(*given, &wide));
}

static tu_tensor *over_axes(const tu_arguments *call, size_t index, tu_tensor *x,
                            tu_norm_options options)
{
    unsigned axes = 0;
    if (!tu_argument_axes(call, index, x->shape.rank, &axes) ||
        !spread(&options.weight, &x->shape, axes, "weight") ||
        !spread(&options.bias, &x->shape, axes, "bias"))
        return NULL;
    return tu_layer_norm(x, axes, &options);
}

static tu_tensor *by_channels(const tu_arguments *call, size_t index, tu_tensor *x,
                              tu_norm_options options)
{
    int axis = 0;
    int64_t groups = 0;
    if (!tu_argument_axis(call, index, x->shape.rank, &axis))
        return NULL;
    if (call->variant == TU_BATCH_NORM)
        return tu_batch_norm(x, axis, &options);
    return tu_argument_integer(call, 1, &groups) ? tu_group_norm(x, axis, groups, &options) : NULL;
}

/* The last two parameters of each are eps and axis. */
tu_value *tu_call_normalise(const tu_arguments *call)
{
    const size_t last = call->syntax->children.count - 1;
    const size_t weight = call->variant == TU_GROUP_NORM ? 2 : 1;
    tu_norm_options options = {.is_rms = call->variant == TU_RMS_NORM};
    tu_tensor *in[MOST_MET] = {0};
    bool is_weak = false;
    if (!floats_at(call, (size_t[]){0, weight, weight + 1}, 1, options.is_rms ? 2 : 3, in,
                   &is_weak) ||
        !tu_argument_real(call, last - 1, &options.epsilon))
        return NULL;
    options.weight = in[1];
    options.bias = in[2];
    const bool has_channels = call->variant == TU_GROUP_NORM || call->variant == TU_BATCH_NORM;
    return result_of((has_channels ? by_channels : over_axes)(call, last, in[0], options), is_weak);
}

tu_value *tu_call_dropout(const tu_arguments *call)
{
    double ratio = 0;
    int64_t is_training = 0;
    tu_term *x = tu_argument_term(call, 0);
    if (!x || !tu_argument_real(call, 1, &ratio) || !tu_argument_integer(call, 2, &is_training))
        return NULL;
    const bool drops = is_training && !call->env->is_validating;
    return tu_value_of_term(drops ? tu_dropout(x, ratio, &call->random, NULL) : x);
}

tu_value *tu_call_attention(const tu_arguments *call)
{
    tu_tensor *in[MOST_MET] = {0};
    bool is_weak = false;
    int64_t is_causal = 0;
    double scale = 0;
    tu_attention_options options = {.scale = tu_argument_is_none(call, 5) ? NULL : &scale};
    if (!floats_at(call, (size_t[]){0, 1, 2}, 3, 3, in, &is_weak) ||
        (!tu_argument_is_none(call, 3) && !(options.mask = tu_argument_tensor(call, 3))) ||
        !tu_argument_integer(call, 4, &is_causal) ||
        (options.scale && !tu_argument_real(call, 5, &scale)))
        return NULL;
    options.is_causal = is_causal != 0;
    return result_of(tu_attention(in[0], in[1], in[2], &options), is_weak);
}
