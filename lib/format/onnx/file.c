#include "format/onnx/file.h"

#include <string.h>

#include "format/onnx/fields.h"
#include "format/onnx/store.h"
#include "format/onnx/tensor.h"
#include "io/bytes.h"
#include "io/paths.h"
#include "syntax/protobuf.h"

typedef struct {
    tu_onnx_store *store;
    size_t parts;
    int depth;
} parser;

typedef bool item_parser(parser *p, tu_bytes message, void *item);

static void *new_parts(parser *p, size_t count, size_t size)
{
    p->parts += count;
    if (p->parts > TU_ONNX_MOST_PARTS)
        return tu_fail_null("the model has more than %d parts", TU_ONNX_MOST_PARTS);
    return tu_alloc(count, size);
}

static bool parse_each(parser *p, tu_bytes message, uint64_t number, item_parser *parse,
                       char *items, size_t size)
{
    for (tu_bytes item; tu_proto_next(&message, number, &item); items += size) {
        if (!tu_proto_check(item) || !parse(p, item, items))
            return false;
    }
    return true;
}

/* Fills a list from the messages in a repeated field. */
#define PARSE_LIST(p, message, number, parse, list)                                                \
    ((list).count = tu_proto_count(message, number),                                               \
     ((list).items = new_parts(p, (list).count, sizeof *(list).items)) &&                          \
         parse_each(p, message, number, parse, (char *)(list).items, sizeof *(list).items))

static bool parse_words(parser *p, tu_bytes message, uint64_t number, tu_words *words)
{
    *words = (tu_words){new_parts(p, tu_proto_count(message, number), sizeof(char *)), 0};
    for (tu_bytes word; words->items && tu_proto_next(&message, number, &word); words->count++) {
        words->items[words->count] = tu_copy_string((const char *)word.data, word.size);
        if (!words->items[words->count])
            return false;
    }
    return words->items;
}

