#include "core/unaligned.h"

typedef struct {
    tu_buffer buffer; /* Over the same bytes. */
    tu_buffer *holder;
} unaligned_buffer;

static void destroy(void *object)
{
    tu_release(((unaligned_buffer *)object)->holder);
}

static tu_tensor *settle(const tu_tensor *tensor)
{
    return tu_tensor_from(tensor->dtype, &tensor->shape, tensor->data);
}

static const tu_deferral unaligned = {NULL, settle};

tu_tensor *tu_tensor_in_place(tu_buffer *buffer, const void *data, tu_dtype dtype,
                              const tu_shape *shape)
{
    if ((uintptr_t)data % tu_dtype_size(dtype) == 0)
        return tu_tensor_over(buffer, data, dtype, tu_dtype_size(dtype), shape);
    unaligned_buffer *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->buffer.data = buffer->data;
    self->buffer.size = buffer->size;
    self->buffer.is_mapped = buffer->is_mapped;
    self->buffer.deferral = &unaligned;
    self->holder = tu_retain(buffer);
    return tu_tensor_over(&self->buffer, data, dtype, tu_dtype_size(dtype), shape);
}

bool tu_is_unaligned(const tu_tensor *tensor)
{
    return tensor->buffer->deferral == &unaligned;
}
