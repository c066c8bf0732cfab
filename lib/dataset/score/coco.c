#include <inttypes.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "core/log.h"
#include "dataset/coco/members.h"
#include "dataset/score/state.h"
#include "io/unicode.h"
#include "op/box/order.h"
#include "op/box/oriented.h"
#include "syntax/json_scan.h"

enum { HEAD = 4096 };

typedef enum { UNDECIDED, COCO, RECORDS } verdict;

static bool is_named(const tu_json *json, const char *names)
{
    char name[16] = "";
    if (json->text.size < sizeof name)
        memcpy(name, json->text.data, json->text.size);
    return tu_choice_index(names, name) >= 0;
}

/* Goes by the members of the first object. A list of objects is no field of a record, and a list of
 * boxes or outlines is no member of COCO's. Failing both, a record has a key or none of COCO's
 * lists. */
static verdict judge_object(tu_json *json)
{
    bool has_key = false;
    bool has_lists = false;
    while (tu_json_next(json) && json->kind != TU_JSON_END) {
        if (json->depth == 0)
            return has_lists && !has_key ? COCO : RECORDS;
        if (json->kind != TU_JSON_NAME)
            continue;
        const bool is_field = is_named(json, "boxes|masks|" TU_POLYGONS "|" TU_RUNS);
        has_key |= is_named(json, "key");
        has_lists |= is_named(json, "images|annotations|categories");
        if (!tu_json_next(json))
            break;
        const bool is_list = json->kind == TU_JSON_LIST;
        if (is_list && !tu_json_next(json))
            break;
        if (is_list && json->kind == TU_JSON_OBJECT)
            return COCO;
        if (is_list && is_field && json->kind == TU_JSON_LIST)
            return RECORDS;
        while (json->depth > 1) {
            if (!tu_json_next(json))
                return UNDECIDED;
        }
    }
    return UNDECIDED;
}

static verdict judge(tu_bytes head)
{
    TU_SCOPE;
    head = tu_decode_head(head);
    const tu_json_kind opening = tu_json_opening(head);
    /* A .safetensors file starts with a length, whose low byte may be a bracket. */
    if (opening == TU_JSON_START || memchr(head.data, 0, (size_t)tu_min((int64_t)head.size, HEAD)))
        return RECORDS;
    tu_json *json = opening == TU_JSON_OBJECT ? tu_json_over(head) : NULL;
    return json ? judge_object(json) : COCO;
}

bool tu_is_coco_json(tu_input *input, bool *is_coco)
{
    for (size_t wanted = HEAD;;) {
        tu_bytes head;
        if (!tu_input_peek(input, wanted, &head))
            return false;
        const verdict found = judge(head);
        *is_coco = found != RECORDS;
        if (found != UNDECIDED || head.size < wanted)
            return true;
        wanted = 2 * head.size;
    }
}

/* Its polygon of four corners, else the smallest rectangle around its polygons, else its box. */
static bool find_corners(const tu_coco *coco, const tu_coco_annotation *from, double *corners)
{
    TU_SCOPE;
    const double *box = from->box;
    const double edges[] = {box[0], box[1], box[0] + box[2], box[1] + box[3]};
    tu_outline outline;
    tu_record *record = tu_record_new();
    if (!record || !tu_coco_outline(coco, from, 0, 0, &outline) ||
        !tu_record_set(record, "boxes", tu_tensor_from(TU_F64, TU_SHAPE(1, 4), edges)) ||
        !tu_set_polygons(record, &outline, 1))
        return false;
    const tu_tensor *found = tu_corners_of_objects(record);
    return found && memcpy(corners, found->data, TU_ORIENTED_WIDTH * sizeof *corners);
}

static size_t source_size(const tu_scoring *scoring)
{
    const size_t sizes[] = {0, sizeof(tu_mask_source),
                            (size_t)scoring->keypoint_count * sizeof(tu_keypoint),
                            TU_ORIENTED_WIDTH * sizeof(double)};
    return sizes[scoring->comparison];
}

