/* Pascal VOC: an XML file for each picture, in a folder of their own or beside the pictures. */
#include <string.h>

#include "core/element.h"
#include "core/threads.h"
#include "dataset/read/colour_map.h"
#include "dataset/read/loading.h"
#include "dataset/read/sample_list.h"
#include "dataset/read/strays.h"
#include "dataset/voc/fields.h"
#include "dataset/voc/sets.h"
#include "io/text_file.h"

#define ANNOTATION_FOLDERS "Annotations|Annotation|xml|xmls"
#define PICTURE_FOLDERS "JPEGImages|PNGImages|images|img|imgs"

enum { FILES_AT_ONCE = 256 };

typedef struct {
    const char *root; /* The source, or the folder in it that has the dataset. */
    const tu_entries *entries;
    tu_text **image_sets; /* By the samples' numbers. */
    atomic_uint contents;
} voc_dataset;

/* A damaged file that is named after a picture counts, or all boxes would be lost in silence. */
static bool has_annotation(const char *folder, const tu_entries *entries)
{
    const char *name = tu_entry_with_extension(entries, "xml");
    const char *path = tu_join_path(folder, name);
    if (!path)
        return false;
    const tu_tree *root = tu_tree_from_xml(path);
    if (root)
        return strcasecmp(root->name, "annotation") == 0;
    const char *stem = tu_without_extension(name, "xml");
    const char *picture = stem ? tu_locate_picture(folder, stem) : NULL;
    return tu_is_file(picture) && tu_has_extension(picture, TU_PICTURE_EXTENSIONS);
}

/* Roboflow's layout: a folder for each part, with the XML files beside the pictures. */
static bool has_annotated_parts(const voc_dataset *self)
{
    bool is_annotated = false;
    for (size_t i = 0; i < self->entries->count; i++) {
        if (self->entries->items[i].is_folder &&
            tu_role_of_part(self->entries->items[i].name) == TU_NO_PART)
            return false;
    }
    for (size_t i = 0; i < self->entries->count && !is_annotated; i++) {
        TU_SCOPE;
        const tu_entry *entry = &self->entries->items[i];
        const char *folder = entry->is_folder ? tu_join_path(self->root, entry->name) : NULL;
        is_annotated = folder && has_annotation(folder, tu_list_folder(folder));
    }
    return is_annotated;
}

/* The challenge's archives unpack to VOCdevkit/VOC2007. `other` is set if there is a second such.
 */
static bool find_root(const tu_dataset *dataset, voc_dataset *self, const char **other)
{
    self->root = dataset->source;
    self->entries = dataset->entries;
    if (tu_entry_named(self->entries, ANNOTATION_FOLDERS) ||
        tu_entry_with_extension(self->entries, "xml"))
        return true;
    const char *kit = tu_entry_named(self->entries, "VOCdevkit");
    const char *outer = kit ? tu_join_path(self->root, kit) : self->root;
    const tu_entries *years = kit && tu_is_folder(outer) ? tu_list_folder(outer) : self->entries;
    const char *found = NULL;
    for (size_t i = 0; years && i < years->count; i++) {
        const char *name = years->items[i].name;
        const char *folder =
            strncmp(name, "VOC", strlen("VOC")) == 0 ? tu_join_path(outer, name) : NULL;
        if (tu_is_folder(tu_join_path(folder, "Annotations")))
            *(found ? other : &found) = folder;
    }
    if (found) {
        self->root = found;
        self->entries = tu_list_folder(found);
    }
    return years && self->entries;
}

static const char *subfolder(const voc_dataset *self, const char *names)
{
    const char *name = tu_entry_named(self->entries, names);
    return name ? tu_join_path(self->root, name) : self->root;
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    (void)head;
    voc_dataset self = {0};
    const char *other = NULL;
    if (!dataset->entries || !find_root(dataset, &self, &other))
        return false;
    const char *folder = subfolder(&self, ANNOTATION_FOLDERS);
    if (folder == self.root || !tu_is_folder(folder))
        return has_annotation(self.root, self.entries) || has_annotated_parts(&self);
    const tu_samples *files = tu_samples_below(folder, "xml", NULL);
    return files && files->count > 0;
}

/* The classes of a run of files. A file that is bad has none, and fails when it is loaded. */
typedef struct {
    const tu_dataset *dataset;
    tu_classes **found;
} survey;

