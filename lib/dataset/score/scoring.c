#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "dataset/score/state.h"
#include "op/box/fields.h"
#include "op/box/list.h"
#include "op/box/order.h"
#include "op/cast.h"
#include "op/mask/outlines.h"

static void destroy(void *object)
{
    tu_scoring *scoring = object;
    for (size_t i = 0; i < scoring->masks.count; i++)
        free(scoring->masks.items[i]);
    free(scoring->masks.items);
    free(scoring->truth.items);
    free(scoring->found.items);
    free(scoring->images.items);
    tu_release(scoring->keys);
    tu_release(scoring->ids);
    tu_release(scoring->class_names);
    tu_release(scoring->classes);
    tu_release(scoring->class_ids);
    tu_release(scoring->strangers);
    tu_release(scoring->known);
    tu_release(scoring->last_classes);
}

tu_scoring *tu_scoring_new(bool compares_masks)
{
    tu_scoring *scoring = tu_object_new(sizeof *scoring, destroy);
    if (!scoring)
        return NULL;
    scoring->compares_masks = compares_masks;
    scoring->keys = tu_retain(tu_dict_new());
    scoring->ids = tu_retain(tu_dict_new());
    scoring->class_names = tu_retain(tu_dict_new());
    scoring->strangers = tu_retain(tu_classes_new());
    scoring->known = tu_retain(tu_classes_new());
    return scoring->keys && scoring->ids && scoring->class_names && scoring->strangers &&
                   scoring->known
               ? scoring
               : NULL;
}

static const int64_t *look_up(tu_dict *dict, const char *name)
{
    return name ? tu_dict_find(dict, name, strlen(name)) : NULL;
}

static bool enter(tu_dict *dict, const char *name, int64_t index)
{
    return !name || tu_dict_put(dict, name, strlen(name), look_up(dict, name) ? -1 : index);
}

bool tu_scoring_add_image(tu_scoring *scoring, const char *key, const char *id, tu_coco_image image)
{
    const int64_t index = (int64_t)scoring->images.count;
    if (index == INT32_MAX)
        return tu_fail("the truth has more than %" PRId32 " images", INT32_MAX);
    scoring->has_keys |= key != NULL;
    scoring->has_ids |= id != NULL;
    scoring->lacks_ids |= !id || !tu_parse_int(id, &image.id) || look_up(scoring->ids, id);
    return enter(scoring->keys, key, index) && enter(scoring->ids, id, index) &&
           tu_array_push(&scoring->images, image);
}

static tu_tensor *names_in(const tu_record *record)
{
    tu_tensor *names = tu_record_get(record, "classes");
    return names && names->dtype == TU_TEXT && names->shape.rank == 1 ? names : NULL;
}

/* Gives NULL if the record has none. */
static bool read_id(const tu_record *record, const char **id)
{
    const tu_tensor *tensor = tu_record_get(record, "id");
    *id = NULL;
    if (!tensor || tensor->shape.rank > 0)
        return true;
    *id = tu_string_at(tensor, 0);
    return *id;
}

/* What a record says of its instances. */
typedef struct {
    tu_box_list list;
    const tu_tensor *masks;     /* Of bytes. If masks are compared, there are these, */
    const tu_outline *outlines; /* or these. */
    int64_t height;             /* Of either. */
    int64_t width;
    const tu_tensor *areas;
    const tu_tensor *crowds;
} sample;

static bool read_masks(const tu_record *record, sample *s)
{
    tu_tensor *masks = tu_record_need(record, "masks");
    if (masks && masks->shape.rank != 3 && masks->count > 0)
        return tu_fail("masks must be N,H,W, not %s", TU_SHAPE_TEXT(&masks->shape));
    if (masks && tu_is_float(masks->dtype) && !(masks = tu_convert_exactly(masks, TU_BOOL)))
        return tu_fail_in("masks must be thresholded, as by tmath 'masks = masks > .5'");
    s->masks = masks && masks->item_size > 1 ? tu_convert(masks, TU_BOOL) : masks;
    if (s->masks && s->masks->shape.rank == 3) {
        s->height = s->masks->shape.dim[1];
        s->width = s->masks->shape.dim[2];
    }
    return s->masks;
}

