#include "graph/wire.h"

#include <stdlib.h>
#include <string.h>

#include "op/layout.h"

static void destroy_sequence(void *object)
{
    tu_sequence *sequence = object;
    for (size_t i = 0; i < sequence->tensors.count; i++)
        tu_release(sequence->tensors.items[i]);
    free(sequence->tensors.items);
}

tu_sequence *tu_sequence_new(void)
{
    return tu_object_new(sizeof(tu_sequence), destroy_sequence);
}

bool tu_sequence_append(tu_sequence *sequence, tu_tensor *tensor)
{
    return tensor && tu_array_push(&sequence->tensors, tu_retain(tensor));
}

static const tu_shape *stored_shape(const tu_wire *wire)
{
    static const tu_shape none;
    return wire->term ? &wire->term->shape : wire->tensor ? &wire->tensor->shape : &none;
}

static int rank_of(const tu_wire *wire)
{
    return stored_shape(wire)->rank;
}

static int64_t count_of(const tu_wire *wire)
{
    return tu_shape_product(stored_shape(wire), 0, rank_of(wire));
}

static bool is_shifted(const tu_wire *wire)
{
    static const int8_t none[TU_MAX_RANK];
    return memcmp(wire->shift, none, sizeof none) != 0;
}

tu_shape tu_wire_shape(const tu_wire *wire)
{
    const tu_shape *stored = stored_shape(wire);
    tu_shape shape = {stored->rank, {0}};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = stored->dim[tu_wire_stored_axis(wire, axis)];
    return shape;
}

tu_dtype tu_wire_dtype(const tu_wire *wire)
{
    return wire->term ? wire->term->dtype : wire->tensor->dtype;
}

tu_tensor *tu_wire_stored(const tu_wire *wire)
{
    if (wire->sequence)
        return tu_fail_null("a tensor is needed, not a sequence");
    return wire->term ? tu_term_value(wire->term) : wire->tensor;
}

unsigned tu_wire_stored_axes(const tu_wire *wire, unsigned axes)
{
    unsigned stored = 0;
    for (int axis = 0; axis < rank_of(wire); axis++)
        stored |= (axes >> axis & 1) << tu_wire_stored_axis(wire, axis);
    return stored;
}

tu_wire tu_wire_like(const tu_wire *model, tu_tensor *stored)
{
    tu_wire wire = tu_wire_of(stored);
    memcpy(wire.shift, model->shift, sizeof wire.shift);
    return wire;
}

tu_wire tu_wire_transposed(const tu_wire *wire, const int *order)
{
    tu_wire result = *wire;
    for (int axis = 0; axis < rank_of(wire); axis++)
        result.shift[axis] = (int8_t)(tu_wire_stored_axis(wire, order[axis]) - axis);
    return result;
}

tu_tensor *tu_wire_plain(const tu_wire *wire)
{
    int order[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < rank_of(wire); axis++)
        order[axis] = tu_wire_stored_axis(wire, axis);
    return is_shifted(wire) ? tu_permute(tu_wire_stored(wire), order) : tu_wire_stored(wire);
}

tu_tensor *tu_wire_in_order(const tu_wire *wire, const int *order)
{
    const tu_wire transposed = tu_wire_transposed(wire, order);
    return tu_wire_plain(&transposed);
}

tu_tensor *tu_wire_stored_like(const tu_wire *wire, const tu_wire *model)
{
    int order[TU_MAX_RANK] = {0};
    if (tu_wire_is_tensor(wire) && rank_of(wire) != rank_of(model))
        return tu_fail_null("its inputs have %d and %d axes", rank_of(model), rank_of(wire));
    for (int axis = 0; axis < rank_of(wire); axis++)
        order[tu_wire_stored_axis(model, axis)] = axis;
    return tu_wire_in_order(wire, order);
}

tu_wire tu_wire_from_channels_last(tu_tensor *tensor)
{
    tu_wire wire = tu_wire_of(tensor);
    for (int axis = 1; axis < rank_of(&wire); axis++)
        wire.shift[axis] = (int8_t)(axis == 1 ? rank_of(&wire) - 2 : -1);
    return wire;
}

tu_tensor *tu_wire_channels_last(const tu_wire *wire)
{
    int order[TU_MAX_RANK] = {0};
    for (int axis = 1; axis < rank_of(wire); axis++)
        order[axis] = axis + 1 < rank_of(wire) ? axis + 1 : 1;
    return tu_wire_in_order(wire, order);
}

/* The stride that each axis of the new shape would have in the memory as it is. There are none if
 * the shape merges axes that do not follow each other there. */
