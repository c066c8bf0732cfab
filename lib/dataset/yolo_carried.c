#include "dataset/yolo_carried.h"

#include <inttypes.h>
#include <string.h>

#include "dataset/loading.h"
#include "dataset/yolo.h"
#include "format/json_text.h"
#include "format/unicode.h"
#include "op/box/carried.h"

bool tu_yolo_is_other_member(const tu_tree *member)
{
    return tu_choice_index("path|names|nc|kpt_shape|extra_columns", member->name) < 0 &&
           !tu_yolo_is_part(member);
}

bool tu_yolo_keypoint_names(const tu_tree *yaml, const tu_tree **lists, size_t count)
{
    const tu_tree *names = tu_tree_get(yaml, "kpt_names");
    int64_t number = 0;
    TU_EACH_CHILD(list, names)
    {
        if (list->kind != TU_TREE_LIST || !tu_parse_int(list->name, &number) || number < 0 ||
            number >= (int64_t)count)
            return false;
    }
    TU_EACH_CHILD(list, names)
    {
        if (tu_parse_int(list->name, &number))
            lists[number] = list;
    }
    return names;
}

static void print_form(tu_text *text, const tu_yolo_form *form)
{
    tu_text_printf(text, "\"task\":\"%s\"", tu_yolo_task_name(form->task));
    if (form->task == TU_YOLO_POSE)
        tu_text_printf(text, ",\"kpt_shape\":[%" PRId64 ",%" PRId64 "]", form->keypoints.count,
                       form->keypoints.numbers);
    if (form->has_scores || form->has_tracks)
        tu_text_printf(text, ",\"extra_columns\":[%s%s%s]", form->has_scores ? "\"score\"" : "",
                       form->has_scores && form->has_tracks ? "," : "",
                       form->has_tracks ? "\"track\"" : "");
}

static void print_classes(tu_text *json, const tu_classes *classes,
                          const tu_tree *const *keypoint_names)
{
    tu_text_printf(json, "\"classes\":{");
    for (size_t i = 0, count = 0; i < classes->list.count; i++) {
        if (!keypoint_names[i])
            continue;
        tu_text_add(json, ",", count++ > 0);
        tu_json_add_string(json, tu_string_bytes(classes->list.items[i].name));
        tu_text_printf(json, ":{\"keypoints\":");
        tu_tree_print_json(json, keypoint_names[i]);
        tu_text_add(json, "}", 1);
    }
    tu_text_printf(json, "},");
}

static bool find_attributes(const tu_tree *yaml, const tu_yolo_form *form,
                            const tu_classes *classes, tu_tensor **attributes)
{
    const tu_tree **names = tu_alloc(classes->list.count, sizeof(const tu_tree *));
    const tu_tree **others = tu_alloc(yaml ? yaml->count : 0, sizeof(const tu_tree *));
    tu_text *json = tu_text_new();
    if (!names || !others || !json)
        return false;
    const bool has_names = tu_yolo_keypoint_names(yaml, names, classes->list.count);
    size_t count = 0;
    TU_EACH_CHILD(member, yaml)
    {
        if (tu_yolo_is_other_member(member) &&
            !(has_names && strcmp(member->name, "kpt_names") == 0))
            others[count++] = member;
    }
    if (count == 0 && !has_names && form->task == TU_YOLO_DETECT && !form->has_scores &&
        !form->has_tracks)
        return true;
    tu_text_add(json, "{", 1);
    if (has_names)
        print_classes(json, classes, names);
    tu_text_printf(json, "\"yolo\":{");
    print_form(json, form);
    if (count > 0) {
        const tu_text *text = tu_tree_yaml_of(others, count);
        if (!text)
            return false;
        tu_text_printf(json, ",\"yaml\":");
        tu_json_add_string(json, tu_string_bytes(tu_text_string(text)));
    }
    tu_text_printf(json, "}}");
    *attributes = tu_text_string(json) ? tu_tensor_string(json->data) : NULL;
    return *attributes;
}

static const tu_tensor *read_flip_index(const tu_tree *given, int64_t count)
{
    tu_tensor *index = tu_tensor_new(TU_I64, TU_SHAPE(count));
    bool fits = (int64_t)given->count == count;
    for (int64_t k = 0; index && fits && k < count; k++) {
        int64_t *partner = (int64_t *)index->data + k;
        fits = tu_tree_int(given + 1 + k, "flip_idx", partner) && *partner >= 0 && *partner < count;
    }
    return fits ? index
                : tu_fail_null("line %u: flip_idx is not a number, from 0, for each of the %" PRId64
                               " keypoints",
                               given->line, count);
}

bool tu_yolo_carry(const tu_tree *yaml, const tu_yolo_form *form, const tu_classes *classes,
                   tu_yolo_carried *carried)
{
    const tu_tree *given = tu_tree_get(yaml, "flip_idx");
    *carried = (tu_yolo_carried){0};
    if (given && given->count > 0 && form->task == TU_YOLO_POSE) {
        carried->flip_index = read_flip_index(given, form->keypoints.count);
        if (!carried->flip_index)
            return false;
    }
    return find_attributes(yaml, form, classes, &carried->attributes);
}

bool tu_yolo_add_carried(tu_record *record, const tu_yolo_carried *carried)
{
    const tu_tensor *index = carried->flip_index;
    if (index) {
        const int64_t count = tu_record_get(record, "labels")->count;
        int64_t *rows = tu_add_zeros(record, TU_FLIP_INDEX, TU_I64, TU_SHAPE(count, index->count));
        if (!rows)
            return false;
        for (int64_t i = 0; i < count; i++)
            memcpy(rows + i * index->count, index->data, (size_t)index->count * sizeof *rows);
    }
    return !carried->attributes ||
           tu_record_set(record, TU_DATASET_ATTRIBUTES, carried->attributes);
}
