#include "dataset/yolo_parts.h"

#include <string.h>

#include "core/log.h"
#include "format/atomic_file.h"

static const tu_entries *entries_if_any(const char *folder)
{
    static const tu_entries none = {0};
    return !folder || tu_is_folder(folder) ? tu_list_folder(folder) : &none;
}

/* Until both train and val are written, the missing one names the pictures of another part. */
static bool stands_in(const tu_tree *yaml, const tu_tree *part)
{
    const char *folder = tu_path_below("images", part->text);
    if (strcmp(part->text, "images") == 0)
        return true;
    if (part->kind != TU_TREE_STRING || tu_choice_index("train|val", part->name) < 0 ||
        (folder ? tu_role_of_part(folder) == tu_role_of_part(part->name)
                : strcmp(part->name, "val") != 0))
        return false;
    TU_EACH_CHILD(member, yaml)
    {
        if (member != part && strcmp(member->text, part->text) == 0)
            return true;
    }
    return false;
}

/* Whether the pictures that an entry names are in the folder that the run writes, or nowhere. */
static bool is_covered(const tu_write_options *options, const tu_tree *yaml, const char *entry)
{
    TU_SCOPE;
    const char *own = options->split ? tu_join_path("images", options->split) : "images";
    const char *folder = tu_join_path(options->path, own);
    const char *root = NULL;
    const char *path = tu_yolo_find_part(options->path, yaml, entry, &root);
    if (!folder || !path)
        return folder;
    return strcmp(entry, own) == 0 || tu_is_same_file(path, folder) ||
           (tu_is_folder(path) && (tu_path_below(own, entry) || tu_path_below(folder, path) ||
                                   tu_is_same_file(tu_folder_of(path), folder)));
}

static bool has_loose_labels(const char *folder)
{
    TU_SCOPE;
    const tu_entries *entries = entries_if_any(folder);
    return tu_yolo_has_loose_labels(folder, entries) || tu_yolo_is_cvat_export(entries);
}

bool tu_yolo_check_parts(const tu_write_options *options, const tu_yolo_description *old)
{
    const char *split = options->split;
    const char *train = tu_tree_text(old->yaml, "train");
    if (split && (train ? strcmp(train, "images") == 0
                        : has_loose_labels(tu_join_path(options->path, "labels")) ||
                              has_loose_labels(options->path)))
        return tu_fail("%s is a dataset without parts, so none can be added", options->path);
    TU_EACH_CHILD(member, old->yaml)
    {
        if (split ? strcmp(member->name, split) != 0 || stands_in(old->yaml, member)
                  : !tu_yolo_is_part(member))
            continue;
        for (const tu_tree *entry = member; entry < member + member->span; entry++) {
            if (entry->kind != TU_TREE_STRING || is_covered(options, old->yaml, entry->text))
                continue;
            if (split)
                return tu_fail("%s has the part %s in %s, which would be lost; write to another "
                               "folder, or --split with a new name",
                               old->path, member->name, entry->text);
            tu_warn("%s has the part %s in %s, which the new dataset may leave out", old->path,
                    member->name, entry->text);
        }
    }
    return true;
}

/* The parts that the run found or wrote, each with its name as the key; and the old YAML. */
typedef struct {
    const tu_write_options *options;
    const tu_tree *old;
    tu_samples *parts;
    TU_ARRAY(const tu_tree *) members; /* For the new YAML file. */
    bool is_flat;                      /* Some keys are in no part, so there are none. */
} layout;

static bool add_part(const layout *self, const char *name, const char *path)
{
    return path && tu_array_push(self->parts, (tu_sample){name, path});
}

static bool is_in_old_yaml(const layout *self, const char *folder)
{
    for (size_t i = 0; self->old && i < self->old->span; i++) {
        const char *below = tu_path_below("images", self->old[i].text);
        if (below && strncmp(below, folder, strlen(folder)) == 0 &&
            strchr("/", below[strlen(folder)]))
            return true;
    }
    return false;
}

/* Parts stay apart even without --split, or training would see the pictures for validation. The
 * files tell whether every key starts with one, so that all jobs that share the folder agree. */
static bool find_parts_by_keys(layout *self)
{
    const tu_entries *labels = tu_list_folder(tu_join_path(self->options->path, "labels"));
    const tu_tree *train = tu_tree_get(self->old, "train");
    bool has_train = train && !stands_in(self->old, train);
    bool has_others = false;
    for (size_t i = 0; labels && i < labels->count; i++) {
        const char *name = labels->items[i].name;
        const tu_part_role role = tu_role_of_part(name);
        if (!labels->items[i].is_folder) {
            self->is_flat |= tu_has_extension(name, "txt") && strcmp(name, "classes.txt") != 0;
        } else if (role == TU_NO_PART && !is_in_old_yaml(self, name)) {
            self->is_flat = true;
        } else {
            has_train |= role == TU_TRAIN_PART;
            has_others |= role != TU_TRAIN_PART;
            if (!add_part(self, name, tu_join_path("images", name)))
                return false;
        }
    }
    if (self->is_flat && has_train && has_others)
        tu_warn(
            "some keys in %s start with no part's name, so train and val both have all pictures",
            self->options->path);
    self->is_flat |= !has_train;
    return labels;
}

