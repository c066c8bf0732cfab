/* Hugging Face's `objects`: a list of objects, or an object of lists, with boxes as x, y, w, h. */
#include <math.h>
#include <string.h>

#include "dataset/attributes.h"
#include "dataset/lines/imagefolder.h"
#include "dataset/read/loading.h"
#include "format/text/json_text.h"
#include "io/unicode.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/mask/outlines.h"
#include "syntax/json_scan.h"

#define BOX_NAMES "bbox|bboxes"
#define CLASS_NAMES "categories|category|label|labels|category_id"

/* Of several names for a field, the earliest that is there is taken, and the others are carried. */
static const struct {
    const char *field;
    const char *names;
    tu_dtype dtype;
} columns[] = {
    {"labels", CLASS_NAMES, TU_I64},    {"area", "area", TU_F32},
    {"ids", "id|bbox_id", TU_I64},      {"crowd", "iscrowd", TU_BOOL},
    {"scores", "score|scores", TU_F32}, {"keypoints", "keypoints", TU_F32},
};

typedef struct {
    tu_record *record;
    const tu_tree *rows;  /* A list with a map for each object. */
    const tu_tree *model; /* A map with the members that they have; NULL if nothing tells. */
    int64_t count;
    tu_text *taken; /* The names of the members that have become fields, as "a|b|c". */
} converter;

static const char *member_among(const tu_tree *map, const char *names)
{
    const char *best = NULL;
    TU_EACH_CHILD(member, map)
    {
        const int rank = tu_choice_index(names, member->name);
        if (rank >= 0 && member->kind != TU_TREE_NULL &&
            (!best || rank < tu_choice_index(names, best)))
            best = member->name;
    }
    return best;
}

static const char *take_member(const converter *self, const char *names)
{
    const char *name = member_among(self->model, names);
    if (name)
        tu_text_printf(self->taken, "%s%s", self->taken->length ? "|" : "", name);
    return name;
}

static const tu_tree *rows_of_lists(const tu_tree *lists, size_t count)
{
    const tu_tree **next = tu_alloc(lists->count, sizeof(const tu_tree *));
    tu_text *json = next ? tu_text_new() : NULL;
    if (!json)
        return NULL;
    tu_text_add(json, "[", 1);
    for (size_t row = 0; row < count; row++) {
        size_t column = 0;
        tu_text_printf(json, "%s{", row ? "," : "");
        TU_EACH_CHILD(list, lists)
        {
            if (list->kind == TU_TREE_NULL)
                continue;
            if (list->kind != TU_TREE_LIST || list->count != count)
                return tu_fail_null("%s is no list with an item for each box", list->name);
            const tu_tree *item = row ? next[column] : list + 1;
            tu_tree_print_name(json, list->name);
            tu_tree_print_json(json, item);
            next[column++] = item + item->span;
        }
        tu_text_add(json, "}", 1);
    }
    tu_text_add(json, "]", 1);
    return tu_text_string(json) ? tu_tree_from_json(tu_string_bytes(json->data)) : NULL;
}

/* One member of all objects. Names stay text. */
static tu_tensor *gather(const converter *self, const char *name, tu_dtype dtype)
{
    tu_text *json = tu_text_new();
    if (!json)
        return NULL;
    tu_text_add(json, "[", 1);
    TU_EACH_CHILD(row, self->rows)
    {
        const tu_tree *value = tu_tree_get(row, name);
        if (!value)
            return tu_fail_null("an object lacks %s", name);
        tu_text_add(json, ",", json->length > 1);
        tu_tree_print_json(json, value);
    }
    tu_text_add(json, "]", 1);
    const tu_record *list =
        tu_text_string(json) ? tu_json_parse(tu_string_bytes(json->data)) : NULL;
    tu_tensor *values = list ? list->fields.items[0].tensor : NULL;
    if (values && values->dtype != TU_TEXT)
        values = (dtype == TU_I64 ? tu_convert_exactly : tu_convert)(values, dtype);
    return values ? values : tu_fail_in_null("%s", name);
}

static bool add_boxes(const converter *self)
{
    const char *name = take_member(self, BOX_NAMES);
    const tu_tensor *given = self->count > 0 ? gather(self, name, TU_F64) : NULL;
    if (self->count > 0 && !given)
        return false;
    if (given &&
        (given->dtype != TU_F64 || !tu_shape_equal(&given->shape, TU_SHAPE(self->count, 4))))
        return tu_fail("a %s is not x, y, width and height", name);
    float *boxes = tu_add_zeros(self->record, "boxes", TU_F32, TU_SHAPE(self->count, 4));
    double largest = 0;
    for (int64_t i = 0; boxes && given && i < given->count; i++) {
        const double *values = given->data;
        boxes[i] = (float)(i % 4 < 2 ? values[i] : values[i - 2] + values[i]);
        largest = fmax(largest, values[i]);
    }
    if (largest > 0 && largest < 1)
        return tu_fail("its boxes are fractions, but %s is x, y, width and height in pixels", name);
    return boxes;
}