static bool read_outlines(const tu_record *record, sample *s)
{
    if (!tu_picture_size(record, &s->height, &s->width) && s->height == 0 && s->list.count > 0)
        return tu_fail("outlines need the picture's size, but there is neither image nor size");
    s->outlines = tu_read_outlines(record, s->list.count, s->height, s->width);
    return s->outlines;
}

/* The field that has the objects' shapes. A sample without objects needs none. */
static const char *shapes_field(const tu_record *record)
{
    const char *const names[] = {"masks", TU_POLYGONS, TU_RUNS};
    for (size_t i = 0; i < TU_COUNT(names); i++) {
        if (tu_record_get(record, names[i]))
            return names[i];
    }
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    return boxes && boxes->count == 0 ? "boxes" : "masks";
}

static bool read_numbers(const tu_record *record, const char *name, int64_t count,
                         const tu_tensor **numbers)
{
    *numbers = tu_record_get(record, name);
    return !*numbers || ((*numbers)->count == count && (*numbers)->dtype != TU_TEXT) ||
           tu_fail("%s must hold one number for each box", name);
}

/* `image` has the size that stands in for the record's. */
static bool read_sample(const tu_scoring *scoring, const tu_record *record,
                        const tu_coco_image *image, sample *s)
{
    *s = (sample){.height = image->height, .width = image->width};
    const char *name = shapes_field(record);
    const tu_tensor *shapes = scoring->compares_masks ? tu_record_get(record, name) : NULL;
    if (scoring->compares_masks && strcmp(name, "masks") == 0 && !read_masks(record, s))
        return false;
    /* Masks need no boxes, but the list is built around them. */
    if (shapes && shapes->shape.rank > 0 && !tu_record_get(record, "boxes")) {
        tu_record *copy = tu_record_copy(record);
        if (!copy || !tu_record_add(copy, "boxes",
                                    tu_tensor_zeros(TU_F32, TU_SHAPE(shapes->shape.dim[0], 4))))
            return false;
        record = copy;
    }
    const char *field = tu_box_field(record, "boxes");
    return field && tu_box_list_read(record, field, (tu_box_uses){true, true}, &s->list) &&
           (!shapes || s->masks || read_outlines(record, s)) &&
           read_numbers(record, "area", s->list.count, &s->areas) &&
           read_numbers(record, "crowd", s->list.count, &s->crowds);
}

static bool mask_at(const sample *s, int64_t row, tu_rle *mask)
{
    if (s->outlines)
        return tu_outline_mask(&s->outlines[row], s->height, s->width, mask);
    const uint8_t *pixels = s->masks->data;
    return tu_rle_from_dense(pixels + (size_t)row * tu_tensor_row_size(s->masks), s->height,
                             s->width, mask);
}

static bool keep_mask(tu_scoring *scoring, const sample *s, int64_t row, tu_instance *to)
{
    TU_SCOPE;
    tu_rle mask;
    if (!mask_at(s, row, &mask) || !tu_array_reserve(&scoring->masks, scoring->masks.count + 1))
        return false;
    const size_t size = mask.count * sizeof *mask.runs;
    tu_mask_source *source = malloc(sizeof *source + size);
    if (!source)
        return tu_out_of_memory(size);
    *source = (tu_mask_source){.mask = mask};
    source->mask.runs = memcpy(source + 1, mask.runs, size);
    scoring->masks.items[scoring->masks.count++] = source;
    to->source = source;
    to->area = (double)tu_rle_area(&mask);
    return true;
}

static bool describe(tu_scoring *scoring, const sample *s, int64_t row, bool is_truth,
                     tu_instance *to)
{
    const double *box = s->list.boxes[row];
    *to = (tu_instance){.box = {box[0], box[1], box[2] - box[0], box[3] - box[1]},
                        .score = is_truth ? 0 : s->list.scores[row],
                        .is_crowd = is_truth && s->crowds && tu_real_at(s->crowds, row) != 0};
    to->area = to->box[2] * to->box[3];
    if (scoring->compares_masks && !keep_mask(scoring, s, row, to))
        return false;
    if (s->areas && (is_truth || scoring->compares_masks))
        to->area = tu_real_at(s->areas, row);
    return !isnan(to->score) || tu_fail("the score of box %" PRId64 " is NaN", row);
}

