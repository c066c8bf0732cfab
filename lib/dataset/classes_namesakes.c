/* Two classes of one name. A dataset may list them so, as ImageNet does its two cranes; else
 * somebody has renamed them in order to make them one. */
#include <string.h>

#include "dataset/attributes.h"
#include "dataset/classes.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

static bool is_namesake(const tu_classes *classes, size_t index)
{
    return tu_classes_find(classes, classes->list.items[index].name) != (int64_t)index;
}

const char *tu_classes_namesakes(const tu_classes *classes)
{
    tu_text *json = tu_text_new();
    if (!json)
        return NULL;
    for (size_t i = 0; i < classes->list.count; i++) {
        if (!is_namesake(classes, i))
            continue;
        tu_text_add(json, json->length ? "," : "[", 1);
        tu_json_add_string(json, tu_string_bytes(classes->list.items[i].name));
    }
    tu_text_add(json, "]", json->length > 0);
    return tu_text_string(json);
}

bool tu_note_namesakes(tu_record *record, const char *namesakes)
{
    return !*namesakes || tu_set_attribute(record, TU_DATASET_ATTRIBUTES, TU_NAMESAKES, namesakes);
}

/* For each name, how many more classes than one the record's dataset had. */
static tu_dict *count_namesakes(const tu_record *record)
{
    const tu_tree *attributes = NULL;
    tu_dict *counts = tu_dict_new();
    if (!counts || !tu_attributes_at(record, TU_DATASET_ATTRIBUTES, 0, &attributes))
        return NULL;
    const tu_tree *names = tu_tree_get(attributes, TU_NAMESAKES);
    TU_EACH_CHILD(name, names)
    {
        const int64_t *count = tu_dict_find(counts, name->text, strlen(name->text));
        if (!tu_dict_put(counts, name->text, strlen(name->text), count ? *count + 1 : 1))
            return NULL;
    }
    return counts;
}

tu_classes *tu_classes_of_record(const tu_record *record)
{
    tu_classes *classes = tu_classes_as_listed(record);
    tu_dict *counts = NULL;
    for (size_t i = 0; classes && i < classes->list.count; i++) {
        if (!is_namesake(classes, i))
            continue;
        counts = counts ? counts : count_namesakes(record);
        if (!counts)
            return NULL;
        tu_class *class = &classes->list.items[i];
        int64_t *left = tu_dict_find(counts, class->name, strlen(class->name));
        class->is_repeat = !left;
        if (left && --*left < 0)
            return tu_fail_null("its dataset has several classes named '%s', and now another has "
                                "that name; give them names of their own",
                                class->name);
    }
    return classes;
}
