#include "dataset/yolo/parts.h"

#include <string.h>

#include "dataset/write/placing.h"
#include "io/atomic_file.h"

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

/* Whether an entry names images/FOLDER, or images itself for "", or else nothing that is there. */
static bool names_folder(const char *dataset, const tu_tree *yaml, const char *entry,
                         const char *folder)
{
    TU_SCOPE;
    const char *root = NULL;
    const char *path = tu_yolo_find_part(dataset, yaml, entry, &root);
    return !path || tu_is_same_file(path, tu_join_path(tu_join_path(dataset, "images"), folder));
}

/* Whether a part's entry is one that twrite could have made. */
static bool is_usual(const char *dataset, const tu_tree *yaml, const tu_tree *part,
                     const tu_tree *entry)
{
    TU_SCOPE;
    const char *name = tu_base_name(entry->text);
    const bool is_own = strcmp(name, part->name) == 0 || tu_role_of_part(name) != TU_NO_PART ||
                        stands_in(yaml, part);
    return names_folder(dataset, yaml, entry->text, "") ||
           (is_own && names_folder(dataset, yaml, entry->text, name));
}

/* As in "val: ../valid/images" for the part valid. */
static bool is_member_for(const tu_tree *part, const char *split)
{
    TU_SCOPE;
    const char *path = tu_sprintf("/%s/", part->text);
    const char *folder = tu_sprintf("/%s/", split);
    return strcmp(part->name, split) == 0 ||
           (path && folder && tu_yolo_is_part(part) && strstr(path, folder));
}

/* The first entry of any part, or of that of --split, that is not where a run would put it. */
static const tu_tree *unusual_entry(const char *dataset, const tu_tree *yaml, const char *split)
{
    TU_EACH_CHILD(part, yaml)
    {
        if (split ? !is_member_for(part, split) || stands_in(yaml, part) : !tu_yolo_is_part(part))
            continue;
        for (const tu_tree *entry = part; entry < part + part->span; entry++) {
            if (entry->kind == TU_TREE_STRING &&
                !(split ? names_folder(dataset, yaml, entry->text, split)
                        : is_usual(dataset, yaml, part, entry)))
                return entry;
        }
    }
    return NULL;
}

static bool has_loose_labels(const char *folder)
{
    TU_SCOPE;
    const tu_entries *entries = tu_is_folder(folder) ? tu_list_folder(folder) : NULL;
    return tu_yolo_has_loose_labels(folder, entries) || tu_yolo_is_cvat_export(entries);
}

static bool names_parts(const tu_tree *yaml)
{
    return tu_tree_get(yaml, "train") || tu_tree_get(yaml, "val");
}

/* Whether the YAML file's `path` leads to another folder, in which its parts then lie. */
static bool has_other_root(const char *dataset, const tu_tree *yaml)
{
    TU_SCOPE;
    const char *root = tu_join_path(dataset, tu_tree_text(yaml, "path"));
    return tu_is_folder(root) && !tu_is_same_file(root, dataset);
}

bool tu_yolo_check_parts(tu_writer *writer, const tu_yolo_description *old)
{
    const char *path = writer->options->path;
    const char *split = writer->options->split;
    const tu_tree *entry = unusual_entry(path, old->yaml, split);
    if (writer->options->replaces)
        return true;
    if (!split) {
        const bool is_plain = names_parts(old->yaml)
                                  ? !entry
                                  : tu_is_folder(tu_join_path(path, "images")) &&
                                        tu_is_folder(tu_join_path(path, "labels"));
        return is_plain || tu_find_foreign_samples(writer, &tu_yolo_kind);
    }
    if (!names_parts(old->yaml) && has_loose_labels(path))
        return tu_fail("%s has its labels beside its pictures, so no part can be written there "
                       "alone; write it whole, or to another folder",
                       path);
    if (has_other_root(path, old->yaml))
        return tu_fail("%s has its parts in %s; write there, or to another folder", old->path,
                       tu_tree_text(old->yaml, "path"));
    return !entry || tu_fail("%s has the part %s in %s, which would be lost; write to another "
                             "folder, or --split with a new name",
                             old->path, split, entry->text);
}

