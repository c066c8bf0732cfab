#include "dataset/voc/xml.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/loose_coordinates.h"
#include "dataset/turned_box.h"
#include "dataset/voc/members.h"
#include "io/paths.h"
#include "io/unicode.h"
#include "op/cast.h"

enum { IN_ROOT = 1, IN_OBJECT, IN_PART };

typedef struct {
    tu_voc_printer printer;
    const tu_tree *members; /* May be NULL. */
    tu_outline outline;
    tu_turned_box turned;
    bool is_robndbox; /* How its outline is written, if not as polygons. */
    bool has_rotation;
} object;

bool tu_voc_fits_a_line(const char *text)
{
    return *text && !strpbrk(text, "\n\r") && !isspace((unsigned char)*text) &&
           !isspace((unsigned char)text[strlen(text) - 1]) && tu_after_mark(text) == text;
}

static bool check_class(const char *name)
{
    if (!tu_voc_fits_a_line(name))
        return tu_fail("VOC cannot hold the class name '%s': it is empty, or has a line break or "
                       "blanks around it",
                       name);
    return tu_voc_check_text(name) || tu_fail_in("a class name");
}

static bool has_namespaces(const tu_tree *members)
{
    for (size_t i = 0; members && i < members->span; i++) {
        if (strncmp(members[i].name, "@xmlns:", strlen("@xmlns:")) == 0)
            return true;
    }
    return false;
}

/* An element that every file has: the member of its name, else the usual text. */
static bool print_usual(const tu_voc_printer *printer, int depth, const tu_tree *members,
                        const char *name, const char *usual)
{
    const tu_tree *member = tu_tree_get(members, name);
    return member && member->kind != TU_TREE_LIST
               ? tu_voc_print_member(printer, depth, member)
               : tu_voc_print_text(printer, depth, name, usual, NULL);
}

/* Whether a member is no more than the rest of an element that has its own place. */
static bool is_placed(const tu_voc_printer *printer, const tu_tree *member, const char *names)
{
    if (!tu_is_any_of(member->name, names))
        return false;
    const bool is_used =
        tu_choice_index(names, member->name) >= 0 && member->kind != TU_TREE_LIST &&
        (member->kind == TU_TREE_MAP || member->kind == TU_TREE_NULL ||
         tu_choice_index("folder|segmented|pose|truncated|difficult", member->name) >= 0);
    return is_used || tu_voc_leave_out(printer, member->name);
}

static bool print_flag(const object *self, const char *name, bool is_set)
{
    const tu_tree *member = tu_tree_get(self->members, name);
    is_set = is_set || (member && tu_voc_is_set(member->text));
    return tu_voc_print_text(&self->printer, IN_OBJECT, name, is_set ? "1" : "0", member);
}

static bool print_box(const tu_voc_printer *printer, int depth, const float box[4],
                      const tu_tree *members)
{
    const tu_tree *rest = tu_tree_get(members, "bndbox");
    if (!tu_voc_print_start(printer, depth, "bndbox", rest))
        return false;
    tu_voc_print_edges(printer, depth + 1, box);
    const bool ok = tu_voc_print_members(printer, depth + 1, rest);
    tu_voc_print_end(printer, depth, "bndbox");
    return ok;
}

static bool print_polygon(const tu_voc_printer *printer, const tu_polygon *polygon,
                          const tu_tree *rest)
{
    if (!tu_voc_print_start(printer, IN_OBJECT, "polygon", rest))
        return false;
    for (size_t i = 0; i < 2 * polygon->count; i++)
        tu_text_printf(printer->xml, "\t\t\t<%c%zu>%s</%c%zu>\n", "xy"[i % 2], i / 2 + 1,
                       tu_number_format(polygon->corners[i], TU_F64).text, "xy"[i % 2], i / 2 + 1);
    const bool ok = tu_voc_print_members(printer, IN_PART, rest);
    tu_voc_print_end(printer, IN_OBJECT, "polygon");
    return ok;
}

static void print_robndbox(const object *self)
{
    const double *box = self->turned.box;
    tu_text_printf(self->printer.xml,
                   "%s\t\t<robndbox>\n\t\t\t<cx>%.5f</cx>\n\t\t\t<cy>%.5f</cy>\n\t\t\t<w>%.5f</w>\n"
                   "\t\t\t<h>%.5f</h>\n\t\t\t<angle>%.7f</angle>\n\t\t</robndbox>\n",
                   tu_tree_get(self->members, "type") ? "" : "\t\t<type>robndbox</type>\n",
                   box[0] + box[2] / 2, box[1] + box[3] / 2, box[2], box[3],
                   self->turned.degrees * M_PI / 180);
}

