#include "dataset/yolo/carried.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/read/loading.h"
#include "dataset/yolo/yolo.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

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

/* By flip_idx, else by the names of each class's keypoints. */
static bool find_sides(const tu_tree *yaml, int64_t keypoints, const tu_classes *classes,
                       tu_yolo_carried *carried)
{
    const tu_tree *given = tu_tree_get(yaml, "flip_idx");
    const tu_tree *attributes = tu_tree_from_json(tu_text_at(carried->attributes, 0));
    const tu_tree *described = tu_tree_get(attributes, "classes");
    tu_coco_sides *sides = tu_alloc(classes->list.count, sizeof *sides);
    tu_coco_sides common = {0};
    if (!attributes || !sides)
        return false;
    if (given && given->count > 0 && (int64_t)given->count != keypoints)
        return tu_fail("line %u: flip_idx has %zu numbers, but kpt_shape %" PRId64 " keypoints",
                       given->line, given->count, keypoints);
    if (given && !tu_coco_sides_of(yaml, &common))
        return tu_fail_in("line %u", given->line);
    for (size_t i = 0; common.count > 0 && i < classes->list.count; i++)
        sides[i] = common;
    carried->sides = common.count > 0 ? sides : NULL;
    TU_EACH_CHILD(each, described)
    {
        const int64_t number = common.count > 0 ? -1 : tu_classes_find(classes, each->name);
        if (number >= 0 && !tu_coco_sides_of(each, &sides[number]))
            return false;
        if (number >= 0 && sides[number].count > 0)
            carried->sides = sides;
    }
    return true;
}

bool tu_yolo_carry(const tu_tree *yaml, const tu_yolo_form *form, const tu_classes *classes,
                   tu_yolo_carried *carried)
{
    *carried = (tu_yolo_carried){0};
    return find_attributes(yaml, form, classes, &carried->attributes) &&
           (form->task != TU_YOLO_POSE ||
            find_sides(yaml, form->keypoints.count, classes, carried));
}

static bool add_flip_index(tu_record *record, const tu_coco_sides *sides)
{
    const int64_t *labels = tu_record_get(record, "labels")->data;
    const int64_t *dim = tu_record_get(record, "keypoints")->shape.dim;
    int64_t *rows = tu_add_zeros(record, TU_FLIP_INDEX, TU_I64, TU_SHAPE(dim[0], dim[1]));
    for (int64_t i = 0; rows && i < dim[0]; i++)
        tu_coco_fill_sides(&sides[labels[i]], rows + i * dim[1], dim[1]);
    return rows;
}

bool tu_yolo_add_carried(tu_record *record, const tu_yolo_carried *carried)
{
    return (!carried->sides || add_flip_index(record, carried->sides)) &&
           (!carried->attributes ||
            tu_record_set(record, TU_DATASET_ATTRIBUTES, carried->attributes));
}
