#include <inttypes.h>
#include <string.h>

#include "core/carried.h"
#include "dataset/score/state.h"
#include "io/unicode.h"
#include "op/box/order.h"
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

/* `labels` gives the label of each category, unless they are the same. */
static bool add_annotations(const tu_scoring *scoring, tu_instance_list *list, const tu_coco *coco,
                            const tu_ranked *labels)
{
    const size_t count = coco->annotations.count;
    tu_mask_source *sources = tu_alloc(scoring->compares_masks ? count : 0, sizeof *sources);
    if (!sources || !tu_array_reserve(list, list->count + count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const tu_coco_annotation *from = &coco->annotations.items[i];
        const int64_t label = labels ? labels[from->category].row : from->category;
        tu_instance *to = &list->items[list->count++];
        *to = (tu_instance){.area = from->area,
                            .score = from->score,
                            .image = (int32_t)from->image,
                            .label = (int32_t)label,
                            .is_crowd = from->is_crowd};
        memcpy(to->box, from->box, sizeof to->box);
        if (scoring->compares_masks) {
            sources[i] = (tu_mask_source){coco, from};
            to->source = &sources[i];
        }
    }
    return true;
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
    const tu_coco *coco = tu_coco_read(input, path, NULL, scoring->compares_masks);
    if (!coco || !add_categories(scoring, coco))
        return false;
    for (size_t i = 0; i < coco->images.count; i++) {
        TU_SCOPE;
        const tu_coco_image *image = &coco->images.items[i];
        const char *key = tu_coco_key(image);
        const char *id = tu_sprintf("%" PRId64, image->id);
        if (!key || !id || !tu_scoring_add_image(scoring, key, id, *image))
            return false;
    }
    return add_annotations(scoring, &scoring->truth, coco, NULL);
}

bool tu_scoring_read_detections(tu_scoring *scoring, tu_input *input, const char *path)
{
    if (scoring->lacks_ids)
        return tu_fail("%s names images by id, but the truth's records do not each have their own",
                       path);
    const size_t count = (size_t)scoring->class_count;
    const int64_t *ids = scoring->class_ids ? scoring->class_ids->data : NULL;
    tu_ranked *labels = tu_alloc(count, sizeof *labels);
    tu_coco truth = {.images = {scoring->images.items, scoring->images.count},
                     .categories = {tu_alloc(count, sizeof(tu_coco_category)), count}};
    if (!labels || !truth.categories.items)
        return false;
    for (int64_t i = 0; i < scoring->class_count; i++)
        labels[i] = (tu_ranked){tu_lowest_first(ids ? ids[i] : i), i};
    if (!tu_sort_ranked(labels, scoring->class_count))
        return false;
    for (size_t i = 0; i < count; i++)
        truth.categories.items[i] =
            (tu_coco_category){ids ? ids[labels[i].row] : labels[i].row, ""};
    const tu_coco *coco = tu_coco_read(input, path, &truth, scoring->compares_masks);
    return coco && add_annotations(scoring, &scoring->found, coco, labels);
}