static const char *parse_domain(tu_bytes message, uint64_t number)
{
    const char *domain = tu_proto_string(message, number);
    return domain && strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static bool parse_opset(tu_bytes message, uint64_t number, int64_t *version)
{
    for (tu_bytes opset; tu_proto_next(&message, number, &opset);) {
        const char *domain = tu_proto_check(opset) ? parse_domain(opset, OPSET_DOMAIN) : NULL;
        if (!domain)
            return false;
        if (!*domain)
            *version = tu_proto_integer(opset, OPSET_VERSION, 0);
    }
    return true;
}

static bool parse_tensor(parser *p, tu_bytes message, void *item)
{
    return tu_onnx_describe(message, false, p->store, item);
}

static bool parse_sparse_tensor(parser *p, tu_bytes message, void *item)
{
    return tu_onnx_describe(message, true, p->store, item);
}

static bool parse_declared_shape(tu_bytes shape, tu_onnx_port *port)
{
    port->has_shape = shape.data;
    if (!tu_proto_check(shape))
        return false;
    for (tu_bytes axis; tu_proto_next(&shape, SHAPE_AXIS, &axis);) {
        const int at = port->shape.rank;
        if (!tu_proto_check(axis) ||
            !tu_shape_insert(&port->shape, at,
                             tu_max(tu_proto_integer(axis, AXIS_LENGTH, -1), -1)) ||
            !(port->symbols[at] = tu_proto_string(axis, AXIS_SYMBOL)))
            return false;
    }
    return true;
}

static bool parse_port(parser *p, tu_bytes message, void *item)
{
    (void)p;
    tu_onnx_port *port = item;
    const tu_bytes type = tu_proto_bytes(message, PORT_TYPE);
    const tu_bytes tensor = tu_proto_bytes(type, TYPE_TENSOR);
    port->name = tu_proto_string(message, PORT_NAME);
    port->type = tu_onnx_type_in(tensor, TYPE_ELEMENT);
    port->is_sequence = tu_proto_bytes(type, TYPE_SEQUENCE).data;
    return port->name && ((tu_proto_check(type) && tu_proto_check(tensor) &&
                           parse_declared_shape(tu_proto_bytes(tensor, TYPE_SHAPE), port)) ||
                          tu_fail_in("%s", port->name));
}

static bool parse_graph(parser *p, tu_bytes message, void *item);

/* A message that may be absent, which leaves the item NULL. */
static bool parse_inner(parser *p, tu_bytes message, item_parser *parse, size_t size, void *pointer)
{
    if (!message.data)
        return true;
    void *item = new_parts(p, 1, size);
    memcpy(pointer, &item, sizeof item);
    return item && tu_proto_check(message) && parse(p, message, item);
}

/* The oldest files do not tell it. */
static int64_t kind_of(tu_bytes attribute)
{
    int64_t kind = tu_proto_integer(attribute, ATTRIBUTE_KIND, 0);
    for (tu_proto_field field; !kind && attribute.size > 0 && tu_proto_take(&attribute, &field);) {
        if (field.number >= ATTRIBUTE_FLOAT && field.number <= ATTRIBUTE_STRING)
            kind = KIND_FLOAT + (int64_t)field.number - ATTRIBUTE_FLOAT;
    }
    return kind;
}

/* Some writers leave out a single value that is 0 or empty, and tell only its kind. */
static bool parse_plain_values(parser *p, tu_bytes message, tu_onnx_attribute *attribute)
{
    static const int64_t zero_int = 0;
    static const float zero_float = 0;
    static const char *empty[] = {""};
    const int64_t kind = kind_of(message);
    int64_t ints = 0;
    int64_t floats = 0;
    attribute->ints.items = tu_proto_numbers(
        message, kind == KIND_INT ? ATTRIBUTE_INT : ATTRIBUTE_INTS, TU_PROTO_VARINT, &ints);
    attribute->floats.items =
        tu_proto_numbers(message, kind == KIND_FLOAT ? ATTRIBUTE_FLOAT : ATTRIBUTE_FLOATS,
                         TU_PROTO_FIXED32, &floats);
    if (!attribute->ints.items || !attribute->floats.items ||
        !parse_words(p, message, kind == KIND_STRING ? ATTRIBUTE_STRING : ATTRIBUTE_STRINGS,
                     &attribute->strings))
        return false;
    attribute->ints.count = kind == KIND_INT ? 1 : (size_t)ints;
    attribute->floats.count = kind == KIND_FLOAT ? 1 : (size_t)floats;
    attribute->ints.items = ints > 0 ? attribute->ints.items : &zero_int;
    attribute->floats.items = floats > 0 ? attribute->floats.items : &zero_float;
    if (kind == KIND_STRING && attribute->strings.count == 0)
        attribute->strings = (tu_words){empty, 1};
    return true;
}

static bool parse_attribute(parser *p, tu_bytes message, void *item)
{
    tu_onnx_attribute *attribute = item;
    attribute->name = tu_proto_string(message, ATTRIBUTE_NAME);
    attribute->reference = tu_proto_string(message, ATTRIBUTE_REFERENCE);
    return attribute->name && attribute->reference && parse_plain_values(p, message, attribute) &&
           parse_inner(p, tu_proto_bytes(message, ATTRIBUTE_TENSOR), parse_tensor,
                       sizeof(tu_onnx_tensor), &attribute->tensor) &&
           parse_inner(p, tu_proto_bytes(message, ATTRIBUTE_SPARSE), parse_sparse_tensor,
                       sizeof(tu_onnx_tensor), &attribute->tensor) &&
           parse_inner(p, tu_proto_bytes(message, ATTRIBUTE_GRAPH), parse_graph,
                       sizeof(tu_onnx_graph), &attribute->graph);
}

bool tu_onnx_blame(const tu_onnx_node *node)
{
    return tu_fail_in("node %.200s (%.80s)", node->name, node->type);
}

static bool parse_node(parser *p, tu_bytes message, void *item)
{
    tu_onnx_node *node = item;
    node->name = tu_proto_string(message, NODE_NAME);
    node->type = tu_proto_string(message, NODE_TYPE);
    node->domain = parse_domain(message, NODE_DOMAIN);
    node->overload = tu_proto_string(message, NODE_OVERLOAD);
    if (!node->name || !node->type || !node->domain || !node->overload ||
        !parse_words(p, message, NODE_INPUT, &node->inputs) ||
        !parse_words(p, message, NODE_OUTPUT, &node->outputs))
        return false;
    if (!*node->name && node->outputs.count > 0)
        node->name = node->outputs.items[0];
    /* Only the outermost node is named, so that the cause still fits in the line. */
    const bool is_outermost = p->depth <= 1;
    return PARSE_LIST(p, message, NODE_ATTRIBUTE, parse_attribute, node->attributes) ||
           (is_outermost && tu_onnx_blame(node));
}

static bool parse_weights(parser *p, tu_bytes message, tu_onnx_graph *graph)
{
    const size_t dense = tu_proto_count(message, GRAPH_WEIGHT);
    const size_t size = sizeof(tu_onnx_tensor);
    graph->weights.count = dense + tu_proto_count(message, GRAPH_SPARSE_WEIGHT);
    graph->weights.items = new_parts(p, graph->weights.count, size);
    return graph->weights.items &&
           parse_each(p, message, GRAPH_WEIGHT, parse_tensor, (char *)graph->weights.items, size) &&
           parse_each(p, message, GRAPH_SPARSE_WEIGHT, parse_sparse_tensor,
                      (char *)(graph->weights.items + dense), size);
}

static bool parse_graph(parser *p, tu_bytes message, void *item)
{
    tu_onnx_graph *graph = item;
    if (p->depth++ > TU_ONNX_MOST_NESTING)
        return tu_fail("graphs are nested more than %d deep", TU_ONNX_MOST_NESTING);
    const bool ok = PARSE_LIST(p, message, GRAPH_NODE, parse_node, graph->nodes) &&
                    PARSE_LIST(p, message, GRAPH_INPUT, parse_port, graph->inputs) &&
                    PARSE_LIST(p, message, GRAPH_OUTPUT, parse_port, graph->outputs) &&
                    parse_weights(p, message, graph);
    p->depth--;
    return ok;
}

static bool parse_function(parser *p, tu_bytes message, void *item)
{
    tu_onnx_function *function = item;
    function->name = tu_proto_string(message, FUNCTION_NAME);
    function->domain = parse_domain(message, FUNCTION_DOMAIN);
    function->overload = tu_proto_string(message, FUNCTION_OVERLOAD);
    return function->name && function->domain && function->overload &&
           parse_opset(message, FUNCTION_OPSET, &function->opset) &&
           parse_words(p, message, FUNCTION_INPUT, &function->inputs) &&
           parse_words(p, message, FUNCTION_OUTPUT, &function->outputs) &&
           PARSE_LIST(p, message, FUNCTION_DEFAULT, parse_attribute, function->defaults) &&
           PARSE_LIST(p, message, FUNCTION_NODE, parse_node, function->nodes);
}

static bool parse_property(parser *p, tu_bytes message, void *item)
{
    (void)p;
    tu_onnx_property *property = item;
    *property = (tu_onnx_property){tu_proto_string(message, ENTRY_KEY),
                                   tu_proto_string(message, ENTRY_VALUE)};
    return property->key && property->value;
}

/* A file that was cut between two fields lacks its opsets, which follow the graph. */
static bool check_model(tu_bytes message)
{
    const bool is_whole = tu_proto_check(message) && tu_proto_count(message, MODEL_GRAPH) == 1 &&
                          tu_proto_count(message, MODEL_OPSET) > 0;
    if (!is_whole && tu_starts_with(message, "PK", 2))
        return tu_fail("it is a zip file, as PyTorch saves; export the model to ONNX first");
    return is_whole || tu_fail("it is no ONNX model, or one that is cut short");
}

tu_onnx_file *tu_onnx_parse(const tu_tensor *bytes, const char *path)
{
    const tu_bytes message = tu_tensor_bytes(bytes);
    parser p = {tu_onnx_store_new(bytes, path)};
    tu_onnx_file *file = tu_alloc(1, sizeof *file);
    if (!p.store || !file || !check_model(message))
        return NULL;
    const tu_bytes graph = tu_proto_bytes(message, MODEL_GRAPH);
    file->message = message;
    file->store = p.store;
    file->producer = tu_proto_string(message, MODEL_PRODUCER);
    file->producer_version = tu_proto_string(message, MODEL_PRODUCER_VERSION);
    return file->producer && file->producer_version &&
                   parse_opset(message, MODEL_OPSET, &file->opset) && tu_proto_check(graph) &&
                   parse_graph(&p, graph, &file->graph) &&
                   PARSE_LIST(&p, message, MODEL_FUNCTION, parse_function, file->functions) &&
                   PARSE_LIST(&p, message, MODEL_METADATA, parse_property, file->metadata)
               ? file
               : NULL;
}
