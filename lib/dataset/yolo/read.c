/* Recognising and opening a YOLO dataset. */
#include <string.h>

#include "dataset/read/loading.h"
#include "dataset/read/strays.h"
#include "dataset/yolo/carried.h"
#include "dataset/yolo/yolo.h"

typedef struct {
    tu_yolo_form form;
    tu_yolo_carried carried;
    tu_read_options options;
} yolo_reader;

static bool has_labels_in(const char *folder)
{
    return tu_is_folder(folder) && tu_yolo_has_loose_labels(folder, tu_list_folder(folder));
}

static bool has_pair_of_folders(const char *folder, const char *pictures)
{
    return tu_is_folder(tu_join_path(folder, pictures)) &&
           tu_is_folder(tu_join_path(folder, "labels"));
}

/* A folder of labels may also hold masks. */
static bool has_texts_or_nothing(const char *folder)
{
    const tu_samples *texts = tu_samples_below(folder, "txt", NULL);
    const tu_entries *all = texts && texts->count == 0 ? tu_list_folder(folder) : NULL;
    return all ? all->count == 0 : texts != NULL;
}

/* Darknet is run in the folder above data. */
static const char *darknet_below(const char *folder)
{
    const char *data = tu_join_path(folder, "data");
    return tu_is_folder(data) ? tu_yolo_find_darknet(data, tu_list_folder(data)) : NULL;
}

static bool is_darknets(const char *folder, const tu_entries *entries)
{
    return !tu_entry_named(entries, "Annotations") &&
           ((tu_entry_named(entries, "train.txt") && tu_entry_with_extension(entries, "names")) ||
            tu_yolo_find_darknet(folder, entries) || darknet_below(folder) ||
            (has_pair_of_folders(folder, "JPEGImages") &&
             has_texts_or_nothing(tu_join_path(folder, "labels"))));
}

/* The labels are beside the pictures, or as Ultralytics saves predictions, in a folder there. */
static bool has_loose_pictures(const char *folder, const tu_entries *entries)
{
    return tu_entry_with_extension(entries, TU_PICTURE_EXTENSIONS) &&
           !tu_entry_with_extension(entries, "xml") &&
           (tu_entry_named(entries, TU_YOLO_NAME_FILES) ||
            tu_yolo_has_loose_labels(folder, entries) ||
            has_labels_in(tu_join_path(folder, "labels")));
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    (void)head;
    const char *folder = dataset->source;
    if (!dataset->entries)
        return tu_has_extension(folder, "yaml|yml") ||
               (tu_has_extension(folder, "data") && (tu_yolo_darknet_setting(folder, "train") ||
                                                     tu_yolo_darknet_setting(folder, "names")));
    const char *train = tu_join_path(folder, "train");
    const char *labels = tu_join_path(folder, "labels");
    if (tu_yolo_find_yaml(folder, dataset->entries) || tu_yolo_is_cvat_export(dataset->entries) ||
        has_pair_of_folders(train, "images") || is_darknets(folder, dataset->entries))
        return true;
    if (has_pair_of_folders(folder, "images"))
        return has_texts_or_nothing(labels);
    if (dataset->options->images && !tu_entry_named(dataset->entries, "Annotations") &&
        (has_labels_in(labels) || has_labels_in(folder)))
        return true;
    return has_loose_pictures(folder, dataset->entries) ||
           (has_labels_in(train) && has_loose_pictures(train, tu_list_folder(train)));
}

static tu_classes *find_classes(const tu_yolo_source *source, const tu_classes *fixed,
                                int64_t count)
{
    const tu_tree *names = tu_tree_get(source->yaml, "names");
    if (names) {
        tu_classes *classes = tu_classes_from_yaml(names);
        return classes ? classes : tu_fail_in_null("%s", source->yaml_path);
    }
    const char *file = source->is_listed ? NULL : tu_yolo_find_names(source->folder);
    file = file ? file : tu_yolo_darknet_file(source->darknet, "names");
    file = !file && source->darknet ? tu_yolo_find_names(tu_folder_of(source->darknet)) : file;
    if (file)
        return tu_classes_load(file);
    tu_classes *classes = tu_classes_new();
    if (!classes || fixed)
        return classes && tu_classes_merge(classes, fixed, NULL) ? classes : NULL;
    const tu_tree *declared = tu_tree_get(source->yaml, "nc");
    if (declared && !tu_tree_int(declared, "nc", &count))
        return tu_fail_in_null("%s", source->yaml_path);
    return tu_classes_extend(classes, count) ? classes : NULL;
}

typedef const char *description_finder(const char *folder, const tu_entries *entries);

/* Of several descriptions, only a usual name says which one is meant. */
static bool check_only(const char *path, description_finder *find)
{
    if (!path || tu_is_any_of(tu_base_name(path), "data.yaml|dataset.yaml"))
        return true;
    const char *folder = tu_folder_of(path);
    const tu_entries *entries = tu_list_folder(folder);
    if (!entries)
        return false;
    tu_entries later = *entries;
    while (later.count > 0 && strcmp(later.items->name, tu_base_name(path)) <= 0)
        later = (tu_entries){later.items + 1, later.count - 1};
    const char *other = find(folder, &later);
    return !other || tu_fail("%s and %s both describe a dataset; make one the SOURCE", path, other);
}

