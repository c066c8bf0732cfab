#include "dataset/read/class_attributes.h"

#include <inttypes.h>
#include <string.h>

#include "dataset/attributes.h"
#include "dataset/coco/members.h"
#include "dataset/voc/sets.h"

static const char *key_of_class(const tu_classes *classes, int64_t index)
{
    const tu_class *class = &classes->list.items[index];
    return tu_classes_find(classes, class->name) == index
               ? class->name
               : tu_coco_twin_name(class->name, class->id);
}

/* The members of each class, or NULL where it has none. */
static const tu_tree **members_by_class(const tu_classes *classes, const tu_tree *described)
{
    const tu_tree **members = tu_alloc(classes->list.count, sizeof(const tu_tree *));
    tu_dict *offsets = members ? tu_dict_new() : NULL;
    TU_EACH_CHILD(each, described)
    {
        if (!offsets || !tu_dict_put(offsets, each->name, strlen(each->name), each - described))
            return NULL;
    }
    for (size_t i = 0; offsets && i < classes->list.count; i++) {
        const char *key = key_of_class(classes, (int64_t)i);
        if (!key)
            return NULL;
        const int64_t *offset = tu_dict_find(offsets, key, strlen(key));
        members[i] = offset ? described + *offset : NULL;
    }
    return offsets ? members : NULL;
}

static bool says_something(const tu_tree *member)
{
    return member && (member->count > 0 || *member->text);
}

/* Whether the merged class has this member, which the class `holder` is the first to have. */
static bool is_shared(const tu_class_plan *plan, const tu_tree *const *members, int64_t holder,
                      const tu_tree *member, bool *is_kept)
{
    const tu_class *old = plan->before->list.items;
    const char *name = plan->after->list.items[plan->classes[holder].place].name;
    const char *value = tu_tree_json_of(member);
    *is_kept = plan->classes[holder].leader == holder || strcmp(member->name, "id") != 0;
    for (int64_t i = plan->classes[holder].next; value && i >= 0; i = plan->classes[i].next) {
        const tu_tree *other = tu_tree_get(members[i], member->name);
        const char *other_value = says_something(other) ? tu_tree_json_of(other) : value;
        if (!other_value)
            return false;
        if (strcmp(value, other_value) == 0 || strcmp(member->name, "id") == 0)
            continue;
        if (strcmp(member->name, "keypoints") == 0)
            return tu_fail_usage("'%s' and '%s' have different keypoints, so they cannot be one "
                                 "class",
                                 old[holder].name, old[i].name);
        *is_kept &= strcmp(old[holder].name, name) == 0;
    }
    return value;
}

static bool print_merged(tu_text *json, const tu_class_plan *plan, const tu_tree *const *members,
                         int64_t leader)
{
    TU_SCOPE;
    tu_dict *seen = tu_dict_new();
    for (int64_t i = leader; seen && i >= 0; i = plan->classes[i].next) {
        TU_EACH_CHILD(member, members[i])
        {
            bool is_kept = false;
            if (!says_something(member) || tu_dict_find(seen, member->name, strlen(member->name)))
                continue;
            if (!tu_dict_put(seen, member->name, strlen(member->name), 0) ||
                !is_shared(plan, members, i, member, &is_kept))
                return false;
            if (is_kept) {
                tu_tree_print_name(json, member->name);
                tu_tree_print_json(json, member);
            }
        }
    }
    return seen;
}

static bool has_members(const tu_class_plan *plan, const tu_tree *const *members, int64_t index)
{
    while (index >= 0 && !members[index])
        index = plan->classes[index].next;
    return index >= 0;
}