static bool print_shape(const object *self, const float box[4])
{
    const double *own = self->turned.box;
    const float unturned[] = {(float)own[0], (float)own[1], (float)(own[0] + own[2]),
                              (float)(own[1] + own[3])};
    if (!print_box(&self->printer, IN_OBJECT, self->has_rotation ? unturned : box, self->members))
        return false;
    if (self->is_robndbox)
        print_robndbox(self);
    for (size_t i = 0; !self->is_robndbox && !self->has_rotation && i < self->outline.polygon_count;
         i++) {
        if (!print_polygon(&self->printer, &self->outline.polygons[i],
                           i ? NULL : tu_tree_get(self->members, "polygon")))
            return false;
    }
    return true;
}

/* One whose box has left the picture is left out. */
static bool print_part(const tu_voc_printer *printer, int64_t row, const tu_tree *members)
{
    const float *box = tu_voc_part(printer, row);
    if (!box)
        return true;
    if (!tu_voc_print_start(printer, IN_OBJECT, "part", members))
        return false;
    TU_EACH_CHILD(member, members)
    {
        if (!is_placed(printer, member, "bndbox") && !tu_voc_print_member(printer, IN_PART, member))
            return false;
    }
    const bool ok = print_box(printer, IN_PART, box, members);
    tu_voc_print_end(printer, IN_OBJECT, "part");
    return ok;
}

static bool print_parts(const object *self, const tu_tree *list)
{
    int64_t row = 0;
    TU_EACH_CHILD(part, list)
    {
        if (!print_part(&self->printer, row++, part))
            return false;
    }
    return true;
}

/* A rotation that has no polygon beside it would be read as the box's. */
static const char *value_of(const object *self, const tu_tree *attribute)
{
    double degrees = 0;
    if (attribute->kind == TU_TREE_BOOL)
        return *attribute->text == '1' ? "True" : "False";
    if (strcmp(attribute->name, "rotation") != 0)
        return attribute->count == 0 ? attribute->text : NULL;
    if (attribute->kind == TU_TREE_NULL)
        return tu_sprintf(
            "%s", tu_number_format(self->has_rotation ? self->turned.degrees : 0, TU_F64).text);
    const bool would_turn = tu_tree_real(attribute, "", &degrees) && fmod(degrees, 360) != 0;
    return would_turn && self->outline.polygon_count == 0 ? NULL : attribute->text;
}

/* As CVAT has them. */
static bool print_attributes(const object *self, const tu_tree *map)
{
    const tu_voc_printer *printer = &self->printer;
    tu_text_printf(printer->xml, "\t\t<attributes>\n");
    TU_EACH_CHILD(attribute, map)
    {
        const char *value = value_of(self, attribute);
        if (!value && tu_voc_leave_out(printer, attribute->name))
            continue;
        tu_text_printf(printer->xml, "\t\t\t<attribute>\n");
        if (!tu_voc_print_text(printer, IN_PART + 1, "name", attribute->name, NULL) ||
            !tu_voc_print_text(printer, IN_PART + 1, "value", value, NULL))
            return false;
        tu_text_printf(printer->xml, "\t\t\t</attribute>\n");
    }
    tu_text_printf(printer->xml, "\t\t</attributes>\n");
    return true;
}

/* These say how COCO spelled what VOC does not hold. */
static bool is_for_coco(const tu_tree *member)
{
    return strcmp(member->name, "segmentation") == 0
               ? tu_choice_index("list|string", member->text) >= 0
               : member->kind == TU_TREE_NUMBER &&
                     tu_choice_index("keypoints|num_keypoints", member->name) >= 0;
}

static bool print_carried(const object *self, const tu_tree *member)
{
    if (is_placed(&self->printer, member, TU_VOC_OBJECT_ELEMENTS) || is_for_coco(member))
        return true;
    if (member->kind == TU_TREE_MAP && strcmp(member->name, "attributes") == 0)
        return print_attributes(self, member);
    if (member->kind == TU_TREE_LIST && member->count > 0 && member[1].kind == TU_TREE_MAP &&
        strcmp(member->name, "part") == 0)
        return print_parts(self, member);
    return tu_voc_print_member(&self->printer, IN_OBJECT, member);
}

static bool find_parts(tu_voc_printer *printer, const tu_record *record, int64_t row)
{
    const tu_tensor *all = tu_record_get(record, TU_BOX_PARTS);
    if (!all || all->count == 0)
        return true;
    if (all->shape.rank != 3 || all->shape.dim[2] != 4)
        return tu_fail(TU_BOX_PARTS " has shape %s, but needs N, M, 4", TU_SHAPE_TEXT(&all->shape));
    const tu_tensor *own = tu_convert(tu_tensor_row(all, row), TU_F32);
    printer->parts = own ? own->data : NULL;
    printer->part_count = all->shape.dim[1];
    return own || tu_fail_in(TU_BOX_PARTS);
}

