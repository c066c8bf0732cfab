/* After the magic come pairs of strings, each ended by a zero: "" and the portion's name, or a
 * field's name and its source. */
#include "format/npy_notes.h"

#include <string.h>

#include "core/element.h"

#define MAGIC "\x93NOTES"

static const char *const portions[] = {"", "whole", "shard", "rest"};

static void add_note(tu_text *notes, const char *name, tu_bytes value)
{
    if (notes->length == 0)
        tu_text_add(notes, MAGIC, sizeof MAGIC);
    tu_text_add(notes, name, strlen(name) + 1);
    tu_text_add(notes, value.data, value.size);
    tu_text_add(notes, "", 1);
}

const tu_text *tu_npy_notes(const tu_record *record, size_t alignment)
{
    tu_text *notes = tu_text_new();
    if (!notes)
        return NULL;
    const char *portion = portions[record->from.portion];
    if (*portion)
        add_note(notes, "", (tu_bytes){(const unsigned char *)portion, strlen(portion)});
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (field->tensor->source)
            add_note(notes, field->name, tu_text_at(field->tensor->source, 0));
    }
    while (!notes->failed && notes->length % alignment != 0)
        tu_text_add(notes, "", 1);
    return notes;
}

static bool read_note(tu_record *record, const char *name, const char *value)
{
    for (size_t i = 1; !*name && i < TU_COUNT(portions); i++) {
        if (strcmp(value, portions[i]) == 0)
            record->from.portion = (tu_portion)i;
    }
    tu_tensor *tensor = *name ? tu_record_get(record, name) : NULL;
    if (!tensor || tensor->source)
        return true;
    tensor->source = tu_retain(tu_tensor_string(value));
    return tensor->source;
}

bool tu_npy_read_notes(tu_bytes padding, tu_record *record)
{
    if (padding.size <= sizeof MAGIC || padding.data[padding.size - 1] != 0)
        return true;
    const char *const end = (const char *)padding.data + padding.size;
    const char *at = memmem(padding.data, padding.size, MAGIC, sizeof MAGIC);
    for (at = at ? at + sizeof MAGIC : end; at + strnlen(at, (size_t)(end - at)) < end - 1;) {
        const char *value = at + strlen(at) + 1;
        if (!read_note(record, at, value))
            return false;
        at = value + strlen(value) + 1;
    }
    return true;
}