static bool find_in_folder(tu_yolo_source *source)
{
    source->yaml_path = tu_yolo_find_yaml(source->folder, source->entries);
    source->darknet = tu_yolo_find_darknet(source->folder, source->entries);
    if (source->yaml_path)
        return check_only(source->yaml_path, tu_yolo_find_yaml);
    if (!source->darknet) {
        source->darknet = darknet_below(source->folder);
        source->is_listed =
            source->darknet && !tu_entry_named(source->entries, "images|JPEGImages");
    }
    return check_only(source->darknet, tu_yolo_find_darknet);
}

static bool find_source(const tu_dataset *dataset, tu_yolo_source *source)
{
    const char *path = dataset->source;
    if (dataset->entries)
        *source = (tu_yolo_source){path, dataset->entries};
    else if (tu_has_extension(path, "data"))
        *source = (tu_yolo_source){tu_yolo_darknet_root(path), .darknet = path, .is_listed = true};
    else
        *source = (tu_yolo_source){tu_folder_of(path), .yaml_path = path};
    if (!source->folder || (dataset->entries && !find_in_folder(source)))
        return false;
    source->yaml = source->yaml_path ? tu_tree_from_yaml(source->yaml_path) : NULL;
    return !source->yaml_path || source->yaml;
}

static bool has_annotation(const tu_samples *samples)
{
    for (size_t i = 0; samples && i < samples->count; i++) {
        if (samples->items[i].annotation)
            return true;
    }
    return false;
}

static const tu_samples *all_parts(const tu_dataset *dataset, const tu_yolo_source *source)
{
    tu_read_options whole = *dataset->options;
    whole.split = NULL;
    const tu_samples *all = dataset->options->split ? tu_yolo_find_samples(source, &whole) : NULL;
    return all ? all : dataset->samples;
}

/* What seems unused may be another part's, and those are sought only then. */
static bool check_strays(const tu_dataset *dataset, const tu_yolo_source *source)
{
    TU_SCOPE;
    const char *root = source->folder;
    tu_yolo_find_part(source->folder, source->yaml, ".", &root);
    return tu_refuse_strays(dataset, dataset->samples, root, "yolo") ||
           (dataset->options->split &&
            tu_refuse_strays(dataset, all_parts(dataset, source), root, "yolo"));
}

/* Labels that are nowhere have most likely been missed. One part may well have none. */
static bool check_labelled(const tu_dataset *dataset, const tu_yolo_source *source)
{
    TU_SCOPE;
    if (dataset->options->kind >= 0 || dataset->samples->count == 0 ||
        has_annotation(dataset->samples) || has_annotation(all_parts(dataset, source)))
        return true;
    return tu_fail(
        "%s: no picture has a label file, such as %s; if none has objects, use --from yolo, "
        "or else --from names another kind",
        dataset->source, dataset->samples->items[0].path);
}

static bool open_yolo(tu_dataset *dataset)
{
    tu_yolo_source source;
    yolo_reader *self = tu_alloc(1, sizeof *self);
    if (!self || !find_source(dataset, &source))
        return false;
    if (!tu_yolo_read_form(source.yaml, &self->form))
        return tu_fail_in("%s", source.yaml_path);
    dataset->state = self;
    const char *channels = tu_tree_text(source.yaml, "channels");
    if (channels && *channels && strcmp(channels, "3") != 0 &&
        dataset->options->channels == TU_USUAL_CHANNELS) {
        self->options = *dataset->options;
        self->options.channels = 0;
        dataset->options = &self->options;
    }
    dataset->samples = tu_yolo_find_samples(&source, dataset->options);
    if (!dataset->samples || !check_labelled(dataset, &source) || !check_strays(dataset, &source) ||
        !tu_yolo_survey(dataset->samples, &self->form))
        return false;
    dataset->classes = find_classes(&source, dataset->options->classes, self->form.classes);
    return dataset->classes &&
           (tu_yolo_carry(source.yaml, &self->form, dataset->classes, &self->carried) ||
            tu_fail_in("%s", source.yaml_path ? source.yaml_path : source.folder));
}

static bool load(tu_loading *loading)
{
    const yolo_reader *self = loading->dataset->state;
    const tu_sample *sample = loading->sample;
    /* Even --no-images needs it, for its size. */
    if (!tu_is_file(sample->path))
        return tu_fail("%s is missing", sample->path);
    if (sample->number == TU_YOLO_MISNAMED)
        return tu_fail("%s has no label file, but %s has no picture; name them alike", sample->path,
                       sample->annotation);
    return tu_load_file(loading, sample->path) && tu_yolo_load_labels(loading, &self->form) &&
           tu_yolo_add_carried(loading->record, &self->carried);
}

const tu_dataset_kind tu_yolo_kind = {.matches = matches,
                                      .open = open_yolo,
                                      .load = load,
                                      .has_splits = true,
                                      .has_masks = true,
                                      .takes_image_folder = true};
