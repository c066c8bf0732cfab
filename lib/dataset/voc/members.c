/* From elements to members. */
#include "dataset/voc/members.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/hash.h"
#include "dataset/loose_coordinates.h"
#include "io/paths.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

#define DIGITS "0123456789"

const char *const tu_voc_edges[4] = {"xmin", "ymin", "xmax", "ymax"};

/* The making of one JSON object. */
typedef struct {
    tu_voc_carrier *carrier;
    tu_text *json;
    const tu_tree *end; /* Of the element's children. */
    const char *taken;
    tu_dict *names; /* How often each has come; NULL until one has. */
} members;

bool tu_voc_is_set(const char *flag)
{
    return flag && tu_is_any_of(flag, "1|1.0|true|yes");
}

/* Programs that follow their locale write a decimal comma. */
bool tu_voc_number(const tu_tree *element, double *value)
{
    const char *given = tu_xml_text(element);
    char *text = given ? tu_copy_string(given, strlen(given)) : NULL;
    char *comma = text ? strchr(text, ',') : NULL;
    if (comma && strlen(comma + 1) != 3)
        *comma = '.';
    return ((!given || text) && tu_field_real(text, element->name, value)) ||
           tu_fail_in("line %u", element->line);
}

void tu_voc_take(const tu_voc_carrier *self, const tu_tree *element)
{
    if (element)
        self->instead[element - self->root] = "";
}

bool tu_voc_take_box(const tu_voc_carrier *self, const tu_tree *element, float box[4])
{
    for (size_t i = 0; i < TU_COUNT(tu_voc_edges); i++) {
        const tu_tree *edge = tu_xml_get(element, tu_voc_edges[i]);
        double value = 0;
        if (!tu_xml_text(edge))
            return tu_fail("line %u: the box has no %s", element->line, tu_voc_edges[i]);
        if (!tu_voc_number(edge, &value))
            return false;
        box[i] = (float)value;
        tu_voc_take(self, edge);
    }
    return true;
}

static bool print_name(members *self, const char *name)
{
    self->names = self->names ? self->names : tu_dict_new();
    if (!self->names)
        return false;
    const int64_t *earlier = tu_dict_find(self->names, name, strlen(name));
    const int64_t count = 1 + (earlier ? *earlier : tu_is_any_of(name, self->taken));
    const char *unique = count > 1 ? tu_sprintf("%s#%" PRId64, name, count) : name;
    if (unique)
        tu_tree_print_name(self->json, unique);
    return unique && tu_dict_put(self->names, name, strlen(name), count);
}

static bool print_row(members *self, const char *name, const tu_voc_box *box)
{
    tu_voc_boxes *parts = self->carrier->parts;
    if (!name || !print_name(self, name))
        return false;
    tu_text_printf(self->json, "%zu", parts->count - self->carrier->first_part);
    return tu_array_push(parts, *box);
}

static bool has_open_box(const tu_voc_carrier *self, const tu_tree *element)
{
    for (size_t i = 0; i < TU_COUNT(tu_voc_edges); i++) {
        const tu_tree *edge = tu_xml_get(element, tu_voc_edges[i]);
        double value = 0;
        if (!edge || self->instead[edge - self->root] || !tu_voc_number(edge, &value))
            return false;
    }
    return true;
}

static bool carry_box(members *self, const tu_tree *element)
{
    tu_voc_box box;
    if (!self->carrier->parts)
        return tu_fail("line %u: <%s> has a box, but is in no <object>", element->line,
                       element->name);
    return tu_voc_take_box(self->carrier, element, box.edges) && print_row(self, "#box", &box);
}

/* With a z after them, x and y are no place in the picture. */
static bool is_point(const members *self, const tu_tree *x, tu_voc_box *point)
{
    const tu_tree *y = x + x->span;
    const tu_tree *after = y < self->end ? y + y->span : y;
    double at[2];
    if (!self->carrier->parts || y == self->end || tolower((unsigned char)*x->name) != 'x' ||
        tolower((unsigned char)*y->name) != 'y' || x->name[1 + strspn(x->name + 1, DIGITS)] ||
        strcmp(x->name + 1, y->name + 1) != 0 ||
        (after < self->end && tolower((unsigned char)*after->name) == 'z' &&
         strcmp(x->name + 1, after->name + 1) == 0) ||
        !tu_voc_number(x, &at[0]) || !tu_voc_number(y, &at[1]))
        return false;
    *point = (tu_voc_box){{(float)at[0], (float)at[1], (float)at[0], (float)at[1]}};
    return true;
}

static bool print_value(tu_voc_carrier *self, tu_text *json, const tu_tree *element)
{
    if (element->kind != TU_TREE_MAP) {
        self->has_loose_coordinates |= tu_may_be_coordinates(element->name, element);
        tu_json_add_string(json, tu_string_bytes(element->text));
        return true;
    }
    tu_text_add(json, "{", 1);
    const bool ok = tu_voc_carry(self, json, element, "");
    tu_text_add(json, "}", 1);
    return ok;
}

/* Prints it with its neighbours of the same name, and takes those. */
static bool print_neighbours(members *self, const tu_tree *first)
{
    const tu_voc_carrier *carrier = self->carrier;
    const tu_tree *end = first + first->span;
    while (end < self->end && !carrier->instead[end - carrier->root] &&
           strcmp(end->name, first->name) == 0)
        end += end->span;
    const bool is_list = end > first + first->span;
    if (!print_name(self, first->name))
        return false;
    for (const tu_tree *element = first; element < end; element += element->span) {
        tu_text_add(self->json, element == first ? "[" : ",", is_list);
        if (!print_value(self->carrier, self->json, element))
            return false;
        tu_voc_take(carrier, element);
    }
    tu_text_add(self->json, "]", is_list);
    return true;
}

static bool carry_child(members *self, const tu_tree *child)
{
    const char *instead = self->carrier->instead[child - self->carrier->root];
    tu_voc_box point;
    if (instead) {
        tu_text *json = self->json;
        if (*instead)
            tu_text_printf(json, "%s%s",
                           json->length && json->data[json->length - 1] == '{' ? "" : ",", instead);
        return true;
    }
    if (!is_point(self, child, &point))
        return print_neighbours(self, child);
    tu_voc_take(self->carrier, child + child->span);
    return print_row(self, tu_sprintf("#point%s", child->name + 1), &point);
}

bool tu_voc_carry(tu_voc_carrier *self, tu_text *json, const tu_tree *element, const char *taken)
{
    TU_SCOPE;
    members object = {self, json, element + element->span, taken};
    if (has_open_box(self, element) && !carry_box(&object, element))
        return false;
    TU_EACH_CHILD(child, element)
    {
        if (!carry_child(&object, child))
            return false;
    }
    return true;
}
