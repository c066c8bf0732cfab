/* Finding a YOLO dataset's pictures, label files and classes. */
#include <string.h>

#include "core/log.h"
#include "dataset/loading.h"
#include "dataset/text_file.h"
#include "dataset/yolo.h"

#define NAME_FILES "classes.txt|obj.names|classes.names|_darknet.labels"

enum { MOST_KEYPOINTS = 1 << 16, MOST_LOOKS = 16 };

typedef struct {
    tu_dataset *dataset;
    const char *folder; /* The source, or where its YAML is. */
    const char *yaml_path;
    const tu_tree *yaml; /* NULL if there is none. */
    tu_table *seen;      /* The pictures so far: two parts may be the same. */
} finder;

const char *tu_yolo_find_yaml(const char *folder, const tu_entries *entries)
{
    const char *usual = tu_entry_named(entries, "data.yaml|dataset.yaml");
    if (usual)
        return tu_join_path(folder, usual);
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = entries->items[i].name;
        const char *path = tu_has_extension(name, "yaml|yml") ? tu_join_path(folder, name) : NULL;
        if (path && tu_tree_get(tu_tree_from_yaml(path), "names"))
            return path;
    }
    return NULL;
}

static bool has_pair_of_folders(const char *folder)
{
    return tu_is_folder(tu_join_path(folder, "images")) &&
           tu_is_folder(tu_join_path(folder, "labels"));
}

/* Text files beside pictures may as well be captions, so the first few are looked into. */
bool tu_yolo_has_loose_labels(const char *folder, const tu_entries *entries)
{
    int looks = 0;
    for (size_t i = 0; entries && i < entries->count && looks < MOST_LOOKS; i++) {
        TU_SCOPE;
        const char *name = entries->items[i].name;
        const char *path = tu_has_extension(name, "txt") ? tu_join_path(folder, name) : NULL;
        char *text = tu_is_file(path) ? tu_read_text(path) : NULL;
        if (text && tu_yolo_is_label_text(text))
            return true;
        looks += text && *text;
    }
    return false;
}

bool tu_yolo_is_cvat_export(const tu_entries *entries)
{
    return tu_entry_named(entries, "obj.names") &&
           tu_entry_named(entries,
                          "obj_train_data|obj_valid_data|obj_validation_data|obj_test_data");
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    (void)head;
    if (!dataset->entries)
        return tu_has_extension(dataset->source, "yaml|yml");
    if (tu_yolo_find_yaml(dataset->source, dataset->entries) ||
        tu_yolo_is_cvat_export(dataset->entries) ||
        has_pair_of_folders(tu_join_path(dataset->source, "train")))
        return true;
    if (has_pair_of_folders(dataset->source)) {
        const char *labels = tu_join_path(dataset->source, "labels");
        const tu_samples *texts = tu_samples_below(labels, "txt", NULL);
        const tu_entries *all = texts && texts->count == 0 ? tu_list_folder(labels) : NULL;
        return all ? all->count == 0 : texts != NULL;
    }
    return tu_entry_with_extension(dataset->entries, TU_PICTURE_EXTENSIONS) &&
           !tu_entry_with_extension(dataset->entries, "xml") &&
           (tu_entry_named(dataset->entries, NAME_FILES) ||
            tu_yolo_has_loose_labels(dataset->source, dataset->entries));
}

/* The last folder named images in a path, below the root if the path is there; else NULL. */
static const char *images_in(const char *root, const char *path)
{
    const char *below = tu_path_below(root, path);
    const char *start = below ? below : path;
    const char *last = NULL;
    for (const char *at = start; (at = strstr(at, "images")); at++) {
        if ((at == start || at[-1] == '/') && (at[6] == '/' || !at[6]))
            last = at;
    }
    return last;
}

/* Where the labels of the pictures at a path are. */
static const char *among_labels(const char *root, const char *path)
{
    const char *images = images_in(root, path);
    return images ? tu_sprintf("%.*slabels%s", (int)(images - path), path, images + 6) : path;
}

/* The path below the root without the folder images, so that the parts' names lead. */
static const char *key_of(const char *root, const char *path)
{
    const char *below = tu_path_below(root, path);
    const char *images = images_in(root, path);
    if (images && !images[6]) /* It is the name of the file. */
        images = NULL;
    if (!below)
        below = images ? images : path;
    while (strncmp(below, "../", 3) == 0)
        below += 3;
    const char *name =
        images ? tu_sprintf("%.*s%s", (int)(images - below), below, images + 7) : below;
    return name ? tu_key_of_picture(name) : NULL;
}

static bool add_picture(const finder *self, const tu_sample *picture)
{
    if (!picture->key)
        return false;
    return tu_table_find(self->seen, picture->path, strlen(picture->path)) ||
           (tu_table_put(self->seen, picture->path, strlen(picture->path), 0) &&
            tu_array_push(self->dataset->samples, *picture));
}

