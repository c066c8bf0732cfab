/* Images and annotations are spooled a line each without their ids, which are settled at the
 * end: those that are missing or taken already get the lowest that nothing else has. */
#include "dataset/coco_document.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "core/log.h"
#include "format/atomic_file.h"
#include "format/json_text.h"
#include "format/unicode.h"
#include "op/cast.h"
#include "op/mask/rle.h"

#define NO_ID INT64_MIN

typedef struct {
    tu_output *spool;
    TU_ARRAY(int64_t) ids;
    size_t changed; /* Ids that could not be kept. */
} section;

struct tu_coco_document {
    tu_object object;
    char *beside;
    section images;
    section annotations;
    TU_ARRAY(int64_t) owners;     /* Each annotation's image, by position. */
    TU_ARRAY(int64_t) categories; /* Each annotation's label, and at the end its id. */
};

static void destroy(void *object)
{
    tu_coco_document *self = object;
    tu_release(self->images.spool);
    tu_release(self->annotations.spool);
    free(self->images.ids.items);
    free(self->annotations.ids.items);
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
    return self->beside ? self : tu_out_of_memory(strlen(beside));
}

static tu_number_text shortest(float value)
{
    return tu_number_format(value, TU_F32);
}

static bool add_mask(tu_text *json, const tu_tensor *mask, bool has_area)
{
    tu_rle runs;
    const char *counts =
        mask && tu_rle_from_dense(mask->data, mask->shape.dim[0], mask->shape.dim[1], &runs)
            ? tu_rle_to_string(&runs)
            : NULL;
    if (!counts)
        return false;
    if (!has_area)
        tu_text_printf(json, ",\"area\":%" PRId64, tu_rle_area(&runs));
    tu_text_printf(json,
                   ",\"segmentation\":{\"size\":[%" PRId64 ",%" PRId64 "],\"counts\":", runs.height,
                   runs.width);
    tu_json_add_string(json, tu_string_bytes(counts));
    tu_text_add(json, "}", 1);
    return true;
}

bool tu_coco_prepare(const tu_record *record, tu_tensor **encoded)
{
    const tu_tensor *masks = tu_record_get(record, "masks");
    if (!masks)
        return true;
    const int64_t count = masks->shape.dim[0];
    const char **members = tu_alloc((size_t)count, sizeof *members);
    for (int64_t i = 0; members && i < count; i++) {
        tu_text *json = tu_text_new();
        TU_SCOPE;
        if (!json || !add_mask(json, tu_convert(tu_tensor_row(masks, i), TU_BOOL),
                               tu_record_get(record, "area")))
            return false;
        members[i] = tu_text_string(json);
        if (!members[i])
            return false;
    }
    *encoded = members ? tu_tensor_strings(members, count) : NULL;
    return *encoded;
}

/* The fewest digits of an extent from which a reader gets the far edge back exactly. */
static tu_number_text extent_between(const char *near, float far)
{
    const double start = strtod(near, NULL);
    tu_number_text extent;
    for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(extent.text, sizeof extent.text, "%.*g", digits, far - start);
        if ((float)(start + strtod(extent.text, NULL)) == far)
            break;
    }
    return extent;
}

static void add_keypoints(tu_text *json, const tu_tensor *all, int64_t row)
{
    const int64_t count = all->shape.dim[1] * 3;
    const float *values = (const float *)all->data + row * count;
    int64_t labelled = 0;
    tu_text_printf(json, ",\"keypoints\":[");
    for (int64_t i = 0; i < count; i++) {
        tu_text_printf(json, "%s%s", i ? "," : "", shortest(values[i]).text);
        labelled += i % 3 == 2 && values[i] > 0;
    }
    tu_text_printf(json, "],\"num_keypoints\":%" PRId64, labelled);
}

static void add_annotation(tu_text *json, const tu_item *item, int64_t row)
{
    const float *box = item->boxes + 4 * row;
    const tu_number_text x = shortest(box[0]);
    const tu_number_text y = shortest(box[1]);
    tu_text_printf(json, "\"bbox\":[%s,%s,%s,%s],\"iscrowd\":%d", x.text, y.text,
                   extent_between(x.text, box[2]).text, extent_between(y.text, box[3]).text,
                   tu_item_flag(item, "crowd", row));
    const tu_tensor *area = tu_record_get(item->record, "area");
    const tu_tensor *scores = tu_record_get(item->record, "scores");
    const tu_tensor *keypoints = tu_record_get(item->record, "keypoints");
    if (area)
        tu_text_printf(json, ",\"area\":%s", tu_number_at(area, row).text);
    else if (!item->encoded)
        tu_text_printf(json, ",\"area\":%.7g",
                       ((double)box[2] - box[0]) * ((double)box[3] - box[1]));
    if (item->encoded) {
        const tu_bytes members = tu_text_at(item->encoded, row);
        tu_text_add(json, members.data, members.size);
    }
    if (scores)
        tu_text_printf(json, ",\"score\":%s", tu_number_at(scores, row).text);
    if (keypoints)
        add_keypoints(json, keypoints, row);
    tu_text_add(json, "}\n", 2);
}

static bool spool(const tu_coco_document *self, section *part, const tu_text *lines)
{
    if (!part->spool && tu_make_parent_folders(self->beside))
        part->spool = tu_retain(tu_output_spool(self->beside));
    return part->spool && tu_output_text(part->spool, lines);
}

static bool add_image_id(section *images, const tu_record *record)
{
    tu_tensor *given = tu_record_get(record, "id");
    const tu_tensor *id = given && given->count == 1 ? tu_convert_exactly(given, TU_I64) : NULL;
    images->changed += given && !id;
    return tu_array_push(&images->ids, id ? *(const int64_t *)id->data : NO_ID);
}

