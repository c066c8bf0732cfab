/* COCO as a dataset: an annotation file, or a folder with one for each part. */
#include <string.h>

#include "dataset/coco.h"
#include "dataset/coco_files.h"
#include "dataset/loading.h"
#include "dataset/text_file.h"

typedef struct {
    const char *path;
    const char *name; /* NULL for a dataset that has no parts. */
    const tu_coco *coco;
    tu_tensor *class_names;
    int64_t first_sample;
} part;

typedef TU_ARRAY(part) parts;

/* One object, rather than one on each line, that has a member which COCO's files have; or a list of
 * results, so that the refusal can say what to do with it. */
static bool starts_like_coco(tu_bytes head)
{
    static const char *const members[] = {"\"images\"", "\"annotations\"", "\"categories\"",
                                          "\"licenses\"", "\"info\""};
    const char *text = tu_plain_text(head);
    if (text && text[strspn(text, " \t\n")] == '[')
        return strstr(text, "\"image_id\"") && strstr(text, "\"category_id\"");
    if (!text || text[strspn(text, " \t\n")] != '{' || strstr(text, "}\n{"))
        return false;
    for (size_t i = 0; i < TU_COUNT(members); i++) {
        if (strstr(text, members[i]))
            return true;
    }
    return false;
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (!dataset->entries)
        return !tu_has_extension(dataset->source, "jsonl|ndjson") && starts_like_coco(head);
    const tu_coco_files *found = tu_coco_files_in(dataset->source, dataset->entries);
    return found && found->count > 0;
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
        tu_sample sample = {.key = tu_coco_key(image), .number = (int64_t)dataset->samples->count};
        if (*image->file_name) {
            sample.key = tu_join_path(prefix, sample.key);
            sample.path = tu_locate_picture(folder, image->file_name);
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
    const tu_record *fields = classes ? tu_classes_record(classes) : NULL;
    self->class_names = fields ? tu_record_get(fields, "classes") : NULL;
    return fields && tu_classes_merge(dataset->classes, classes, NULL);
}

static bool open_part(tu_dataset *dataset, part *self)
{
    const tu_read_options *options = dataset->options;
    tu_input *input = tu_dataset_input(dataset, self->path, NULL);
    self->first_sample = (int64_t)dataset->samples->count;
    self->coco = input
                     ? tu_coco_read(input, self->path, NULL, options->masks && !options->detections)
                     : NULL;
    if (self->coco && options->detections)
        self->coco = tu_coco_read(tu_input_open(options->detections, NULL), options->detections,
                                  self->coco, options->masks);
    return self->coco && add_classes(dataset, self) && add_samples(dataset, self);
}

static bool open_coco(tu_dataset *dataset)
{
    const char *split = dataset->options->split;
    const tu_coco_files *files = tu_coco_files_in(dataset->source, dataset->entries);
    parts *found = tu_alloc(1, sizeof *found);
    dataset->state = found;
    dataset->classes = tu_classes_new();
    if (!files || !found || !tu_array_scoped(found) || !dataset->classes)
        return false;
    for (size_t i = 0; i < files->count; i++) {
        const part one = {files->items[i].path, files->items[i].part};
        if ((!split || (one.name && strcmp(one.name, split) == 0)) && !tu_array_push(found, one))
            return false;
    }
    const size_t kept = found->count;
    if (kept == 0)
        return split ? tu_fail("%s has no part named '%s'", dataset->source, split)
                     : tu_fail("%s has no annotations.json; name the JSON file", dataset->source);
    if (kept > 1 && dataset->options->detections)
        return tu_fail_usage("%s has several parts; --split says which the detections are for",
                             dataset->source);
    for (size_t i = 0; i < kept; i++) {
        if (!open_part(dataset, &found->items[i]))
            return false;
    }
    return true;
}

static bool load_boxes(tu_record *record, const tu_coco *coco, tu_range rows)
{
    const int64_t count = rows.end - rows.begin;
    float *boxes = tu_add_zeros(record, "boxes", TU_F32, TU_SHAPE(count, 4));
    int64_t *labels = tu_add_zeros(record, "labels", TU_I64, TU_SHAPE(count));
    float *scores =
        coco->has_scores ? tu_add_zeros(record, "scores", TU_F32, TU_SHAPE(count)) : NULL;
    float *area = tu_add_zeros(record, "area", TU_F32, TU_SHAPE(count));
    bool *crowd = tu_add_zeros(record, "crowd", TU_BOOL, TU_SHAPE(count));
    int64_t *ids = tu_add_zeros(record, "ids", TU_I64, TU_SHAPE(count));
    if (!boxes || !labels || (coco->has_scores && !scores) || !area || !crowd || !ids)
        return false;
    for (int64_t i = 0; i < count; i++) {
        const tu_coco_annotation *annotation = &coco->annotations.items[rows.begin + i];
        for (int axis = 0; axis < 2; axis++) {
            boxes[4 * i + axis] = (float)annotation->box[axis];
            boxes[4 * i + axis + 2] = (float)(annotation->box[axis] + annotation->box[axis + 2]);
        }
        labels[i] = annotation->category;
        area[i] = (float)annotation->area;
        crowd[i] = annotation->is_crowd;
        ids[i] = annotation->id;
        if (scores)
            scores[i] = (float)annotation->score;
    }
    return true;
}

static bool load_masks(const tu_loading *loading, const tu_coco *coco, tu_range rows)
{
    const int64_t height = loading->height;
    const int64_t width = loading->width;
    if (height <= 0 || width <= 0)
        return tu_fail("masks need the image's width and height, which are missing");
    uint8_t *masks = tu_rle_check_size(height, width)
                         ? tu_add_zeros(loading->record, "masks", TU_U8,
                                        TU_SHAPE(rows.end - rows.begin, height, width))
                         : NULL;
    for (int64_t i = rows.begin; masks && i < rows.end; i++) {
        TU_SCOPE;
        tu_rle mask;
        if (!tu_coco_mask(coco, &coco->annotations.items[i], height, width, &mask))
            return false;
        tu_rle_paint(&mask, masks + (i - rows.begin) * height * width);
    }
    return masks;
}

static bool load_keypoints(tu_record *record, const tu_coco *coco, tu_range rows)
{
    const int64_t count = coco->keypoint_count;
    float *points =
        tu_add_zeros(record, "keypoints", TU_F32, TU_SHAPE(rows.end - rows.begin, count, 3));
    for (int64_t i = rows.begin; points && i < rows.end; i++)
        tu_coco_keypoints(coco, &coco->annotations.items[i], points + (i - rows.begin) * count * 3);
    return points;
}

static bool load(tu_loading *loading)
{
    const parts *all = loading->dataset->state;
    const part *self = &all->items[all->count - 1];
    while (self->first_sample > loading->sample->number)
        self--;
    const tu_coco *coco = self->coco;
    const tu_coco_image *image = &coco->images.items[loading->sample->number - self->first_sample];
    tu_record *record = loading->record;
    loading->height = image->height;
    loading->width = image->width;
    return (image->id_text ? tu_record_set(record, "id", tu_tensor_string(image->id_text))
                           : tu_set_int(record, "id", image->id)) &&
           tu_load_file(loading, loading->sample->path) &&
           load_boxes(record, coco, image->annotations) &&
           (!loading->dataset->options->masks || load_masks(loading, coco, image->annotations)) &&
           (coco->keypoint_count == 0 || load_keypoints(record, coco, image->annotations)) &&
           tu_record_set(record, "classes", self->class_names);
}

const tu_dataset_kind tu_coco_kind = {.matches = matches,
                                      .open = open_coco,
                                      .load = load,
                                      .has_splits = true,
                                      .has_masks = true,
                                      .takes_image_folder = true};
