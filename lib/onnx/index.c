/* Operators that read or write elements at the places that another input gives. */
#include "op/array/index.h"

#include <inttypes.h>

#include "onnx/registry.h"
#include "op/array/scatter.h"
#include "op/cast.h"

/* In the order of tu_scattering. */
#define REDUCTIONS "none|add|mul|max|min|mean"

enum { BY_ELEMENT, BY_COORDINATES };

/* Flat positions in the first `*depth` axes of the data. */
static tu_tensor *indexed_positions(const tu_node_call *call, int *depth)
{
    const tu_shape *shape = &call->in[0]->shape;
    if (call->variant == BY_ELEMENT) {
        int axis = 0;
        *depth = shape->rank;
        return tu_axis_attribute(call, "axis", 0, shape, &axis)
                   ? tu_positions_of_elements(call->in[1], shape, axis)
                   : NULL;
    }
    const int64_t shared = tu_int_attribute(call, "batch_dims", 0);
    if (shared < 0 || shared > shape->rank)
        return tu_fail_null("%s has no %" PRId64 " batch axes", TU_SHAPE_TEXT(shape), shared);
    return tu_positions_of_coordinates(call->in[1], shape, (int)shared, TU_NEGATIVE_FROM_END,
                                       depth);
}

static bool gather(tu_node_call *call)
{
    int depth = 0;
    tu_tensor *positions = indexed_positions(call, &depth);
    return tu_give(call, 0, tu_take(call->in[0], positions, 0, depth));
}

static bool scatter(tu_node_call *call)
{
    int how = 0;
    int depth = 0;
    if (!tu_choice_attribute(call, "reduction", REDUCTIONS, &how) || !tu_need_same_type(call, 0, 2))
        return false;
    tu_tensor *positions = indexed_positions(call, &depth);
    tu_tensor *y = tu_scatter(call->in[0], positions, depth, call->in[2], (tu_scattering)how);
    return tu_give(call, 0, tu_wrapped(y, call->in[0]->dtype));
}

/* A number for each member of a batch, between these bounds. */
static const int64_t *for_each_member(tu_tensor *given, int64_t batch, int64_t least, int64_t most,
                                      const char *name)
{
    const tu_tensor *numbers = tu_convert_exactly(given, TU_I64);
    if (!numbers)
        return NULL;
    if (numbers->count != batch)
        return tu_fail_null("it has %" PRId64 " %s for a batch of %" PRId64, numbers->count, name,
                            batch);
    const int64_t *items = numbers->data;
    for (int64_t i = 0; i < batch; i++) {
        if (items[i] < least || items[i] > most)
            return tu_fail_null("its %s have %" PRId64 ", which is not from %" PRId64
                                " to %" PRId64,
                                name, items[i], least, most);
    }
    return items;
}

/* Where the update's rows go, in the cache's axes up to this one. */
static tu_tensor *cache_positions(const tu_node_call *call, int axis, bool is_circular)
{
    tu_shape shape = call->in[1]->shape;
    shape.rank = axis + 1;
    const int64_t room = call->in[0]->shape.dim[axis];
    const int64_t length = shape.dim[axis];
    tu_tensor *given = call->in[2] ? call->in[2] : tu_tensor_zeros(TU_I64, TU_SHAPE(shape.dim[0]));
    const int64_t *starts =
        for_each_member(given, shape.dim[0], is_circular ? INT64_MIN : 0,
                        is_circular ? INT64_MAX : room - length, "write indices");
    tu_tensor *positions = starts ? tu_tensor_new(TU_I64, &shape) : NULL;
    const int64_t member = tu_shape_product(&shape, 1, shape.rank);
    for (int64_t i = 0; positions && i < positions->count; i++)
        ((int64_t *)positions->data)[i] =
            i / length * room + (starts[i / member] % room + room + i % length) % room;
    return positions;
}

static bool update_cache(tu_node_call *call)
{
    tu_tensor *cache = call->in[0];
    tu_tensor *update = call->in[1];
    int axis = 0;
    int is_circular = 0;
    if (!tu_need_same_type(call, 0, 1) ||
        !tu_axis_attribute(call, "axis", -2, &cache->shape, &axis) ||
        !tu_choice_attribute(call, "mode", "linear|circular", &is_circular))
        return false;
    if (axis == 0)
        return tu_fail("its axis cannot be that of the batch");
    tu_shape fitting = cache->shape;
    fitting.dim[axis] = tu_min(fitting.dim[axis], update->shape.dim[axis]);
    if (!tu_shape_equal(&fitting, &update->shape))
        return tu_fail("an update of %s does not fit in axis %d of %s",
                       TU_SHAPE_TEXT(&update->shape), axis, TU_SHAPE_TEXT(&cache->shape));
    if (update->count > 0)
        cache = tu_scatter(cache, cache_positions(call, axis, is_circular), axis + 1, update,
                           TU_SCATTER_LAST);
    return tu_give_wire(call, 0, (tu_wire){cache, .narrow_type = call->inputs[0].narrow_type});
}

static bool reverse_sequences(tu_node_call *call)
{
    tu_tensor *x = call->in[0];
    const int64_t time_axis = tu_int_attribute(call, "time_axis", 0);
    if (!tu_need_rank(call, 0, 2, TU_MAX_RANK))
        return false;
    if (time_axis < 0 || time_axis > 1 || tu_int_attribute(call, "batch_axis", 1) != 1 - time_axis)
        return tu_fail("its time_axis and batch_axis must be 0 and 1, in either order");
    const int64_t batch = x->shape.dim[1 - time_axis];
    const int64_t steps = x->shape.dim[time_axis];
    const int64_t *lengths = for_each_member(call->in[1], batch, 0, steps, "lengths");
    if (!lengths || x->count == 0)
        return lengths && tu_give(call, 0, x);
    const int64_t stride = time_axis == 0 ? batch : 1;
    tu_tensor *positions = tu_tensor_new(TU_I64, TU_SHAPE(x->shape.dim[0], x->shape.dim[1]));
    for (int64_t i = 0; positions && i < positions->count; i++) {
        const int64_t time = i / stride % steps;
        const int64_t length = lengths[time_axis == 0 ? i % batch : i / steps];
        ((int64_t *)positions->data)[i] = time < length ? i + (length - 1 - 2 * time) * stride : i;
    }
    return tu_give(call, 0, tu_take(x, positions, 0, 2));
}

const tu_operator tu_index_operators[] = {
    {"GatherElements", gather, 2, 2, "axis", 0, BY_ELEMENT},
    {"GatherND", gather, 2, 2, "batch_dims", 0, BY_COORDINATES},
    {"ReverseSequence", reverse_sequences, 2, 2, "batch_axis|time_axis"},
    {"Scatter", scatter, 3, 3, "axis", 0, BY_ELEMENT},
    {"ScatterElements", scatter, 3, 3, "axis|reduction", 0, BY_ELEMENT},
    {"ScatterND", scatter, 3, 3, "reduction", 0, BY_COORDINATES},
    {"TensorScatter", update_cache, 2, 3, "axis|mode", TU_TAKES_NARROW},
    {0},
};
