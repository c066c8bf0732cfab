/* Pascal VOC: an XML file for each picture, in a folder of their own or beside the pictures. */
#include <string.h>

#include "core/log.h"
#include "core/threads.h"
#include "dataset/loading.h"
#include "dataset/sample_list.h"

#define ANNOTATION_FOLDERS "Annotations|Annotation|xml|xmls"
#define PICTURE_FOLDERS "JPEGImages|PNGImages|images|img|imgs"

enum { FILES_AT_ONCE = 256 };

/* A damaged file that is named after a picture counts, or all boxes would be lost in silence. */
static bool has_annotation(const char *folder, const tu_entries *entries)
{
    const char *name = tu_entry_with_extension(entries, "xml");
    const char *path = tu_join_path(folder, name);
    if (!path)
        return false;
    const tu_tree *root = tu_tree_from_xml(path);
    if (root)
        return strcmp(root->name, "annotation") == 0;
    const char *stem = tu_without_extension(name, "xml");
    const char *picture = stem ? tu_locate_picture(folder, stem) : NULL;
    return tu_is_file(picture) && tu_has_extension(picture, TU_PICTURE_EXTENSIONS);
}

/* Roboflow's layout: a folder for each part, with the XML files beside the pictures. */
static bool has_annotated_parts(const tu_dataset *dataset)
{
    bool is_annotated = false;
    for (size_t i = 0; dataset->entries && i < dataset->entries->count; i++) {
        if (dataset->entries->items[i].is_folder &&
            tu_role_of_part(dataset->entries->items[i].name) == TU_NO_PART)
            return false;
    }
    for (size_t i = 0; dataset->entries && i < dataset->entries->count && !is_annotated; i++) {
        TU_SCOPE;
        const tu_entry *entry = &dataset->entries->items[i];
        const char *folder = entry->is_folder ? tu_join_path(dataset->source, entry->name) : NULL;
        is_annotated = folder && has_annotation(folder, tu_list_folder(folder));
    }
    return is_annotated;
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    (void)head;
    const char *name = tu_entry_named(dataset->entries, ANNOTATION_FOLDERS);
    const char *folder = name ? tu_join_path(dataset->source, name) : NULL;
    if (!tu_is_folder(folder))
        return has_annotation(dataset->source, dataset->entries) || has_annotated_parts(dataset);
    const tu_samples *files = tu_samples_below(folder, "xml", NULL);
    return files && files->count > 0;
}

static const char *subfolder(const tu_dataset *dataset, const char *names)
{
    const char *name = tu_entry_named(dataset->entries, names);
    return name ? tu_join_path(dataset->source, name) : dataset->source;
}

/* The classes of a run of files. A file that is bad has none, and fails when it is loaded. */
typedef struct {
    const tu_samples *samples;
    tu_classes **found;
} survey;

static bool survey_files(void *context, tu_range range)
{
    const survey *self = context;
    tu_classes *classes = self->found[range.begin / FILES_AT_ONCE];
    for (int64_t i = range.begin; i < range.end; i++) {
        TU_SCOPE;
        const char *path = self->samples->items[i].annotation;
        const tu_tree *root = path ? tu_tree_from_xml(path) : NULL;
        if (path && !root && tu_last_error()->kind != TU_ERROR_DATA)
            return false;
        TU_EACH_CHILD(object, root)
        {
            const char *name = tu_tree_text(object, "name");
            if (name && strcmp(object->name, "object") == 0 && tu_classes_intern(classes, name) < 0)
                return false;
        }
    }
    return true;
}

/* Those of a classes.txt come first, in its order. */
static bool find_classes(tu_dataset *dataset)
{
    const int64_t count = (int64_t)dataset->samples->count;
    const size_t runs = (size_t)tu_ceil_div(count, FILES_AT_ONCE);
    survey self = {dataset->samples, tu_alloc(runs, sizeof(tu_classes *))};
    tu_classes *used = tu_classes_new();
    bool ok = self.found && used;
    for (size_t i = 0; ok && i < runs; i++) {
        self.found[i] = tu_classes_new();
        ok = self.found[i];
    }
    ok = ok && tu_parallel_ranges(count, FILES_AT_ONCE, survey_files, &self);
    for (size_t i = 0; ok && i < runs; i++)
        ok = tu_classes_merge(used, self.found[i], NULL);
    used = ok ? tu_classes_by_name(used) : NULL;
    const char *listed = tu_entry_named(dataset->entries, "classes.txt");
    dataset->classes =
        used && listed ? tu_classes_load(tu_join_path(dataset->source, listed)) : used;
    return dataset->classes && (!listed || tu_classes_merge(dataset->classes, used, NULL));
}

/* The picture of the same name, else the one that the file names, if that has no other. */
static tu_sample *picture_for(const tu_samples *pictures, const tu_samples *annotations,
                              const tu_sample *annotation)
{
    TU_SCOPE;
    tu_sample *picture = tu_samples_find(pictures, annotation->key);
    if (picture || pictures->count == 0)
        return picture;
    const char *name = tu_tree_text(tu_tree_from_xml(annotation->path), "filename");
    const char *key = name ? tu_key_of_picture(name) : NULL;
    picture = key && !tu_samples_find(annotations, key) ? tu_samples_find(pictures, key) : NULL;
    return picture && !picture->annotation ? picture : NULL;
}

