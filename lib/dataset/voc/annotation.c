#include "dataset/voc/annotation.h"

#include <string.h>

#include "dataset/loose_coordinates.h"
#include "dataset/voc/shape.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

/* LabelMe keeps the objects that were deleted. */
static bool is_object(const tu_tree *element)
{
    return element->kind == TU_TREE_MAP && strcasecmp(element->name, "object") == 0 &&
           (tu_xml_get(element, "bndbox") ||
            !tu_voc_is_set(tu_xml_text(tu_xml_get(element, "deleted"))));
}

const char *tu_voc_class_of(const tu_tree *element)
{
    return is_object(element) ? tu_xml_text(tu_xml_get(element, "name")) : NULL;
}

static tu_text *start_member(const char *name, const char *opening)
{
    tu_text *json = tu_text_new();
    if (json)
        tu_text_printf(json, "\"%s\":%s", name, opening);
    return json;
}

static bool put_instead(const tu_voc_carrier *self, const tu_tree *element, const tu_text *json)
{
    self->instead[element - self->root] = tu_text_string(json);
    return self->instead[element - self->root];
}

static bool has_rest(const tu_voc_carrier *self, const tu_tree *element)
{
    TU_EACH_CHILD(child, element)
    {
        if (!self->instead[child - self->root])
            return true;
    }
    return false;
}

/* Takes the parent's child of this name, but carries what it has that was not taken. */
static bool carry_rest(tu_voc_carrier *self, const tu_tree *parent, const char *name)
{
    const tu_tree *element = tu_xml_get(parent, name);
    if (!has_rest(self, element)) {
        tu_voc_take(self, element);
        return true;
    }
    tu_text *json = start_member(name, "{");
    if (!json || !tu_voc_carry(self, json, element, ""))
        return false;
    tu_text_add(json, "}", 1);
    return put_instead(self, element, json);
}

static bool take_text(tu_voc_carrier *self, const tu_tree *parent, const char *name,
                      const char **text)
{
    const tu_tree *element = tu_xml_get(parent, name);
    *text = tu_xml_text(element);
    tu_voc_take(self, tu_tree_get(element, "#text"));
    return carry_rest(self, parent, name);
}

/* The writer makes such an element with this text, unless another is carried. */
static bool carry_unless(tu_voc_carrier *self, const tu_tree *parent, const char *name,
                         const char *usual)
{
    const tu_tree *element = tu_xml_get(parent, name);
    if (!element || element->kind == TU_TREE_MAP || strcmp(element->text, usual) == 0)
        return carry_rest(self, parent, name);
    tu_text *json = start_member(name, "");
    if (json)
        tu_json_add_string(json, tu_string_bytes(element->text));
    return json && put_instead(self, element, json);
}

static const tu_tree *box_of_part(const tu_tree *element)
{
    const tu_tree *box =
        strcasecmp(element->name, "part") == 0 ? tu_xml_get(element, "bndbox") : NULL;
    for (size_t i = 0; box && i < TU_COUNT(tu_voc_edges); i++) {
        double value = 0;
        const tu_tree *edge = tu_xml_get(box, tu_voc_edges[i]);
        if (!edge || !tu_voc_number(edge, &value))
            return NULL;
    }
    return box;
}

static bool carry_parts(tu_voc_carrier *self, const tu_tree *object)
{
    const tu_tree *first = NULL;
    TU_EACH_CHILD(part, object)
    {
        const tu_tree *given = box_of_part(part);
        tu_voc_box box;
        if (given && (!tu_voc_take_box(self, given, box.edges) || !tu_array_push(self->parts, box)))
            return false;
        first = given && !first ? part : first;
    }
    tu_text *json = first ? start_member("part", "[") : NULL;
    TU_EACH_CHILD(part, json ? object : NULL)
    {
        if (!box_of_part(part))
            continue;
        tu_text_printf(json, part == first ? "{" : ",{");
        if (!carry_rest(self, part, "bndbox") || !tu_voc_carry(self, json, part, "bndbox"))
            return false;
        tu_text_add(json, "}", 1);
        tu_voc_take(self, part);
    }
    if (json)
        tu_text_add(json, "]", 1);
    return !first || (json && put_instead(self, first, json));
}

/* CVAT's names and values become a map, as in its COCO files. `rotation` has become a polygon. */
static bool carry_attributes(const tu_voc_carrier *self, const tu_tree *object,
                             const tu_tree *rotation)
{
    const tu_tree *list = tu_voc_cvat_attributes(object);
    tu_text *json = list ? start_member("attributes", "{") : NULL;
    if (!json)
        return !list;
    TU_EACH_CHILD(attribute, list)
    {
        const tu_tree *value = tu_xml_get(attribute, "value");
        tu_tree_print_name(json, tu_xml_get(attribute, "name")->text);
        if (value == rotation)
            tu_text_printf(json, "null");
        else
            tu_json_add_string(json, tu_string_bytes(value->text));
    }
    tu_text_add(json, "}", 1);
    return put_instead(self, list, json);
}