static bool is_named(const tu_tree *yaml, const char *folder)
{
    for (size_t i = 0; yaml && i < yaml->span; i++) {
        const char *text = yaml[i].text;
        const char *images = strstr(text, "images/");
        if (images && (strcmp(images + strlen("images/"), folder) == 0 ||
                       tu_path_below(folder, images + strlen("images/"))))
            return true;
    }
    return false;
}

static bool is_flat(const tu_tree *yaml, const tu_old_samples *samples)
{
    const char *train = tu_tree_text(yaml, "train");
    if (names_parts(yaml))
        return train && tu_choice_index("images|images/|./images|./images/", train) >= 0;
    bool has_role = false;
    for (size_t i = 0; i < samples->count; i++) {
        if (!strchr(samples->items[i].stem, '/'))
            return true;
        has_role |= tu_role_of_part(samples->items[i].stem) != TU_NO_PART;
    }
    return !has_role;
}

tu_old_samples *tu_yolo_old_samples(const tu_writer *writer, const tu_yolo_description *old)
{
    tu_old_samples *samples = tu_list_old_samples(writer);
    if (!samples || is_flat(old->yaml, samples))
        return samples;
    const bool takes_all = !names_parts(old->yaml) || tu_writes_part(writer, "");
    const char *part = "";
    bool is_taken = takes_all;
    size_t kept = 0;
    for (size_t i = 0; part && i < samples->count; i++) {
        tu_old_sample sample = samples->items[i];
        const char *slash = strchr(sample.stem, '/');
        const size_t length = slash ? (size_t)(slash - sample.stem) : 0;
        if (strlen(part) != length || strncmp(part, sample.stem, length) != 0) {
            part = tu_copy_string(sample.stem, length);
            is_taken = part && (takes_all || tu_writes_part(writer, part) ||
                                (*part && is_named(old->yaml, part)));
        }
        sample.part = part;
        if (is_taken)
            samples->items[kept++] = sample;
    }
    samples->count = kept;
    return part ? samples : NULL;
}

static bool starts_anew(const tu_writer *writer)
{
    return writer->options->replaces || writer->foreign;
}

bool tu_yolo_has_other_parts(const tu_writer *writer, const tu_yolo_description *old)
{
    const char *path = writer->options->path;
    if (starts_anew(writer))
        return false;
    return names_parts(old->yaml) ? unusual_entry(path, old->yaml, NULL) != NULL
                                  : tu_is_folder(tu_join_path(path, "train/images"));
}

/* The parts that the run found or wrote, each with its name as the key; and the old YAML, if its
 * parts still count. */
typedef struct {
    const tu_writer *writer;
    const tu_tree *old;
    const tu_old_samples *old_samples;
    tu_samples *parts;
    TU_ARRAY(const tu_tree *) members; /* For the new YAML file. */
} layout;

static bool add_part(const layout *self, const char *name, const char *path)
{
    return path && tu_array_push(self->parts, (tu_sample){name, path});
}

/* Where no YAML file names the parts, they may also be the folders NAME/images. */
static bool find_outer_parts(const layout *self)
{
    const char *folder = self->writer->options->path;
    const tu_entries *entries = tu_list_folder(folder);
    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        const char *path = tu_join_path(name, "images");
        if (tu_choice_index(TU_YOLO_SPLITS, name) >= 0 &&
            tu_is_folder(tu_join_path(folder, path)) && !add_part(self, name, path))
            return false;
    }
    return entries;
}

static bool has_part(const layout *self, const char *name)
{
    for (size_t i = 0; i < self->parts->count; i++) {
        if (strcmp(self->parts->items[i].key, name) == 0)
            return true;
    }
    return false;
}

/* Joined datasets may spell it differently, and Ultralytics would never look at the others. */
static bool is_named_alike(const layout *self, const char *part, const char *name)
{
    return strcmp(part, name) == 0 || (!self->writer->options->split && strcmp(name, "val") == 0 &&
                                       tu_is_any_of(part, "valid|validation"));
}

/* The folders of the parts of that name, else of those with that role, as a list or one string.
 * NULL if there are none. `nodes` has room for all parts and one more. */
