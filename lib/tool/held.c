#include "tool/held.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "op/batch_stored.h"

/* The kernel maps a page's neighbours with it: mostly the first of these, at most the second. */
enum { USUAL_FAULT = 64 << 10, LARGEST_FAULT = 2 << 20, HEAVIEST_TRAIL = 32 << 20 };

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

int64_t tu_most_open_files(void)
{
    enum { FILES_FOR_EACH = 4, MOST = 256 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur / FILES_FOR_EACH > MOST)
        return MOST;
    return (int64_t)limit.rlim_cur / FILES_FOR_EACH;
}

bool tu_make_lasting(tu_record *record, int64_t *open_files)
{
    TU_SCOPE;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        tu_tensor *tensor = field->tensor;
        if (!tu_is_stored(tensor))
            continue;
        if (!tu_is_at_rest(tensor))
            tensor = tu_settled(tensor);
        else if (open_files && !tu_is_read_once(tensor) && ++*open_files > tu_most_open_files())
            tensor = tu_read_ahead(tensor);
        if (!tu_record_set(record, field->name, tu_seekable(tensor)))
            return false;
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

void tu_trail_clear(void *data)
{
    tu_trail *trail = data;
    if (trail->buffer) {
        const int64_t begin = tu_max(trail->span.begin - LARGEST_FAULT, 0);
        const int64_t end = tu_min(trail->span.end + LARGEST_FAULT, (int64_t)trail->buffer->size);
        tu_buffer_evict(trail->buffer, trail->buffer->data + begin, (size_t)(end - begin));
    }
    tu_release(trail->buffer);
    *trail = (tu_trail){0};
}

void tu_trail_add(tu_trail *trail, const tu_record *used)
{
    if (trail->weight > HEAVIEST_TRAIL)
        tu_trail_clear(trail);
    for (size_t i = 0; i < used->fields.count; i++) {
        const tu_tensor *tensor = used->fields.items[i].tensor;
        if (!tensor->buffer->is_mapped)
            continue;
        const int64_t begin = (const unsigned char *)tensor->data - tensor->buffer->data;
        const int64_t size = (int64_t)tu_tensor_size(tensor);
        if (!trail->buffer)
            *trail = (tu_trail){tu_retain(tensor->buffer), {begin, begin}};
        if (trail->buffer == tensor->buffer)
            trail->span =
                (tu_range){tu_min(trail->span.begin, begin), tu_max(trail->span.end, begin + size)};
        trail->weight += size;
    }
    trail->weight += trail->buffer ? USUAL_FAULT : 0;
}
