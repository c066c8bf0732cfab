#include <yaml.h>

#include "core/library.h"
#include "core/text.h"
#include "dataset/text_file.h"
#include "dataset/tree.h"
#include "format/unicode.h"

#define YAML_FUNCTIONS(X)                                                                          \
    X(yaml_parser_initialize)                                                                      \
    X(yaml_parser_set_input_string)                                                                \
    X(yaml_parser_load)                                                                            \
    X(yaml_parser_delete)                                                                          \
    X(yaml_document_get_node)                                                                      \
    X(yaml_document_delete)
TU_LIBRARY(yaml, TU_SONAME_YAML, YAML_FUNCTIONS);

/* Aliases are copied, and so could multiply without end. */
enum { MOST_NODES = 1 << 22 };

typedef struct {
    yaml_document_t document;
    tu_tree_builder *builder;
    size_t nodes;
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
    if (++self->nodes > MOST_NODES)
        return tu_fail("it has more than %d values", MOST_NODES);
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

const tu_tree *tu_tree_from_yaml(const char *path)
{
    const char *text = tu_read_text(path);
    converter self = {.builder = tu_tree_builder_new()};
    yaml_parser_t parser;
    if (!text || !self.builder || !tu_library_load(&yaml_library))
        return NULL;
    if (!yaml.yaml_parser_initialize(&parser))
        return tu_out_of_memory(sizeof parser);
    yaml.yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    bool ok = yaml.yaml_parser_load(&parser, &self.document);
    if (ok) {
        ok = convert(&self, 1);
        yaml.yaml_document_delete(&self.document);
    } else {
        tu_error_set(TU_ERROR_DATA, "line %zu: bad YAML: %s", parser.problem_mark.line + 1,
                     parser.problem ? parser.problem : "out of memory");
    }
    yaml.yaml_parser_delete(&parser);
    return ok ? tu_tree_finish(self.builder) : tu_fail_in_null("%s", path);
}