static bool add_instances(tu_scoring *scoring, const tu_record *record, const sample *s,
                          int64_t image, bool is_truth)
{
    tu_instance_list *list = is_truth ? &scoring->truth : &scoring->found;
    const tu_tensor *names = names_in(record);
    size_t count = list->count;
    int64_t classes = scoring->class_count;
    if (!tu_array_reserve(list, count + (size_t)s->list.count))
        return false;
    for (int64_t row = 0; row < s->list.count; row++) {
        int64_t label = s->list.labels ? s->list.labels[row] : 0;
        tu_instance *to = &list->items[count];
        if (!tu_scoring_translate(scoring, names, &label) ||
            !describe(scoring, s, row, is_truth, to))
            return false;
        if (label < 0 && is_truth)
            return tu_fail("box %" PRId64 " is of a class that the first record does not name",
                           row);
        to->image = (int32_t)image;
        to->label = (int32_t)label;
        classes = tu_max(classes, label + 1);
        count += label >= 0;
    }
    scoring->stranger_count += s->list.count - (int64_t)(count - list->count);
    scoring->class_count = classes;
    list->count = count;
    return true;
}

bool tu_scoring_add_truth(tu_scoring *scoring, const tu_record *record)
{
    tu_tensor *names = names_in(record);
    tu_tensor *ids = tu_record_get(record, "class_ids");
    if (ids && !(names && ids->count == names->count && tu_is_integer(ids->dtype)))
        ids = NULL;
    if (names && scoring->images.count == 0 && !scoring->classes &&
        !tu_scoring_name_classes(scoring, names, ids))
        return false;
    const char *key = tu_record_key(record);
    if (look_up(scoring->keys, key))
        return tu_fail("the truth has this key twice");
    sample s;
    tu_coco_image image = {.file_name = ""};
    const char *id = NULL;
    if (!read_id(record, &id) || !read_sample(scoring, record, &image, &s) ||
        !add_instances(scoring, record, &s, (int64_t)scoring->images.count, true))
        return false;
    image.height = s.height;
    image.width = s.width;
    return tu_scoring_add_image(scoring, key, id, image);
}

static bool find_image(tu_scoring *scoring, const tu_record *record, int64_t *image)
{
    const char *key = tu_record_key(record);
    const char *id = NULL;
    if (!read_id(record, &id))
        return false;
    if (!id && !scoring->has_keys)
        id = key;
    const int64_t *place = look_up(scoring->keys, key);
    if ((!place || *place < 0) && id)
        place = look_up(scoring->ids, id);
    *image = place ? *place : scoring->detection_records;
    scoring->detection_records++;
    if (place)
        return *place >= 0 || tu_fail("several of the truth's images have this key or id");
    if (scoring->has_keys || (id && scoring->has_ids))
        return tu_fail("%s", key || id ? "the truth has no image with this key or id"
                                       : "there is no key by which to find its truth");
    scoring->joins_by_position = true;
    return *image < (int64_t)scoring->images.count ||
           tu_fail("the truth has no keys, and only %zu records", scoring->images.count);
}

