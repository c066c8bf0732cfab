#include "dataset/voc_xml.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "format/unicode.h"

bool tu_voc_fits_a_line(const char *text)
{
    return *text && !strpbrk(text, "\n\r") && !isspace((unsigned char)*text) &&
           !isspace((unsigned char)text[strlen(text) - 1]);
}

static bool add_element(tu_text *xml, const char *indent, const char *tag, const char *text)
{
    if (!text)
        return false;
    tu_text_printf(xml, "%s<%s>", indent, tag);
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' && !strchr("\t\n\r", *at))
            return tu_fail("XML cannot hold the control character in '%s'", text);
        if (*at == '&' || *at == '<' || *at == '>')
            tu_text_printf(xml, "&%s;", *at == '&' ? "amp" : *at == '<' ? "lt" : "gt");
        else
            tu_text_printf(xml, (unsigned char)*at < ' ' ? "&#%d;" : "%c", *at);
    }
    tu_text_printf(xml, "</%s>\n", tag);
    return tu_is_utf8(tu_string_bytes(text)) || tu_fail("'%s' is not UTF-8, which XML needs", text);
}

static bool add_object(const tu_classes *classes, tu_text *xml, const tu_item *item, int64_t row)
{
    static const char *const edges[] = {"xmin", "ymin", "xmax", "ymax"};
    tu_text_printf(xml, "\t<object>\n");
    if (!add_element(xml, "\t\t", "name", classes->list.items[item->labels[row]].name))
        return false;
    tu_text_printf(xml,
                   "\t\t<pose>Unspecified</pose>\n\t\t<truncated>%d</truncated>\n"
                   "\t\t<difficult>%d</difficult>\n\t\t<bndbox>\n",
                   tu_item_flag(item, "box_truncated", row),
                   tu_item_flag(item, "box_difficult", row) || tu_item_flag(item, "crowd", row));
    for (int i = 0; i < 4; i++)
        tu_text_printf(xml, "\t\t\t<%s>%s</%s>\n", edges[i],
                       tu_number_format(item->boxes[4 * row + i], TU_F32).text, edges[i]);
    tu_text_printf(xml, "\t\t</bndbox>\n\t</object>\n");
    return true;
}

const tu_text *tu_voc_xml(const tu_item *item, const tu_classes *classes, const char *file_name)
{
    tu_text *xml = tu_text_new();
    if (!xml)
        return NULL;
    tu_text_printf(xml, "<annotation>\n\t<folder>JPEGImages</folder>\n");
    if (!add_element(xml, "\t", "filename", file_name))
        return NULL;
    tu_text_printf(xml,
                   "\t<size>\n\t\t<width>%" PRId64 "</width>\n\t\t<height>%" PRId64 "</height>\n"
                   "\t\t<depth>%" PRId64 "</depth>\n\t</size>\n\t<segmented>%d</segmented>\n",
                   item->width, item->height, item->channels ? item->channels : 3,
                   item->mask != NULL);
    for (int64_t i = 0; i < item->count; i++) {
        if (!add_object(classes, xml, item, i))
            return NULL;
    }
    tu_text_printf(xml, "</annotation>\n");
    return xml;
}
