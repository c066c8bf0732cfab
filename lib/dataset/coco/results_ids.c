/* The truth is the file of --truth, else the annotation file that a record was read from. That
 * tells which of a detector's classes count at all. Without one, the record's own ids must do. */
#include "dataset/coco/results_ids.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/coco/coco.h"
#include "dataset/coco/files.h"
#include "dataset/coco/members.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "op/cast.h"
#include "syntax/json_string.h"

static const tu_loss named_images = {
    "", " pictures have no id, and go by their keys; --truth gives them that file's ids"};
static const tu_loss counted_classes = {
    "", " detections have no class_ids, so their classes count from 1; --truth finds their ids"};

struct tu_results_ids {
    const tu_writer *writer;
    const char *path;       /* Of the truth that was read last, or NULL. */
    tu_classes *categories; /* Its own, by name and by id; and their ids as JSON. */
    tu_classes *category_ids;
    tu_dict *images; /* From its keys to places in `image_ids`. */
    tu_classes *image_ids;
    bool is_in_use; /* For this record's classes. */
};

static void forget_truth(void *state)
{
    const tu_results_ids *self = state;
    tu_release(self->categories);
    tu_release(self->category_ids);
    tu_release(self->images);
    tu_release(self->image_ids);
}

static bool add_spelling(tu_classes *list, const char *members, int64_t id)
{
    const char *object = tu_sprintf("{%s}", members ? members : "");
    const tu_tree *attributes = object ? tu_tree_from_json(tu_string_bytes(object)) : NULL;
    const char *json = attributes ? tu_coco_spell_id(attributes, id) : NULL;
    return json && tu_classes_add(list, json, TU_NO_CLASS_ID);
}

static bool read_truth(tu_results_ids *self, const char *path)
{
    TU_SCOPE;
    const tu_coco *coco = tu_coco_read_all(tu_input_open(path, NULL), path, NULL);
    forget_truth(self);
    self->categories = tu_retain(tu_classes_new());
    self->category_ids = tu_retain(tu_classes_new());
    self->images = tu_retain(tu_dict_new());
    self->image_ids = tu_retain(tu_classes_new());
    bool ok = coco && self->categories && self->category_ids && self->images && self->image_ids;
    for (size_t i = 0; ok && i < coco->categories.count; i++) {
        const tu_coco_category *category = &coco->categories.items[i];
        ok = tu_classes_add(self->categories, category->name, category->id) &&
             add_spelling(self->category_ids, category->attributes, category->id);
    }
    for (size_t i = 0; ok && self->writer->options->truth && i < coco->images.count; i++) {
        TU_SCOPE;
        const tu_coco_image *image = &coco->images.items[i];
        const char *key = tu_coco_key(image);
        ok = key && add_spelling(self->image_ids, image->attributes, image->id) &&
             tu_dict_put(self->images, key, strlen(key),
                         tu_dict_find(self->images, key, strlen(key)) ? -1 : (int64_t)i);
    }
    self->path = ok ? path : NULL;
    return ok;
}

static const char *annotation_file(const char *path)
{
    const tu_entries *entries = tu_is_folder(path) ? tu_list_folder(path) : NULL;
    const tu_coco_files *files = entries ? tu_coco_files_in(path, entries) : NULL;
    if (files && files->count != 1)
        return tu_fail_usage_null("--truth: %s has %zu COCO annotation files; name one", path,
                                  files->count);
    return files ? files->items->path : path;
}

tu_results_ids *tu_results_ids_new(const tu_writer *writer)
{
    const char *truth = writer->options->truth;
    tu_results_ids *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_defer(forget_truth, self))
        return NULL;
    self->writer = writer;
    const char *path = truth ? annotation_file(truth) : NULL;
    return !truth || (path && read_truth(self, path)) ? self : NULL;
}

/* A key may have folders in front that the file's names lack, such as its part's. */
static const char *id_in_truth(const tu_results_ids *self, const char *key)
{
    for (const char *name = key; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL) {
        const int64_t *index = tu_dict_find(self->images, name, strlen(name));
        if (index)
            return *index >= 0 ? self->image_ids->list.items[*index].name
                               : tu_fail_null("%s has several pictures of this key", self->path);
    }
    return tu_fail_null("%s has no picture of this key", self->path);
}

