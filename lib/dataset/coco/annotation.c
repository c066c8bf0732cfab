/* Reading one of COCO's annotations. */
#include <math.h>
#include <string.h>

#include "dataset/coco/parse.h"
#include "dataset/coco/shape.h"
#include "dataset/loose_coordinates.h"
#include "dataset/turned_box.h"

static bool read_box(const tu_tree *box, tu_coco_annotation *annotation)
{
    if (!box || (box->kind == TU_TREE_LIST && box->count == 0))
        return true;
    if (box->count != 4)
        return tu_fail("bbox has %zu numbers, not 4", box->count);
    annotation->has_box = true;
    double *value = annotation->box;
    TU_EACH_CHILD(node, box)
    {
        if (!tu_tree_real(node, "bbox", value++))
            return false;
    }
    return true;
}

static bool read_numbers(const tu_coco_parser *self, const tu_tree *item,
                         tu_coco_annotation *annotation)
{
    const tu_tree *score = tu_tree_get(item, "score");
    self->coco->has_scores |= score != NULL;
    if ((score || self->is_results) && !tu_tree_real(score, "score", &annotation->score))
        return false;
    if (self->is_results)
        return true;
    const tu_tree *area = tu_tree_get(item, "area");
    const tu_tree *crowd = tu_tree_get(item, "iscrowd");
    int64_t is_crowd = 0;
    bool is_text = false;
    if ((area && !tu_tree_real(area, "area", &annotation->area)) ||
        (crowd && !tu_tree_int(crowd, "iscrowd", &is_crowd)) ||
        (tu_tree_get(item, "id") && !tu_coco_read_id(item, "id", &annotation->id, &is_text)))
        return false;
    int64_t stated = 0;
    const tu_tree *number = annotation->keypoints ? tu_tree_get(item, "num_keypoints") : NULL;
    annotation->states_keypoints = number && tu_tree_int(number, "", &stated);
    annotation->states_none = stated == 0;
    annotation->has_area = area;
    annotation->is_crowd = is_crowd != 0;
    return true;
}

static int64_t count_labelled(const tu_tree *keypoints)
{
    int64_t labelled = 0;
    size_t at = 0;
    TU_EACH_CHILD(node, keypoints)
    {
        double visibility = 0;
        labelled += at++ % 3 == 2 && tu_tree_real(node, "", &visibility) && visibility > 0;
    }
    return labelled;
}

/* CVAT gives a turned rectangle as the box before turning. pycocotools scores that box. */
static bool turn_box(tu_coco *coco, const tu_tree *item, tu_coco_annotation *annotation,
                     bool *is_turned)
{
    const tu_tree *rotation = tu_tree_get(tu_tree_get(item, "attributes"), "rotation");
    if (!rotation || rotation->kind != TU_TREE_NUMBER || !annotation->has_box || annotation->mask)
        return true;
    tu_turned_box turned;
    memcpy(turned.box, annotation->box, sizeof turned.box);
    if (!tu_tree_real(rotation, "rotation", &turned.degrees))
        return false;
    *is_turned = fmod(turned.degrees, 360) != 0;
    if (!*is_turned)
        return true;
    double corners[8];
    const tu_polygon polygon = {corners, 4};
    tu_turned_corners(&turned, corners);
    tu_outline_bounds(&(tu_outline){&polygon, 1}, annotation->box);
    annotation->box[2] -= annotation->box[0];
    annotation->box[3] -= annotation->box[1];
    if (!annotation->has_area)
        annotation->area = turned.box[2] * turned.box[3];
    annotation->has_area = true;
    return tu_coco_pack_polygon(coco, &polygon, &annotation->mask);
}

static bool has_loose_coordinates(const tu_tree *item)
{
    TU_EACH_CHILD(member, item)
    {
        if (tu_choice_index(TU_COCO_ANNOTATION_MEMBERS, member->name) < 0 &&
            tu_may_be_coordinates(member->name, member))
            return true;
    }
    return false;
}

