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

bool tu_fetch_held(tu_tensor **held)
{
    if (!tu_is_remote(*held))
        return true;
    TU_SCOPE;
    tu_tensor *fetched = tu_retain(tu_fetch(*held));
    if (!fetched)
        return false;
    tu_release(*held);
    *held = fetched;
    return true;
}

bool tu_prefetch(const tu_tensor *tensor)
{
    return !tu_is_remote(tensor) || tensor->buffer->remote->prefetch(tensor->buffer);
}

bool tu_record_fetch(tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        if (!tu_fetch_held(&record->fields.items[i].tensor))
            return false;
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