static const char *edited_classes(const tu_class_plan *plan, const tu_tree *described)
{
    const tu_tree *const *members = members_by_class(plan->before, described);
    tu_text *json = members ? tu_text_new() : NULL;
    if (!json)
        return NULL;
    tu_text_add(json, "{", 1);
    for (int64_t i = 0; i < (int64_t)plan->before->list.count; i++) {
        if (plan->classes[i].leader != i || !has_members(plan, members, i))
            continue;
        const char *key = key_of_class(plan->after, plan->classes[i].place);
        if (!key)
            return NULL;
        tu_tree_print_name(json, key);
        tu_text_add(json, "{", 1);
        if (!tu_is_merged(plan, i))
            tu_tree_print_members(json, members[i], "");
        else if (!print_merged(json, plan, members, i))
            return NULL;
        tu_text_add(json, "}", 1);
    }
    tu_text_add(json, "}", 1);
    return tu_text_string(json);
}

bool tu_edit_dataset_attributes(const tu_class_plan *plan, tu_record *record)
{
    const tu_tree *attributes = NULL;
    if (!tu_attributes_at(record, TU_DATASET_ATTRIBUTES, 0, &attributes))
        return false;
    const tu_tree *described = tu_tree_get(attributes, "classes");
    return (!described || tu_set_attribute(record, TU_DATASET_ATTRIBUTES, "classes",
                                           edited_classes(plan, described))) &&
           (!tu_tree_get(attributes, TU_NAMESAKES) ||
            tu_set_attribute(record, TU_DATASET_ATTRIBUTES, TU_NAMESAKES,
                             tu_classes_namesakes(plan->after)));
}

/* As from Main/car_train to Main/vehicle_train. */
static const char *list_after_edit(const void *context, const char *list)
{
    const tu_class_plan *plan = context;
    const char *name = tu_path_below("Main", list);
    const char *end = name ? strrchr(name, '_') : NULL;
    const char *class = end ? tu_copy_string(name, (size_t)(end - name)) : NULL;
    const int64_t index = class ? tu_classes_find(plan->before, class) : -1;
    if (index < 0)
        return list;
    const int64_t place = plan->classes[index].place;
    const char *new = place < 0 ? NULL : plan->after->list.items[place].name;
    return new && !strchr(new, '/') ? tu_sprintf("Main/%s%s", new, end) : "";
}

/* `needs_all` says that the list has a merged class only if it had all of them. */
static const char *edited_ids(const tu_class_plan *plan, const tu_tree *list, bool needs_all)
{
    int64_t *counts = tu_alloc(plan->before->list.count, sizeof *counts);
    tu_text *json = counts ? tu_text_new() : NULL;
    if (!json)
        return NULL;
    tu_text_add(json, "[", 1);
    TU_EACH_CHILD(item, list)
    {
        int64_t id = 0;
        const int64_t index =
            tu_parse_int(item->text, &id) ? tu_classes_find_id(plan->before, id) : -1;
        const int64_t leader = index < 0 ? -1 : plan->classes[index].leader;
        int64_t needed = 1;
        for (int64_t i = leader; needs_all && i >= 0 && plan->classes[i].next >= 0; needed++)
            i = plan->classes[i].next;
        if (leader >= 0 && ++counts[leader] == needed)
            tu_text_printf(json, "%s%" PRId64, json->length > 1 ? "," : "",
                           plan->before->list.items[leader].id);
    }
    tu_text_add(json, "]", 1);
    return tu_text_string(json);
}

bool tu_edit_image_attributes(const tu_class_plan *plan, tu_record *record)
{
    static const char *const lists[] = {"not_exhaustive_category_ids", "neg_category_ids"};
    const tu_tree *attributes = NULL;
    if (!tu_attributes_at(record, TU_IMAGE_ATTRIBUTES, 0, &attributes))
        return false;
    for (size_t i = 0; plan->renumbers && plan->before->has_ids && i < TU_COUNT(lists); i++) {
        const tu_tree *list = tu_tree_get(attributes, lists[i]);
        if (list && list->kind == TU_TREE_LIST &&
            !tu_set_attribute(record, TU_IMAGE_ATTRIBUTES, lists[i], edited_ids(plan, list, i > 0)))
            return false;
    }
    return tu_voc_rename_sets(record, list_after_edit, plan);
}