static bool carry_members(const tu_coco_parser *self, const tu_tree *item,
                          tu_coco_annotation *annotation)
{
    tu_text *json = self->attributes;
    const tu_tree *counts = tu_tree_get(tu_tree_get(item, "segmentation"), "counts");
    const tu_tree *number = tu_tree_get(item, "num_keypoints");
    int64_t stated = 0;
    bool is_turned = false;
    if (!turn_box(self->coco, item, annotation, &is_turned))
        return false;
    tu_coco_start_attributes(self, self->is_results ? NULL : tu_tree_get(item, "id"));
    tu_coco_print_carried(json, item, is_turned ? "null" : NULL, false);
    annotation->has_loose_coordinates = json->length > 1 && has_loose_coordinates(item);
    if (counts && annotation->mask && (counts->kind == TU_TREE_LIST) != annotation->is_crowd) {
        tu_tree_print_name(json, "segmentation");
        tu_text_printf(json, annotation->is_crowd ? "\"string\"" : "\"list\"");
    }
    if (number && (!tu_tree_int(number, "", &stated) ||
                   stated != count_labelled(tu_tree_get(item, "keypoints")))) {
        tu_tree_print_name(json, "num_keypoints");
        tu_tree_print_json(json, number);
    }
    return tu_coco_keep_attributes(self, &annotation->text);
}

/* It might have its shape under another name, or be a caption or a panoptic annotation. */
static bool check_background(const tu_tree *item)
{
    const bool has_category =
        tu_tree_get(item, "category_id") || tu_tree_has_null(item, "category_id");
    TU_EACH_CHILD(member, item)
    {
        if (tu_choice_index(TU_COCO_ANNOTATION_MEMBERS, member->name) < 0 &&
            (!has_category || (member->kind == TU_TREE_LIST && member->count > 0)))
            return tu_fail("it has %.60s, but no bbox, segmentation or keypoints", member->name);
    }
    return true;
}

static bool note_background(tu_coco_parser *self, const tu_tree *item)
{
    const tu_tree *category = tu_tree_get(item, "category_id");
    bool is_hash = false;
    if (!check_background(item))
        return false;
    if (category && self->backgrounds++ == 0)
        self->background = tu_coco_id(category, &is_hash);
    self->backgrounds_differ |= category && tu_coco_id(category, &is_hash) != self->background;
    return true;
}

static bool read_annotation(tu_coco_parser *self, const tu_tree *item,
                            tu_coco_annotation *annotation, bool *is_object)
{
    const tu_tree *keypoints = tu_tree_get(item, "keypoints");
    if (!read_box(tu_tree_get(item, "bbox"), annotation) ||
        !tu_coco_pack_keypoints(self->coco, keypoints, &annotation->keypoints) ||
        ((self->with_masks || !annotation->has_box) &&
         !tu_coco_pack_mask(self->coco, tu_tree_get(item, "segmentation"), &annotation->mask)))
        return false;
    *is_object = annotation->has_box || annotation->mask ||
                 (self->is_results ? annotation->keypoints > 0 : count_labelled(keypoints) > 0);
    if (!*is_object)
        return note_background(self, item);
    bool is_hash = false;
    return tu_coco_read_id(item, "category_id", &annotation->category, &is_hash) &&
           read_numbers(self, item, annotation) &&
           (!self->keeps_all || carry_members(self, item, annotation));
}

/* A message could make nothing of the hash. */
static bool note_spelling(const tu_coco_parser *self, const tu_tree *item, int64_t id)
{
    if (!self->is_results || tu_dict_find(self->spellings, &id, sizeof id))
        return true;
    const uint32_t place = tu_coco_keep(self->coco, tu_tree_text(item, "image_id"));
    return place && tu_dict_put(self->spellings, &id, sizeof id, place);
}

bool tu_coco_add_annotation(tu_coco_parser *self, const tu_tree *item)
{
    tu_coco_annotation annotation = {.id = (int64_t)++self->annotations};
    bool is_hash = false;
    bool is_object = false;
    if (!tu_coco_read_id(item, "image_id", &annotation.image, &is_hash) ||
        (is_hash && !note_spelling(self, item, annotation.image)))
        return tu_fail_in("annotation number %zu", self->annotations);
    if (read_annotation(self, item, &annotation, &is_object))
        return !is_object || tu_array_push(&self->coco->annotations, annotation);
    tu_error_prefix("annotation number %zu", self->annotations);
    annotation.is_bad = true;
    annotation.text = tu_coco_keep_error(self);
    return annotation.text && tu_array_push(&self->coco->annotations, annotation);
}
