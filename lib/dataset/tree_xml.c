#include <ctype.h>
#include <expat.h>
#include <limits.h>
#include <string.h>

#include "core/library.h"
#include "core/text.h"
#include "dataset/text_file.h"
#include "dataset/tree.h"
#include "format/unicode.h"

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
    bool ok;
} parser;

static uint32_t current_line(const parser *self)
{
    return self->first_line + (uint32_t)expat.XML_GetCurrentLineNumber(self->xml) - 1;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    parser *self = context;
    if (self->ok && self->pending_line)
        self->ok = tu_tree_add(self->builder, TU_TREE_MAP, (tu_bytes){0}, self->pending_line);
    unsigned char lower[64];
    size_t length = 0;
    for (; name[length] && length < sizeof lower; length++)
        lower[length] = (unsigned char)tolower((unsigned char)name[length]);
    self->ok = self->ok && tu_tree_name(self->builder, (tu_bytes){lower, length});
    self->pending_line = current_line(self);
    self->text->length = 0;
}

static void on_end(void *context, const char *name)
{
    (void)name;
    parser *self = context;
    if (self->ok && self->pending_line) {
        const char *text = self->text->length ? tu_trim(self->text->data) : "";
        self->ok = tu_text_string(self->text) &&
                   tu_tree_add(self->builder, *text ? TU_TREE_STRING : TU_TREE_NULL,
                               tu_string_bytes(text), self->pending_line);
    } else if (self->ok) {
        tu_tree_close(self->builder);
    }
    self->pending_line = 0;
}

static void on_text(void *context, const char *text, int size)
{
    const parser *self = context;
    if (self->pending_line)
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

const tu_tree *tu_tree_from_xml(const char *path)
{
    const char *text = tu_read_text(path);
    parser self = {NULL, tu_tree_builder_new(), tu_text_new(), .first_line = 1, .ok = true};
    if (!text || !self.builder || !self.text || !tu_library_load(&expat_library))
        return NULL;
    self.xml = expat.XML_ParserCreate("UTF-8");
    if (!self.xml)
        return tu_out_of_memory(sizeof self);
    const bool ok = parse(&self, text);
    expat.XML_ParserFree(self.xml);
    return ok ? tu_tree_finish(self.builder) : tu_fail_in_null("%s", path);
}
