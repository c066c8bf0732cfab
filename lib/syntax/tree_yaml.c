#include <yaml.h>

#include "core/hash.h"
#include "core/library.h"
#include "core/text.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "syntax/tree.h"

#define YAML_FUNCTIONS(X)                                                                          \
    X(yaml_parser_initialize)                                                                      \
    X(yaml_parser_set_input_string)                                                                \
    X(yaml_parser_parse)                                                                           \
    X(yaml_event_delete)                                                                           \
    X(yaml_parser_load)                                                                            \
    X(yaml_parser_delete)                                                                          \
    X(yaml_document_get_node)                                                                      \
    X(yaml_document_delete)                                                                        \
    X(yaml_emitter_initialize)                                                                     \
    X(yaml_emitter_set_output)                                                                     \
    X(yaml_emitter_set_unicode)                                                                    \
    X(yaml_emitter_set_width)                                                                      \
    X(yaml_emitter_emit)                                                                           \
    X(yaml_emitter_delete)                                                                         \
    X(yaml_scalar_event_initialize)
TU_LIBRARY(yaml, TU_SONAME_YAML, YAML_FUNCTIONS);

/* Aliases are copied, and so could multiply without end. */
enum { MOST_NODES = 1 << 22, MOST_TEXT = 64 << 20 };

/* The time that libyaml takes grows with the square of either. */
enum { MOST_DEPTH = 200, MOST_ANCHORS = 10000 };

typedef struct {
    bool is_plain;
    bool has_plain_name;
} style;

typedef struct {
    yaml_document_t document;
    tu_tree_builder *builder;
    TU_ARRAY(style) styles; /* Of each node so far. */
    tu_dict *strings;       /* Where the scalars tagged !!str start: a document tags all so. */
    size_t text_size;
} converter;

static bool convert(converter *self, int index, bool has_plain_name);

static tu_bytes text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return (tu_bytes){0};
    return (tu_bytes){node->data.scalar.value, node->data.scalar.length};
}

static bool is_plain(const converter *self, const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           !tu_dict_find(self->strings, &node->start_mark.index, sizeof(size_t));
}

static bool convert_children(converter *self, const yaml_node_t *node)
{
    if (node->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            if (!convert(self, *item, false))
                return false;
        }
        return true;
    }
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml.yaml_document_get_node(&self->document, pair->key);
        self->text_size += text_of(key).size;
        if (!tu_tree_name(self->builder, text_of(key)) ||
            !convert(self, pair->value, is_plain(self, key)))
            return false;
    }
    return true;
}

static bool convert(converter *self, int index, bool has_plain_name)
{
    const yaml_node_t *node = yaml.yaml_document_get_node(&self->document, index);
    if (!node)
        return tu_fail("it is empty");
    self->text_size += text_of(node).size;
    if (!tu_array_push(&self->styles, (style){is_plain(self, node), has_plain_name}))
        return false;
    if (self->styles.count > MOST_NODES || self->text_size > MOST_TEXT)
        return tu_fail("with its aliases written out, it is past the limit of %d values or %d MiB",
                       MOST_NODES, MOST_TEXT >> 20);
    const uint32_t line = (uint32_t)node->start_mark.line + 1;
    if (node->type == YAML_SCALAR_NODE) {
        const bool is_null =
            is_plain(self, node) &&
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

static bool check_outline(const char *text, tu_dict *strings)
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
        const char *tag = type == YAML_SCALAR_EVENT ? (const char *)event.data.scalar.tag : NULL;
        const bool is_noted = !tag || strcmp(tag, YAML_STR_TAG) != 0 ||
                              tu_dict_put(strings, &event.start_mark.index, sizeof(size_t), 0);
        yaml.yaml_event_delete(&event);
        if (!is_noted)
            return false;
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
    yaml_parser_t *parser = check_outline(text, self->strings) ? new_parser(text) : NULL;
    if (!parser)
        return false;
    if (!yaml.yaml_parser_load(parser, &self->document))
        return fail_parsing(parser, text);
    const bool ok = convert(self, 1, false);
    yaml.yaml_document_delete(&self->document);
    return ok;
}

const tu_tree *tu_tree_from_yaml_text(const char *text)
{
    converter *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (converter){.builder = tu_tree_builder_new(), .strings = tu_dict_new()};
    if (!self->builder || !self->strings || !tu_array_scoped(&self->styles) ||
        !tu_library_load(&yaml_library) || !load(self, text))
        return NULL;
    const tu_tree *nodes = tu_tree_finish(self->builder);
    tu_tree *styled = nodes ? tu_alloc(nodes->span, sizeof *styled) : NULL;
    for (size_t i = 0; styled && i < nodes->span; i++) {
        styled[i] = nodes[i];
        styled[i].is_plain = self->styles.items[i].is_plain;
        styled[i].has_plain_name = self->styles.items[i].has_plain_name;
    }
    return styled;
}

const tu_tree *tu_tree_from_yaml(const char *path)
{
    const char *text = tu_read_text(path);
    const tu_tree *tree = text ? tu_tree_from_yaml_text(text) : NULL;
    return tree || !text ? tree : tu_fail_in_null("%s", path);
}

/* The emitter takes over what the event holds. */
static bool emit(yaml_emitter_t *emitter, yaml_event_t event)
{
    return yaml.yaml_emitter_emit(emitter, &event) || tu_fail_fatal("out of memory");
}

static bool emit_scalar(yaml_emitter_t *emitter, const char *text, bool is_plain)
{
    const yaml_scalar_style_t quoted =
        strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    yaml_event_t event;
    if (!tu_is_utf8(tu_string_bytes(text)))
        return tu_fail("YAML needs UTF-8, which '%.60s' is not", text);
    if (!yaml.yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, true,
                                           true, is_plain ? YAML_PLAIN_SCALAR_STYLE : quoted))
        return tu_fail_fatal("out of memory");
    return emit(emitter, event);
}

