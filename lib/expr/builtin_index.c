#include "expr/builtins.h"
#include "op/array/index.h"
#include "op/array/notation.h"
#include "op/array/take.h"

tu_value *tu_call_take(const tu_arguments *call)
{
    int axis = 0;
    tu_tensor *x = tu_argument_along(call, 2, &axis);
    if (!x)
        return NULL;
    tu_tensor *positions =
        tu_positions(tu_argument_tensor(call, 1), x->shape.dim[axis], TU_NEGATIVE_FROM_END, NULL);
    return tu_value_of(tu_take(x, positions, axis, axis + 1));
}

tu_value *tu_call_take_along_axis(const tu_arguments *call)
{
    int axis = 0;
    tu_tensor *x = tu_argument_along(call, 2, &axis);
    return tu_value_of(tu_take_along_axis(x, tu_argument_tensor(call, 1), axis));
}

tu_value *tu_call_argwhere(const tu_arguments *call)
{
    return tu_value_of(tu_argwhere(tu_argument_tensor(call, 0)));
}

tu_value *tu_call_gather_nd(const tu_arguments *call)
{
    return tu_value_of(tu_gather_nd(tu_argument_tensor(call, 0), tu_argument_tensor(call, 1)));
}

tu_value *tu_call_scatter_nd(const tu_arguments *call)
{
    tu_shape shape;
    if (!tu_argument_shape(call, 2, &shape))
        return NULL;
    return tu_value_of(
        tu_scatter_nd(tu_argument_tensor(call, 0), tu_argument_tensor(call, 1), &shape));
}

static bool length_argument(const tu_arguments *call, size_t index, int64_t *length)
{
    return tu_argument_integer(call, index, length) &&
           (*length >= 0 ||
            tu_fail("%s cannot be negative", tu_parameter_name(call->syntax, index)));
}

tu_value *tu_call_segment_sum(const tu_arguments *call)
{
    tu_tensor *x = tu_argument_tensor(call, 0);
    int64_t length = 0;
    if (!x || !length_argument(call, 2, &length))
        return NULL;
    tu_tensor *positions =
        tu_positions(tu_argument_tensor(call, 1), length, TU_NEGATIVE_NOWHERE, NULL);
    if (!positions)
        return NULL;
    tu_shape shape = x->shape;
    for (int axis = 0; axis < positions->shape.rank && shape.rank > 0; axis++)
        tu_shape_remove(&shape, 0);
    return tu_shape_insert(&shape, 0, length)
               ? tu_value_of(tu_scatter_add(x, positions, &shape, 0, 1))
               : NULL;
}

tu_value *tu_call_stitch(const tu_arguments *call)
{
    tu_tensors indices;
    tu_tensors parts;
    if (!tu_value_tensors(call->values[0], &indices) || !tu_value_tensors(call->values[1], &parts))
        return NULL;
    if (indices.count != parts.count)
        return tu_fail_null("there are %zu tensors of indices for %zu parts", indices.count,
                            parts.count);
    return tu_value_of(tu_stitch(indices.items, parts.items, parts.count));
}

/* The encodings start with x and n, and end with ignore and sparse. */
static bool read_encoding(const tu_arguments *call, tu_encoding_call *given)
{
    const size_t last = call->syntax->children.count - 1;
    *given = (tu_encoding_call){0};
    given->ignored = tu_argument_is_none(call, last - 1) ? NULL : &given->ignored_class;
    return length_argument(call, 1, &given->length) &&
           (!given->ignored || tu_argument_integer(call, last - 1, &given->ignored_class)) &&
           tu_argument_integer(call, last, &given->gives_sparse) &&
           (call->values[0]->sparse || (given->x = tu_argument_tensor(call, 0)));
}

tu_tensor *tu_bincount_weights(tu_term *weights)
{
    if (!weights)
        return NULL;
    const tu_dtype real = weights->dtype == TU_F64 && !weights->is_weak ? TU_F64 : TU_F32;
    return tu_term_value_as(weights, tu_is_inexact(weights->dtype) ? real : TU_I64);
}

tu_value *tu_call_encode(const tu_arguments *call)
{
    tu_encoding_call given;
    if (!read_encoding(call, &given))
        return NULL;
    if (!given.x || given.gives_sparse)
        return tu_encode_sparsely(call, &given);
    if (call->variant == TU_MULTI_HOT) {
        tu_term *counts = tu_term_of(tu_count_indices(given.x, given.length, given.ignored));
        return tu_value_of_term(tu_term_cast(TU_NOTATION("minimum(a, 1)", counts), TU_F32));
    }
    if (call->variant == TU_BINCOUNT && tu_argument_is_none(call, 2))
        return tu_value_of(tu_count_indices(given.x, given.length, given.ignored));
    tu_tensor *positions = tu_positions(given.x, given.length, TU_NEGATIVE_FAILS, given.ignored);
    if (!positions || call->variant == TU_ONE_HOT)
        return tu_value_of(tu_one_hot(positions, given.length));
    return tu_value_of(
        tu_bincount(positions, tu_bincount_weights(tu_argument_term(call, 2)), given.length));
}