static const char *carry_object(tu_voc_carrier *self, const tu_tree *element, const float box[4])
{
    tu_text *json = tu_text_new();
    if (!json)
        return NULL;
    tu_text_add(json, "{", 1);
    if (!tu_voc_carry(self, json, element, TU_VOC_OBJECT_ELEMENTS "|part|attributes"))
        return NULL;
    if (self->has_loose_coordinates)
        tu_note_box(json, box);
    tu_text_add(json, "}", 1);
    return json->length == strlen("{}") ? "" : tu_text_string(json);
}

static bool read_object(tu_voc_carrier *self, const tu_tree *element, tu_voc_object *object)
{
    const char *difficult = NULL;
    const char *truncated = NULL;
    const tu_tree *rotation = NULL;
    self->first_part = self->parts->count;
    self->has_loose_coordinates = false;
    if (!carry_parts(self, element) || !take_text(self, element, "name", &object->name))
        return false;
    if (!object->name)
        return tu_fail("line %u: the object has no name", element->line);
    if (!take_text(self, element, "difficult", &difficult) ||
        !take_text(self, element, "truncated", &truncated) ||
        !carry_unless(self, element, "pose", "Unspecified") ||
        !tu_voc_take_shape(self, element, object->box, &object->outline, &rotation) ||
        !carry_rest(self, element, "bndbox") ||
        (object->outline.polygon_count > 0 && !carry_rest(self, element, "polygon")) ||
        !carry_attributes(self, element, rotation))
        return false;
    object->is_difficult = tu_voc_is_set(difficult);
    object->is_truncated = tu_voc_is_set(truncated);
    object->attributes = carry_object(self, element, object->box);
    object->parts = (tu_range){(int64_t)self->first_part, (int64_t)self->parts->count};
    return object->attributes;
}

static bool take_extent(const tu_voc_carrier *self, const tu_tree *size, const char *name,
                        int64_t *extent)
{
    tu_voc_take(self, tu_xml_get(size, name));
    return tu_field_int(tu_xml_text(tu_xml_get(size, name)), name, extent);
}

/* The picture knows its size, so one that is missing or garbled does no harm. */
static bool read_size(tu_voc_carrier *self, tu_voc_annotation *annotation, bool has_picture)
{
    const tu_tree *size = tu_xml_get(self->root, "size");
    const tu_tree *of_labelme = tu_xml_get(self->root, "imagesize");
    const tu_tree *depth = tu_xml_get(size, "depth");
    const bool has_height =
        take_extent(self, size ? size : of_labelme, size ? "height" : "nrows", &annotation->height);
    const bool has_width =
        take_extent(self, size ? size : of_labelme, size ? "width" : "ncols", &annotation->width);
    if (!has_height || !has_width)
        annotation->height = annotation->width = 0;
    if (has_picture || !tu_xml_text(depth) || strcmp(tu_xml_text(depth), "3") == 0)
        tu_voc_take(self, depth);
    tu_voc_take(self, of_labelme);
    return carry_rest(self, self->root, "size");
}

static bool read_root(tu_voc_annotation *annotation, const tu_tree *root, bool has_picture)
{
    tu_voc_carrier self = {root, tu_alloc(root->span, sizeof *self.instead), &annotation->parts};
    annotation->objects = tu_alloc(root->count, sizeof *annotation->objects);
    if (!self.instead || !annotation->objects)
        return false;
    TU_EACH_CHILD(element, root)
    {
        if (is_object(element) &&
            !read_object(&self, element, &annotation->objects[annotation->count++]))
            return false;
        if (strcasecmp(element->name, "object") == 0)
            tu_voc_take(&self, element);
    }
    self.parts = NULL;
    const char *file_name = NULL;
    return read_size(&self, annotation, has_picture) &&
           take_text(&self, root, "filename", &file_name) &&
           carry_unless(&self, root, "folder", "JPEGImages") &&
           carry_unless(&self, root, "segmented", "0") &&
           tu_voc_carry(&self, annotation->attributes, root, TU_VOC_IMAGE_ELEMENTS "|image_sets");
}

const tu_voc_annotation *tu_voc_annotation_of(const tu_tree *root, bool has_picture)
{
    if (root && strcasecmp(root->name, "annotation") != 0)
        return tu_fail_null("its root is <%s>, not <annotation>", root->name);
    tu_voc_annotation *annotation = tu_alloc(1, sizeof *annotation);
    if (!annotation || !tu_array_scoped(&annotation->parts))
        return NULL;
    annotation->attributes = tu_text_new();
    if (!annotation->attributes)
        return NULL;
    tu_text_add(annotation->attributes, "{", 1);
    return (!root || read_root(annotation, root, has_picture)) &&
                   tu_text_string(annotation->attributes)
               ? annotation
               : NULL;
}