static bool pair_files(tu_dataset *dataset, const tu_samples *annotations)
{
    tu_samples *samples = dataset->samples;
    const bool needs_none = samples->count == 0 && dataset->options->no_images;
    const char *first_orphan = NULL;
    size_t orphans = 0;
    for (size_t i = 0; i < annotations->count; i++) {
        const tu_sample *file = &annotations->items[i];
        tu_sample *picture = needs_none ? NULL : picture_for(samples, annotations, file);
        if (needs_none && !tu_array_push(samples, (tu_sample){file->key, NULL, file->path}))
            return false;
        if (!needs_none && !picture && orphans++ == 0)
            first_orphan = file->path;
        for (const char *key = picture ? picture->key : NULL;
             key && picture < samples->items + samples->count && strcmp(picture->key, key) == 0;
             picture++)
            picture->annotation = file->path;
    }
    if (first_orphan)
        tu_warn("left out %zu annotation files that have no picture, such as %s", orphans,
                first_orphan);
    return true;
}

static void keep_folder(tu_samples *samples, const char *folder)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        tu_sample sample = samples->items[i];
        sample.key = tu_path_below(folder, sample.key);
        if (sample.key)
            samples->items[kept++] = sample;
    }
    samples->count = kept;
}

static bool keep_split(tu_dataset *dataset)
{
    const char *split = dataset->options->split;
    const char *path = tu_join_path(dataset->source, tu_sprintf("ImageSets/Main/%s.txt", split));
    if (tu_entry_named(dataset->entries, split) && has_annotated_parts(dataset)) {
        keep_folder(dataset->samples, split);
        return true;
    }
    tu_sample_list *list = path ? tu_sample_list_load(path) : NULL;
    if (!list)
        return false;
    tu_samples *samples = dataset->samples;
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
    const char *pictures = options->images ? options->images : subfolder(dataset, PICTURE_FOLDERS);
    const tu_samples *annotations =
        tu_samples_below(subfolder(dataset, ANNOTATION_FOLDERS), "xml", NULL);
    dataset->samples = annotations
                           ? tu_samples_below(pictures, TU_PICTURE_EXTENSIONS, options->mask_folder)
                           : NULL;
    return dataset->samples && pair_files(dataset, annotations) && find_classes(dataset) &&
           (!options->split || keep_split(dataset));
}

/* Programs that follow their locale write a decimal comma. */
static bool read_coordinate(const tu_tree *box, const char *name, float *coordinate)
{
    const tu_tree *node = tu_tree_get(box, name);
    if (!node)
        return tu_fail("line %u: the box has no %s", box->line, name);
    char *text = tu_copy_string(node->text, strlen(node->text));
    char *comma = text ? strchr(text, ',') : NULL;
    if (comma && strlen(comma + 1) != 3)
        *comma = '.';
    double value = 0;
    if (!text || !tu_field_real(text, name, &value))
        return tu_fail_in("line %u", node->line);
    *coordinate = (float)value;
    return true;
}

static bool is_set(const tu_tree *object, const char *flag)
{
    const char *text = tu_tree_text(object, flag);
    return text && tu_is_any_of(text, "1|1.0|true|yes");
}

static bool read_object(const tu_tree *object, const tu_classes *classes, float *box,
                        int64_t *label)
{
    static const char *const edges[] = {"xmin", "ymin", "xmax", "ymax"};
    const char *name = tu_tree_text(object, "name");
    const tu_tree *bounds = tu_tree_get(object, "bndbox");
    if (!name || !bounds)
        return tu_fail("line %u: the object has no %s", object->line, name ? "bndbox" : "name");
    *label = tu_classes_find(classes, name);
    for (size_t i = 0; i < TU_COUNT(edges); i++) {
        if (!read_coordinate(bounds, edges[i], &box[i]))
            return false;
    }
    return true;
}

static bool is_object(const tu_tree *node)
{
    return node->kind == TU_TREE_MAP && strcmp(node->name, "object") == 0;
}

static bool load_objects(const tu_loading *loading, const tu_tree *root)
{
    int64_t count = 0;
    TU_EACH_CHILD(node, root)
    {
        count += is_object(node);
    }
    tu_record *record = loading->record;
    float *boxes = tu_add_zeros(record, "boxes", TU_F32, TU_SHAPE(count, 4));
    int64_t *labels = tu_add_zeros(record, "labels", TU_I64, TU_SHAPE(count));
    bool *difficult = tu_add_zeros(record, "box_difficult", TU_BOOL, TU_SHAPE(count));
    bool *truncated = tu_add_zeros(record, "box_truncated", TU_BOOL, TU_SHAPE(count));
    if (!boxes || !labels || !difficult || !truncated)
        return false;
    TU_EACH_CHILD(node, root)
    {
        if (!is_object(node))
            continue;
        if (!read_object(node, loading->dataset->classes, boxes, labels++))
            return tu_fail_in("%s", loading->sample->annotation);
        boxes += 4;
        *difficult++ = is_set(node, "difficult");
        *truncated++ = is_set(node, "truncated");
    }
    return true;
}

static bool load(tu_loading *loading)
{
    const char *path = loading->sample->annotation;
    const tu_tree *root = path ? tu_tree_from_xml(path) : NULL;
    if (path && !root)
        return false;
    if (root && strcmp(root->name, "annotation") != 0)
        return tu_fail("%s: its root is <%s>, not <annotation>", path, root->name);
    /* The picture knows its size, so one that is missing or garbled does no harm. */
    const tu_tree *size = tu_tree_get(root, "size");
    if (!tu_tree_int(tu_tree_get(size, "height"), "height", &loading->height) ||
        !tu_tree_int(tu_tree_get(size, "width"), "width", &loading->width))
        loading->height = loading->width = 0;
    return tu_load_file(loading, loading->sample->path) && load_objects(loading, root);
}

const tu_dataset_kind tu_voc_kind = {.matches = matches,
                                     .open = open_voc,
                                     .load = load,
                                     .has_splits = true,
                                     .takes_image_folder = true};