static bool describe(object *self, const tu_item *item, int64_t row)
{
    if (!tu_attributes_at(item->record, TU_BOX_ATTRIBUTES, row, &self->members) ||
        !find_parts(&self->printer, item->record, row) ||
        (tu_record_get(item->record, TU_POLYGONS) &&
         !tu_object_outline(item->record, row, item->height, item->width, &self->outline)))
        return false;
    const bool is_rectangle = tu_is_turned_box(&self->outline, &self->turned);
    self->is_robndbox = is_rectangle && tu_tree_has_null(self->members, "robndbox");
    self->has_rotation = is_rectangle && !self->is_robndbox &&
                         tu_tree_has_null(tu_tree_get(self->members, "attributes"), "rotation");
    self->printer.is_in_object = true;
    self->printer.has_moved = tu_has_moved(self->members, item->boxes + 4 * row);
    self->printer.has_namespaces |= has_namespaces(self->members);
    return true;
}

static bool print_object(const tu_voc_printer *outer, const tu_item *item, int64_t row,
                         const char *name)
{
    TU_SCOPE;
    object self = {*outer};
    const tu_voc_printer *printer = &self.printer;
    if (!check_class(name) || !describe(&self, item, row) ||
        !tu_voc_print_start(printer, IN_ROOT, "object", self.members) ||
        !tu_voc_print_text(printer, IN_OBJECT, "name", name, tu_tree_get(self.members, "name")) ||
        !print_usual(printer, IN_OBJECT, self.members, "pose", "Unspecified") ||
        !print_flag(&self, "truncated", tu_item_flag(item, "box_truncated", row)) ||
        !print_flag(&self, "difficult",
                    tu_item_flag(item, "box_difficult", row) || tu_item_flag(item, "crowd", row)) ||
        !print_shape(&self, item->boxes + 4 * row))
        return false;
    TU_EACH_CHILD(member, self.members)
    {
        if (!print_carried(&self, member))
            return false;
    }
    for (int64_t i = 0; !self.members && i < printer->part_count; i++) {
        if (!print_part(printer, i, NULL))
            return false;
    }
    tu_voc_print_end(printer, IN_ROOT, "object");
    return true;
}

static bool print_size(const tu_voc_printer *printer, const tu_item *item, const tu_tree *rest)
{
    if (!tu_voc_print_start(printer, IN_ROOT, "size", rest))
        return false;
    tu_text_printf(printer->xml,
                   "\t\t<width>%" PRId64 "</width>\n\t\t<height>%" PRId64 "</height>\n",
                   item->width, item->height);
    if (!print_usual(printer, IN_OBJECT, item->channels ? NULL : rest, "depth",
                     tu_sprintf("%" PRId64, item->channels ? item->channels : 3)))
        return false;
    TU_EACH_CHILD(member, rest && rest->kind == TU_TREE_MAP ? rest : NULL)
    {
        if (strcmp(member->name, "depth") != 0 && !tu_voc_print_member(printer, IN_OBJECT, member))
            return false;
    }
    tu_voc_print_end(printer, IN_ROOT, "size");
    return true;
}

/* Some loaders take the picture from <path>, and would put these boxes on the old one. */
static bool names_another_picture(const tu_tree *member, const tu_item *item)
{
    if (!item->picture || strcasecmp(member->name, "path") != 0 || *member->text != '/' ||
        !tu_has_extension(member->text, TU_PICTURE_EXTENSIONS) || !tu_is_file(member->text))
        return false;
    TU_SCOPE;
    const tu_tensor *old = tu_read_file(member->text);
    return old && (old->count != item->picture->count ||
                   memcmp(old->data, item->picture->data, (size_t)old->count) != 0);
}

static bool print_head(const tu_voc_printer *printer, const tu_item *item, const tu_tree *members,
                       const char *file_name)
{
    if (!tu_voc_print_start(printer, 0, "annotation", members) ||
        !print_usual(printer, IN_ROOT, members, "folder", "JPEGImages") ||
        !tu_voc_print_text(printer, IN_ROOT, "filename", file_name,
                           tu_tree_get(members, "filename")))
        return false;
    TU_EACH_CHILD(member, members)
    {
        if (strcmp(member->name, "image_sets") != 0 &&
            !is_placed(printer, member, TU_VOC_IMAGE_ELEMENTS) &&
            !names_another_picture(member, item) && !tu_voc_print_member(printer, IN_ROOT, member))
            return false;
    }
    return print_size(printer, item, tu_tree_get(members, "size")) &&
           print_usual(printer, IN_ROOT, item->mask ? NULL : members, "segmented",
                       item->mask ? "1" : "0");
}

const tu_text *tu_voc_xml(const tu_item *item, const tu_classes *classes, const char *file_name)
{
    tu_voc_printer printer = {tu_text_new(), item};
    const tu_tree *members = NULL;
    if (!printer.xml || !tu_attributes_at(item->record, TU_IMAGE_ATTRIBUTES, 0, &members))
        return NULL;
    printer.has_namespaces = has_namespaces(members);
    if (!print_head(&printer, item, members, file_name))
        return NULL;
    for (int64_t i = 0; i < item->count; i++) {
        if (!print_object(&printer, item, i, classes->list.items[item->labels[i]].name))
            return NULL;
    }
    tu_voc_print_end(&printer, 0, "annotation");
    return printer.xml;
}
