/* Files of pictures or tensors, and folders of them. */
#include <string.h>

#include "core/log.h"
#include "dataset/loading.h"
#include "dataset/text_file.h"
#include "dataset/yolo.h"
#include "format/atomic_file.h"

#define TABLE_EXTENSIONS "csv|tsv"
#define SAMPLE_EXTENSIONS TU_PICTURE_EXTENSIONS "|npy|npz|safetensors|wav|idx|" TABLE_EXTENSIONS
#define ANNOTATION_EXTENSIONS "xml|json|jsonl|names|txt"

enum { MOST_LOOKS = 16 };

/* The position of the folder that the sample is in, among the classes. */
static int64_t class_of(const tu_classes *classes, const char *key)
{
    TU_SCOPE;
    const char *name = tu_copy_string(key, strcspn(key, "/"));
    return name ? tu_classes_find(classes, name) : -1;
}

static bool is_mask_folder(const tu_dataset *dataset, const char *name)
{
    TU_SCOPE;
    const char *masks = dataset->options->mask_folder;
    return masks && tu_is_same_file(tu_join_path(dataset->source, name), masks);
}

static bool find_classes(tu_dataset *dataset)
{
    const tu_samples *samples = dataset->samples;
    const tu_sample *loose = NULL;
    size_t loose_count = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (!strchr(samples->items[i].key, '/') && loose_count++ == 0)
            loose = &samples->items[i];
    }
    if (loose && loose_count < samples->count)
        tu_warn("there are no labels, as %s is in no class's folder", loose->path);
    if (loose || samples->count == 0)
        return true;
    dataset->classes = tu_classes_new();
    if (!dataset->classes)
        return false;
    dataset->classes->is_sorted = true;
    for (size_t i = 0; i < dataset->entries->count; i++) {
        const tu_entry *entry = &dataset->entries->items[i];
        if (entry->is_folder && !is_mask_folder(dataset, entry->name) &&
            !tu_classes_add(dataset->classes, entry->name, TU_NO_CLASS_ID))
            return false;
    }
    return true;
}

/* Beside other samples, a table is more likely about them than one of them. */
static void leave_out_tables(tu_samples *samples)
{
    const char *first = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (!tu_has_extension(samples->items[i].path, TABLE_EXTENSIONS))
            samples->items[kept++] = samples->items[i];
        else if (!first)
            first = samples->items[i].path;
    }
    if (!first || kept == 0)
        return;
    tu_warn("left out %zu tables among other files, such as %s; one that has boxes or labels must "
            "be the SOURCE",
            samples->count - kept, first);
    samples->count = kept;
}

/* How to read what may be an annotation file; NULL if it is none. Text files may as well be
 * captions, so the first few are looked into. */
static const char *way_to_read(const char *path, int *looks)
{
    TU_SCOPE;
    if (tu_has_extension(path, "json|jsonl"))
        return "make it the SOURCE";
    if (tu_has_extension(path, "xml"))
        return "try --from voc";
    if (tu_has_extension(path, "names"))
        return "try --from yolo";
    char *text = *looks < MOST_LOOKS && tu_is_file(path) ? tu_read_text(path) : NULL;
    *looks += text && *text;
    return text && tu_yolo_is_label_text(text) ? "try --from yolo" : NULL;
}

static void leave_out_annotations(const tu_dataset *dataset)
{
    tu_samples *samples = dataset->samples;
    const char *way = NULL;
    int looks = 0;
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const char *path = samples->items[i].path;
        if (!tu_has_extension(path, ANNOTATION_EXTENSIONS)) {
            samples->items[kept++] = samples->items[i];
        } else if (!way) {
            way = way_to_read(path, &looks);
            if (way)
                tu_warn("%s is read as plain files, without %s; if that has annotations, %s; else "
                        "say --from files",
                        dataset->source, path, way);
        }
    }
    samples->count = kept;
}

static bool open_files(tu_dataset *dataset)
{
    const char *masks = dataset->options->mask_folder;
    if (!dataset->entries) {
        const tu_sample sample = {tu_path_stem(dataset->source), dataset->source};
        return sample.key && tu_array_push(dataset->samples, sample);
    }
    const bool is_guessed = dataset->options->kind < 0;
    dataset->samples = tu_samples_below(
        dataset->source,
        is_guessed ? SAMPLE_EXTENSIONS "|" ANNOTATION_EXTENSIONS : SAMPLE_EXTENSIONS, masks);
    if (!dataset->samples)
        return false;
    leave_out_annotations(dataset);
    leave_out_tables(dataset->samples);
    return find_classes(dataset);
}

static bool load(tu_loading *loading)
{
    const tu_classes *classes = loading->dataset->classes;
    return tu_load_file(loading, loading->sample->path) &&
           (!classes ||
            tu_set_int(loading->record, "label", class_of(classes, loading->sample->key)));
}

const tu_dataset_kind tu_files_kind = {.open = open_files, .load = load};
