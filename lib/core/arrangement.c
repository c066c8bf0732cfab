#include "core/arrangement.h"

#include <stdlib.h>

#include "core/loop.h"

tu_arrangement tu_arrangement_of(const tu_shape *shape)
{
    tu_arrangement self = {.shape = *shape};
    for (int axis = 0; axis < shape->rank; axis++) {
        self.from[axis] = axis;
        self.step[axis] = 1;
    }
    return self;
}

void tu_arrangement_narrow(tu_arrangement *self, int axis, int64_t first, int64_t count,
                           int64_t step)
{
    if (self->from[axis] != TU_NEW_AXIS && count > 0)
        self->start[self->from[axis]] += first * self->step[axis];
    /* A step that is never taken may be too long to multiply by. */
    self->step[axis] *= llabs(step) > INT32_MAX && count <= 1 ? 1 : step;
    self->shape.dim[axis] = count;
}

bool tu_arrangement_insert(tu_arrangement *self, int axis)
{
    if (!tu_shape_insert(&self->shape, axis, 1))
        return false;
    for (int at = self->shape.rank - 1; at > axis; at--) {
        self->from[at] = self->from[at - 1];
        self->step[at] = self->step[at - 1];
    }
    self->from[axis] = TU_NEW_AXIS;
    self->step[axis] = 1;
    return true;
}

void tu_arrangement_remove(tu_arrangement *self, int axis)
{
    tu_shape_remove(&self->shape, axis);
    for (int at = axis; at < self->shape.rank; at++) {
        self->from[at] = self->from[at + 1];
        self->step[at] = self->step[at + 1];
    }
}

void tu_arrangement_permute(tu_arrangement *self, const int *order)
{
    const tu_arrangement old = *self;
    for (int axis = 0; axis < old.shape.rank; axis++) {
        self->shape.dim[axis] = old.shape.dim[order[axis]];
        self->from[axis] = old.from[order[axis]];
        self->step[axis] = old.step[order[axis]];
    }
}

bool tu_arrangement_is_in_order(const tu_arrangement *self)
{
    int last = TU_NEW_AXIS;
    for (int axis = 0; axis < self->shape.rank; axis++) {
        if (self->shape.dim[axis] <= 1)
            continue;
        if (self->from[axis] < last || self->step[axis] < 0)
            return false;
        last = self->from[axis];
    }
    return true;
}

typedef struct {
    tu_object object;
    tu_tensor *source;
    tu_arrangement arrangement;
} arranged;

static void destroy(void *object)
{
    tu_release(((arranged *)object)->source);
}

static tu_arrangement narrowed(tu_arrangement self, const tu_section *section)
{
    for (int axis = 0; axis < section->rank; axis++)
        tu_arrangement_narrow(&self, axis, section->along[axis].begin,
                              tu_range_length(section->along[axis]), 1);
    return self;
}

/* The least section of the source that has all of its elements. */
static tu_section hull_of(const tu_arrangement *self, int rank)
{
    tu_section hull = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        hull.along[axis] = (tu_range){self->start[axis], self->start[axis] + 1};
    for (int axis = 0; axis < self->shape.rank; axis++) {
        if (self->from[axis] == TU_NEW_AXIS)
            continue;
        const int64_t reach = (self->shape.dim[axis] - 1) * self->step[axis];
        tu_range *range = &hull.along[self->from[axis]];
        *(reach < 0 ? &range->begin : &range->end) += reach;
    }
    return hull;
}

static bool copy_from_hull(const arranged *self, const tu_section *part, tu_tensor *result,
                           const tu_section *held)
{
    TU_SCOPE;
    const tu_arrangement own = narrowed(self->arrangement, part);
    const tu_section hull = hull_of(&own, self->source->shape.rank);
    const tu_tensor *elements = tu_read_section(self->source, &hull);
    if (!elements)
        return false;
    int64_t old_strides[TU_MAX_RANK];
    int64_t from_strides[TU_MAX_RANK];
    int64_t to_strides[TU_MAX_RANK];
    tu_tensor_strides(elements, old_strides);
    tu_tensor_strides(result, to_strides);
    char *from = elements->data;
    char *to = result->data;
    for (int axis = 0; axis < hull.rank; axis++)
        from += (own.start[axis] - hull.along[axis].begin) * old_strides[axis];
    for (int axis = 0; axis < part->rank; axis++) {
        from_strides[axis] =
            own.shape.dim[axis] == 1 ? 0 : own.step[axis] * old_strides[own.from[axis]];
        to += (part->along[axis].begin - held->along[axis].begin) * to_strides[axis];
    }
    tu_loop loop = {.shape = own.shape};
    tu_loop_add_strided(&loop, to, to_strides);
    tu_loop_add_strided(&loop, from, from_strides);
    tu_loop_copy(&loop, result->item_size);
    return true;
}

