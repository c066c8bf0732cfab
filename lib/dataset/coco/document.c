/* Images and annotations are spooled a line each without their ids, which are settled at the
 * end: those that are missing or taken already get the lowest that nothing else has. */
#include "dataset/coco/document.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "core/log.h"
#include "dataset/attributes.h"
#include "dataset/coco/head.h"
#include "dataset/coco/members.h"
#include "dataset/coco/object.h"
#include "dataset/loose_coordinates.h"
#include "io/atomic_file.h"
#include "io/binary.h"
#include "io/paths.h"
#include "io/unicode.h"
#include "op/cast.h"
#include "op/tile/place.h"
#include "syntax/json_string.h"

#define NO_ID INT64_MIN

typedef struct {
    int64_t id;
    char *spelling; /* As JSON; NULL for the number. */
    bool is_own;
    bool is_shared; /* By the pieces of an object in several tiles, so a new one is no news. */
} identity;

typedef struct {
    tu_output *spool;
    TU_ARRAY(identity) ids;
    size_t changed; /* Ids that could not be kept. */
} section;

struct tu_coco_document {
    tu_object object;
    char *beside;
    tu_coco_head *head;
    section images;
    section annotations;
    TU_ARRAY(int64_t) order;      /* The images that come first, by position. */
    TU_ARRAY(int64_t) owners;     /* Each annotation's image, by position. */
    TU_ARRAY(int64_t) categories; /* Each annotation's label, and at the end its category. */
};

static void free_section(const section *part)
{
    tu_release(part->spool);
    for (size_t i = 0; i < part->ids.count; i++)
        free(part->ids.items[i].spelling);
    free(part->ids.items);
}

static void destroy(void *object)
{
    tu_coco_document *self = object;
    tu_release(self->head);
    free_section(&self->images);
    free_section(&self->annotations);
    free(self->order.items);
    free(self->owners.items);
    free(self->categories.items);
    free(self->beside);
}

tu_coco_document *tu_coco_document_new(const char *beside)
{
    tu_coco_document *self = beside ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->beside = strdup(beside);
    if (!self->beside)
        return tu_out_of_memory(strlen(beside));
    self->head = tu_retain(tu_coco_head_new());
    return self->head ? self : NULL;
}

/* Dense masks make the lines costly enough to share among threads. */
bool tu_coco_prepare(const tu_record *record, tu_tensor **encoded)
{
    const tu_tensor *masks = tu_record_get(record, "masks");
    if (!masks)
        return true;
    const int64_t *dim = masks->shape.dim;
    const char **lines = tu_alloc((size_t)dim[0], sizeof *lines);
    for (int64_t i = 0; lines && i < dim[0]; i++) {
        tu_text *line = tu_text_new();
        if (!line || !tu_coco_print_object(line, record, i, dim[1], dim[2]) ||
            !tu_text_string(line))
            return false;
        lines[i] = line->data;
    }
    *encoded = lines ? tu_tensor_strings(lines, dim[0]) : NULL;
    return *encoded;
}

static bool spool(const tu_coco_document *self, section *part, const tu_text *lines)
{
    if (!part->spool && tu_make_parent_folders(self->beside))
        part->spool = tu_retain(tu_output_spool(self->beside));
    return part->spool && tu_output_text(part->spool, lines);
}

static bool add_id(section *part, int64_t id, const tu_tree *attributes, bool is_own)
{
    if (!tu_array_push(&part->ids, (identity){id, .is_own = is_own}))
        return false;
    if (id == NO_ID || !tu_tree_get(attributes, "id"))
        return true;
    const char *spelling = tu_coco_spell_id(attributes, id);
    identity *added = &part->ids.items[part->ids.count - 1];
    added->spelling = spelling ? strdup(spelling) : NULL;
    return added->spelling || (spelling && tu_out_of_memory(strlen(spelling)));
}

/* An id that is text is kept if it was a COCO file's. */
static bool add_image_id(section *images, const tu_record *record, const tu_tree *attributes,
                         bool is_own)
{
    tu_tensor *given = tu_record_get(record, "id");
    const tu_tree *carried = tu_tree_get(attributes, "id");
    const bool is_one = given && given->count == 1;
    const char *text = is_one && carried && given->dtype == TU_TEXT ? tu_string_at(given, 0) : NULL;
    bool is_hash = false;
    if (text && strcmp(text, carried->text) == 0)
        return add_id(images, tu_coco_id(carried, &is_hash), attributes, is_own);
    const tu_tensor *id = is_one ? tu_convert_exactly(given, TU_I64) : NULL;
    images->changed += given && !id;
    return add_id(images, id ? *(const int64_t *)id->data : NO_ID, attributes, is_own);
}