static const tu_tree *folders_of(const layout *self, const char *name, tu_tree *nodes)
{
    const bool is_named = has_part(self, name);
    size_t count = 0;
    for (size_t i = 0; i < self->parts->count; i++) {
        const tu_sample *part = &self->parts->items[i];
        if (is_named ? is_named_alike(self, part->key, name)
                     : tu_role_of_part(part->key) == tu_role_of_part(name))
            nodes[++count] = (tu_tree){.kind = TU_TREE_STRING, .text = part->path, .span = 1};
    }
    nodes[0] = (tu_tree){.kind = TU_TREE_LIST, .text = "", .count = count, .span = count + 1};
    return count == 0 ? NULL : &nodes[count == 1];
}

/* Whether a member of the old YAML names a part whose samples have all gone to others. */
static bool is_dissolved(const layout *self, const tu_tree *member)
{
    const char *part = member ? tu_path_below("images", member->text) : NULL;
    return part && !self->writer->options->split && !has_part(self, part) &&
           tu_leaves_none(self->old_samples, part);
}

/* A part such as train2017 takes the place of a stand-in, but with --split of nothing else. */
static const tu_tree *required_part(const layout *self, const char *name, tu_tree *nodes)
{
    const tu_tree *earlier = tu_tree_get(self->old, name);
    const tu_tree *found = folders_of(self, name, nodes);
    if (!earlier || is_dissolved(self, earlier) || (!found && strcmp(earlier->text, "images") == 0))
        return found;
    const bool is_replaced =
        !self->writer->options->split || has_part(self, name) || stands_in(self->old, earlier);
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
    const bool has_none = parts->count == 0;
    const tu_tree first = {
        .kind = TU_TREE_STRING, .text = has_none ? "images" : parts->items[0].path, .span = 1};
    const tu_tree *train = has_none ? NULL : required_part(self, "train", nodes);
    const tu_tree *val = has_none ? NULL : required_part(self, "val", nodes + parts->count + 1);
    train = train ? train : &first;
    if (!add_member(self, "train", train) || !add_member(self, "val", val ? val : train))
        return false;
    for (size_t i = 0; !has_none && i < parts->count; i++) {
        const char *name = parts->items[i].key;
        const bool is_first = i == 0 || strcmp(parts->items[i - 1].key, name) != 0;
        if (is_first && tu_choice_index("train|val", name) < 0 &&
            !add_member(self, name, folders_of(self, name, nodes)))
            return false;
    }
    return true;
}

/* A `path` that is not this folder would lead Ultralytics away from it. */
static bool is_kept(const layout *self, const tu_tree *member)
{
    TU_SCOPE;
    const char *dataset = self->writer->options->path;
    if (tu_choice_index("train|val", member->name) >= 0 || has_part(self, member->name) ||
        is_dissolved(self, member))
        return false;
    if (strcmp(member->name, "path") == 0)
        return tu_is_same_file(tu_join_path(dataset, member->text), dataset) ||
               (self->writer->options->split && unusual_entry(dataset, self->old, NULL));
    return self->parts->count > 0 && tu_yolo_is_part(member);
}

static bool find_parts(const layout *self, const tu_old_samples *old)
{
    const tu_writer *writer = self->writer;
    const bool are_named = names_parts(self->old);
    tu_classes *names = tu_classes_new();
    if (!names || tu_writes_part(writer, ""))
        return names;
    if (!tu_classes_merge(names, writer->parts, NULL))
        return false;
    for (size_t i = 0; !(are_named && writer->options->split) && i < old->count; i++) {
        if (old->items[i].stays && *old->items[i].part &&
            tu_classes_intern(names, old->items[i].part) < 0)
            return false;
    }
    for (size_t i = 0; i < names->list.count; i++) {
        const char *name = names->list.items[i].name;
        if (!add_part(self, name, tu_join_path("images", name)))
            return false;
    }
    return are_named || starts_anew(writer) || find_outer_parts(self);
}

bool tu_yolo_write_yaml(const tu_writer *writer, const tu_yolo_description *description,
                        const tu_old_samples *old)
{
    layout *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    *self = (layout){writer, starts_anew(writer) ? NULL : description->yaml, old, tu_samples_new()};
    if (!self->parts || !tu_array_scoped(&self->members) || !find_parts(self, old))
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
    /* A file of another name must not go on telling the old classes. */
    return tu_write_text(writer, tu_join_path(writer->options->path, "data.yaml"), yaml) &&
           (!description->path || tu_write_text(writer, description->path, yaml));
}