/* Fills `source`, which is zeros, with what is compared. */
static bool give_source(const tu_scoring *scoring, const tu_coco *coco,
                        const tu_coco_annotation *from, void *source, tu_instance *to)
{
    to->source = source;
    if (scoring->comparison == TU_COMPARE_MASKS) {
        *(tu_mask_source *)source = (tu_mask_source){coco, from};
    } else if (scoring->comparison == TU_COMPARE_KEYPOINTS) {
        tu_coco_keypoints(coco, from, source);
        tu_excuse_unlabelled(to, scoring->keypoint_count);
        to->is_excused = from->states_keypoints ? from->states_none : to->is_excused;
    } else if (scoring->comparison == TU_COMPARE_ORIENTED) {
        if (!find_corners(coco, from, source))
            return false;
        tu_take_corners(to, source);
    }
    return true;
}

/* `labels` gives the label of each category of detections; it is NULL for the truth. */
static bool add_annotations(tu_scoring *scoring, const tu_coco *coco, const tu_ranked *labels)
{
    tu_instance_list *list = labels ? &scoring->found : &scoring->truth;
    const size_t count = coco->annotations.count;
    if (scoring->comparison == TU_COMPARE_KEYPOINTS && count > 0 &&
        !tu_scoring_note_keypoints(scoring, coco->keypoint_count, !labels))
        return false;
    const size_t size = source_size(scoring);
    char *sources = tu_alloc(size ? count : 0, size ? size : 1);
    if (!sources || !tu_array_reserve(list, list->count + count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const tu_coco_annotation *from = &coco->annotations.items[i];
        const int64_t label = labels ? labels[from->category].row : from->category;
        tu_instance *to = &list->items[list->count + i];
        *to = (tu_instance){.area = from->area,
                            .score = from->score,
                            .image = (int32_t)from->image,
                            .label = (int32_t)label,
                            .is_crowd = from->is_crowd};
        memcpy(to->box, from->box, sizeof to->box);
        if (size && !give_source(scoring, coco, from, sources + i * size, to))
            return false;
        scoring->images.items[from->image].is_covered |= labels != NULL;
    }
    list->count += count;
    list->has_outlines |=
        coco->has.polygons || (scoring->comparison == TU_COMPARE_MASKS && coco->has.runs);
    return true;
}

static bool needs_outlines(const tu_scoring *scoring)
{
    return scoring->comparison == TU_COMPARE_MASKS || scoring->comparison == TU_COMPARE_ORIENTED;
}

static bool add_categories(tu_scoring *scoring, const tu_coco *coco)
{
    const size_t count = coco->categories.count;
    const char **names = tu_alloc(count, sizeof *names);
    tu_tensor *ids = tu_tensor_new(TU_I64, TU_SHAPE((int64_t)count));
    if (!names || !ids)
        return false;
    for (size_t i = 0; i < count; i++) {
        names[i] = coco->categories.items[i].name;
        ((int64_t *)ids->data)[i] = coco->categories.items[i].id;
    }
    return tu_scoring_name_classes(scoring, tu_tensor_strings(names, (int64_t)count), ids);
}

bool tu_scoring_read_truth(tu_scoring *scoring, tu_input *input, const char *path)
{
    const tu_coco *coco = tu_coco_read(input, path, NULL, needs_outlines(scoring));
    if (!coco || !add_categories(scoring, coco))
        return false;
    for (size_t i = 0; i < coco->images.count; i++) {
        TU_SCOPE;
        const tu_coco_image *image = &coco->images.items[i];
        const char *key = tu_coco_key(image);
        const char *id = image->id_text ? image->id_text : tu_sprintf("%" PRId64, image->id);
        const tu_scored_image scored = {key, id, .height = image->height, .width = image->width};
        if (!key || !id || !tu_scoring_add_image(scoring, scored, NULL))
            return false;
    }
    scoring->keypoint_count = coco->keypoint_count;
    return add_annotations(scoring, coco, NULL) || tu_fail_in("%s", path);
}

/* For a dataset without ids, Ultralytics and twrite give a picture's name for its id. */
static bool list_images(const tu_scoring *scoring, bool by_names, tu_coco *truth)
{
    const size_t count = scoring->images.count;
    tu_coco_image *images = tu_alloc(count, sizeof *images);
    tu_dict *seen = tu_dict_new();
    bool are_apart = by_names || !scoring->lacks_ids;
    for (size_t i = 0; images && seen && are_apart && i < count; i++) {
        const tu_scored_image *image = &scoring->images.items[i];
        const tu_tree name = {TU_TREE_STRING, .text = by_names ? tu_base_name(image->key) : ""};
        const int64_t id = by_names ? tu_coco_id(&name, &(bool){0}) : image->number;
        images[i] = (tu_coco_image){id, image->key, .file_name = "", .height = image->height,
                                    .width = image->width};
        are_apart = !tu_dict_find(seen, &id, sizeof id);
        if (!tu_dict_put(seen, &id, sizeof id, 0))
            return false;
    }
    *truth = (tu_coco){.images = {images, count}};
    return images && seen &&
           (are_apart ||
            tu_fail("it names images by id, but the truth's records do not each have their own%s",
                    scoring->parts->list.count > 1 && (by_names || scoring->has_ids)
                        ? "; --split chooses a part"
                        : ""));
}

/* Gives the label of each category. Where they are counted from 1, those before and well after the
 * classes are listed too, so that other ways of numbering show. */
static const tu_ranked *list_categories(const tu_scoring *scoring, bool are_counted, tu_coco *truth)
{
    enum { SPARE = 1000 };
    const int64_t count = scoring->class_count + (are_counted ? SPARE : 0);
    const int64_t *ids = scoring->class_ids ? scoring->class_ids->data : NULL;
    tu_ranked *labels = tu_alloc((size_t)count, sizeof *labels);
    tu_coco_category *categories = tu_alloc((size_t)count, sizeof *categories);
    for (int64_t i = 0; labels && i < count; i++)
        labels[i] = (tu_ranked){tu_lowest_first(ids ? ids[i] : i), i - are_counted};
    if (!labels || !categories || !tu_sort_ranked(labels, count))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        const int64_t label = labels[i].row;
        const bool is_named = scoring->classes && label >= 0 && label < scoring->classes->count;
        categories[i] = (tu_coco_category){ids ? ids[label] : i,
                                           is_named ? tu_string_at(scoring->classes, label) : ""};
        if (!categories[i].name)
            return NULL;
    }
    truth->categories.items = categories;
    truth->categories.count = (size_t)count;
    return labels;
}

