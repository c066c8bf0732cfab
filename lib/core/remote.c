#include "core/remote.h"

bool tu_record_is_remote(const tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        if (tu_is_remote(record->fields.items[i].tensor))
            return true;
    }
    return false;
}

tu_tensor *tu_fetch(tu_tensor *tensor)
{
    if (!tu_is_remote(tensor))
        return tensor;
    tu_buffer *copy = tensor->buffer->remote->fetch(tensor->buffer);
    if (!copy)
        return NULL;
    const ptrdiff_t offset = (const unsigned char *)tensor->data - tensor->buffer->data;
    tu_tensor *fetched =
        tu_tensor_over(copy, copy->data + offset, tensor->dtype, tensor->item_size, &tensor->shape);
    if (fetched)
        fetched->origin = tu_retain(tensor->origin);
    return fetched;
}

bool tu_prefetch(const tu_tensor *tensor)
{
    return !tu_is_remote(tensor) || tensor->buffer->remote->prefetch(tensor->buffer);
}

bool tu_record_fetch(tu_record *record)
{
    TU_SCOPE;
    for (size_t i = 0; i < record->fields.count; i++) {
        tu_field *field = &record->fields.items[i];
        if (!tu_is_remote(field->tensor))
            continue;
        tu_tensor *fetched = tu_retain(tu_fetch(field->tensor));
        if (!fetched)
            return false;
        tu_release(field->tensor);
        field->tensor = fetched;
    }
    return true;
}

bool tu_record_prefetch(const tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        if (!tu_prefetch(record->fields.items[i].tensor))
            return false;
    }
    return true;
}
