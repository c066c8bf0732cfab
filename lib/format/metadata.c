#include "format/metadata.h"

#include <string.h>

#include "core/hash.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

typedef struct {
    TU_ARRAY(const tu_text *) texts; /* Each "NAME":"VALUE". */
    tu_dict *places;
} members;

static bool put_member(members *all, tu_text *name, tu_bytes value)
{
    const int64_t *place = tu_dict_find(all->places, name->data, name->length);
    if (place)
        all->texts.items[*place] = name;
    else if (!tu_dict_put(all->places, name->data, name->length, (int64_t)all->texts.count) ||
             !tu_array_push(&all->texts, name))
        return false;
    tu_text_add(name, ":", 1);
    tu_json_add_string(name, value);
    return tu_text_string(name);
}

static bool read_members(members *all, tu_json *json)
{
    if (json->kind != TU_JSON_OBJECT)
        return tu_json_skip(json);
    while (tu_json_next(json)) {
        if (json->kind != TU_JSON_NAME)
            return true;
        tu_text *name = tu_text_new();
        if (!name)
            return false;
        tu_json_add_string(name, json->text);
        if (!tu_text_string(name) || !tu_json_next(json) || !tu_json_skip(json) ||
            (json->kind == TU_JSON_STRING && !put_member(all, name, json->text)))
            return false;
    }
    return false;
}

static tu_json *at_first_token(tu_bytes text)
{
    tu_json *json = tu_json_over(text);
    return json && tu_json_next(json) ? json : NULL;
}

static bool set_members(tu_record *record, const members *all)
{
    tu_text *object = tu_text_new();
    if (!object)
        return false;
    tu_text_add(object, "{", 1);
    for (size_t i = 0; i < all->texts.count; i++)
        tu_text_printf(object, "%s%s", i ? "," : "", all->texts.items[i]->data);
    tu_text_add(object, "}", 1);
    if (!tu_text_string(object))
        return false;
    const bool says_nothing =
        all->texts.count == 0 || strcmp(object->data, TU_DEFAULT_METADATA) == 0;
    tu_record_set_metadata(record, says_nothing ? NULL : object);
    return true;
}

bool tu_metadata_read(tu_record *record, tu_json *json)
{
    TU_SCOPE;
    members *all = tu_alloc(1, sizeof *all);
    if (!all || !tu_array_scoped(&all->texts) || !(all->places = tu_dict_new()))
        return false;
    if (record->metadata) {
        tu_json *own = at_first_token(tu_string_bytes(record->metadata->data));
        if (!own || !read_members(all, own))
            return false;
    }
    return read_members(all, json) && set_members(record, all);
}

bool tu_metadata_parse(tu_record *record, tu_bytes text)
{
    TU_SCOPE;
    tu_json *json = at_first_token(text);
    return (json && tu_metadata_read(record, json)) || tu_fail_in("its metadata");
}

bool tu_metadata_merge(tu_record *record, const tu_record *other)
{
    return !other->metadata || tu_metadata_parse(record, tu_string_bytes(other->metadata->data));
}
