#include "op/batch_stored.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAPPED_AT_ONCE = 2 << 20, /* What one fault may bring in around its page. */
    MOST_READERS = 4,         /* Stored parts that may all keep what they have last read. */
};

typedef struct {
    tu_tensor *tensor;
    int64_t end; /* Along the axis, in the result. */
} part;

typedef struct {
    tu_object object;
    tu_tensor model; /* The result's type. */
    int axis;
    bool stacks;
    bool lets_go; /* Of the parts that it has passed. */
    int64_t passed;
    TU_ARRAY(part) parts;
} joined;

bool tu_is_at_rest(const tu_tensor *tensor)
{
    return tensor->dtype != TU_TEXT && tu_tensor_size(tensor) >= TU_LEAST_CUT &&
           (tensor->buffer->is_mapped || tu_is_stored(tensor));
}

static void destroy(void *object)
{
    const joined *self = object;
    for (size_t i = 0; i < self->parts.count; i++)
        tu_release(self->parts.items[i].tensor);
    free(self->parts.items);
}

static int64_t part_at(const joined *self, int64_t position)
{
    int64_t first = 0;
    for (int64_t last = (int64_t)self->parts.count - 1; first < last;) {
        const int64_t middle = first + (last - first) / 2;
        if (self->parts.items[middle].end > position)
            last = middle;
        else
            first = middle + 1;
    }
    return first;
}

static void evict(const tu_tensor *tensor, const tu_section *section)
{
    const tu_buffer *buffer = tensor->buffer;
    const tu_range span = tu_section_span(section, &tensor->shape);
    const int64_t offset = (const unsigned char *)tensor->data - buffer->data;
    const int64_t size = (int64_t)tensor->item_size;
    const int64_t begin = tu_max(offset + span.begin * size - MAPPED_AT_ONCE, 0);
    const int64_t end = tu_min(offset + span.end * size + MAPPED_AT_ONCE, (int64_t)buffer->size);
    tu_buffer_evict(buffer, buffer->data + begin, (size_t)(end - begin));
}

/* What a section has of one part: in the result's positions, and in the part's own. */
static tu_section share_of(const joined *self, int64_t index, const tu_section *wanted,
                           tu_section *own)
{
    const int64_t begin = index > 0 ? self->parts.items[index - 1].end : 0;
    tu_section share = *wanted;
    tu_range *along = &share.along[self->axis];
    *along =
        (tu_range){tu_max(along->begin, begin), tu_min(along->end, self->parts.items[index].end)};
    *own = share;
    own->along[self->axis] = (tu_range){along->begin - begin, along->end - begin};
    if (self->stacks)
        memmove(own->along, own->along + 1, (size_t)--own->rank * sizeof *own->along);
    return share;
}

static bool copy_share(const joined *self, int64_t index, const tu_section *wanted, tu_tensor *to)
{
    TU_SCOPE;
    tu_tensor *tensor = self->parts.items[index].tensor;
    tu_section own;
    const tu_section share = share_of(self, index, wanted, &own);
    if (tu_section_count(&share) == 0)
        return true;
    const tu_tensor *elements = tu_read_section(tu_unresident(tensor), &own);
    if (!elements)
        return false;
    tu_section_copy(to->data, wanted, elements->data, &share, to->item_size);
    if (tensor->buffer->is_mapped)
        evict(tensor, &own);
    return true;
}

static tu_tensor *read_joined(void *state, const tu_section *wanted)
{
    joined *self = state;
    const int64_t first = part_at(self, wanted->along[self->axis].begin);
    const int64_t last = part_at(self, wanted->along[self->axis].end - 1);
    for (; self->lets_go && self->passed < first; self->passed++) {
        tu_release(self->parts.items[self->passed].tensor);
        self->parts.items[self->passed].tensor = NULL;
    }
    if (first == last && tu_is_stored(self->parts.items[first].tensor)) {
        tu_section own;
        share_of(self, first, wanted, &own);
        return tu_read_section(self->parts.items[first].tensor, &own);
    }
    const tu_shape shape = tu_section_shape(wanted);
    tu_tensor *result = tu_tensor_like(&self->model, &shape);
    for (int64_t index = first; result && index <= last; index++) {
        if (!copy_share(self, index, wanted, result))
            return NULL;
    }
    return result;
}

tu_tensor *tu_join_on_demand(tu_tensor *const *parts, int64_t count, int axis, bool stacks)
{
    joined *self = tu_object_new(sizeof *self, destroy);
    tu_shape shape = parts[0]->shape;
    if (!self || !tu_array_reserve(&self->parts, (size_t)count) ||
        (stacks && !tu_shape_insert(&shape, 0, 1)))
        return NULL;
    self->model = (tu_tensor){.dtype = parts[0]->dtype, .item_size = parts[0]->item_size};
    self->axis = axis;
    self->stacks = stacks;
    shape.dim[axis] = 0;
    int64_t readers = 0;
    for (int64_t i = 0; i < count; i++) {
        if (__builtin_add_overflow(shape.dim[axis], stacks ? 1 : parts[i]->shape.dim[axis],
                                   &shape.dim[axis]))
            return tu_fail_null("the joined axis is too long");
        self->parts.items[self->parts.count++] = (part){tu_retain(parts[i]), shape.dim[axis]};
        readers += tu_is_stored(parts[i]) && tu_is_at_rest(parts[i]);
    }
    self->lets_go = readers > MOST_READERS && tu_shape_product(&shape, 0, axis) == 1;
    tu_tensor *result = tu_stored_new(self->model.dtype, &shape, read_joined, self, self->lets_go);
    return result && tu_tensor_size(result) < TU_LEAST_CUT ? tu_settled(result) : result;
}
