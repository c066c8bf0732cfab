/* COCO as a dataset: an annotation file, or a folder with one for each part. */
#include <string.h>

#include "dataset/coco/fields.h"
#include "dataset/coco/files.h"
#include "dataset/read/loading.h"
#include "dataset/read/parts.h"
#include "io/text_file.h"

typedef struct {
    const char *path;
    const char *name; /* NULL for a dataset that has no parts. */
    const tu_coco *coco;
    const tu_coco_fields *fields;
    int64_t first_sample;
} part;

typedef struct {
    TU_ARRAY(part) parts;
    tu_coco_contents has; /* In any part. */
} coco_dataset;

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (!dataset->entries)
        return !tu_has_extension(dataset->source, "jsonl|ndjson") &&
               tu_starts_like_coco(tu_plain_text(head));
    const tu_coco_files *found = tu_coco_files_in(dataset->source, dataset->entries);
    if (!found || found->count == 0)
        return false;
    /* A file with a name that anything may have does not outweigh the signs of YOLO or VOC. */
    return !found->items->has_common_name ||
           (!tu_entry_named(dataset->entries, "labels|Annotations") &&
            !tu_entry_named(dataset->entries, "data.yaml|dataset.yaml"));
}

static const char *folder_of_pictures(const tu_dataset *dataset, const part *self)
{
    const char *name = self->name ? self->name : tu_coco_part_name(self->path);
    const tu_coco_image *first = self->coco->images.items;
    if (!name)
        return NULL;
    const char *const guesses[] = {tu_join_path("../images", name),
                                   tu_join_path("..", name),
                                   "images",
                                   ".",
                                   tu_join_path("images", name),
                                   name,
                                   "../images",
                                   "data",
                                   NULL};
    /* The first two go with COCO's own layout alone. */
    const char *folder = tu_folder_of(self->path);
    const bool is_apart = folder && tu_is_any_of(tu_base_name(folder), "annotations|.");
    return tu_picture_folder(dataset, self->path, guesses + (is_apart ? 0 : 2),
                             self->coco->images.count ? first->file_name : NULL);
}

static bool add_samples(tu_dataset *dataset, const part *self)
{
    const char *folder = folder_of_pictures(dataset, self);
    const char *prefix = self->name && !dataset->options->split ? self->name : ".";
    for (size_t i = 0; folder && i < self->coco->images.count; i++) {
        const tu_coco_image *image = &self->coco->images.items[i];
        tu_sample sample = {.key = tu_coco_key(image),
                            .number = (int64_t)dataset->samples->count,
                            .split = self->name,
                            .document = self->path};
        if (*image->file_name) {
            sample.key = tu_join_path(prefix, sample.key);
            sample.path = tu_coco_locate_picture(self->path, folder, image->file_name);
        }
        if (!sample.key || (*image->file_name && !sample.path) ||
            !tu_array_push(dataset->samples, sample))
            return false;
    }
    return folder;
}

static bool add_classes(tu_dataset *dataset, part *self)
{
    tu_classes *classes = tu_classes_new();
    for (size_t i = 0; classes && i < self->coco->categories.count; i++) {
        const tu_coco_category *category = &self->coco->categories.items[i];
        if (!tu_classes_add(classes, category->name, category->id))
            return false;
    }
    self->fields = classes ? tu_coco_fields_new(self->coco, classes) : NULL;
    return (self->fields || tu_fail_in("%s", self->path)) &&
           tu_classes_merge(dataset->classes, classes, NULL);
}

static bool open_part(tu_dataset *dataset, part *self)
{
    const tu_read_options *options = dataset->options;
    tu_input *input = tu_dataset_input(dataset, self->path, NULL);
    self->first_sample = (int64_t)dataset->samples->count;
    self->coco = input ? tu_coco_read_all(input, self->path, NULL) : NULL;
    if (self->coco && options->detections)
        self->coco = tu_coco_read_all(tu_input_open(options->detections, NULL), options->detections,
                                      self->coco);
    return self->coco && add_classes(dataset, self) && add_samples(dataset, self);
}

static bool choose_parts(const tu_dataset *dataset, coco_dataset *self)
{
    const char *split = dataset->options->split;
    const tu_coco_files *files = tu_coco_files_in(dataset->source, dataset->entries);
    tu_classes *names = tu_classes_new();
    if (!files || !names || !tu_array_scoped(&self->parts))
        return false;
    for (size_t i = 0; i < files->count; i++) {
        const part one = {files->items[i].path, files->items[i].part};
        if (one.name && tu_classes_intern(names, one.name) < 0)
            return false;
        if ((!split || (one.name && strcmp(one.name, split) == 0)) &&
            !tu_array_push(&self->parts, one))
            return false;
    }
    if (self->parts.count == 0)
        return split ? tu_fail_no_part(dataset->source, split, names)
                     : tu_fail("%s has no annotations.json; name the JSON file", dataset->source);
    return self->parts.count == 1 || !dataset->options->detections ||
           tu_fail_usage("%s has several parts; --split says which the detections are for",
                         dataset->source);
}

static bool open_coco(tu_dataset *dataset)
{
    coco_dataset *self = tu_alloc(1, sizeof *self);
    dataset->state = self;
    dataset->classes = tu_classes_new();
    if (!self || !dataset->classes || !choose_parts(dataset, self))
        return false;
    for (size_t i = 0; i < self->parts.count; i++) {
        if (!open_part(dataset, &self->parts.items[i]))
            return false;
        const tu_coco_contents *has = &self->parts.items[i].coco->has;
        self->has.polygons |= has->polygons;
        self->has.runs |= has->runs;
        self->has.box_attributes |= has->box_attributes;
        self->has.image_attributes |= has->image_attributes;
    }
    return tu_coco_refuse_strays(dataset);
}

static bool load(tu_loading *loading)
{
    const coco_dataset *self = loading->dataset->state;
    const part *own = &self->parts.items[self->parts.count - 1];
    while (own->first_sample > loading->sample->number)
        own--;
    const tu_coco_image *image =
        &own->coco->images.items[loading->sample->number - own->first_sample];
    if (image->error)
        return tu_fail("%s", image->error);
    loading->height = image->height;
    loading->width = image->width;
    return (image->id_text ? tu_record_set(loading->record, "id", tu_tensor_string(image->id_text))
                           : tu_set_int(loading->record, "id", image->id)) &&
           tu_load_file(loading, loading->sample->path) &&
           tu_coco_load_fields(own->fields, image, &self->has, loading);
}

const tu_dataset_kind tu_coco_kind = {.matches = matches,
                                      .open = open_coco,
                                      .load = load,
                                      .has_splits = true,
                                      .has_masks = true,
                                      .takes_image_folder = true};