/* Whether a picture's name would read back the same. It may be NULL after a failure. */
static bool check_file_name(const char *name)
{
    const char *key = name ? tu_key_of_picture(name) : NULL;
    if (!key)
        return false;
    if (!tu_is_utf8(tu_string_bytes(name)))
        return tu_fail("its key is not UTF-8, which JSON needs");
    const char *rest = strncmp(name, key, strlen(key)) == 0 ? name + strlen(key) : NULL;
    return (rest && !strchr(rest, '/') && !strchr(name, '\\')) ||
           tu_fail(
               "its key would be read back as '%s', as COCO's file names may be paths from Windows",
               key);
}

static bool print_annotations(tu_text *lines, const tu_item *item)
{
    for (int64_t i = 0; i < item->count; i++) {
        const tu_bytes line = item->encoded ? tu_text_at(item->encoded, i) : (tu_bytes){0};
        if (item->encoded)
            tu_text_add(lines, line.data, line.size);
        else if (!tu_coco_print_object(lines, item->record, i, item->height, item->width))
            return false;
        tu_text_add(lines, "}\n", 2);
    }
    return true;
}

static void note_stale(const tu_item *item, int64_t row, const tu_tree *attributes)
{
    if (!tu_has_moved(attributes, item->boxes + 4 * row))
        return;
    TU_EACH_CHILD(member, attributes)
    {
        if (tu_choice_index(TU_COCO_ANNOTATION_MEMBERS, member->name) < 0 &&
            tu_may_be_coordinates(member->name, member))
            tu_item_loses(item, &tu_lost_coordinates, member->name);
    }
}

static bool note_annotations(tu_coco_document *self, const tu_item *item, bool is_own)
{
    const tu_tensor *ids = tu_record_get(item->record, "ids");
    const bool is_tile = tu_is_tile_field(item->record, TU_TILE);
    for (int64_t i = 0; i < item->count; i++) {
        TU_SCOPE;
        const tu_tree *attributes = NULL;
        if (!tu_attributes_at(item->record, TU_BOX_ATTRIBUTES, i, &attributes) ||
            !add_id(&self->annotations, ids ? ((const int64_t *)ids->data)[i] : NO_ID, attributes,
                    is_own) ||
            !tu_array_push(&self->categories, item->labels[i]) ||
            !tu_array_push(&self->owners, (int64_t)self->images.ids.count))
            return false;
        self->annotations.ids.items[self->annotations.ids.count - 1].is_shared = is_tile;
        note_stale(item, i, attributes);
    }
    return true;
}

bool tu_coco_document_add(tu_coco_document *self, const tu_item *item, const char *name,
                          bool is_own)
{
    tu_text *image = tu_text_new();
    tu_text *annotations = tu_text_new();
    const tu_tree *attributes = NULL;
    if (!image || !annotations || !check_file_name(name) || !print_annotations(annotations, item) ||
        !tu_attributes_at(item->record, TU_IMAGE_ATTRIBUTES, 0, &attributes))
        return false;
    tu_text_printf(image, "\"file_name\":");
    tu_json_add_string(image, tu_string_bytes(name));
    tu_text_printf(image, ",\"height\":%" PRId64 ",\"width\":%" PRId64, item->height, item->width);
    if (!tu_coco_head_add(self->head, item, is_own, attributes, image))
        return false;
    tu_tree_print_members(image, attributes, TU_COCO_IMAGE_MEMBERS "|license|image_sets");
    tu_text_add(image, "}\n", 2);
    return note_annotations(self, item, is_own) &&
           add_image_id(&self->images, item->record, attributes, is_own) &&
           spool(self, &self->images, image) &&
           (item->count == 0 || spool(self, &self->annotations, annotations));
}

int64_t tu_coco_document_count(const tu_coco_document *self)
{
    return (int64_t)self->images.ids.count;
}

bool tu_coco_document_put_next(tu_coco_document *self, int64_t position)
{
    return tu_array_push(&self->order, position);
}

static bool claim_ids(section *part, tu_dict *taken, bool is_own)
{
    for (size_t i = 0; i < part->ids.count; i++) {
        identity *claim = &part->ids.items[i];
        if (claim->id == NO_ID || claim->is_own != is_own)
            continue;
        if (tu_dict_find(taken, &claim->id, sizeof claim->id)) {
            free(claim->spelling);
            claim->spelling = NULL;
            claim->id = NO_ID;
            part->changed += !claim->is_shared;
        } else if (!tu_dict_put(taken, &claim->id, sizeof claim->id, 0)) {
            return false;
        }
    }
    return true;
}

static bool settle_ids(section *part)
{
    TU_SCOPE;
    tu_dict *taken = tu_dict_new();
    if (!taken || !claim_ids(part, taken, true) || !claim_ids(part, taken, false))
        return false;
    int64_t next = 1;
    for (size_t i = 0; i < part->ids.count; i++) {
        while (tu_dict_find(taken, &next, sizeof next))
            next++;
        if (part->ids.items[i].id == NO_ID)
            part->ids.items[i].id = next++;
    }
    return true;
}

