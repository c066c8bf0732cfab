#include "dataset/attributes.h"

#include <string.h>

#include "core/element.h"
#include "io/bounds.h"

bool tu_attributes_at(const tu_record *record, const char *field, int64_t row,
                      const tu_tree **attributes)
{
    const tu_tensor *texts = tu_record_get(record, field);
    *attributes = NULL;
    if (!texts || row >= texts->count)
        return true;
    if (texts->dtype != TU_TEXT)
        return tu_fail("%s must be text; tfield --drop or --rename sets it aside", field);
    const tu_bytes text = tu_text_at(texts, row);
    if (text.size == 0)
        return true;
    *attributes = tu_tree_from_json(text);
    if (!*attributes)
        return tu_fail_in("%s", field);
    return (*attributes)->kind == TU_TREE_MAP || tu_fail("%s must hold JSON objects", field);
}

bool tu_set_box_attributes(tu_record *record, const char *const *texts, int64_t count)
{
    int64_t longest = 0;
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        longest = tu_max(longest, (int64_t)strlen(texts[i]));
        total += (int64_t)strlen(texts[i]);
    }
    if (!tu_check_padding(count, longest, total))
        return tu_fail_in(TU_BOX_ATTRIBUTES);
    return tu_record_set(record, TU_BOX_ATTRIBUTES, tu_tensor_strings(texts, count));
}

bool tu_set_attribute(tu_record *record, const char *field, const char *name, const char *json)
{
    const tu_tree *others = NULL;
    tu_text *object = json ? tu_text_new() : NULL;
    if (!object || !tu_attributes_at(record, field, 0, &others))
        return false;
    tu_text_add(object, "{", 1);
    if (*json) {
        tu_tree_print_name(object, name);
        tu_text_add(object, json, strlen(json));
    }
    tu_tree_print_members(object, others, name);
    tu_text_add(object, "}", 1);
    const char *text = tu_text_string(object);
    return text && tu_record_set(record, field, tu_tensor_string(text));
}
