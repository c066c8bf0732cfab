#include "core/record.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "core/hash.h"
#include "core/sparse_fields.h"

enum { LEAST_INDEXED = 1024 };

/* What every tu_record is. Removing a field drops the index, and adding one makes it anew. */
typedef struct {
    tu_record record;
    tu_dict *places; /* Of the fields by name, if they are many; else NULL. */
} indexed;

static void drop_index(tu_record *record)
{
    tu_release(((indexed *)record)->places);
    ((indexed *)record)->places = NULL;
}

static bool index_last_field(tu_record *record)
{
    TU_SCOPE;
    indexed *self = (indexed *)record;
    const size_t first = self->places ? record->fields.count - 1 : 0;
    if (!self->places)
        self->places = tu_retain(tu_dict_new());
    for (size_t i = first; self->places && i < record->fields.count; i++) {
        const char *name = record->fields.items[i].name;
        if (!tu_dict_put(self->places, name, strlen(name), (int64_t)i))
            drop_index(record);
    }
    return self->places;
}

static void destroy(void *object)
{
    tu_record *record = object;
    for (size_t i = 0; i < record->fields.count; i++) {
        free(record->fields.items[i].name);
        tu_release(record->fields.items[i].tensor);
    }
    free(record->fields.items);
    drop_index(record);
    tu_release(record->metadata);
}

tu_record *tu_record_new(void)
{
    return tu_object_new(sizeof(indexed), destroy);
}

tu_record *tu_record_bare(tu_tensor *tensor)
{
    tu_record *record = tensor ? tu_record_new() : NULL;
    return record && tu_record_make_bare(record, tensor) ? record : NULL;
}

static bool append(tu_record *record, const char *name, tu_tensor *tensor)
{
    if (record->fields.count == TU_MAX_FIELDS)
        return tu_fail("a record has at most %d fields", TU_MAX_FIELDS);
    if (!*name)
        return tu_fail("a field's name cannot be empty");
    if (!tu_array_reserve(&record->fields, record->fields.count + 1))
        return false;
    char *copy = strdup(name);
    if (!copy)
        return tu_out_of_memory(strlen(name));
    record->fields.items[record->fields.count++] =
        (tu_field){copy, tu_hash_string(0, name), tu_retain(tensor), false};
    record->is_bare = false;
    return record->fields.count < LEAST_INDEXED || index_last_field(record);
}

/* An empty record with everything else of another. */
static tu_record *new_like(const tu_record *record)
{
    tu_record *fresh = record ? tu_record_new() : NULL;
    if (fresh) {
        fresh->from = record->from;
        fresh->metadata = tu_retain(record->metadata);
    }
    return fresh;
}

tu_record *tu_record_copy(const tu_record *record)
{
    tu_record *copy = new_like(record);
    if (!copy)
        return NULL;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (!append(copy, field->name, field->tensor))
            return NULL;
        copy->fields.items[i].is_result = field->is_result;
    }
    copy->is_bare = record->is_bare;
    return copy;
}

tu_record *tu_record_move(tu_record *record)
{
    tu_record *moved = new_like(record);
    if (!moved)
        return NULL;
    moved->fields = record->fields;
    moved->is_bare = record->is_bare;
    ((indexed *)moved)->places = tu_retain(((indexed *)record)->places);
    drop_index(record);
    memset(&record->fields, 0, sizeof record->fields);
    record->is_bare = false;
    return moved;
}

void tu_record_set_metadata(tu_record *record, tu_text *metadata)
{
    tu_text *old = record->metadata;
    record->metadata = tu_retain(metadata);
    tu_release(old);
}

tu_field *tu_record_field(const tu_record *record, const char *name)
{
    const tu_dict *places = ((const indexed *)record)->places;
    if (places) {
        const int64_t *place = tu_dict_find(places, name, strlen(name));
        return place ? &record->fields.items[*place] : NULL;
    }
    const uint64_t hash = tu_hash_string(0, name);
    for (size_t i = 0; i < record->fields.count; i++) {
        tu_field *field = &record->fields.items[i];
        if (field->name_hash == hash && strcmp(field->name, name) == 0)
            return field;
    }
    return NULL;
}

tu_tensor *tu_record_get(const tu_record *record, const char *name)
{
    const tu_field *field = tu_record_field(record, name);
    return field ? field->tensor : NULL;
}

/* For messages: the first few names. */
static const char *list_fields(const tu_record *record)
{
    const size_t most = 8;
    if (record->is_bare || record->fields.count == 0)
        return record->is_bare ? "a bare tensor" : "no fields";
    tu_text *list = tu_text_new();
    for (size_t i = 0; list && i < record->fields.count && i <= most; i++)
        tu_text_printf(list, "%s%s", i ? ", " : "",
                       i < most ? record->fields.items[i].name : "...");
    return list && !list->failed ? list->data : "others";
}

static bool fail_for_lack_of(const tu_record *record, const char *name)
{
    if (tu_has_sparse(record, name))
        return tu_refuse_sparse(name);
    return tu_fail("no field '%s'; the record has %s", name, list_fields(record));
}

tu_tensor *tu_record_need(const tu_record *record, const char *name)
{
    tu_tensor *tensor = tu_record_get(record, name);
    if (!tensor)
        fail_for_lack_of(record, name);
    return tensor;
}