/* Whether it is a string to every reader even without quotes. */
static bool is_word(const char *text)
{
    return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz_")] &&
           tu_choice_index("y|n|yes|no|on|off|true|false|null", text) < 0;
}

static bool is_list_of_numbers(const tu_tree *list)
{
    double number = 0;
    TU_EACH_CHILD(item, list)
    {
        if (!item->is_plain || !tu_parse_real(item->text, &number))
            return false;
    }
    return true;
}

static bool emit_value(yaml_emitter_t *emitter, const tu_tree *node);

static bool emit_member(yaml_emitter_t *emitter, const tu_tree *member)
{
    return emit_scalar(emitter, member->name, member->has_plain_name || is_word(member->name)) &&
           emit_value(emitter, member);
}

static bool emit_value(yaml_emitter_t *emitter, const tu_tree *node)
{
    const bool is_map = node->kind == TU_TREE_MAP;
    if (node->kind == TU_TREE_NULL)
        return emit_scalar(emitter, "null", true);
    if (!is_map && node->kind != TU_TREE_LIST)
        return emit_scalar(emitter, node->text, node->is_plain);
    yaml_event_t start = {is_map ? YAML_MAPPING_START_EVENT : YAML_SEQUENCE_START_EVENT};
    if (!is_map && is_list_of_numbers(node))
        start.data.sequence_start.style = YAML_FLOW_SEQUENCE_STYLE;
    if (!emit(emitter, start))
        return false;
    TU_EACH_CHILD(child, node)
    {
        if (!(is_map ? emit_member : emit_value)(emitter, child))
            return false;
    }
    return emit(emitter, (yaml_event_t){is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT});
}

static int add_output(void *text, unsigned char *bytes, size_t size)
{
    tu_text_add(text, bytes, size);
    return true;
}

static bool emit_document(yaml_emitter_t *emitter, const tu_tree *const *members, size_t count)
{
    bool ok = emit(emitter, (yaml_event_t){YAML_STREAM_START_EVENT}) &&
              emit(emitter, (yaml_event_t){YAML_DOCUMENT_START_EVENT,
                                           .data.document_start.implicit = true}) &&
              emit(emitter, (yaml_event_t){YAML_MAPPING_START_EVENT});
    for (size_t i = 0; ok && i < count; i++)
        ok = emit_member(emitter, members[i]);
    return ok && emit(emitter, (yaml_event_t){YAML_MAPPING_END_EVENT}) &&
           emit(emitter,
                (yaml_event_t){YAML_DOCUMENT_END_EVENT, .data.document_end.implicit = true}) &&
           emit(emitter, (yaml_event_t){YAML_STREAM_END_EVENT});
}

const tu_text *tu_tree_yaml_of(const tu_tree *const *members, size_t count)
{
    tu_text *text = tu_text_new();
    yaml_emitter_t emitter;
    if (!text || !tu_library_load(&yaml_library))
        return NULL;
    if (!yaml.yaml_emitter_initialize(&emitter))
        return tu_out_of_memory(sizeof emitter);
    yaml.yaml_emitter_set_output(&emitter, add_output, text);
    yaml.yaml_emitter_set_unicode(&emitter, true);
    yaml.yaml_emitter_set_width(&emitter, -1);
    const bool ok = emit_document(&emitter, members, count);
    yaml.yaml_emitter_delete(&emitter);
    return ok && tu_text_string(text) ? text : NULL;
}
