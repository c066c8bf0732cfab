/* From members to elements. */
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/hash.h"
#include "dataset/loose_coordinates.h"
#include "dataset/voc/members.h"
#include "io/paths.h"
#include "io/unicode.h"

#define BLANKS " \t\n\r"

bool tu_voc_check_text(const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' && !strchr(BLANKS, *at))
            return tu_fail("XML cannot hold the control character in '%.100s'", text);
    }
    if (strstr(text, "\xEF\xBF\xBE") || strstr(text, "\xEF\xBF\xBF"))
        return tu_fail("XML cannot hold the U+FFFE or U+FFFF in '%.100s'", text);
    return tu_is_utf8(tu_string_bytes(text)) ||
           tu_fail("'%.100s' is not UTF-8, which XML needs", text);
}

bool tu_voc_leave_out(const tu_voc_printer *self, const char *name)
{
    static const tu_loss loss = {"voc cannot hold some attributes, which were left out: ", "",
                                 "remove box_attributes and image_attributes first"};
    tu_item_loses(self->item, &loss, name);
    return true;
}

/* Whether it leaves out a value whose object has moved. */
static bool drops_stale(const tu_voc_printer *self, const char *name, const tu_tree *value)
{
    const bool is_stale = self->has_moved && tu_may_be_coordinates(name, value);
    if (is_stale)
        tu_item_loses(self->item, &tu_lost_coordinates, name);
    return is_stale;
}

static bool print_escaped(tu_text *xml, const char *text, bool is_quoted)
{
    for (const char *at = text; *at; at++) {
        if (*at == '&' || *at == '<' || *at == '>')
            tu_text_printf(xml, "&%s;", *at == '&' ? "amp" : *at == '<' ? "lt" : "gt");
        else if ((unsigned char)*at < ' ' || (*at == '"' && is_quoted))
            tu_text_printf(xml, "&#%d;", *at);
        else
            tu_text_add(xml, at, 1);
    }
    return tu_voc_check_text(text);
}

static void indent(tu_text *xml, int depth)
{
    for (int i = 0; i < depth; i++)
        tu_text_add(xml, "\t", 1);
}

static const char *text_of(const tu_tree *value)
{
    if (value->kind == TU_TREE_BOOL)
        return *value->text == '1' ? "true" : "false";
    return value->text;
}

/* Most parsers refuse a prefix that has not been declared. */
static bool is_usable(const tu_voc_printer *self, const char *name)
{
    return tu_is_xml_name(name) && (self->has_namespaces || !strchr(name, ':') ||
                                    strncmp(name, "xml:", strlen("xml:")) == 0);
}

static bool print_attribute(const tu_voc_printer *self, tu_dict *names, const tu_tree *member)
{
    const char *name = member->name + 1;
    if (member->count > 0 || !is_usable(self, name) || tu_dict_find(names, name, strlen(name)))
        return tu_voc_leave_out(self, member->name);
    tu_text_printf(self->xml, " %s=\"", name);
    const bool ok = print_escaped(self->xml, text_of(member), true);
    tu_text_add(self->xml, "\"", 1);
    return ok && tu_dict_put(names, name, strlen(name), 0);
}

static bool print_tag(const tu_voc_printer *self, int depth, const char *name,
                      const tu_tree *members)
{
    TU_SCOPE;
    tu_dict *names = NULL;
    indent(self->xml, depth);
    tu_text_printf(self->xml, "<%s", name);
    TU_EACH_CHILD(member, members)
    {
        if (*member->name != '@')
            continue;
        names = names ? names : tu_dict_new();
        if (!names || !print_attribute(self, names, member))
            return false;
    }
    return true;
}

bool tu_voc_print_text(const tu_voc_printer *self, int depth, const char *name, const char *text,
                       const tu_tree *members)
{
    if (!text || !print_tag(self, depth, name, members))
        return false;
    const bool has_outer_blanks =
        *text && (strchr(BLANKS, *text) || strchr(BLANKS, text[strlen(text) - 1]));
    tu_text_printf(self->xml, has_outer_blanks && !tu_tree_get(members, "@xml:space")
                                  ? " xml:space=\"preserve\">"
                                  : ">");
    const bool ok = print_escaped(self->xml, text, false);
    tu_voc_print_end(self, 0, name);
    return ok;
}

bool tu_voc_print_start(const tu_voc_printer *self, int depth, const char *name,
                        const tu_tree *members)
{
    const bool ok = print_tag(self, depth, name, members);
    tu_text_add(self->xml, ">\n", 2);
    return ok;
}

void tu_voc_print_end(const tu_voc_printer *self, int depth, const char *name)
{
    indent(self->xml, depth);
    tu_text_printf(self->xml, "</%s>\n", name);
}