static bool find_strides(const tu_wire *wire, const tu_shape *shape, int64_t *strides)
{
    const tu_shape *stored = stored_shape(wire);
    int old = stored->rank;
    int64_t stride = 1;
    int64_t left = 1; /* Of the length that has been taken from old axes, and not given to new. */
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        while (left % shape->dim[axis] != 0) {
            const int place = tu_wire_stored_axis(wire, --old);
            const int64_t own = tu_shape_product(stored, place + 1, stored->rank);
            if (left == 1)
                stride = own;
            if (stored->dim[place] > 1 && own != stride * left)
                return false;
            left *= stored->dim[place];
        }
        strides[axis] = stride;
        stride *= shape->dim[axis];
        left /= shape->dim[axis];
    }
    return true;
}

/* Axes of length 1 keep their places, and the others take the rest by falling strides. */
static void order_by_strides(const tu_shape *shape, const int64_t *strides, int8_t *shift)
{
    int places[TU_MAX_RANK] = {0};
    int count = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] > 1)
            places[count++] = axis;
    }
    for (int i = 0; i < count; i++) {
        int slower = 0;
        for (int k = 0; k < count; k++)
            slower += strides[places[k]] > strides[places[i]];
        shift[places[i]] = (int8_t)(places[slower] - places[i]);
    }
}

tu_wire tu_wire_reshaped(const tu_wire *wire, const tu_shape *shape)
{
    int64_t count = 0;
    int64_t strides[TU_MAX_RANK] = {0};
    tu_wire result = {.narrow_type = wire->narrow_type};
    if (!is_shifted(wire) || !tu_shape_bytes(shape, 1, &count) || count != count_of(wire) ||
        count == 0 || !find_strides(wire, shape, strides)) {
        result.tensor = tu_reshape(tu_wire_plain(wire), shape);
        return result;
    }
    order_by_strides(shape, strides, result.shift);
    tu_shape stored = *shape;
    for (int axis = 0; axis < shape->rank; axis++)
        stored.dim[tu_wire_stored_axis(&result, axis)] = shape->dim[axis];
    result.tensor = tu_reshape(tu_wire_stored(wire), &stored);
    return result;
}

/* The same tensor with leading axes of length 1. */
static tu_wire with_rank(const tu_wire *wire, int rank)
{
    tu_shape shape = tu_wire_shape(wire);
    if (shape.rank == rank)
        return *wire;
    while (shape.rank < rank)
        tu_shape_insert(&shape, 0, 1);
    return tu_wire_reshaped(wire, &shape);
}

static tu_term *aligned_term(const tu_wire *wire, const tu_wire *lead)
{
    const bool has_rank = rank_of(wire) == rank_of(lead);
    if (rank_of(wire) == 0 || ((has_rank || !is_shifted(lead)) &&
                               memcmp(wire->shift, lead->shift, sizeof wire->shift) == 0))
        return wire->term ? wire->term : tu_term_of(tu_wire_stored(wire));
    const tu_wire full = with_rank(wire, rank_of(lead));
    return tu_term_of(tu_wire_stored_like(&full, lead));
}

/* Of equals, one that lies otherwise leads: it has come from a layer, and may go to the next. */
static bool leads(const tu_wire *wire, const tu_wire *other)
{
    if (rank_of(wire) != rank_of(other))
        return rank_of(wire) > rank_of(other);
    if (count_of(wire) != count_of(other))
        return count_of(wire) > count_of(other);
    return is_shifted(wire) && !is_shifted(other);
}

bool tu_wires_align(const tu_wire *wires, size_t count, tu_term **terms, tu_wire *result)
{
    const tu_wire *lead = wires;
    tu_shape all = {0};
    for (size_t i = 0; i < count; i++) {
        const tu_shape shape = tu_wire_shape(&wires[i]);
        if (!tu_shape_broadcast(&all, &shape, &all))
            return false;
        lead = leads(&wires[i], lead) ? &wires[i] : lead;
    }
    for (size_t i = 0; i < count; i++) {
        terms[i] = NULL;
        if (tu_wire_is_present(&wires[i]) && !(terms[i] = aligned_term(&wires[i], lead)))
            return false;
    }
    *result = tu_wire_like(lead, NULL);
    return true;
}

static void *counted_part(const tu_wire *wire)
{
    return wire->tensor ? (void *)wire->tensor : wire->sequence;
}

tu_wire tu_wire_retain(const tu_wire *wire)
{
    tu_retain(counted_part(wire));
    return *wire;
}

void tu_wire_release(const tu_wire *wire)
{
    tu_release(counted_part(wire));
}

bool tu_wire_adopt(const tu_wire *wire)
{
    return !counted_part(wire) || tu_adopt(counted_part(wire));
}
