/* What a wire of a graph carries from one node to the next.
 *
 * A tensor may lie in memory with its axes in another order than the model sees. So a transpose
 * costs nothing, convolutions keep their channels last, and elements move only for a node that
 * needs them in another order. Functions here record on the tape, and axes are the model's unless
 * they are called stored. */
#ifndef TU_GRAPH_WIRE_H
#define TU_GRAPH_WIRE_H

#include "core/array.h"
#include "op/array/term.h"

/* A counted object that retains its tensors. It is not changed once a wire carries it. */
typedef struct {
    tu_object object;
    TU_ARRAY(tu_tensor *) tensors;
} tu_sequence;

tu_sequence *tu_sequence_new(void);

/* A NULL tensor fails with the earlier error. */
bool tu_sequence_append(tu_sequence *sequence, tu_tensor *tensor);

/* At most one of the pointers is set. With none, it is absent: an input that was left out, an
 * empty optional, or the result of a function that has failed. Those below accept such a one. */
typedef struct {
    tu_tensor *tensor;
    tu_term *term; /* Not computed yet. Only operators that fuse meet one. */
    tu_sequence *sequence;
    int8_t shift[TU_MAX_RANK]; /* Axis i is the stored axis i + shift[i]. */
    int narrow_type;           /* ONNX's number for a type that the tensor's stands in for, or 0. */
} tu_wire;

static inline tu_wire tu_wire_of(tu_tensor *tensor)
{
    return (tu_wire){.tensor = tensor};
}

static inline bool tu_wire_is_tensor(const tu_wire *wire)
{
    return wire->tensor || wire->term;
}

static inline bool tu_wire_is_present(const tu_wire *wire)
{
    return tu_wire_is_tensor(wire) || wire->sequence;
}

/* These two are for a tensor. */
tu_shape tu_wire_shape(const tu_wire *wire);
tu_dtype tu_wire_dtype(const tu_wire *wire);

/* The tensor with the model's axis order[i] as its axis i; in the model's order; and with axis 1
 * last. Each costs nothing if it lies so. */
tu_tensor *tu_wire_in_order(const tu_wire *wire, const int *order);
tu_tensor *tu_wire_plain(const tu_wire *wire);
tu_tensor *tu_wire_channels_last(const tu_wire *wire);

/* A wire on which the tensor's last axis is axis 1. */
tu_wire tu_wire_from_channels_last(tu_tensor *tensor);

/* To work on a tensor as it lies: take it, translate the axes, and hand on a result of the same
 * rank that lies alike. A set of axes has bit i for axis i. */
tu_tensor *tu_wire_stored(const tu_wire *wire);
unsigned tu_wire_stored_axes(const tu_wire *wire, unsigned axes);
tu_wire tu_wire_like(const tu_wire *model, tu_tensor *stored);

static inline int tu_wire_stored_axis(const tu_wire *wire, int axis)
{
    return axis + wire->shift[axis];
}

/* Another tensor of the same rank, made to lie as the model does. */
tu_tensor *tu_wire_stored_like(const tu_wire *wire, const tu_wire *model);

/* Axis i of the result is axis order[i], of a permutation. Nothing moves. */
tu_wire tu_wire_transposed(const tu_wire *wire, const int *order);

/* Elements move only if they must. Fails unless the shape has as many. */
tu_wire tu_wire_reshaped(const tu_wire *wire, const tu_shape *shape);

/* Makes terms of tensors that broadcast together, all lying as the largest does; NULL of absent
 * ones. `result` is set to lie so too, and awaits the term that is made of them. */
bool tu_wires_align(const tu_wire *wires, size_t count, tu_term **terms, tu_wire *result);

/* As tu_retain, tu_release and tu_adopt, for what a wire carries; a term is not counted. */
tu_wire tu_wire_retain(const tu_wire *wire);
void tu_wire_release(const tu_wire *wire);
bool tu_wire_adopt(const tu_wire *wire);

#endif
