#include <yaml.h>

#include "core/library.h"
#include "core/text.h"
#include "dataset/text_file.h"
#include "dataset/tree.h"
#include "format/unicode.h"

#define YAML_FUNCTIONS(X)                                                                          \
    X(yaml_parser_initialize)                                                                      \
    X(yaml_parser_set_input_string)                                                                \
    X(yaml_parser_parse)                                                                           \
    X(yaml_event_delete)                                                                           \
    X(yaml_parser_load)                                                                            \
    X(yaml_parser_delete)                                                                          \
    X(yaml_document_get_node)                                                                      \
    X(yaml_document_delete)
TU_LIBRARY(yaml, TU_SONAME_YAML, YAML_FUNCTIONS);

/* Aliases are copied, and so could multiply without end. */
enum { MOST_NODES = 1 << 22, MOST_TEXT = 64 << 20 };

/* The time that libyaml takes grows with the square of either. */
enum { MOST_DEPTH = 200, MOST_ANCHORS = 10000 };

typedef struct {
    yaml_document_t document;
    tu_tree_builder *builder;
    size_t nodes;
    size_t text_size;
} converter;

static bool convert(converter *self, int index);

static tu_bytes text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return (tu_bytes){0};
    return (tu_bytes){node->data.scalar.value, node->data.scalar.length};
}

static bool convert_children(converter *self, const yaml_node_t *node)
{
    if (node->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            if (!convert(self, *item))
                return false;
        }
        return true;
    }
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml.yaml_document_get_node(&self->document, pair->key);
        self->text_size += text_of(key).size;
        if (!tu_tree_name(self->builder, text_of(key)) || !convert(self, pair->value))
            return false;
    }
    return true;
}

static bool convert(converter *self, int index)
{
    const yaml_node_t *node = yaml.yaml_document_get_node(&self->document, index);
    if (!node)
        return tu_fail("it is empty");
    self->text_size += text_of(node).size;
    if (++self->nodes > MOST_NODES || self->text_size > MOST_TEXT)
        return tu_fail("with its aliases written out, it is past the limit of %d values or %d MiB",
                       MOST_NODES, MOST_TEXT >> 20);
    const uint32_t line = (uint32_t)node->start_mark.line + 1;
    if (node->type == YAML_SCALAR_NODE) {
        const bool is_null =
            node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
            tu_choice_index("|~|null|Null|NULL", (const char *)node->data.scalar.value) >= 0;
        return tu_tree_add(self->builder, is_null ? TU_TREE_NULL : TU_TREE_STRING, text_of(node),
                           line);
    }
    if (!tu_tree_add(self->builder, node->type == YAML_SEQUENCE_NODE ? TU_TREE_LIST : TU_TREE_MAP,
                     (tu_bytes){0}, line) ||
        !convert_children(self, node))
        return false;
    tu_tree_close(self->builder);
    return true;
}

static void delete_parser(void *parser)
{
    yaml.yaml_parser_delete(parser);
}

static yaml_parser_t *new_parser(const char *text)
{
    yaml_parser_t *parser = tu_alloc(1, sizeof *parser);
    if (!parser || !yaml.yaml_parser_initialize(parser))
        return tu_out_of_memory(sizeof *parser);
    yaml.yaml_parser_set_input_string(parser, (const unsigned char *)text, strlen(text));
    return tu_defer(delete_parser, parser) ? parser : NULL;
}

/* Causes that cannot be seen in an editor. */
static const char *hint(const char *text, size_t line)
{
    const char *start = text;
    for (; line > 0 && strchr(start, '\n'); line--)
        start = strchr(start, '\n') + 1;
    if (start[strspn(start, " ")] == '\t')
        return "; it is indented with a tab, where YAML needs spaces";
    if (strncmp(start, "```", 3) == 0)
        return "; remove Markdown's ```";
    return strstr(text, ":\xC2\xA0") ? "; a colon is followed by a no-break space" : "";
}

static bool fail_parsing(const yaml_parser_t *parser, const char *text)
{
    if (!parser->problem)
        return tu_fail_fatal("out of memory");
    if (parser->error == YAML_READER_ERROR)
        return tu_fail("byte %zu: bad YAML: %s", parser->problem_offset, parser->problem);
    const size_t line = parser->problem_mark.line;
    return tu_fail("line %zu: bad YAML: %s%s", line + 1, parser->problem, hint(text, line));
}

static bool check_outline(const char *text)
{
    yaml_parser_t *parser = new_parser(text);
    int depth = 0;
    int anchors = 0;
    for (bool is_done = false; parser && !is_done;) {
        yaml_event_t event;
        if (!yaml.yaml_parser_parse(parser, &event))
            return fail_parsing(parser, text);
        const yaml_event_type_t type = event.type;
        const bool opens = type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth += opens - (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT);
        anchors += (opens || type == YAML_SCALAR_EVENT) && event.data.scalar.anchor;
        is_done = type == YAML_DOCUMENT_END_EVENT || type == YAML_STREAM_END_EVENT;
        yaml.yaml_event_delete(&event);
        if (depth > MOST_DEPTH)
            return tu_fail("it is nested more than %d deep", MOST_DEPTH);
        if (anchors > MOST_ANCHORS)
            return tu_fail("it is past the limit of %d anchors", MOST_ANCHORS);
    }
    return parser;
}

static bool load(converter *self, const char *text)
{
    TU_SCOPE;
    yaml_parser_t *parser = check_outline(text) ? new_parser(text) : NULL;
    if (!parser)
        return false;
    if (!yaml.yaml_parser_load(parser, &self->document))
        return fail_parsing(parser, text);
    const bool ok = convert(self, 1);
    yaml.yaml_document_delete(&self->document);
    return ok;
}

const tu_tree *tu_tree_from_yaml(const char *path)
{
    const char *text = tu_read_text(path);
    converter self = {.builder = tu_tree_builder_new()};
    if (!text || !self.builder || !tu_library_load(&yaml_library))
        return NULL;
    return load(&self, text) ? tu_tree_finish(self.builder) : tu_fail_in_null("%s", path);
}
