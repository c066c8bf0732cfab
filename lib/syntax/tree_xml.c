#include <ctype.h>
#include <expat.h>
#include <limits.h>
#include <string.h>

#include "core/library.h"
#include "core/text.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "syntax/tree.h"

#define EXPAT_FUNCTIONS(X)                                                                         \
    X(XML_ParserCreate)                                                                            \
    X(XML_ParserFree)                                                                              \
    X(XML_SetUserData)                                                                             \
    X(XML_SetElementHandler)                                                                       \
    X(XML_SetCharacterDataHandler)                                                                 \
    X(XML_Parse)                                                                                   \
    X(XML_GetErrorCode)                                                                            \
    X(XML_ErrorString)                                                                             \
    X(XML_GetCurrentLineNumber)
TU_LIBRARY(expat, TU_SONAME_EXPAT, EXPAT_FUNCTIONS);

/* An element is added only once it is known whether it has children. */
typedef struct {
    XML_Parser xml;
    tu_tree_builder *builder;
    tu_text *text;
    uint32_t first_line;
    uint32_t pending_line; /* Of the element that is yet to be added, else 0. */
    bool keeps_blanks;
    bool ok;
} parser;

static uint32_t current_line(const parser *self)
{
    return self->first_line + (uint32_t)expat.XML_GetCurrentLineNumber(self->xml) - 1;
}

static bool add_named(const parser *self, const char *name, const char *text)
{
    return name && tu_tree_name(self->builder, tu_string_bytes(name)) &&
           tu_tree_add(self->builder, TU_TREE_STRING, tu_string_bytes(text), current_line(self));
}

/* The text since the last tag; NULL on failure. */
static const char *take_text(const parser *self)
{
    const bool is_empty = self->text->length == 0;
    if (!tu_text_string(self->text))
        return NULL;
    self->text->length = 0;
    if (is_empty)
        return "";
    return self->keeps_blanks ? self->text->data : tu_trim(self->text->data);
}

/* Makes the open element a map, with the text so far. */
static bool settle_as_map(parser *self)
{
    const uint32_t line = self->pending_line;
    const char *text = take_text(self);
    self->pending_line = 0;
    return text && (!line || tu_tree_add(self->builder, TU_TREE_MAP, (tu_bytes){0}, line)) &&
           (!*text || add_named(self, "#text", text));
}

static void on_start(void *context, const char *name, const char **attributes)
{
    parser *self = context;
    self->keeps_blanks = false;
    self->ok =
        self->ok && settle_as_map(self) && tu_tree_name(self->builder, tu_string_bytes(name));
    self->pending_line = current_line(self);
    for (; self->ok && *attributes; attributes += 2) {
        TU_SCOPE;
        if (strcmp(attributes[0], "xml:space") == 0)
            self->keeps_blanks = strcmp(attributes[1], "preserve") == 0;
        else
            self->ok = settle_as_map(self) &&
                       add_named(self, tu_sprintf("@%s", attributes[0]), attributes[1]);
    }
}

static void on_end(void *context, const char *name)
{
    (void)name;
    parser *self = context;
    if (self->ok && self->pending_line) {
        const char *text = take_text(self);
        self->ok = text && tu_tree_add(self->builder, *text ? TU_TREE_STRING : TU_TREE_NULL,
                                       tu_string_bytes(text), self->pending_line);
    } else if (self->ok) {
        self->ok = settle_as_map(self);
        tu_tree_close(self->builder);
    }
    self->pending_line = 0;
    self->keeps_blanks = false;
}

static void on_text(void *context, const char *text, int size)
{
    const parser *self = context;
    tu_text_add(self->text, text, (size_t)size);
}

static bool parse(parser *self, const char *text)
{
    for (; isspace((unsigned char)*text); text++)
        self->first_line += *text == '\n';
    if (strlen(text) > INT_MAX)
        return tu_fail("it is too large for an annotation");
    expat.XML_SetUserData(self->xml, self);
    expat.XML_SetElementHandler(self->xml, on_start, on_end);
    expat.XML_SetCharacterDataHandler(self->xml, on_text);
    if (expat.XML_Parse(self->xml, text, (int)strlen(text), true) == XML_STATUS_OK)
        return self->ok;
    if (expat.XML_GetErrorCode(self->xml) == XML_ERROR_NO_MEMORY)
        return tu_fail_fatal("out of memory");
    return tu_fail("line %u: bad XML: %s", current_line(self),
                   expat.XML_ErrorString(expat.XML_GetErrorCode(self->xml)));
}

const tu_tree *tu_tree_from_xml_text(const char *text)
{
    parser self = {NULL, tu_tree_builder_new(), tu_text_new(), .first_line = 1, .ok = true};
    if (!text || !self.builder || !self.text || !tu_library_load(&expat_library))
        return NULL;
    self.xml = expat.XML_ParserCreate("UTF-8");
    if (!self.xml)
        return tu_out_of_memory(sizeof self);
    const bool ok = parse(&self, text);
    expat.XML_ParserFree(self.xml);
    return ok ? tu_tree_finish(self.builder) : NULL;
}

const tu_tree *tu_tree_from_xml(const char *path)
{
    const char *text = tu_read_text(path);
    const tu_tree *root = tu_tree_from_xml_text(text);
    return root || !text ? root : tu_fail_in_null("%s", path);
}

const tu_tree *tu_xml_get(const tu_tree *parent, const char *name)
{
    TU_EACH_CHILD(child, parent)
    {
        if (strcasecmp(child->name, name) == 0)
            return child;
    }
    return NULL;
}

const char *tu_xml_text(const tu_tree *element)
{
    return element && *element->text ? element->text : tu_tree_text(element, "#text");
}

bool tu_is_xml_name(const char *name)
{
    bool is_plain = true;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at < 0x80 && !isalnum(*at) && !strchr("_:-.", *at))
            return false;
        is_plain &= *at < 0x80;
    }
    /* The parser knows which other characters are letters. */
    TU_SCOPE;
    return is_plain ? isalpha((unsigned char)*name) || *name == '_'
                    : tu_tree_from_xml_text(tu_sprintf("<%s/>", name)) != NULL;
}
