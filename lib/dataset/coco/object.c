#include "dataset/coco/object.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/coco/members.h"
#include "dataset/loose_coordinates.h"
#include "dataset/turned_box.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

typedef struct {
    const tu_record *record;
    int64_t row;
    const float *box;
    bool is_crowd;
    const tu_tree *attributes; /* May be NULL. */
    tu_outline outline;
} object;

static tu_number_text shortest(float value)
{
    return tu_number_format(value, TU_F32);
}

/* The fewest digits of an extent from which a reader gets the far edge back exactly. */
static tu_number_text extent_between(const char *near, float far)
{
    const double start = strtod(near, NULL);
    double scale = 1;
    for (int decimals = 0; decimals <= DBL_DIG; decimals++) {
        const double extent = round((far - start) * scale) / scale;
        if ((float)(start + extent) == far)
            return tu_number_format(extent == 0 ? 0 : extent, TU_F64);
        scale *= 10;
    }
    return tu_number_format(far - start, TU_F64);
}

static void print_box(tu_text *json, const float *box)
{
    const tu_number_text x = shortest(box[0]);
    const tu_number_text y = shortest(box[1]);
    tu_text_printf(json, "[%s,%s,%s,%s]", x.text, y.text, extent_between(x.text, box[2]).text,
                   extent_between(y.text, box[3]).text);
}

static bool print_reals(tu_text *json, const double *values, size_t count)
{
    const tu_tensor *list = tu_tensor_from(TU_F64, TU_SHAPE((int64_t)count), values);
    for (int64_t i = 0; list && i < list->count; i++) {
        tu_text_add(json, i ? "," : "[", 1);
        tu_decimal_print(json, list, i);
    }
    tu_text_add(json, "]", 1);
    return list;
}

static bool print_area(tu_text *json, const object *self, int64_t height, int64_t width)
{
    const tu_tensor *given = tu_record_get(self->record, "area");
    const tu_outline *outline = &self->outline;
    const float *box = self->box;
    tu_rle mask;
    if (given) {
        tu_text_printf(json, ",\"area\":%s", tu_number_at(given, self->row).text);
    } else if (outline->runs.count > 0 || tu_record_get(self->record, "masks")) {
        if (!tu_outline_mask(outline, height, width, &mask))
            return false;
        tu_text_printf(json, ",\"area\":%" PRId64, tu_rle_area(&mask));
    } else {
        tu_text_printf(json, ",\"area\":%.7g",
                       tu_has_outline(outline)
                           ? tu_outline_area(outline)
                           : ((double)box[2] - box[0]) * ((double)box[3] - box[1]));
    }
    return true;
}

static bool print_polygons(tu_text *json, const tu_outline *outline)
{
    tu_text_printf(json, ",\"segmentation\":[");
    for (size_t i = 0; i < outline->polygon_count; i++) {
        const tu_polygon *polygon = &outline->polygons[i];
        tu_text_add(json, ",", i > 0);
        if (!print_reals(json, polygon->corners, 2 * polygon->count))
            return false;
    }
    tu_text_add(json, "]", 1);
    return true;
}

static bool print_runs(tu_text *json, const object *self)
{
    const tu_rle *mask = &self->outline.runs;
    const char *spelling = tu_tree_text(self->attributes, "segmentation");
    const bool is_list = spelling ? strcmp(spelling, "list") == 0
                                  : self->is_crowd && tu_record_get(self->record, TU_RUNS);
    tu_text_printf(json, ",\"segmentation\":{\"size\":[%" PRId64 ",%" PRId64 "],\"counts\":",
                   mask->height, mask->width);
    if (is_list) {
        for (size_t i = 0; i < mask->count; i++)
            tu_text_printf(json, "%c%" PRIu32, i ? ',' : '[', mask->runs[i]);
        tu_text_add(json, "]}", 2);
        return true;
    }
    const char *counts = tu_rle_to_string(mask);
    if (counts)
        tu_json_add_string(json, tu_string_bytes(counts));
    tu_text_add(json, "}", 1);
    return counts;
}

/* Where some objects have an outline, the others have an empty one. */
static bool print_outline(tu_text *json, const object *self)
{
    if (self->outline.runs.count > 0)
        return print_runs(json, self);
    return (!tu_record_get(self->record, TU_POLYGONS) && !tu_record_get(self->record, TU_RUNS)) ||
           print_polygons(json, &self->outline);
}