static bool survey_files(void *context, tu_range range)
{
    const survey *self = context;
    voc_dataset *voc = self->dataset->state;
    tu_classes *classes = self->found[range.begin / FILES_AT_ONCE];
    for (int64_t i = range.begin; i < range.end; i++) {
        TU_SCOPE;
        const tu_sample *sample = &self->dataset->samples->items[i];
        const tu_tree *root = sample->annotation ? tu_tree_from_xml(sample->annotation) : NULL;
        const tu_voc_annotation *annotation =
            root ? tu_voc_annotation_of(root, sample->path) : NULL;
        if (sample->annotation && !annotation && tu_last_error()->kind != TU_ERROR_DATA)
            return false;
        voc->contents |= (annotation ? tu_voc_contents(annotation) : 0) |
                         (voc->image_sets[i] ? TU_VOC_IMAGE_ATTRIBUTES : 0);
        TU_EACH_CHILD(element, root)
        {
            const char *name = tu_voc_class_of(element);
            if (name && tu_classes_intern(classes, name) < 0)
                return false;
        }
    }
    return true;
}

static tu_classes *used_classes(const tu_dataset *dataset)
{
    const int64_t count = (int64_t)dataset->samples->count;
    const size_t runs = (size_t)tu_ceil_div(count, FILES_AT_ONCE);
    survey self = {dataset, tu_alloc(runs, sizeof(tu_classes *))};
    tu_classes *used = tu_classes_new();
    bool ok = self.found && used;
    for (size_t i = 0; ok && i < runs; i++) {
        self.found[i] = tu_classes_new();
        ok = self.found[i];
    }
    ok = ok && tu_parallel_ranges(count, FILES_AT_ONCE, survey_files, &self);
    for (size_t i = 0; ok && i < runs; i++)
        ok = tu_classes_merge(used, self.found[i], NULL);
    return ok ? tu_classes_by_name(used) : NULL;
}

/* Those of classes.txt, else of CVAT's labelmap.txt, else none. */
static tu_classes *listed_classes(const voc_dataset *self)
{
    const char *plain = tu_entry_named(self->entries, "classes.txt");
    if (plain)
        return tu_classes_load(tu_join_path(self->root, plain));
    const char *path = tu_join_path(self->root, "labelmap.txt");
    tu_colour_map map = {0};
    if (tu_is_file(path) && !tu_colour_map_parse(tu_read_text(path), path, &map))
        return NULL;
    return tu_colour_map_classes(&map);
}

static bool find_classes(tu_dataset *dataset)
{
    tu_classes *used = used_classes(dataset);
    tu_classes *listed = used ? listed_classes(dataset->state) : NULL;
    dataset->classes = listed && listed->list.count > 0 ? listed : used;
    return listed && tu_classes_merge(listed, used, NULL);
}

/* The picture of the same name, else the one that the file names, if that has no other. */
static tu_sample *picture_for(const tu_samples *pictures, const tu_samples *annotations,
                              const tu_sample *annotation)
{
    TU_SCOPE;
    tu_sample *picture = tu_samples_find(pictures, annotation->key);
    if (picture || pictures->count == 0)
        return picture;
    const char *name = tu_xml_text(tu_xml_get(tu_tree_from_xml(annotation->path), "filename"));
    const char *key = name ? tu_key_of_picture(name) : NULL;
    picture = key && !tu_samples_find(annotations, key) ? tu_samples_find(pictures, key) : NULL;
    return picture && !picture->annotation ? picture : NULL;
}

static bool is_other_xml(const char *path)
{
    TU_SCOPE;
    const tu_tree *root = tu_tree_from_xml(path);
    return root && strcasecmp(root->name, "annotation") != 0;
}

/* An annotation without a picture is a sample whose picture is missing. */
static bool pair_files(tu_samples *samples, const tu_samples *annotations)
{
    tu_samples *lone = tu_samples_new();
    for (size_t i = 0; lone && i < annotations->count; i++) {
        const tu_sample *file = &annotations->items[i];
        tu_sample *picture = picture_for(samples, annotations, file);
        if (!picture && (samples->count == 0 || !is_other_xml(file->path)) &&
            !tu_array_push(lone, (tu_sample){file->key, NULL, file->path}))
            return false;
        for (const char *key = picture ? picture->key : NULL;
             key && picture < samples->items + samples->count && strcmp(picture->key, key) == 0;
             picture++)
            picture->annotation = file->path;
    }
    for (size_t i = 0; lone && i < lone->count; i++) {
        if (!tu_array_push(samples, lone->items[i]))
            return false;
    }
    if (lone && lone->count > 0)
        tu_samples_sort(samples);
    return lone;
}

