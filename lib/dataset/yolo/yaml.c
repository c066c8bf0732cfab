#include "dataset/yolo/yaml.h"

#include <string.h>

static bool find_classes(const char *folder, tu_yolo_description *old)
{
    const tu_tree *names = tu_tree_get(old->yaml, "names");
    const char *file = names ? NULL : tu_yolo_find_names(folder);
    const tu_tree *declared = tu_tree_get(old->yaml, "nc");
    int64_t count = 0;
    if (file) {
        old->classes = tu_classes_load(file);
        return old->classes;
    }
    if (!names && !declared)
        return true;
    tu_classes *classes = names ? tu_classes_from_yaml(names) : tu_classes_new();
    old->classes = classes;
    return (classes && (names || (tu_tree_int(declared, "nc", &count) &&
                                  tu_classes_extend(classes, count)))) ||
           tu_fail_in("%s", old->path);
}

bool tu_yolo_describe(const tu_write_options *options, tu_yolo_description *old)
{
    *old = (tu_yolo_description){0};
    if (!tu_is_folder(options->path))
        return true;
    const tu_entries *entries = tu_list_folder(options->path);
    if (!entries)
        return false;
    old->path = tu_yolo_find_yaml(options->path, entries);
    old->yaml = old->path ? tu_tree_from_yaml(old->path) : NULL;
    if ((old->path && !old->yaml) || !find_classes(options->path, old))
        return false;
    old->described = old->classes;
    return tu_yolo_read_form(old->yaml, &old->form) || tu_fail_in("%s", old->path);
}

const tu_tree *tu_yolo_numbered_map(const char *name, const tu_tree *const *values, size_t count)
{
    size_t span = 1;
    for (size_t i = 0; i < count; i++)
        span += values[i] ? values[i]->span : 0;
    tu_tree *map = tu_alloc(span, sizeof *map);
    if (!map)
        return NULL;
    *map = (tu_tree){.kind = TU_TREE_MAP, .name = name, .text = "", .span = 1};
    for (size_t i = 0; i < count; i++) {
        if (!values[i])
            continue;
        tu_tree *value = memcpy(map + map->span, values[i], values[i]->span * sizeof *map);
        value->name = tu_sprintf("%zu", i);
        value->has_plain_name = true;
        if (!value->name)
            return NULL;
        map->span += value->span;
        map->count++;
    }
    return map;
}

static const tu_tree *names_of(const tu_classes *classes)
{
    static const tu_tree none = {.kind = TU_TREE_LIST, .name = "names", .text = "", .span = 1};
    const size_t count = classes->list.count;
    tu_tree *names = tu_alloc(count, sizeof *names);
    const tu_tree **values = names ? tu_alloc(count, sizeof(const tu_tree *)) : NULL;
    for (size_t i = 0; values && i < count; i++) {
        names[i] =
            (tu_tree){.kind = TU_TREE_STRING, .text = classes->list.items[i].name, .span = 1};
        values[i] = &names[i];
    }
    return count == 0 ? &none : values ? tu_yolo_numbered_map("names", values, count) : NULL;
}

static bool is_among(const char *name, const tu_tree *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(nodes[i]->name, name) == 0)
            return true;
    }
    return false;
}

const tu_text *tu_yolo_yaml_text(const tu_yolo_description *description,
                                 const tu_tree *const *parts, size_t count)
{
    const tu_tree class_count = {.kind = TU_TREE_STRING,
                                 .name = "nc",
                                 .text = tu_sprintf("%zu", description->classes->list.count),
                                 .span = 1,
                                 .is_plain = true};
    const tu_tree *names = names_of(description->classes);
    const tu_tree **members =
        tu_alloc(count + description->member_count + 2, sizeof(const tu_tree *));
    if (!class_count.text || !names || !members)
        return NULL;
    size_t used = 0;
    for (; used < count; used++)
        members[used] = parts[used];
    for (size_t i = 0; i < description->member_count; i++) {
        if (!is_among(description->members[i]->name, parts, count))
            members[used++] = description->members[i];
    }
    members[used++] = &class_count;
    members[used++] = names;
    return tu_tree_yaml_of(members, used);
}