/* Steps make a hull larger than the part, which is then halved along the source's slowest axis. */
static bool copy_part(const arranged *self, const tu_section *part, tu_tensor *result,
                      const tu_section *held)
{
    const tu_arrangement own = narrowed(self->arrangement, part);
    const tu_section hull = hull_of(&own, self->source->shape.rank);
    if (tu_section_count(&hull) * (int64_t)result->item_size <= TU_LEAST_CUT)
        return copy_from_hull(self, part, result, held);
    int slowest = -1;
    for (int axis = 0; axis < part->rank; axis++) {
        if (own.shape.dim[axis] > 1 && (slowest < 0 || own.from[axis] < own.from[slowest]))
            slowest = axis;
    }
    tu_section halves[2] = {*part, *part};
    halves[0].along[slowest].end = halves[1].along[slowest].begin += own.shape.dim[slowest] / 2;
    return copy_part(self, &halves[0], result, held) && copy_part(self, &halves[1], result, held);
}

static tu_tensor *read_arranged(void *state, const tu_section *section)
{
    const arranged *self = state;
    const tu_arrangement own = narrowed(self->arrangement, section);
    const tu_section hull = hull_of(&own, self->source->shape.rank);
    if (tu_arrangement_is_in_order(&own) && tu_section_count(&hull) == tu_section_count(section))
        return tu_read_section(self->source, &hull);
    tu_tensor *result = tu_tensor_like(self->source, &own.shape);
    return result && copy_part(self, section, result, section) ? result : NULL;
}

tu_tensor *tu_stored_arranged(tu_tensor *tensor, const tu_arrangement *arrangement)
{
    tensor = tu_unresident(tu_arrangement_is_in_order(arrangement) ? tensor : tu_seekable(tensor));
    arranged *self = tensor ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->source = tu_retain(tensor);
    self->arrangement = *arrangement;
    return tu_stored_new(tensor->dtype, &arrangement->shape, read_arranged, self,
                         tu_is_read_once(tensor));
}

tu_tensor *tu_stored_permuted(tu_tensor *tensor, const int *order)
{
    if (!tensor)
        return NULL;
    tu_arrangement arrangement = tu_arrangement_of(&tensor->shape);
    tu_arrangement_permute(&arrangement, order);
    return tu_stored_arranged(tensor, &arrangement);
}

/* The longest section that begins with the wanted elements and has no others. */
static tu_tensor *read_run(void *state, tu_range wanted, int64_t *first)
{
    const tu_tensor *source = state;
    const tu_shape *shape = &source->shape;
    tu_section section = tu_section_all(shape);
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t row = tu_shape_product(shape, axis + 1, shape->rank);
        const int64_t position = wanted.begin / row % shape->dim[axis];
        const int64_t rows = wanted.begin % row == 0 ? tu_range_length(wanted) / row : 0;
        section.along[axis] =
            (tu_range){position, tu_min(position + tu_max(rows, 1), shape->dim[axis])};
        if (rows > 0)
            break;
    }
    *first = wanted.begin;
    return tu_read_section(source, &section);
}

tu_tensor *tu_stored_reshaped(tu_tensor *tensor, const tu_shape *shape)
{
    return tensor ? tu_stored_from_runs(tensor->dtype, shape, read_run, tu_unresident(tensor),
                                        tu_is_read_once(tensor))
                  : NULL;
}

tu_tensor *tu_as_stored(tu_tensor *tensor)
{
    if (!tensor || tu_is_deferred(tensor) || tensor->origin || tensor->dtype == TU_TEXT ||
        tu_tensor_size(tensor) <= TU_MOST_HELD)
        return tensor;
    return tu_stored_in_buffer(tensor->buffer, tensor->data, tensor->dtype, &tensor->shape);
}