static bool find_parts(voc_dataset *self, tu_samples *samples, bool has_part_folders)
{
    self->image_sets = tu_voc_read_sets(tu_join_path(self->root, "ImageSets"), samples);
    for (size_t i = 0; i < samples->count; i++) {
        tu_sample *sample = &samples->items[i];
        sample->number = (int64_t)i;
        if (!has_part_folders || !strchr(sample->key, '/'))
            continue;
        sample->split = tu_copy_string(sample->key, strcspn(sample->key, "/"));
        if (!sample->split)
            return false;
    }
    return self->image_sets;
}

/* A part that is a folder is taken out of the keys. */
static bool keep_part(tu_samples *samples, const char *part, bool is_folder)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        tu_sample sample = samples->items[i];
        if (!sample.split || strcmp(sample.split, part) != 0)
            continue;
        sample.key = is_folder ? tu_path_below(part, sample.key) : sample.key;
        samples->items[kept++] = sample;
    }
    samples->count = kept;
    return kept > 0;
}

static bool keep_split(tu_dataset *dataset, bool has_part_folders)
{
    const voc_dataset *self = dataset->state;
    const char *split = dataset->options->split;
    const char *path = tu_join_path(self->root, tu_sprintf("ImageSets/Main/%s.txt", split));
    tu_samples *samples = dataset->samples;
    if (path && !tu_is_file(path))
        return keep_part(samples, split, has_part_folders) ||
               tu_fail("%s has no part named '%s': %s is missing", dataset->source, split, path);
    tu_sample_list *list = path ? tu_sample_list_load(path) : NULL;
    if (!list)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (tu_sample_list_has(list, &samples->items[i]))
            samples->items[kept++] = samples->items[i];
    }
    samples->count = kept;
    return tu_sample_list_check(list);
}

static bool open_voc(tu_dataset *dataset)
{
    const tu_read_options *options = dataset->options;
    if (!dataset->entries)
        return tu_fail("%s is no folder, as a VOC dataset is", dataset->source);
    voc_dataset *self = tu_alloc(1, sizeof *self);
    const char *other = NULL;
    dataset->state = self;
    if (!self || !find_root(dataset, self, &other))
        return false;
    if (other)
        return tu_fail("%s and %s are datasets of their own; give each as a SOURCE", self->root,
                       other);
    const char *pictures = options->images ? options->images : subfolder(self, PICTURE_FOLDERS);
    const tu_samples *annotations =
        tu_samples_below(subfolder(self, ANNOTATION_FOLDERS), "xml", NULL);
    dataset->samples = annotations
                           ? tu_samples_below(pictures, TU_PICTURE_EXTENSIONS, options->mask_folder)
                           : NULL;
    const bool has_part_folders = dataset->samples && has_annotated_parts(self);
    return dataset->samples && pair_files(dataset->samples, annotations) &&
           find_parts(self, dataset->samples, has_part_folders) && find_classes(dataset) &&
           tu_refuse_strays(dataset, dataset->samples, self->root, "voc") &&
           (!options->split || keep_split(dataset, has_part_folders));
}

static bool load(tu_loading *loading)
{
    const voc_dataset *self = loading->dataset->state;
    const tu_sample *sample = loading->sample;
    const tu_tree *root = sample->annotation ? tu_tree_from_xml(sample->annotation) : NULL;
    if (sample->annotation && !root)
        return false;
    const tu_voc_annotation *annotation = tu_voc_annotation_of(root, sample->path);
    if (!annotation)
        return root ? tu_fail_in("%s", sample->annotation) : false;
    loading->height = annotation->height;
    loading->width = annotation->width;
    return tu_load_file(loading, sample->path) &&
           tu_voc_load_fields(loading->record, annotation, loading->dataset->classes,
                              self->contents, self->image_sets[sample->number]);
}

const tu_dataset_kind tu_voc_kind = {.matches = matches,
                                     .open = open_voc,
                                     .load = load,
                                     .has_splits = true,
                                     .takes_image_folder = true};
