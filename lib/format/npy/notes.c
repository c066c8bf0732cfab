/* After the magic come pairs of strings, each ended by a zero: a field's name and its source; HOME
 * or MODEL and the record's; or "" and the portion's name, "sieves N", "skipped N",
 * "moved N" if the last field belongs so many places earlier, or the metadata, a JSON object. */
#include "format/npy/notes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "core/intern.h"
#include "format/metadata.h"
#include "format/npy/header.h"
#include "io/unicode.h"

#define MAGIC "\x93NOTES"
#define HOME "(home)"
#define MODEL "(model)"
#define SIEVES "sieves "
#define SKIPPED "skipped "
#define MOVED "moved "

static const char *const portions[] = {"", "whole", "shard", "rest"};

static void add_note(tu_text *notes, const char *name, tu_bytes value)
{
    if (notes->length == 0)
        tu_text_add(notes, MAGIC, sizeof MAGIC);
    tu_text_add(notes, name, strlen(name) + 1);
    tu_text_add(notes, value.data, value.size);
    tu_text_add(notes, "", 1);
}

static void add_count(tu_text *notes, const char *label, int64_t count)
{
    if (count == 0)
        return;
    char text[32];
    snprintf(text, sizeof text, "%s%" PRId64, label, count);
    add_note(notes, "", tu_string_bytes(text));
}

const tu_text *tu_npy_notes(const tu_record *record, size_t moved)
{
    tu_text *notes = tu_text_new();
    if (!notes)
        return NULL;
    if (record->from.portion != TU_UNKNOWN_PORTION)
        add_note(notes, "", tu_string_bytes(portions[record->from.portion]));
    add_count(notes, SIEVES, record->from.sieves);
    add_count(notes, SKIPPED, record->from.skipped);
    add_count(notes, MOVED, (int64_t)moved);
    if (record->metadata)
        add_note(notes, "", tu_string_bytes(record->metadata->data));
    if (record->from.home)
        add_note(notes, HOME, tu_string_bytes(record->from.home));
    if (record->from.model)
        add_note(notes, MODEL, tu_string_bytes(record->from.model));
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (field->tensor->source)
            add_note(notes, field->name, tu_text_at(field->tensor->source, 0));
    }
    while (!notes->failed && notes->length % TU_NPY_FIELD_ALIGNMENT != 0)
        tu_text_add(notes, "", 1);
    return notes;
}

static bool move_back(tu_record *record, size_t places)
{
    const size_t count = record->fields.count;
    const tu_record *old = places < count ? tu_record_move(record) : NULL;
    for (size_t i = 0; old && i < count; i++) {
        const size_t place = count - 1 - places;
        const tu_field *field = &old->fields.items[i == place ? count - 1 : i - (i > place)];
        if (!tu_record_add(record, field->name, field->tensor))
            return false;
    }
    return old || places >= count;
}

static bool read_note(tu_record *record, const char *name, const char *value)
{
    if (strcmp(name, HOME) == 0) {
        record->from.home = tu_intern(value);
        return record->from.home;
    }
    if (strcmp(name, MODEL) == 0) {
        record->from.model = tu_intern(value);
        return record->from.model;
    }
    if (!*name && *value == '{')
        return tu_metadata_parse(record, tu_string_bytes(value));
    if (!*name && strncmp(value, MOVED, strlen(MOVED)) == 0)
        return move_back(record, strtoul(value + strlen(MOVED), NULL, 10));
    for (size_t i = 1; !*name && i < TU_COUNT(portions); i++) {
        if (strcmp(value, portions[i]) == 0)
            record->from.portion = (tu_portion)i;
    }
    if (!*name && strncmp(value, SIEVES, strlen(SIEVES)) == 0)
        record->from.sieves = (uint32_t)strtoul(value + strlen(SIEVES), NULL, 10);
    if (!*name && strncmp(value, SKIPPED, strlen(SKIPPED)) == 0)
        record->from.skipped =
            tu_min(tu_max(strtoll(value + strlen(SKIPPED), NULL, 10), 0), INT64_MAX / 4);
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