/* The record with the chosen field in the place of its boxes or masks. */
static const tu_record *with_chosen(const tu_scoring *scoring, const tu_record *record,
                                    const tu_words *fields)
{
    tu_words names;
    if (!tu_record_select(record, fields, &names))
        return NULL;
    if (names.count > 1)
        return tu_fail_usage_null("-f names %zu fields, but only one can be scored", names.count);
    if (strcmp(names.items[0], "boxes") == 0)
        return record;
    if (scoring->compares_masks && tu_choice_index(TU_POLYGONS "|" TU_RUNS, names.items[0]) >= 0) {
        tu_record *outlined = tu_record_copy(record);
        return outlined && tu_record_remove(outlined, "masks") ? outlined : NULL;
    }
    tu_tensor *chosen = tu_record_get(record, names.items[0]);
    const bool needs_siblings = scoring->compares_masks || !tu_record_get(record, "boxes") ||
                                (chosen->shape.rank == 2 && chosen->shape.dim[1] == 4);
    tu_record *copy = tu_record_copy(record);
    for (size_t i = 0; copy && !needs_siblings && i < record->fields.count; i++) {
        const char *name = record->fields.items[i].name;
        if (tu_is_box_field(name) && !tu_record_remove(copy, name))
            return NULL;
    }
    const char *place = scoring->compares_masks ? "masks" : "boxes";
    return copy && tu_record_set(copy, place, chosen) ? copy : NULL;
}

bool tu_scoring_add_detections(tu_scoring *scoring, const tu_record *record, const tu_words *fields)
{
    sample s;
    int64_t image = 0;
    if (!find_image(scoring, record, &image))
        return false;
    if (fields->count > 0)
        record = with_chosen(scoring, record, fields);
    if (!record || !read_sample(scoring, record, &scoring->images.items[image], &s))
        return false;
    if (!s.list.scores)
        return tu_fail("detections need scores: that field, or a 5th column");
    if (!s.list.labels && scoring->class_count > 1)
        return tu_fail("the truth has several classes, so detections need labels");
    return (!names_in(record) || tu_scoring_note_known(scoring, record)) &&
           add_instances(scoring, record, &s, image, false);
}

static bool mask_of(const tu_instance *instance, tu_rle *mask)
{
    const tu_mask_source *source = instance->source;
    *mask = source->mask;
    if (!source->annotation)
        return true;
    const tu_coco_image *image = &source->coco->images.items[source->annotation->image];
    return tu_coco_mask(source->coco, source->annotation, image->height, image->width, mask);
}

/* pycocotools breaks ties between scores by the images' ids. */
static bool number_images_by_id(tu_scoring *scoring)
{
    const size_t count = scoring->images.count;
    tu_ranked *order = tu_alloc(count, sizeof *order);
    int32_t *numbers = tu_alloc(count, sizeof *numbers);
    if (!order || !numbers)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = (tu_ranked){tu_lowest_first(scoring->images.items[i].id), (int64_t)i};
    if (!tu_sort_ranked(order, (int64_t)count))
        return false;
    for (size_t i = 0; i < count; i++)
        numbers[order[i].row] = (int32_t)i;
    for (size_t i = 0; i < scoring->truth.count; i++)
        scoring->truth.items[i].image = numbers[scoring->truth.items[i].image];
    for (size_t i = 0; i < scoring->found.count; i++)
        scoring->found.items[i].image = numbers[scoring->found.items[i].image];
    return true;
}

/* One missing record would give all later ones the wrong truth. */
static bool check_positions(const tu_scoring *scoring)
{
    return !scoring->joins_by_position ||
           scoring->detection_records >= (int64_t)scoring->images.count ||
           tu_fail("the truth has %zu records and the detections %" PRId64 "; without a key or an "
                   "id on both sides, the counts must agree",
                   scoring->images.count, scoring->detection_records);
}

tu_record *tu_scoring_finish(tu_scoring *scoring, const tu_evaluation_options *options)
{
    if (!check_positions(scoring) || !tu_scoring_check_strangers(scoring) ||
        (!scoring->lacks_ids && !number_images_by_id(scoring)))
        return NULL;
    tu_mask_getter *masks = scoring->compares_masks ? mask_of : NULL;
    const tu_instances truth = {scoring->truth.items, (int64_t)scoring->truth.count, masks};
    const tu_instances found = {scoring->found.items, (int64_t)scoring->found.count, masks};
    tu_record *record = tu_evaluate_detections(&truth, &found, scoring->class_count, options);
    if (!record || (scoring->classes && !tu_record_add(record, "classes", scoring->classes)) ||
        (scoring->class_ids && !tu_record_add(record, "class_ids", scoring->class_ids)))
        return NULL;
    return record;
}