/* Where no YAML file names the parts, they are the folders images/NAME and NAME/images. */
static bool find_unlisted_parts(const layout *self)
{
    const char *folder = self->options->path;
    const tu_entries *inner = entries_if_any(tu_join_path(folder, "images"));
    const tu_entries *outer = inner ? tu_list_folder(folder) : NULL;
    for (size_t i = 0; outer && i < outer->count; i++) {
        const char *name = outer->items[i].name;
        const char *path = tu_join_path(name, "images");
        if (tu_choice_index(TU_YOLO_SPLITS, name) >= 0 &&
            tu_is_folder(tu_join_path(folder, path)) && !add_part(self, name, path))
            return false;
    }
    for (size_t i = 0; outer && i < inner->count; i++) {
        const char *name = inner->items[i].name;
        if (inner->items[i].is_folder && !tu_is_any_of(name, TU_YOLO_NO_PARTS) &&
            !add_part(self, name, tu_join_path("images", name)))
            return false;
    }
    return outer;
}

static bool has_part(const layout *self, const char *name)
{
    for (size_t i = 0; i < self->parts->count; i++) {
        if (strcmp(self->parts->items[i].key, name) == 0)
            return true;
    }
    return false;
}

/* The folders of the parts of that name, else of those with that role, as a list or one string.
 * NULL if there are none. `nodes` has room for all parts and one more. */
static const tu_tree *folders_of(const layout *self, const char *name, tu_tree *nodes)
{
    const bool is_named = has_part(self, name);
    size_t count = 0;
    for (size_t i = 0; i < self->parts->count; i++) {
        const tu_sample *part = &self->parts->items[i];
        if (is_named ? strcmp(part->key, name) == 0
                     : tu_role_of_part(part->key) == tu_role_of_part(name))
            nodes[++count] = (tu_tree){.kind = TU_TREE_STRING, .text = part->path, .span = 1};
    }
    nodes[0] = (tu_tree){.kind = TU_TREE_LIST, .text = "", .count = count, .span = count + 1};
    return count == 0 ? NULL : &nodes[count == 1];
}

/* A part such as train2017 takes the place of a stand-in, but with --split of nothing else. */
static const tu_tree *required_part(const layout *self, const char *name, tu_tree *nodes)
{
    const tu_tree *earlier = tu_tree_get(self->old, name);
    const tu_tree *found = folders_of(self, name, nodes);
    if (!earlier || (!found && strcmp(earlier->text, "images") == 0))
        return found;
    const bool is_replaced =
        !self->options->split || has_part(self, name) || stands_in(self->old, earlier);
    return found && is_replaced ? found : earlier;
}

static bool add_member(layout *self, const char *name, const tu_tree *value)
{
    tu_tree *copy = tu_alloc(value->span, sizeof *copy);
    if (!copy)
        return false;
    memcpy(copy, value, value->span * sizeof *copy);
    copy->name = name;
    return tu_array_push(&self->members, copy);
}

static bool add_parts(layout *self)
{
    const tu_samples *parts = self->parts;
    tu_tree *nodes = tu_alloc(2 * (parts->count + 1), sizeof *nodes);
    if (!nodes)
        return false;
    const bool is_flat = self->is_flat || parts->count == 0;
    const tu_tree first = {
        .kind = TU_TREE_STRING, .text = is_flat ? "images" : parts->items[0].path, .span = 1};
    const tu_tree *train = is_flat ? NULL : required_part(self, "train", nodes);
    const tu_tree *val = is_flat ? NULL : required_part(self, "val", nodes + parts->count + 1);
    train = train ? train : &first;
    if (!add_member(self, "train", train) || !add_member(self, "val", val ? val : train))
        return false;
    for (size_t i = 0; !is_flat && i < parts->count; i++) {
        const char *name = parts->items[i].key;
        const bool is_first = i == 0 || strcmp(parts->items[i - 1].key, name) != 0;
        if (is_first && tu_choice_index("train|val", name) < 0 &&
            !add_member(self, name, folders_of(self, name, nodes)))
            return false;
    }
    return true;
}

/* Without --split all pictures are in this folder, wherever the old file took it to be. */
static bool is_kept(const layout *self, const tu_tree *member)
{
    if (tu_choice_index("train|val", member->name) >= 0 || has_part(self, member->name))
        return false;
    if (strcmp(member->name, "path") == 0)
        return self->options->split;
    return !self->is_flat && tu_yolo_is_part(member);
}

static bool find_parts(layout *self)
{
    const char *split = self->options->split;
    if (!self->parts)
        return false;
    if (!split)
        return find_parts_by_keys(self);
    if (tu_tree_get(self->old, "train") || tu_tree_get(self->old, "val"))
        return add_part(self, split, tu_join_path("images", split));
    return find_unlisted_parts(self);
}

bool tu_yolo_write_yaml(const tu_write_options *options, const tu_yolo_description *description)
{
    layout *self = tu_alloc(1, sizeof *self);
    const char *path = tu_join_path(options->path, "data.yaml");
    if (!self || !path)
        return false;
    *self = (layout){.options = options, .old = description->yaml, .parts = tu_samples_new()};
    if (!tu_array_scoped(&self->members) || !find_parts(self))
        return false;
    tu_samples_sort(self->parts);
    if (!add_parts(self))
        return false;
    TU_EACH_CHILD(member, self->old)
    {
        if (is_kept(self, member) && !tu_array_push(&self->members, member))
            return false;
    }
    const tu_text *yaml = tu_yolo_yaml_text(description, self->members.items, self->members.count);
    if (description->path && strcmp(description->path, path) != 0)
        tu_warn("%s now describes the dataset; %s is left as it was", path, description->path);
    return yaml && tu_write_text(path, yaml);
}
