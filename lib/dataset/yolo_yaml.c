#include "dataset/yolo_yaml.h"

#include <inttypes.h>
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
    return (!old->path || old->yaml) && find_classes(options->path, old) &&
           tu_yolo_read_keypoints(old->yaml, old->path, &old->keypoints);
}

/* In double quotes, with escapes for what YAML forbids or takes for a line break. */
static void add_quoted(tu_text *yaml, const char *text)
{
    tu_text_add(yaml, "\"", 1);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool is_separator =
            at[0] == 0xE2 && at[1] == 0x80 && (at[2] == 0xA8 || at[2] == 0xA9);
        if (*at < ' ' || *at == 0x7F || (at[0] == 0xC2 && at[1] < 0xA0)) {
            at += *at == 0xC2;
            tu_text_printf(yaml, "\\x%02x", *at);
        } else if (is_separator || (at[0] == 0xEF && at[1] == 0xBF && at[2] >= 0xBE)) {
            tu_text_printf(yaml, "\\u%04x",
                           (at[0] & 0xF) << 12 | (at[1] & 0x3F) << 6 | (at[2] & 0x3F));
            at += 2;
        } else {
            tu_text_printf(yaml, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
        }
    }
    tu_text_add(yaml, "\"", 1);
}

static void add_node(tu_text *yaml, const tu_tree *node)
{
    int64_t number = 0;
    if (node->kind == TU_TREE_NULL || tu_parse_int(node->text, &number)) {
        tu_text_printf(yaml, "%s", node->kind == TU_TREE_NULL ? "null" : node->text);
    } else if (node->kind == TU_TREE_STRING) {
        add_quoted(yaml, node->text);
    } else {
        tu_text_add(yaml, node->kind == TU_TREE_MAP ? "{" : "[", 1);
        TU_EACH_CHILD(child, node)
        {
            tu_text_printf(yaml, "%s", child == node + 1 ? "" : ", ");
            if (node->kind == TU_TREE_MAP) {
                add_quoted(yaml, child->name);
                tu_text_add(yaml, ": ", 2);
            }
            add_node(yaml, child);
        }
        tu_text_add(yaml, node->kind == TU_TREE_MAP ? "}" : "]", 1);
    }
}

static void add_member(tu_text *yaml, const char *name, const tu_tree *value)
{
    if (tu_choice_index(TU_YOLO_SPLITS, name) >= 0)
        tu_text_printf(yaml, "%s", name);
    else
        add_quoted(yaml, name);
    tu_text_add(yaml, ": ", 2);
    add_node(yaml, value);
    tu_text_add(yaml, "\n", 1);
}

static bool is_kept(const tu_yolo_description *description, const tu_tree *member,
                    const tu_tree *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(parts[i]->name, member->name) == 0)
            return false;
    }
    if (strcmp(member->name, "flip_idx") == 0)
        return description->keypoints.count > 0;
    return tu_choice_index("path|names|nc|kpt_shape", member->name) < 0 && !tu_yolo_is_part(member);
}

const tu_text *tu_yolo_yaml_text(const tu_yolo_description *description,
                                 const tu_tree *const *parts, size_t count)
{
    const tu_yolo_keypoints *keypoints = &description->keypoints;
    tu_text *yaml = tu_text_new();
    if (!yaml)
        return NULL;
    for (size_t i = 0; i < count; i++)
        add_member(yaml, parts[i]->name, parts[i]);
    TU_EACH_CHILD(member, description->yaml)
    {
        if (is_kept(description, member, parts, count))
            add_member(yaml, member->name, member);
    }
    if (keypoints->count > 0)
        tu_text_printf(yaml, "kpt_shape: [%" PRId64 ", %" PRId64 "]\n", keypoints->count,
                       keypoints->numbers);
    const size_t classes = description->classes->list.count;
    tu_text_printf(yaml, "nc: %zu\nnames:%s\n", classes, classes ? "" : " []");
    for (size_t i = 0; i < classes; i++) {
        tu_text_printf(yaml, "  %zu: ", i);
        add_quoted(yaml, description->classes->list.items[i].name);
        tu_text_add(yaml, "\n", 1);
    }
    return yaml;
}