static void warn_of_orphans(const tu_samples *labels)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < labels->count; i++) {
        const char *name = tu_base_name(labels->items[i].key);
        if (labels->items[i].number == 0 && strncmp(name, "README", 6) != 0 &&
            !tu_is_any_of(name, "classes|LICENSE|" TU_YOLO_SPLITS) && count++ == 0)
            first = labels->items[i].path;
    }
    if (first)
        tu_warn("left out %zu label files that have no picture, such as %s", count, first);
}

/* Where the labels of a folder's pictures are. A root may itself lie in a dataset's images. */
static const char *label_folder_of(const char *root, const char *folder)
{
    if (strcmp(root, folder) != 0)
        return among_labels(root, folder);
    const char *apart = among_labels("", folder);
    const bool is_apart = apart != folder && tu_is_folder(apart) &&
                          !tu_yolo_has_loose_labels(folder, tu_list_folder(folder));
    return is_apart ? apart : folder;
}

/* Finds the picture's label file, and marks it as used. The picture's key is its path below its
 * folder, which the label folder mirrors unless there is another folder named images in it. */
static const char *label_file(const char *root, const char *folder, const tu_samples *labels,
                              const tu_sample *picture)
{
    TU_SCOPE;
    const char *stem =
        tu_without_extension(among_labels(root, picture->path), TU_PICTURE_EXTENSIONS);
    const char *key = stem ? tu_path_below(folder, stem) : NULL;
    tu_sample *file = tu_samples_find(labels, key ? key : picture->key);
    if (file)
        file->number = 1;
    return file ? file->path : NULL;
}

static bool add_folder(const finder *self, const char *root, const char *folder)
{
    const tu_read_options *options = self->dataset->options;
    if (!folder)
        return false;
    if (tu_table_find(self->seen, folder, strlen(folder)))
        return true;
    const tu_samples *pictures =
        tu_samples_below(folder, TU_PICTURE_EXTENSIONS, options->mask_folder);
    const char *label_folder = label_folder_of(root, folder);
    const tu_samples *labels =
        tu_is_folder(label_folder) ? tu_samples_below(label_folder, "txt", NULL) : tu_samples_new();
    if (!pictures || !label_folder || !labels ||
        !tu_table_put(self->seen, folder, strlen(folder), 0))
        return false;
    for (size_t i = 0; i < pictures->count; i++) {
        tu_sample picture = pictures->items[i];
        picture.annotation = label_file(root, label_folder, labels, &picture);
        if (!options->split)
            picture.key = key_of(root, picture.path);
        if (!add_picture(self, &picture))
            return false;
    }
    warn_of_orphans(labels);
    return true;
}

static bool add_list(const finder *self, const char *root, const char *list)
{
    char *text = tu_read_text(list);
    const char *folder = text ? tu_folder_of(list) : NULL;
    /* CVAT's lists take the dataset's own folder to be named data. */
    const bool has_data = tu_is_folder(tu_join_path(folder, "data"));
    for (const char *line = NULL; folder && (line = tu_next_line(&text));) {
        if (!*line)
            continue;
        const char *inside = has_data ? NULL : tu_path_below("data", line);
        tu_sample picture = {.path = tu_locate_picture(folder, inside ? inside : line)};
        const char *stem = picture.path ? tu_without_extension(among_labels(root, picture.path),
                                                               TU_PICTURE_EXTENSIONS)
                                        : NULL;
        const char *labels = stem ? tu_sprintf("%s.txt", stem) : NULL;
        if (!labels)
            return false;
        picture.key = key_of(root, picture.path);
        picture.annotation = tu_is_file(labels) ? labels : NULL;
        if (!add_picture(self, &picture))
            return false;
    }
    return folder;
}

/* The YAML's `path` is often that on another computer, and some exporters put ../ before a part
 * that lies beside the file. */
const char *tu_yolo_find_part(const char *folder, const tu_tree *yaml, const char *name,
                              const char **root)
{
    const char *given = tu_tree_text(yaml, "path");
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    const char *roots[] = {given && strcmp(given, ".") != 0 ? tu_join_path(folder, given) : NULL,
                           folder, given, folder};
    for (size_t i = 0; i < TU_COUNT(roots); i++) {
        const bool strips = i == TU_COUNT(roots) - 1 && strncmp(name, "../", 3) == 0;
        const char *path =
            strcmp(name, ".") == 0 ? roots[i] : tu_join_path(roots[i], name + (strips ? 3 : 0));
        *root = roots[i];
        if (tu_is_folder(path) || tu_is_file(path))
            return path;
    }
    return NULL;
}

static bool add_part(const finder *self, const tu_tree *entry, bool *is_found)
{
    const char *root = NULL;
    const char *path = tu_yolo_find_part(self->folder, self->yaml, entry->text, &root);
    if (!path) {
        tu_warn("%s: line %u: there is no %s", self->yaml_path, entry->line, entry->text);
        return true;
    }
    *is_found = true;
    return (tu_is_folder(path) ? add_folder : add_list)(self, root, path);
}