bool tu_coco_check_file_name(const char *name)
{
    return name &&
           (tu_is_utf8(tu_string_bytes(name)) || tu_fail("its key is not UTF-8, which JSON needs"));
}

bool tu_coco_document_add(tu_coco_document *self, const tu_item *item, const char *name)
{
    tu_text *image = tu_text_new();
    tu_text *annotations = tu_text_new();
    if (!image || !annotations || !tu_coco_check_file_name(name))
        return false;
    tu_text_printf(image, "\"file_name\":");
    tu_json_add_string(image, tu_string_bytes(name));
    tu_text_printf(image, ",\"height\":%" PRId64 ",\"width\":%" PRId64 "}\n", item->height,
                   item->width);
    const tu_tensor *ids = tu_record_get(item->record, "ids");
    for (int64_t i = 0; i < item->count; i++) {
        add_annotation(annotations, item, i);
        if (!tu_array_push(&self->annotations.ids, ids ? ((const int64_t *)ids->data)[i] : NO_ID) ||
            !tu_array_push(&self->categories, item->labels[i]) ||
            !tu_array_push(&self->owners, (int64_t)self->images.ids.count))
            return false;
    }
    return add_image_id(&self->images, item->record) && spool(self, &self->images, image) &&
           (item->count == 0 || spool(self, &self->annotations, annotations));
}

static bool settle_ids(section *part)
{
    TU_SCOPE;
    tu_table *taken = tu_table_new();
    for (size_t i = 0; taken && i < part->ids.count; i++) {
        int64_t *id = &part->ids.items[i];
        if (*id != NO_ID && tu_table_find(taken, id, sizeof *id)) {
            *id = NO_ID;
            part->changed++;
        }
        if (*id != NO_ID && !tu_table_put(taken, id, sizeof *id, 0))
            return false;
    }
    int64_t next = 1;
    for (size_t i = 0; taken && i < part->ids.count; i++) {
        while (tu_table_find(taken, &next, sizeof next))
            next++;
        if (part->ids.items[i] == NO_ID)
            part->ids.items[i] = next++;
    }
    return taken;
}

static void warn_of_clash(const tu_classes *own, const tu_classes *others)
{
    for (size_t i = 0; i < own->list.count; i++) {
        const tu_class *category = &own->list.items[i];
        const int64_t index = tu_classes_find_id(others, category->id);
        if (index < 0 ? tu_classes_find(others, category->name) >= 0
                      : strcmp(others->list.items[index].name, category->name) != 0) {
            tu_warn("class_ids makes '%s' category %" PRId64 ", unlike another part; "
                    "tfield --drop class_ids lets them agree",
                    category->name, category->id);
            return;
        }
    }
}

/* Gives the categories to list, and turns the annotations' labels into their ids. */
static const tu_classes *settle_categories(const tu_coco_document *self, const tu_classes *own,
                                           const tu_classes *others)
{
    tu_classes *classes = tu_classes_new();
    if (others && own->has_ids)
        warn_of_clash(own, others);
    else if (others && classes && !tu_classes_merge(classes, others, NULL))
        return NULL;
    int64_t *places = classes ? tu_alloc(own->list.count, sizeof *places) : NULL;
    if (!places || !tu_classes_merge(classes, own, places))
        return NULL;
    for (size_t i = 0; i < self->categories.count; i++)
        self->categories.items[i] = classes->list.items[places[self->categories.items[i]]].id;
    return classes;
}

static bool write_section(const tu_coco_document *self, const section *part, tu_output *output)
{
    TU_SCOPE;
    tu_input *lines = part->spool ? tu_input_from_bytes(tu_output_contents(part->spool)) : NULL;
    for (size_t i = 0; i < part->ids.count; i++) {
        char start[128];
        int length = snprintf(start, sizeof start, "%s\n{\"id\":%" PRId64 ",", i ? "," : "",
                              part->ids.items[i]);
        if (part == &self->annotations)
            length +=
                snprintf(start + length, sizeof start - (size_t)length,
                         "\"image_id\":%" PRId64 ",\"category_id\":%" PRId64 ",",
                         self->images.ids.items[self->owners.items[i]], self->categories.items[i]);
        tu_bytes line;
        if (!lines || !tu_input_line(lines, &line) ||
            !tu_output_write(output, start, (size_t)length) ||
            !tu_output_write(output, line.data, line.size - 1))
            return false;
    }
    return true;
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
    const tu_classes *classes = settle_categories(self, own, others);
    if (!classes)
        return false;
    tu_text_printf(head, "{\"info\":{},\"licenses\":[],\"categories\":[");
    for (size_t i = 0; i < classes->list.count; i++) {
        const tu_class *category = &classes->list.items[i];
        tu_text_printf(head, "%s\n{\"id\":%" PRId64 ",\"name\":", i ? "," : "", category->id);
        tu_json_add_string(head, tu_string_bytes(category->name));
        tu_text_printf(head, ",\"supercategory\":\"\"}");
    }
    tu_text_printf(head, "\n],\"images\":[");
    if (!tu_output_text(output, head) || !write_section(self, &self->images, output) ||
        !write_string(output, "\n],\"annotations\":[") ||
        !write_section(self, &self->annotations, output) || !write_string(output, "\n]}\n"))
        return false;
    if (self->images.changed + self->annotations.changed > 0)
        tu_warn("%zu images and %zu annotations got new ids, as theirs were taken or no integers",
                self->images.changed, self->annotations.changed);
    return true;
}
