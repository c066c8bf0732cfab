/* What slices, transposes and axes of length 1 make of a tensor's axes. */
#ifndef TU_CORE_ARRANGEMENT_H
#define TU_CORE_ARRANGEMENT_H

#include "core/stored.h"

enum { TU_NEW_AXIS = -1 };

/* An old axis that no new one comes from is gone, and stands at its start. */
typedef struct {
    tu_shape shape;
    int from[TU_MAX_RANK];      /* For each new axis: the old one, or TU_NEW_AXIS. */
    int64_t step[TU_MAX_RANK];  /* For each new axis; it may be negative. */
    int64_t start[TU_MAX_RANK]; /* For each old axis. */
} tu_arrangement;

/* One that changes nothing, to start from. */
tu_arrangement tu_arrangement_of(const tu_shape *shape);

/* Keeps `count` positions of an axis, `step` apart. They must exist. */
void tu_arrangement_narrow(tu_arrangement *self, int axis, int64_t first, int64_t count,
                           int64_t step);

/* Adds an axis of length 1, and removes one at its first position. */
bool tu_arrangement_insert(tu_arrangement *self, int axis);
void tu_arrangement_remove(tu_arrangement *self, int axis);

/* Axis i comes to be what axis order[i] was. */
void tu_arrangement_permute(tu_arrangement *self, const int *order);

/* Whether the elements that it keeps stay in their order. */
bool tu_arrangement_is_in_order(const tu_arrangement *self);

/* A stored tensor that reads only the elements that it needs of another. Gives NULL for NULL. */
tu_tensor *tu_stored_arranged(tu_tensor *tensor, const tu_arrangement *arrangement);

/* The same for a transpose. */
tu_tensor *tu_stored_permuted(tu_tensor *tensor, const int *order);

/* A stored tensor with the same elements in another shape. */
tu_tensor *tu_stored_reshaped(tu_tensor *tensor, const tu_shape *shape);

/* A stored tensor for one that is huge and plain; else the tensor. */
tu_tensor *tu_as_stored(tu_tensor *tensor);

#endif