bool tu_yolo_is_part(const tu_tree *member)
{
    return tu_is_any_of(member->name, TU_YOLO_SPLITS) || tu_path_below("images", member->text);
}

static bool add_parts(const finder *self, bool *is_found)
{
    const char *split = self->dataset->options->split;
    TU_EACH_CHILD(member, self->yaml)
    {
        if (split ? strcmp(member->name, split) != 0 : !tu_yolo_is_part(member))
            continue;
        for (const tu_tree *entry = member; entry < member + member->span; entry++) {
            if (entry->kind == TU_TREE_STRING && !add_part(self, entry, is_found))
                return false;
        }
    }
    return true;
}

static bool find_pictures(const finder *self)
{
    const char *split = self->dataset->options->split;
    bool is_found = false;
    if (!add_parts(self, &is_found))
        return false;
    if (is_found)
        return true;
    const char *images = tu_join_path(self->folder, "images");
    const char *folder = tu_is_folder(images) ? images : self->folder;
    if (split)
        folder = tu_is_folder(images) ? tu_join_path(images, split)
                                      : tu_join_path(tu_join_path(folder, split), "images");
    if (split && !tu_is_folder(folder))
        return tu_fail("%s has no part named '%s'", self->dataset->source, split);
    return add_folder(self, self->folder, folder);
}

const char *tu_yolo_find_names(const char *folder)
{
    const char *folders[] = {folder, tu_join_path(folder, "labels")};
    for (size_t i = 0; i < TU_COUNT(folders); i++) {
        const char *name = tu_is_folder(folders[i])
                               ? tu_entry_named(tu_list_folder(folders[i]), NAME_FILES)
                               : NULL;
        if (name)
            return tu_join_path(folders[i], name);
    }
    return NULL;
}

static tu_classes *find_classes(const finder *self)
{
    const tu_tree *names = tu_tree_get(self->yaml, "names");
    if (names) {
        tu_classes *classes = tu_classes_from_yaml(names);
        return classes ? classes : tu_fail_in_null("%s", self->yaml_path);
    }
    const char *file = tu_yolo_find_names(self->folder);
    if (file)
        return tu_classes_load(file);
    tu_classes *classes = tu_classes_new();
    const tu_classes *fixed = self->dataset->options->classes;
    if (!classes || fixed)
        return classes && tu_classes_merge(classes, fixed, NULL) ? classes : NULL;
    int64_t count = 0;
    const tu_tree *declared = tu_tree_get(self->yaml, "nc");
    if (declared && !tu_tree_int(declared, "nc", &count))
        return tu_fail_in_null("%s", self->yaml_path);
    const tu_samples *samples = self->dataset->samples;
    for (size_t i = 0; !declared && i < samples->count; i++) {
        if (samples->items[i].annotation)
            count = tu_max(count, tu_yolo_count_classes(samples->items[i].annotation));
    }
    return tu_classes_extend(classes, count) ? classes : NULL;
}

bool tu_yolo_read_keypoints(const tu_tree *yaml, const char *path, tu_yolo_keypoints *shape)
{
    const tu_tree *given = tu_tree_get(yaml, "kpt_shape");
    if (given && (given->count != 2 || !tu_tree_int(given + 1, "kpt_shape", &shape->count) ||
                  !tu_tree_int(given + 2, "kpt_shape", &shape->numbers) || shape->count < 1 ||
                  shape->count > MOST_KEYPOINTS || shape->numbers < 2 || shape->numbers > 3))
        return tu_fail("%s: line %u: kpt_shape is not a count followed by 2 or 3", path,
                       given->line);
    return true;
}

static bool open_yolo(tu_dataset *dataset)
{
    finder self = {.dataset = dataset, .seen = tu_table_new()};
    self.folder = dataset->entries ? dataset->source : tu_folder_of(dataset->source);
    if (!self.folder)
        return false;
    self.yaml_path =
        dataset->entries ? tu_yolo_find_yaml(self.folder, dataset->entries) : dataset->source;
    self.yaml = self.yaml_path ? tu_tree_from_yaml(self.yaml_path) : NULL;
    dataset->state = tu_alloc(1, sizeof(tu_yolo_keypoints));
    if (!self.seen || (self.yaml_path && !self.yaml) || !dataset->state ||
        !tu_yolo_read_keypoints(self.yaml, self.yaml_path, dataset->state) || !find_pictures(&self))
        return false;
    tu_samples_sort(dataset->samples);
    dataset->classes = find_classes(&self);
    return dataset->classes;
}

static bool load(tu_loading *loading)
{
    return tu_load_file(loading, loading->sample->path) &&
           tu_yolo_load_labels(loading, loading->dataset->state);
}

const tu_dataset_kind tu_yolo_kind = {
    .matches = matches, .open = open_yolo, .load = load, .has_splits = true, .has_masks = true};
