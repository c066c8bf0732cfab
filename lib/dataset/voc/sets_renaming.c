/* The lists of ImageSets that a record is in, when its part or its classes change. */
#include <stdlib.h>
#include <string.h>

#include "dataset/attributes.h"
#include "dataset/classes.h"
#include "dataset/voc/sets.h"

const char *tu_voc_list_after_move(const char *list, const char *part)
{
    const char *name = tu_base_name(list);
    const char *end = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    if (tu_choice_index("train|val|test", part) < 0)
        return "";
    if (strcmp(end, "trainval") == 0 && strcmp(part, "test") != 0)
        return list;
    return tu_choice_index("train|val|test|trainval", end) < 0
               ? ""
               : tu_sprintf("%.*s%s", (int)(end - list), list, part);
}

/* A class's list has 1 after a picture that shows it, 0 if only barely, and else -1. */
static long presence(const tu_tree *line)
{
    return strtol(line->text, NULL, 10);
}

static const char *renamed(const tu_tree *sets, tu_voc_renaming *rename, const void *context)
{
    tu_classes *names = tu_classes_new();
    const tu_tree **lines = tu_alloc(sets->count, sizeof(const tu_tree *));
    tu_text *json = tu_text_new();
    if (!names || !lines || !json)
        return NULL;
    TU_EACH_CHILD(set, sets)
    {
        const char *name = rename(context, set->name);
        if (name && !*name)
            continue;
        const int64_t index = name ? tu_classes_intern(names, name) : -1;
        if (index < 0)
            return NULL;
        if (!lines[index] || presence(set) > presence(lines[index]))
            lines[index] = set;
    }
    tu_text_add(json, "{", 1);
    for (size_t i = 0; i < names->list.count; i++) {
        tu_tree_print_name(json, names->list.items[i].name);
        tu_tree_print_json(json, lines[i]);
    }
    tu_text_add(json, "}", 1);
    return tu_text_string(json);
}

bool tu_voc_rename_sets(tu_record *record, tu_voc_renaming *rename, const void *context)
{
    const tu_tree *attributes = NULL;
    if (!tu_attributes_at(record, TU_IMAGE_ATTRIBUTES, 0, &attributes))
        return false;
    const tu_tree *sets = tu_tree_get(attributes, "image_sets");
    return !sets || tu_set_attribute(record, TU_IMAGE_ATTRIBUTES, "image_sets",
                                     renamed(sets, rename, context));
}