/* As many as the object had in a COCO file, but all that are labelled. */
static int64_t count_keypoints(const object *self, const float *values, int64_t count)
{
    const tu_tree *own = tu_tree_get(self->attributes, "keypoints");
    int64_t least = count;
    if (own && own->kind == TU_TREE_NUMBER && tu_tree_int(own, "keypoints", &least)) {
        while (count > tu_max(least, 0) && values[3 * count - 1] == 0)
            count--;
    }
    return count;
}

static void print_keypoints(tu_text *json, const object *self)
{
    const tu_tensor *all = tu_record_get(self->record, "keypoints");
    const tu_tree *stated = tu_tree_get(self->attributes, "num_keypoints");
    const float *values = all ? (const float *)all->data + self->row * all->shape.dim[1] * 3 : NULL;
    const int64_t count = all ? count_keypoints(self, values, all->shape.dim[1]) : 0;
    int64_t labelled = 0;
    for (int64_t i = 0; i < 3 * count; i++) {
        tu_text_printf(json, "%s%s", i ? "," : ",\"keypoints\":[", shortest(values[i]).text);
        labelled += i % 3 == 2 && values[i] > 0;
    }
    tu_text_add(json, "]", count > 0);
    if (stated) {
        tu_tree_print_name(json, "num_keypoints");
        tu_tree_print_json(json, stated);
    } else if (count > 0) {
        tu_text_printf(json, ",\"num_keypoints\":%" PRId64, labelled);
    }
}

bool tu_coco_print_object(tu_text *json, const tu_record *record, int64_t row, int64_t height,
                          int64_t width)
{
    TU_SCOPE;
    const tu_tensor *crowd = tu_record_get(record, "crowd");
    const tu_tensor *scores = tu_record_get(record, "scores");
    object self = {record, row, (const float *)tu_record_get(record, "boxes")->data + 4 * row,
                   crowd && tu_real_at(crowd, row) != 0};
    if (!tu_attributes_at(record, TU_BOX_ATTRIBUTES, row, &self.attributes) ||
        !tu_object_outline(record, row, height, width, &self.outline))
        return false;
    tu_turned_box turned = {0};
    const bool was_turned =
        tu_tree_has_null(tu_tree_get(self.attributes, "attributes"), "rotation");
    const bool is_turned = was_turned && tu_is_turned_box(&self.outline, &turned);
    tu_text_printf(json, "\"bbox\":");
    if (!is_turned)
        print_box(json, self.box);
    else if (!print_reals(json, turned.box, 4))
        return false;
    tu_text_printf(json, ",\"iscrowd\":%d", self.is_crowd);
    if (!print_area(json, &self, height, width) ||
        !(is_turned ? print_polygons(json, &(tu_outline){0}) : print_outline(json, &self)))
        return false;
    if (scores)
        tu_text_printf(json, ",\"score\":%s", tu_number_at(scores, row).text);
    print_keypoints(json, &self);
    tu_coco_print_carried(json, self.attributes,
                          was_turned ? tu_number_format(turned.degrees, TU_F64).text : NULL,
                          tu_has_moved(self.attributes, self.box));
    return true;
}

/* Scorers expect run lengths, but those would lose an oriented box's corners. */
static bool print_result_outline(tu_text *json, object *self, int64_t height, int64_t width)
{
    const tu_outline outline = self->outline;
    if (!tu_has_outline(&outline))
        return true;
    if (outline.runs.count == 0 &&
        (height == 0 || (outline.polygon_count == 1 && outline.polygons->count == 4)))
        return print_polygons(json, &outline);
    return (outline.runs.count > 0 ||
            tu_outline_mask(&outline, height, width, &self->outline.runs)) &&
           print_runs(json, self);
}

bool tu_coco_print_result(tu_text *json, const tu_record *record, int64_t row, int64_t height,
                          int64_t width)
{
    TU_SCOPE;
    object self = {record, row, (const float *)tu_record_get(record, "boxes")->data + 4 * row};
    tu_text_printf(json, "\"bbox\":");
    print_box(json, self.box);
    tu_text_printf(json, ",\"score\":%s", tu_number_at(tu_record_get(record, "scores"), row).text);
    print_keypoints(json, &self);
    return tu_object_outline(record, row, height, width, &self.outline) &&
           print_result_outline(json, &self, height, width);
}