bool tu_record_set(tu_record *record, const char *name, tu_tensor *tensor)
{
    if (!tensor || !name)
        return false;
    tu_field *field = tu_record_field(record, name);
    if (!field)
        return append(record, name, tensor);
    tu_tensor *old = field->tensor;
    field->tensor = tu_retain(tensor);
    return tu_adopt(old);
}

bool tu_record_set_result(tu_record *record, const char *name, tu_tensor *tensor)
{
    if (!tu_record_set(record, name, tensor))
        return false;
    tu_record_field(record, name)->is_result = true;
    return true;
}

bool tu_record_add(tu_record *record, const char *name, tu_tensor *tensor)
{
    if (!tensor || !name)
        return false;
    if (tu_record_field(record, name))
        return tu_fail("two fields are named '%s'", name);
    return append(record, name, tensor);
}

bool tu_record_remove(tu_record *record, const char *name)
{
    tu_field *field = tu_record_field(record, name);
    if (!field)
        return true;
    drop_index(record);
    const tu_field old = *field;
    const tu_field *end = record->fields.items + --record->fields.count;
    memmove(field, field + 1, (size_t)(end - field) * sizeof *field);
    record->is_bare = false;
    const bool kept_name = tu_defer(free, old.name);
    return tu_adopt(old.tensor) && kept_name;
}

bool tu_record_clear(tu_record *record)
{
    return tu_record_move(record);
}

bool tu_record_make_bare(tu_record *record, tu_tensor *tensor)
{
    if (!tensor || (record->fields.count > 0 && !tu_record_clear(record)) ||
        !tu_record_set_result(record, "x", tensor))
        return false;
    record->is_bare = true;
    return true;
}

static bool may_be_main(const tu_field *field)
{
    return field->tensor->dtype != TU_TEXT &&
           tu_choice_index("loss|epoch|subkey", field->name) < 0 &&
           strncmp(field->name, "opt/", 4) != 0;
}

/* Beside a layout, these tell of the main field's axes. */
static bool may_be_described(const tu_field *field)
{
    return may_be_main(field) && tu_choice_index("spacing|affine", field->name) < 0;
}

static bool is_result(const tu_field *field)
{
    return field->is_result;
}

/* How many fields pass the test, and the last that does. */
static size_t count_fields(const tu_record *record, bool (*test)(const tu_field *), tu_field **last)
{
    size_t count = 0;
    for (size_t i = 0; i < record->fields.count; i++) {
        if (test(&record->fields.items[i])) {
            *last = &record->fields.items[i];
            count++;
        }
    }
    return count;
}

tu_field *tu_record_main(const tu_record *record)
{
    tu_field *field = tu_record_field(record, "x");
    if (!field && tu_has_sparse(record, "x") && !tu_refuse_sparse("x"))
        return NULL;
    if (!field)
        field = tu_record_field(record, "image");
    if (field || count_fields(record, may_be_main, &field) == 1 ||
        (tu_record_get(record, "layout") && count_fields(record, may_be_described, &field) == 1))
        return field;
    const char *sparse = tu_first_sparse(record);
    if (sparse && !tu_refuse_sparse(sparse))
        return tu_fail_in_null("no main field among %s", list_fields(record));
    return tu_fail_null("no main field: the record has %s; choose one with -f NAME",
                        list_fields(record));
}

tu_tensor *tu_record_result(const tu_record *record)
{
    tu_field *field = NULL;
    const size_t results = count_fields(record, is_result, &field);
    const char *sparse = results > 1 ? tu_sparse_owner(record, field->name) : NULL;
    if (sparse && !tu_refuse_sparse(sparse))
        return NULL;
    if (results > 1)
        return tu_fail_null("there are %zu results among %s, and room for one; write .npz, or "
                            "choose one with tfield --get NAME",
                            results, list_fields(record));
    if (!field)
        field = tu_record_main(record);
    return field ? field->tensor : NULL;
}

bool tu_record_select(const tu_record *record, const tu_words *patterns, tu_words *names)
{
    bool *taken = tu_alloc(record->fields.count, sizeof *taken);
    *names = (tu_words){tu_alloc(record->fields.count, sizeof(char *)), 0};
    if (!taken || !names->items)
        return false;
    for (size_t p = 0; p < patterns->count; p++) {
        const tu_field *named = tu_record_field(record, patterns->items[p]);
        const size_t first = named ? (size_t)(named - record->fields.items) : 0;
        bool matched = false;
        for (size_t i = first; i < (named ? first + 1 : record->fields.count); i++) {
            const tu_field *field = &record->fields.items[i];
            if (!named && fnmatch(patterns->items[p], field->name, 0) != 0)
                continue;
            if (!taken[i])
                names->items[names->count++] = field->name;
            taken[i] = true;
            matched = true;
        }
        if (!matched)
            return fail_for_lack_of(record, patterns->items[p]);
    }
    return true;
}

const char *tu_record_key(const tu_record *record)
{
    const tu_tensor *key = tu_record_get(record, "key");
    return key && key->shape.rank == 0 ? tu_string_at(key, 0) : NULL;
}

size_t tu_record_size(const tu_record *record)
{
    size_t size = 0;
    for (size_t i = 0; i < record->fields.count; i++)
        size += tu_tensor_size(record->fields.items[i].tensor);
    return size;
}

bool tu_record_blame(const tu_record *record)
{
    const char *key = tu_record_key(record);
    if (key)
        tu_error_prefix("%s", key);
    else if (record->from.number > 0)
        tu_error_prefix("record %" PRId64, record->from.number);
    if (record->from.file)
        tu_error_prefix("%s", record->from.file);
    return false;
}
