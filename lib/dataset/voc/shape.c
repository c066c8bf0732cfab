#include "dataset/voc/shape.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "dataset/turned_box.h"
#include "io/paths.h"

/* Gives 0 or 1 for x, x1, x_left_top and the like of y; else -1. */
static int axis_of(const tu_tree *element)
{
    const int letter = tolower((unsigned char)*element->name);
    return (letter == 'x' || letter == 'y') && !isalpha((unsigned char)element->name[1])
               ? letter - 'x'
               : -1;
}

/* Corners go by their numbers, as in Roboflow's x1, y1, or else in order, as LabelMe's <pt>. */
static bool take_corners(const tu_voc_carrier *self, const tu_tree *element, tu_polygon *polygon)
{
    const tu_tree *end = element + element->span;
    const int64_t first = tu_xml_get(element, "x0") ? 0 : 1;
    int64_t counts[2] = {0, 0};
    double *corners = tu_alloc(element->span, 2 * sizeof *corners);
    for (size_t i = 0; corners && i < 2 * element->span; i++)
        corners[i] = NAN;
    for (const tu_tree *node = element + 1; corners && node < end; node++) {
        const int axis = axis_of(node);
        int64_t number = 0;
        if (tu_is_any_of(node->name, "pt|point") && node->count > 0)
            tu_voc_take(self, node);
        if (axis < 0)
            continue;
        const int64_t corner =
            isdigit((unsigned char)node->name[1]) && tu_parse_int(node->name + 1, &number)
                ? number - first
                : counts[axis];
        counts[axis]++;
        if (corner >= 0 && corner < (int64_t)element->span &&
            !tu_voc_number(node, &corners[2 * corner + axis]))
            return false;
        tu_voc_take(self, node);
    }
    *polygon = (tu_polygon){corners, (size_t)tu_max(counts[0], counts[1])};
    for (size_t i = 0; corners && i < 2 * polygon->count; i++) {
        if (isnan(corners[i]))
            return tu_fail("line %u: corner %zu of the %s has no %c", element->line, i / 2 + 1,
                           element->name, "xy"[i % 2]);
    }
    return corners;
}

static bool turn(const tu_turned_box *turned, tu_polygon *polygon)
{
    double *corners = tu_alloc(8, sizeof *corners);
    if (corners)
        tu_turned_corners(turned, corners);
    *polygon = (tu_polygon){corners, 4};
    return corners;
}

/* roLabelImg's has a centre, a size and radians. Others have the corners. */
static bool take_robndbox(const tu_voc_carrier *self, const tu_tree *object, const tu_tree *element,
                          tu_polygon *polygon)
{
    static const char *const names[] = {"cx", "cy", "w", "h", "angle"};
    const tu_tree *type = tu_xml_get(object, "type");
    if (type && strcmp(type->text, "robndbox") == 0)
        tu_voc_take(self, type);
    tu_voc_take(self, tu_xml_get(object, "angle"));
    self->instead[element - self->root] = "\"robndbox\":null";
    if (!tu_xml_get(element, "cx"))
        return take_corners(self, element, polygon);
    double values[TU_COUNT(names)];
    for (size_t i = 0; i < TU_COUNT(names); i++) {
        const tu_tree *node = tu_xml_get(element, names[i]);
        if (!node)
            return tu_fail("line %u: the robndbox has no %s", element->line, names[i]);
        if (!tu_voc_number(node, &values[i]))
            return false;
    }
    const tu_turned_box turned = {
        {values[0] - values[2] / 2, values[1] - values[3] / 2, values[2], values[3]},
        values[4] * 180 / M_PI};
    return turn(&turned, polygon);
}

const tu_tree *tu_voc_cvat_attributes(const tu_tree *object)
{
    const tu_tree *list = tu_xml_get(object, "attributes");
    TU_EACH_CHILD(attribute, list)
    {
        if (strcmp(attribute->name, "attribute") != 0 || attribute->span != 3 ||
            !tu_xml_get(attribute, "name") || !tu_xml_get(attribute, "value") ||
            attribute->count != 2)
            return NULL;
    }
    return list && list->count > 0 ? list : NULL;
}

static const tu_tree *find_rotation(const tu_tree *object, double *degrees)
{
    const tu_tree *list = tu_voc_cvat_attributes(object);
    TU_EACH_CHILD(attribute, list)
    {
        const tu_tree *value = tu_xml_get(attribute, "value");
        if (strcmp(tu_xml_get(attribute, "name")->text, "rotation") == 0)
            return tu_voc_number(value, degrees) && fmod(*degrees, 360) != 0 ? value : NULL;
    }
    return NULL;
}

static bool take_polygons(const tu_voc_carrier *self, const tu_tree *object, tu_polygon *polygons,
                          size_t *count)
{
    const tu_tree *turned = tu_xml_get(object, "robndbox");
    TU_EACH_CHILD(element, object)
    {
        if (strcasecmp(element->name, "polygon") != 0)
            continue;
        if (!take_corners(self, element, &polygons[*count]))
            return false;
        if (polygons[*count].count > 0 && ++*count > 1)
            tu_voc_take(self, element);
    }
    if (*count > 0 || !turned || turned->count == 0) {
        tu_voc_take(self, turned);
        return true;
    }
    const bool ok = take_robndbox(self, object, turned, polygons);
    *count = polygons->count > 0;
    return ok;
}

/* The box's own numbers, without the noise of f32. */
static bool turn_bndbox(const tu_tree *bounds, double degrees, tu_polygon *polygon)
{
    tu_turned_box turned = {.degrees = degrees};
    for (size_t i = 0; i < TU_COUNT(tu_voc_edges); i++) {
        if (!tu_voc_number(tu_xml_get(bounds, tu_voc_edges[i]), &turned.box[i]))
            return false;
    }
    turned.box[2] -= turned.box[0];
    turned.box[3] -= turned.box[1];
    return turn(&turned, polygon);
}

bool tu_voc_take_shape(const tu_voc_carrier *self, const tu_tree *object, float box[4],
                       tu_outline *outline, const tu_tree **rotation)
{
    const tu_tree *bounds = tu_xml_get(object, "bndbox");
    tu_polygon *polygons = tu_alloc(object->count + 1, sizeof *polygons);
    *outline = (tu_outline){polygons};
    if (!polygons || !take_polygons(self, object, polygons, &outline->polygon_count))
        return false;
    const bool has_box = bounds && bounds->kind != TU_TREE_NULL;
    if (!has_box && outline->polygon_count == 0)
        return tu_fail("line %u: the object has no bndbox", object->line);
    if (has_box && !tu_voc_take_box(self, bounds, box))
        return false;
    double degrees = 0;
    *rotation = outline->polygon_count == 0 ? find_rotation(object, &degrees) : NULL;
    if (has_box && !*rotation)
        return true;
    if (*rotation && !turn_bndbox(bounds, degrees, &polygons[outline->polygon_count++]))
        return false;
    double around[4];
    tu_outline_bounds(outline, around);
    for (size_t i = 0; i < TU_COUNT(around); i++)
        box[i] = (float)around[i];
    return true;
}
