#include "tool/model_note.h"

#include <string.h>

#include "core/intern.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

/* A classifier has names too, often a thousand, and they would burden every record. */
static bool may_detect(const tu_onnx_file *file)
{
    for (size_t i = 0; i < file->metadata.count; i++) {
        const tu_onnx_property *property = &file->metadata.items[i];
        if (strcmp(property->key, "task") == 0)
            return tu_choice_index("detect|segment|pose|obb", property->value) >= 0;
    }
    return true;
}

bool tu_make_model_note(const tu_onnx_file *file, const tu_words *fields, bool has_new_head,
                        const char **note)
{
    TU_SCOPE;
    tu_text *json = tu_text_new();
    if (!json)
        return false;
    tu_text_printf(json, "{\"outputs\":[");
    for (size_t i = 0; i < fields->count; i++) {
        tu_text_add(json, ",", i > 0);
        tu_json_add_string(json, tu_string_bytes(fields->items[i]));
    }
    tu_text_add(json, "]", 1);
    bool says_something = fields->count > 1;
    const size_t count = may_detect(file) ? file->metadata.count : 0;
    for (const tu_onnx_property *at = file->metadata.items; at < file->metadata.items + count;
         at++) {
        if (tu_choice_index("task|head|end2end", at->key) < 0 &&
            (has_new_head || tu_choice_index(TU_HEAD_METADATA, at->key) < 0))
            continue;
        tu_tree_print_name(json, at->key);
        tu_json_add_string(json, tu_string_bytes(at->value));
        says_something = true;
    }
    tu_text_add(json, "}", 1);
    *note = says_something ? tu_intern(tu_text_string(json)) : NULL;
    return *note || !says_something;
}

bool tu_read_model_note(const tu_record *record, const tu_tree **note)
{
    const char *text = record->from.model;
    *note = text ? tu_tree_from_json(tu_string_bytes(text)) : NULL;
    return *note || !text || tu_fail_in("the note on its model");
}

/* Python's literals are YAML, once their strings have double quotes. */
static const char *as_yaml(const char *literal)
{
    tu_text *yaml = tu_text_new();
    char quote = 0;
    for (const char *at = literal; yaml && *at; at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
            tu_text_add(yaml, "\"", 1);
        } else if (quote && *at == '\\' && at[1]) {
            at++;
            tu_text_printf(yaml, "%s%c", *at == '\'' ? "" : "\\", *at);
        } else if (!quote && (*at == '(' || *at == ')')) {
            tu_text_add(yaml, *at == '(' ? "[" : "]", 1);
        } else {
            tu_text_add(yaml, "\\", *at == '"');
            tu_text_add(yaml, at, 1);
            tu_text_add(yaml, " ", !quote && *at == ':');
        }
    }
    return yaml ? tu_text_string(yaml) : NULL;
}

bool tu_model_note_literal(const tu_tree *note, const char *name, const tu_tree **value)
{
    const char *literal = tu_tree_text(note, name);
    const char *yaml = literal ? as_yaml(literal) : NULL;
    *value = yaml ? tu_tree_from_yaml_text(yaml) : NULL;
    return *value || !literal || tu_fail_in("%s in the model's metadata", name);
}
