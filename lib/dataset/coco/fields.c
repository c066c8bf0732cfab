#include "dataset/coco/fields.h"

#include <inttypes.h>

#include "dataset/attributes.h"
#include "dataset/coco/members.h"
#include "dataset/loose_coordinates.h"
#include "dataset/read/loading.h"
#include "io/unicode.h"

struct tu_coco_fields {
    const tu_coco *coco;
    tu_tensor *class_names;
    tu_tensor *attributes; /* NULL if the file has none. */
    tu_coco_sides *sides;  /* For each category; NULL if none has any. */
};

static const char *in_braces(const char *members)
{
    return members ? tu_sprintf("{%s}", members) : "";
}

static bool print_classes(tu_text *json, const tu_coco *coco, const tu_classes *classes)
{
    bool has_any = false;
    for (size_t i = 0; i < coco->categories.count; i++) {
        const tu_coco_category *category = &coco->categories.items[i];
        const bool is_twin = tu_classes_find(classes, category->name) != (int64_t)i;
        if (!category->attributes && !is_twin)
            continue;
        const char *name =
            is_twin ? tu_coco_twin_name(category->name, category->id) : category->name;
        if (!name)
            return false;
        tu_text_printf(json, "%s", has_any ? "" : "\"classes\":{");
        tu_tree_print_name(json, name);
        tu_text_printf(json, "{%s}", category->attributes ? category->attributes : "");
        has_any = true;
    }
    tu_text_add(json, "}", has_any);
    return true;
}

static bool has_class_attributes(const tu_coco *coco)
{
    for (size_t i = 0; i < coco->categories.count; i++) {
        if (coco->categories.items[i].attributes)
            return true;
    }
    return false;
}

static bool make_attributes(tu_coco_fields *self, const tu_classes *classes)
{
    const tu_coco *coco = self->coco;
    if (!coco->attributes && !has_class_attributes(coco))
        return true;
    tu_text *json = tu_text_new();
    if (!json)
        return false;
    tu_text_add(json, "{", 1);
    if (!print_classes(json, coco, classes))
        return false;
    if (coco->attributes) {
        tu_tree_print_name(json, "coco");
        tu_text_printf(json, "{%s}", coco->attributes);
    }
    tu_text_add(json, "}", 1);
    self->attributes = tu_text_string(json) ? tu_tensor_string(json->data) : NULL;
    return self->attributes;
}

static bool find_sides(tu_coco_fields *self)
{
    const tu_coco *coco = self->coco;
    tu_coco_sides *sides = tu_alloc(coco->categories.count, sizeof *sides);
    for (size_t i = 0; sides && i < coco->categories.count; i++) {
        const tu_coco_category *category = &coco->categories.items[i];
        if (!category->attributes)
            continue;
        const char *text = in_braces(category->attributes);
        const tu_tree *members = text ? tu_tree_from_json(tu_string_bytes(text)) : NULL;
        if (!members || !tu_coco_sides_of(members, &sides[i]))
            return tu_fail_in("the category '%s'", category->name);
        if (sides[i].count > 0)
            self->sides = sides;
    }
    return sides;
}

const tu_coco_fields *tu_coco_fields_new(const tu_coco *coco, const tu_classes *classes)
{
    tu_coco_fields *self = tu_alloc(1, sizeof *self);
    const tu_record *names = self ? tu_classes_record(classes) : NULL;
    if (!names)
        return NULL;
    *self = (tu_coco_fields){coco, tu_record_get(names, "classes")};
    return make_attributes(self, classes) && (coco->keypoint_count == 0 || find_sides(self)) ? self
                                                                                             : NULL;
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

static bool load_sides(tu_record *record, const tu_coco_fields *self, tu_range rows)
{
    const int64_t count = self->coco->keypoint_count;
    int64_t *partners =
        tu_add_zeros(record, TU_FLIP_INDEX, TU_I64, TU_SHAPE(rows.end - rows.begin, count));
    for (int64_t i = rows.begin; partners && i < rows.end; i++)
        tu_coco_fill_sides(&self->sides[self->coco->annotations.items[i].category],
                           partners + (i - rows.begin) * count, count);
    return partners;
}

static bool load_outlines(const tu_loading *loading, const tu_coco *coco, tu_range rows,
                          const tu_coco_contents *has)
{
    TU_SCOPE;
    const int64_t count = rows.end - rows.begin;
    tu_outline *outlines = tu_alloc((size_t)count, sizeof *outlines);
    for (int64_t i = 0; outlines && i < count; i++) {
        if (!tu_coco_outline(coco, &coco->annotations.items[rows.begin + i], loading->height,
                             loading->width, &outlines[i]))
            return false;
    }
    return outlines && (!has->polygons || tu_set_polygons(loading->record, outlines, count)) &&
           (!has->runs || tu_set_runs(loading->record, outlines, count));
}

static const char *attributes_of(const tu_coco *coco, const tu_coco_annotation *annotation,
                                 const float box[4])
{
    const char *members = coco->strings.items[annotation->text];
    const int64_t count = tu_coco_keypoint_count(coco, annotation);
    if (!members && count == coco->keypoint_count)
        return "";
    tu_text *json = tu_text_new();
    if (!json)
        return NULL;
    tu_text_printf(json, "{%s", members ? members : "");
    if (count < coco->keypoint_count) {
        tu_tree_print_name(json, "keypoints");
        tu_text_printf(json, "%" PRId64, count);
    }
    if (annotation->has_loose_coordinates)
        tu_note_box(json, box);
    tu_text_add(json, "}", 1);
    return tu_text_string(json);
}

static bool load_attributes(tu_record *record, const tu_coco *coco, tu_range rows)
{
    TU_SCOPE;
    const int64_t count = rows.end - rows.begin;
    const float *boxes = tu_record_get(record, "boxes")->data;
    const char **texts = tu_alloc((size_t)count, sizeof *texts);
    for (int64_t i = 0; texts && i < count; i++) {
        texts[i] = attributes_of(coco, &coco->annotations.items[rows.begin + i], boxes + 4 * i);
        if (!texts[i])
            return false;
    }
    return texts && tu_set_box_attributes(record, texts, count);
}

bool tu_coco_load_fields(const tu_coco_fields *self, const tu_coco_image *image,
                         const tu_coco_contents *has, const tu_loading *loading)
{
    const tu_coco *coco = self->coco;
    const tu_range rows = image->annotations;
    tu_record *record = loading->record;
    const char *attributes = in_braces(image->attributes);
    return attributes && load_boxes(record, coco, rows) &&
           (!loading->dataset->options->masks || load_masks(loading, coco, rows)) &&
           (coco->keypoint_count == 0 || load_keypoints(record, coco, rows)) &&
           (!self->sides || load_sides(record, self, rows)) &&
           ((!has->polygons && !has->runs) || load_outlines(loading, coco, rows, has)) &&
           (!has->box_attributes || load_attributes(record, coco, rows)) &&
           (!has->image_attributes ||
            tu_record_set(record, TU_IMAGE_ATTRIBUTES, tu_tensor_string(attributes))) &&
           (!self->attributes || tu_record_set(record, TU_DATASET_ATTRIBUTES, self->attributes)) &&
           tu_record_set(record, "classes", self->class_names);
}