static const char *as_string(const char *text)
{
    tu_text *json = text ? tu_text_new() : NULL;
    if (json)
        tu_json_add_string(json, tu_string_bytes(text));
    return json ? tu_text_string(json) : NULL;
}

static const char *own_image_id(const tu_record *record, tu_tensor *id)
{
    const tu_tree *attributes = NULL;
    if (id->count != 1)
        return tu_fail_null("id must be one number or text");
    if (!tu_attributes_at(record, TU_IMAGE_ATTRIBUTES, 0, &attributes))
        return NULL;
    const tu_tree *spelled = tu_tree_get(attributes, "id");
    const char *text = id->dtype == TU_TEXT ? tu_string_at(id, 0) : NULL;
    if (id->dtype == TU_TEXT)
        return text && spelled && strcmp(text, spelled->text) == 0 ? tu_tree_json_of(spelled)
                                                                   : as_string(text);
    const tu_tensor *number = tu_convert_exactly(id, TU_I64);
    return number ? tu_coco_spell_id(attributes, *(const int64_t *)number->data)
                  : tu_fail_in_null("id");
}

static bool is_annotation_file(const char *path)
{
    TU_SCOPE;
    const char *text = tu_has_extension(path, "json") ? tu_read_head(path) : NULL;
    return text && tu_starts_like_coco(text);
}

const char *tu_results_image_id(tu_results_ids *self, const tu_item *item)
{
    tu_tensor *id = tu_record_get(item->record, "id");
    const char *home = item->record->from.home;
    self->is_in_use = self->writer->options->truth;
    if (self->is_in_use)
        return id_in_truth(self, item->key);
    self->is_in_use = id && home && (home == self->path || is_annotation_file(home));
    if (self->is_in_use && home != self->path && !read_truth(self, home))
        return NULL;
    if (id)
        return own_image_id(item->record, id);
    /* COCO's own pictures are named by their ids. */
    const char *name = tu_base_name(item->key);
    int64_t number = 0;
    tu_lose(item->losses, &named_images, NULL, NULL);
    return !name[strspn(name, "0123456789")] && tu_parse_int(name, &number)
               ? tu_sprintf("%" PRId64, number)
               : as_string(name);
}

static const char *category_in_truth(const tu_results_ids *self, const tu_item *item, int64_t row)
{
    const tu_classes *categories = self->categories;
    const tu_class *class = &self->writer->classes->list.items[item->labels[row]];
    const tu_tensor *labels = tu_record_get(item->record, "labels");
    const bool has_name =
        tu_record_get(item->record, "classes") || !labels || labels->dtype == TU_TEXT;
    const int64_t by_id = tu_classes_find_id(categories, class->id);
    int64_t index = has_name ? tu_classes_find(categories, class->name) : item->labels[row];
    /* A class that was renamed still has its id, and namesakes differ by theirs. */
    const bool has_own_id =
        !self->writer->options->truth && tu_record_get(item->record, "class_ids");
    if (has_name && by_id >= 0 &&
        (index < 0 ? has_own_id : strcmp(categories->list.items[by_id].name, class->name) == 0))
        index = by_id;
    return index >= 0 && index < (int64_t)categories->list.count
               ? self->category_ids->list.items[index].name
               : "";
}

const char *tu_results_category_id(tu_results_ids *self, const tu_item *item, int64_t row)
{
    if (self->is_in_use)
        return category_in_truth(self, item, row);
    const tu_tensor *ids = tu_record_get(item->record, "class_ids");
    const tu_tensor *labels = tu_record_get(item->record, "labels");
    /* The writer's own list gives another id to a class whose id is taken. */
    if (ids && labels && labels->dtype == TU_I64 && tu_record_get(item->record, "classes"))
        return tu_string_at(ids, ((const int64_t *)labels->data)[row]);
    if (!ids)
        tu_lose(item->losses, &counted_classes, NULL, NULL);
    return tu_sprintf("%" PRId64, self->writer->classes->list.items[item->labels[row]].id);
}
