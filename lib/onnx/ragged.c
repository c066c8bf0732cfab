/* Operators that choose elements by their values, so that the count of those varies. */
#include "onnx/registry.h"
#include "op/array/index.h"
#include "op/array/unique.h"
#include "op/layout.h"

static bool nonzero(tu_node_call *call)
{
    return tu_give(call, 0, tu_permute(tu_argwhere(call->in[0]), (int[]){1, 0}));
}

/* The input and its axis; it is flattened if the node names none. */
static tu_tensor *input_along(const tu_node_call *call, int *axis)
{
    tu_tensor *x = call->in[0];
    if (!tu_attribute(call, "axis"))
        x = tu_reshape(x, TU_SHAPE(x->count));
    return x && tu_axis_attribute(call, "axis", 0, &x->shape, axis) ? x : NULL;
}

static bool compress(tu_node_call *call)
{
    int axis = 0;
    tu_tensor *x = input_along(call, &axis);
    tu_tensor *found = x && tu_need_rank(call, 1, 1, 1) ? tu_argwhere(call->in[1]) : NULL;
    if (!found)
        return false;
    tu_tensor *positions = tu_positions(tu_reshape(found, TU_SHAPE(found->count)),
                                        x->shape.dim[axis], TU_NEGATIVE_FAILS, NULL);
    return tu_give(call, 0, tu_take(x, positions, axis, axis + 1));
}

static bool unique(tu_node_call *call)
{
    int axis = 0;
    tu_tensor *x = input_along(call, &axis);
    tu_distinct found;
    return tu_find_distinct(x, axis, tu_int_attribute(call, "sorted", 1), &found) &&
           tu_give(call, 0, tu_take(x, found.firsts, axis, axis + 1)) &&
           tu_give(call, 1, found.firsts) && tu_give(call, 2, found.kinds) &&
           tu_give(call, 3, found.counts);
}

const tu_operator tu_ragged_operators[] = {
    {"Compress", compress, 2, 2, "axis", TU_IS_RAGGED},
    {"NonZero", nonzero, 1, 1, NULL, TU_IS_RAGGED},
    {"Unique", unique, 1, 1, "axis|sorted", TU_IS_RAGGED},
    {0},
};