static bool check_counted(const tu_scoring *scoring, const tu_coco *coco, const char *path)
{
    for (size_t i = 0; i < coco->annotations.count; i++) {
        const int64_t id = coco->annotations.items[i].category;
        if (id < 1 || id > scoring->class_count)
            return tu_fail("the truth has no ids, so its classes count from 1 to %" PRId64
                           ", but a category_id is %" PRId64
                           "; give --truth the JSON with those ids",
                           scoring->class_count, id);
    }
    if (!coco->has_own_names)
        tu_warn(
            "%s: the truth has no ids, so image_id is taken for a picture's name, and category_id "
            "for its classes counted from 1",
            path);
    return true;
}

bool tu_scoring_read_detections(tu_scoring *scoring, tu_input *input, const char *path)
{
    const bool by_names = scoring->truth_is_dataset && !scoring->has_ids;
    const bool are_counted = by_names && !scoring->class_ids;
    tu_coco truth;
    const tu_ranked *labels = list_images(scoring, by_names, &truth)
                                  ? list_categories(scoring, are_counted, &truth)
                                  : NULL;
    if (!labels)
        return tu_fail_in("%s", path);
    const tu_coco *coco = tu_coco_read(input, path, &truth, needs_outlines(scoring));
    return coco && (((!are_counted || check_counted(scoring, coco, path)) &&
                     add_annotations(scoring, coco, labels)) ||
                    tu_fail_in("%s", path));
}
