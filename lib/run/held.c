#include "run/held.h"

#include <stdlib.h>

static bool let_go_of_large_buffers(tu_record *record)
{
    const size_t worth_keeping = 2 * tu_record_size(record) + 1024;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const tu_buffer *buffer = field->tensor->buffer;
        if (!buffer->is_mapped && buffer->size > worth_keeping &&
            !tu_record_set(record, field->name, tu_tensor_copy(field->tensor)))
            return false;
    }
    return true;
}

bool tu_held_add(tu_held *held, tu_record *record, int64_t most)
{
    tu_record *moved = tu_record_move(record);
    if (!moved || !let_go_of_large_buffers(moved))
        return false;
    if (tu_held_count(held) < most)
        return tu_array_push(&held->records, tu_retain(moved));
    if (most > 0) {
        tu_release(held->records.items[held->oldest]);
        held->records.items[held->oldest] = tu_retain(moved);
        held->oldest = (held->oldest + 1) % held->records.count;
    }
    return true;
}

tu_record *tu_held_take(tu_held *held, int64_t index)
{
    tu_record *record = held->records.items[index];
    held->records.items[index] = held->records.items[--held->records.count];
    return tu_adopt(record);
}

void tu_held_clear(void *list)
{
    tu_held *held = list;
    for (size_t i = 0; i < held->records.count; i++)
        tu_release(held->records.items[i]);
    free(held->records.items);
    *held = (tu_held){0};
}