/* Programs take an id to mean one class in all parts. */
static bool keeps_own_ids(const tu_classes *own, const tu_classes *others)
{
    for (size_t i = 0; own->has_ids && i < own->list.count; i++) {
        const tu_class *category = &own->list.items[i];
        const int64_t index = tu_classes_find_id(others, category->id);
        if (index < 0 ? tu_classes_find(others, category->name) >= 0
                      : strcmp(others->list.items[index].name, category->name) != 0) {
            tu_warn("class_ids makes '%s' category %" PRId64 ", unlike another part, so the ids "
                    "follow that part's",
                    category->name, category->id);
            return false;
        }
    }
    return own->has_ids;
}

/* Prints the categories, gives the id of each as JSON, and turns the labels into places there. */
static const char **settle_categories(const tu_coco_document *self, tu_text *json,
                                      const tu_classes *own, const tu_classes *others)
{
    tu_classes *classes = tu_classes_new();
    if (others && classes && !keeps_own_ids(own, others) &&
        !tu_classes_merge(classes, others, NULL))
        return NULL;
    int64_t *places = classes ? tu_alloc(own->list.count, sizeof *places) : NULL;
    if (!places || !tu_classes_merge(classes, own, places))
        return NULL;
    for (size_t i = 0; i < self->categories.count; i++)
        self->categories.items[i] = places[self->categories.items[i]];
    return tu_coco_head_print(self->head, json, classes, places, own->list.count);
}

static void print_id(tu_text *json, const char *before, const identity *own)
{
    if (own->spelling)
        tu_text_printf(json, "%s%s,", before, own->spelling);
    else
        tu_text_printf(json, "%s%" PRId64 ",", before, own->id);
}

/* The spooled line at `at`, without its end. */
static tu_bytes next_line(const tu_tensor *lines, size_t *at)
{
    const tu_bytes rest = tu_bytes_from(tu_tensor_bytes(lines), *at);
    const unsigned char *end = memchr(rest.data, '\n', rest.size);
    const tu_bytes line = {rest.data, end ? (size_t)(end - rest.data) : rest.size};
    *at += line.size + (end != NULL);
    return line;
}

static bool write_images(const tu_coco_document *self, tu_output *output)
{
    TU_SCOPE;
    const size_t count = self->images.ids.count;
    const tu_tensor *spooled = count ? tu_output_contents(self->images.spool) : NULL;
    tu_bytes *lines = spooled ? tu_alloc(count, sizeof *lines) : NULL;
    tu_text *start = lines ? tu_text_new() : NULL;
    for (size_t i = 0, at = 0; start && i < count; i++)
        lines[i] = next_line(spooled, &at);
    for (size_t k = 0; start && k < self->order.count + count; k++) {
        const size_t i =
            k < self->order.count ? (size_t)self->order.items[k] : k - self->order.count;
        if (!lines[i].data)
            continue;
        start->length = 0;
        print_id(start, k ? ",\n{\"id\":" : "\n{\"id\":", &self->images.ids.items[i]);
        if (!tu_output_text(output, start) ||
            !tu_output_write(output, lines[i].data, lines[i].size))
            return false;
        lines[i].data = NULL;
    }
    return start || count == 0;
}

static bool write_annotations(const tu_coco_document *self, const char **category_ids,
                              tu_output *output)
{
    TU_SCOPE;
    const size_t count = self->annotations.ids.count;
    const tu_tensor *spooled = count ? tu_output_contents(self->annotations.spool) : NULL;
    tu_text *start = spooled ? tu_text_new() : NULL;
    for (size_t i = 0, at = 0; start && i < count; i++) {
        const tu_bytes line = next_line(spooled, &at);
        start->length = 0;
        print_id(start, i ? ",\n{\"id\":" : "\n{\"id\":", &self->annotations.ids.items[i]);
        print_id(start, "\"image_id\":", &self->images.ids.items[self->owners.items[i]]);
        tu_text_printf(start, "\"category_id\":%s,", category_ids[self->categories.items[i]]);
        if (!tu_output_text(output, start) || !tu_output_write(output, line.data, line.size))
            return false;
    }
    return start || count == 0;
}

static bool write_string(tu_output *output, const char *text)
{
    return tu_output_write(output, text, strlen(text));
}

bool tu_coco_document_write(tu_coco_document *self, tu_output *output, const tu_classes *own,
                            const tu_classes *others)
{
    tu_text *head = tu_text_new();
    if (!output || !head || !settle_ids(&self->images) || !settle_ids(&self->annotations))
        return false;
    const char **category_ids = settle_categories(self, head, own, others);
    if (!category_ids || !tu_output_text(output, head) || !write_string(output, ",\"images\":[") ||
        !write_images(self, output) || !write_string(output, "\n],\"annotations\":[") ||
        !write_annotations(self, category_ids, output) || !write_string(output, "\n]}\n"))
        return false;
    if (self->images.changed + self->annotations.changed > 0)
        tu_warn("%zu images and %zu annotations got new ids, as theirs were taken or no integers",
                self->images.changed, self->annotations.changed);
    return true;
}
