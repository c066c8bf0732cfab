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

/* The folder's YAML file that names classes or parts, else NULL. */
static const char *find_yaml(const tu_dataset *dataset)
{
    const char *usual = tu_entry_named(dataset->entries, "data.yaml|dataset.yaml");
    if (usual)
        return tu_join_path(dataset->source, usual);
    for (size_t i = 0; i < dataset->entries->count; i++) {
        const char *name = dataset->entries->items[i].name;
        const char *path =
            tu_has_extension(name, "yaml|yml") ? tu_join_path(dataset->source, name) : NULL;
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
static bool has_loose_labels(const tu_dataset *dataset)
{
    int looks = 0;
    for (size_t i = 0; i < dataset->entries->count && looks < MOST_LOOKS; i++) {
        TU_SCOPE;
        const char *name = dataset->entries->items[i].name;
        const char *path =
            tu_has_extension(name, "txt") ? tu_join_path(dataset->source, name) : NULL;
        char *text = tu_is_file(path) ? tu_read_text(path) : NULL;
        if (text && tu_yolo_is_label_text(text))
            return true;
        looks += text && *text;
    }
    return false;
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    (void)head;
    if (!dataset->entries)
        return tu_has_extension(dataset->source, "yaml|yml");
    if (find_yaml(dataset) || has_pair_of_folders(tu_join_path(dataset->source, "train")))
        return true;
    if (has_pair_of_folders(dataset->source)) {
        const char *labels = tu_join_path(dataset->source, "labels");
        const tu_samples *texts = tu_samples_below(labels, "txt", NULL);
        const tu_entries *all = texts && texts->count == 0 ? tu_list_folder(labels) : NULL;
        return all ? all->count == 0 : texts != NULL;
    }
    return tu_entry_with_extension(dataset->entries, TU_PICTURE_EXTENSIONS) &&
           !tu_entry_with_extension(dataset->entries, "xml") &&
           (tu_entry_named(dataset->entries, NAME_FILES) || has_loose_labels(dataset));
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

/* Finds the picture's label file, and marks it as used. */
static const char *label_file(const char *root, const char *folder, const tu_samples *labels,
                              const char *picture)
{
    TU_SCOPE;
    const char *stem = tu_without_extension(among_labels(root, picture), TU_PICTURE_EXTENSIONS);
    const char *key = stem ? tu_path_below(folder, stem) : NULL;
    tu_sample *file = key ? tu_samples_find(labels, key) : NULL;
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
    const char *label_folder = among_labels(root, folder);
    const tu_samples *labels =
        tu_is_folder(label_folder) ? tu_samples_below(label_folder, "txt", NULL) : tu_samples_new();
    if (!pictures || !label_folder || !labels ||
        !tu_table_put(self->seen, folder, strlen(folder), 0))
        return false;
    for (size_t i = 0; i < pictures->count; i++) {
        tu_sample picture = pictures->items[i];
        picture.annotation = label_file(root, label_folder, labels, picture.path);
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
    for (const char *line = NULL; folder && (line = tu_next_line(&text));) {
        if (!*line)
            continue;
        tu_sample picture = {.path = tu_locate_picture(folder, line)};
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
static bool add_part(const finder *self, const tu_tree *entry, bool *is_found)
{
    const char *given = tu_tree_text(self->yaml, "path");
    const char *name = entry->text + (strncmp(entry->text, "./", 2) == 0 ? 2 : 0);
    const char *roots[] = {given && strcmp(given, ".") != 0 ? tu_join_path(self->folder, given)
                                                            : NULL,
                           self->folder, given, self->folder};
    for (size_t i = 0; i < TU_COUNT(roots); i++) {
        const bool strips = i == TU_COUNT(roots) - 1 && strncmp(name, "../", 3) == 0;
        const char *path =
            strcmp(name, ".") == 0 ? roots[i] : tu_join_path(roots[i], name + (strips ? 3 : 0));
        if (tu_is_folder(path) || tu_is_file(path)) {
            *is_found = true;
            return (tu_is_folder(path) ? add_folder : add_list)(self, roots[i], path);
        }
    }
    tu_warn("%s: line %u: there is no %s", self->yaml_path, entry->line, entry->text);
    return true;
}

static bool add_parts(const finder *self, bool *is_found)
{
    const char *split = self->dataset->options->split;
    TU_EACH_CHILD(member, self->yaml)
    {
        const bool is_part =
            tu_is_any_of(member->name, TU_YOLO_SPLITS) || tu_path_below("images", member->text);
        if (split ? strcmp(member->name, split) != 0 : !is_part)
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

static const char *find_name_file(const finder *self)
{
    const char *folders[] = {self->folder, tu_join_path(self->folder, "labels")};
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
    const char *file = find_name_file(self);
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

static bool read_keypoint_shape(const finder *self, tu_yolo_keypoints *shape)
{
    const tu_tree *given = tu_tree_get(self->yaml, "kpt_shape");
    if (given && (given->count != 2 || !tu_tree_int(given + 1, "kpt_shape", &shape->count) ||
                  !tu_tree_int(given + 2, "kpt_shape", &shape->numbers) || shape->count < 1 ||
                  shape->count > MOST_KEYPOINTS || shape->numbers < 2 || shape->numbers > 3))
        return tu_fail("%s: line %u: kpt_shape is not a count followed by 2 or 3", self->yaml_path,
                       given->line);
    return true;
}

static bool open_yolo(tu_dataset *dataset)
{
    finder self = {.dataset = dataset, .seen = tu_table_new()};
    self.folder = dataset->entries ? dataset->source : tu_folder_of(dataset->source);
    self.yaml_path = dataset->entries ? find_yaml(dataset) : dataset->source;
    self.yaml = self.yaml_path ? tu_tree_from_yaml(self.yaml_path) : NULL;
    dataset->state = tu_alloc(1, sizeof(tu_yolo_keypoints));
    if (!self.seen || !self.folder || (self.yaml_path && !self.yaml) || !dataset->state ||
        !read_keypoint_shape(&self, dataset->state) || !find_pictures(&self))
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