static void print_coordinate(tu_text *xml, int depth, const char *name, const char *suffix,
                             float value)
{
    indent(xml, depth);
    tu_text_printf(xml, "<%s%s>%s</%s%s>\n", name, suffix, tu_number_format(value, TU_F32).text,
                   name, suffix);
}

void tu_voc_print_edges(const tu_voc_printer *self, int depth, const float box[4])
{
    for (size_t i = 0; i < TU_COUNT(tu_voc_edges); i++)
        print_coordinate(self->xml, depth, tu_voc_edges[i], "", box[i]);
}

const float *tu_voc_part(const tu_voc_printer *self, int64_t row)
{
    if (row < 0 || row >= self->part_count)
        return NULL;
    const float *box = self->parts + 4 * row;
    return isfinite(box[0]) && isfinite(box[1]) && isfinite(box[2]) && isfinite(box[3]) ? box
                                                                                        : NULL;
}

static bool names_a_row(const tu_tree *member)
{
    return *member->name == '#' && member->kind == TU_TREE_NUMBER && member->number.dtype == TU_I64;
}

/* Whether its own coordinates, or those of its bndbox, have left the picture. */
static bool is_gone(const tu_voc_printer *self, const tu_tree *members)
{
    TU_EACH_CHILD(member, members)
    {
        if (names_a_row(member) ? !tu_voc_part(self, member->number.as.i64)
                                : strcmp(member->name, "bndbox") == 0 && is_gone(self, member))
            return true;
    }
    return false;
}

static bool has_elements(const tu_tree *members)
{
    TU_EACH_CHILD(member, members)
    {
        if (*member->name != '@' && (strcmp(member->name, "#text") != 0 || member->count > 0))
            return true;
    }
    return false;
}

static bool print_value(const tu_voc_printer *self, int depth, const char *name,
                        const tu_tree *value)
{
    if (value->kind != TU_TREE_MAP && drops_stale(self, name, value))
        return true;
    if (value->kind == TU_TREE_LIST ||
        (!self->is_in_object && tu_xml_get(value, "xmin") && tu_xml_get(value, "ymax")))
        return tu_voc_leave_out(self, name);
    if (!has_elements(value)) {
        const tu_tree *text = tu_tree_get(value, "#text");
        return tu_voc_print_text(self, depth, name, text_of(text ? text : value), value);
    }
    if (is_gone(self, value))
        return true;
    const bool ok = tu_voc_print_start(self, depth, name, value) &&
                    tu_voc_print_members(self, depth + 1, value);
    tu_voc_print_end(self, depth, name);
    return ok;
}

static void print_row(const tu_voc_printer *self, int depth, const char *name, const float *box)
{
    const char *suffix = name + strcspn(name, "0123456789");
    if (box && strcmp(name, "#box") == 0) {
        tu_voc_print_edges(self, depth, box);
    } else if (box && !suffix[strspn(suffix, "0123456789")]) {
        print_coordinate(self->xml, depth, "x", suffix, (box[0] + box[2]) / 2);
        print_coordinate(self->xml, depth, "y", suffix, (box[1] + box[3]) / 2);
    }
}

/* Its name without the suffix that keeps it apart. */
static const char *plain_name(const tu_tree *member)
{
    const char *mark = strrchr(member->name, '#');
    const bool has_suffix =
        mark && mark > member->name && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")];
    return has_suffix ? tu_copy_string(member->name, (size_t)(mark - member->name)) : member->name;
}

bool tu_voc_print_member(const tu_voc_printer *self, int depth, const tu_tree *member)
{
    TU_SCOPE;
    const char *name = plain_name(member);
    if (!name || *name == '@' || strcmp(name, TU_NOTED_BOX) == 0)
        return name;
    if (strcmp(name, "#text") == 0) {
        indent(self->xml, depth);
        const bool ok = print_escaped(self->xml, text_of(member), false);
        tu_text_add(self->xml, "\n", 1);
        return ok;
    }
    if (names_a_row(member)) {
        print_row(self, depth, name, tu_voc_part(self, member->number.as.i64));
        return true;
    }
    if (!is_usable(self, name) || (depth == 1 && strcasecmp(name, "object") == 0))
        return tu_voc_leave_out(self, member->name);
    if (member->kind != TU_TREE_LIST)
        return print_value(self, depth, name, member);
    if (member->count > 0 && member[1].kind != TU_TREE_MAP && drops_stale(self, name, member))
        return true;
    TU_EACH_CHILD(item, member)
    {
        if (!print_value(self, depth, name, item))
            return false;
    }
    return true;
}

bool tu_voc_print_members(const tu_voc_printer *self, int depth, const tu_tree *members)
{
    TU_EACH_CHILD(member, members && members->kind == TU_TREE_MAP ? members : NULL)
    {
        if (!tu_voc_print_member(self, depth, member))
            return false;
    }
    return true;
}