static bool add_columns(const converter *self)
{
    for (size_t i = 0; i < TU_COUNT(columns); i++) {
        const char *field = columns[i].field;
        const char *name = take_member(self, columns[i].names);
        if (!name && (self->model || strcmp(field, "labels") != 0))
            continue;
        tu_tensor *values = gather(self, name, columns[i].dtype);
        if (values && strcmp(field, "keypoints") == 0)
            values = tu_reshape(
                values, TU_SHAPE(self->count, values->count / tu_max(1, 3 * self->count), 3));
        if (!tu_record_set(self->record, field, values))
            return false;
    }
    return true;
}

static bool read_polygon(const tu_tree *numbers, tu_polygon *polygon)
{
    if (numbers->kind != TU_TREE_LIST || numbers->count % 2)
        return tu_fail("a segmentation is no list of polygons");
    double *corners = tu_alloc(numbers->count, sizeof *corners);
    *polygon = (tu_polygon){corners, numbers->count / 2};
    for (size_t i = 0; corners && i < numbers->count; i++) {
        if (!tu_tree_real(numbers + 1 + i, "a corner", &corners[i]))
            return false;
    }
    return corners;
}

static bool read_outline(const tu_tree *segmentation, tu_outline *outline)
{
    if (!segmentation || (segmentation->kind == TU_TREE_LIST && segmentation->count == 0))
        return true;
    tu_polygon *polygons = tu_alloc(segmentation->count + 1, sizeof *polygons);
    *outline = (tu_outline){.polygons = polygons};
    if (!polygons || segmentation->kind != TU_TREE_LIST || segmentation[1].kind != TU_TREE_LIST)
        return polygons && read_polygon(segmentation, &polygons[outline->polygon_count++]);
    TU_EACH_CHILD(numbers, segmentation)
    {
        if (!read_polygon(numbers, &polygons[outline->polygon_count++]))
            return false;
    }
    return true;
}

static bool add_outlines(const converter *self)
{
    const char *name = take_member(self, "segmentation");
    tu_outline *outlines = tu_alloc((size_t)self->count, sizeof *outlines);
    if (!name || !outlines)
        return outlines;
    tu_outline *outline = outlines;
    TU_EACH_CHILD(row, self->rows)
    {
        if (!read_outline(tu_tree_get(row, name), outline++))
            return false;
    }
    return tu_set_polygons(self->record, outlines, self->count);
}

/* NULL on failure. */
static const char *other_members(const tu_tree *map, const char *except)
{
    tu_text *json = tu_text_new();
    if (!json)
        return NULL;
    tu_text_add(json, "{", 1);
    tu_tree_print_members(json, map, except);
    tu_text_add(json, "}", 1);
    return tu_text_string(json);
}

static bool add_attributes(const converter *self)
{
    const char **texts = tu_alloc((size_t)self->count, sizeof *texts);
    const char *taken = tu_text_string(self->taken);
    if (!texts || !taken)
        return false;
    bool has_any = false;
    int64_t count = 0;
    TU_EACH_CHILD(row, self->rows)
    {
        const char *text = other_members(row, taken);
        if (!text)
            return false;
        texts[count] = strcmp(text, "{}") == 0 ? "" : text;
        has_any |= *texts[count++] != '\0';
    }
    return !has_any || tu_set_box_attributes(self->record, texts, count);
}

static bool add_objects(tu_record *record, const tu_tree *objects, const tu_tree *model)
{
    converter self = {record, objects, model, .taken = tu_text_new()};
    if (objects->kind == TU_TREE_MAP)
        self.rows =
            rows_of_lists(objects, tu_tree_get(objects, member_among(objects, BOX_NAMES))->count);
    if (!self.rows || !self.taken)
        return false;
    self.count = (int64_t)self.rows->count;
    return add_boxes(&self) && add_columns(&self) && add_outlines(&self) && add_attributes(&self);
}

tu_record *tu_parse_sample_line(const char *text)
{
    const tu_tree *line =
        tu_json_member(text, "objects") ? tu_tree_from_json(tu_string_bytes(text)) : NULL;
    const tu_tree *objects = tu_tree_get(line, "file_name") ? tu_tree_get(line, "objects") : NULL;
    const bool is_list = objects && objects->kind == TU_TREE_LIST;
    const tu_tree *model = !is_list ? objects : objects->count > 0 ? objects + 1 : NULL;
    if (!objects || (model && !member_among(model, BOX_NAMES)))
        return tu_json_parse(tu_string_bytes(text));
    const char *rest = other_members(line, "objects");
    tu_record *record = rest ? tu_json_parse(tu_string_bytes(rest)) : NULL;
    return !record || add_objects(record, objects, model) ? record : tu_fail_in_null("objects");
}
