/* Turns names into slots, and a call of a function into its nodes. */
#include <inttypes.h>
#include <string.h>

#include "graph/graph.h"

typedef struct {
    const tu_onnx_file *file;
    tu_operator_finder *find;
    tu_dict *functions;
    size_t parts;
    int depth;
    bool has_blamed;
} builder;

/* The names of one graph, or of one call of a function. */
typedef struct naming {
    builder *builder;
    tu_graph *graph;
    tu_dict *slots;
    int64_t opset;
    struct naming *outer; /* For a body, the names around it, */
    tu_graph_node *owner; /* and the node that it belongs to. */
    const tu_onnx_function *function;
    const tu_onnx_attributes *arguments; /* Of the function's caller. */
} naming;

static bool add_nodes(naming *names, const tu_onnx_nodes *nodes);
static tu_graph *build_graph(naming *names, const tu_onnx_graph *written, const tu_words *outputs);

const char *tu_operator_name(const tu_onnx_node *node)
{
    return *node->domain ? tu_sprintf("%s.%s", node->domain, node->type) : node->type;
}

const tu_onnx_attribute *tu_attribute_among(const tu_onnx_attributes *attributes, const char *name)
{
    for (size_t i = 0; i < attributes->count; i++) {
        if (strcmp(attributes->items[i].name, name) == 0)
            return &attributes->items[i];
    }
    return NULL;
}

static bool spend(builder *b, size_t parts)
{
    b->parts += parts;
    return b->parts <= TU_ONNX_MOST_PARTS ||
           tu_fail("with its functions expanded, the model has more than %d parts",
                   TU_ONNX_MOST_PARTS);
}

enum { BYTES_PER_PART = 128 };

/* A function's names are looked up at each call, so a long one counts as several parts. */
static size_t parts_in(const char *name)
{
    return strlen(name) / BYTES_PER_PART;
}

static bool name_slot(naming *names, const char *name, int32_t slot)
{
    if (tu_dict_find(names->slots, name, strlen(name)))
        return tu_fail("the tensor %.200s is defined twice", name);
    return spend(names->builder, 1 + parts_in(name)) &&
           tu_dict_put(names->slots, name, strlen(name), slot);
}

static bool define(naming *names, const char *name)
{
    return name_slot(names, name, (int32_t)names->graph->slots.count) &&
           tu_array_push(&names->graph->slots, (tu_slot){.maker = -1});
}

static bool add_source(naming *names, tu_graph_source source)
{
    source.slot = (int32_t)names->graph->slots.count;
    return define(names, source.name) && tu_array_push(&names->graph->sources, source);
}

/* What a body takes from around it becomes one of its sources, and an input of its node. */
static bool resolve(naming *names, const char *name, int32_t *slot)
{
    if (!spend(names->builder, parts_in(name)))
        return false;
    const int64_t *found =
        *name ? tu_dict_find(names->slots, name, strlen(name)) : &(int64_t){TU_NO_SLOT};
    if (found) {
        *slot = (int32_t)*found;
        return true;
    }
    if (!names->outer)
        return tu_fail("the model has no tensor %.200s", name);
    int32_t outer_slot = TU_NO_SLOT;
    if (!resolve(names->outer, name, &outer_slot))
        return false;
    *slot = outer_slot == TU_NO_SLOT ? TU_NO_SLOT : (int32_t)names->graph->slots.count;
    return outer_slot == TU_NO_SLOT ||
           (add_source(names, (tu_graph_source){name, .captured = names->owner->inputs.count}) &&
            tu_array_push(&names->owner->inputs, outer_slot));
}

/* One that stands for an attribute which the caller does not give is left out. */
static bool fill_attributes(const naming *names, const tu_onnx_node *written,
                            tu_onnx_attributes *attributes)
{
    *attributes = written->attributes;
    if (!names->function)
        return true;
    *attributes =
        (tu_onnx_attributes){tu_alloc(written->attributes.count, sizeof(tu_onnx_attribute)), 0};
    for (size_t i = 0; attributes->items && i < written->attributes.count; i++) {
        const tu_onnx_attribute *own = &written->attributes.items[i];
        const size_t searched = names->arguments->count + names->function->defaults.count;
        if (*own->reference &&
            !spend(names->builder, searched * strlen(own->reference) / BYTES_PER_PART))
            return false;
        const tu_onnx_attribute *value =
            *own->reference ? tu_attribute_among(names->arguments, own->reference) : own;
        if (!value)
            value = tu_attribute_among(&names->function->defaults, own->reference);
        if (!value)
            continue;
        attributes->items[attributes->count] = *value;
        attributes->items[attributes->count++].name = own->name;
    }
    return attributes->items;
}

static bool descend(builder *b)
{
    return b->depth++ < TU_ONNX_MOST_NESTING ||
           tu_fail("functions and graphs are nested more than %d deep, or call themselves",
                   TU_ONNX_MOST_NESTING);
}

static bool add_bodies(naming *names, tu_graph_node *node)
{
    node->bodies = tu_alloc(node->attributes.count, sizeof(tu_graph *));
    for (size_t i = 0; node->bodies && i < node->attributes.count; i++) {
        const tu_onnx_graph *written = node->attributes.items[i].graph;
        naming inner = *names;
        inner.outer = names;
        inner.owner = node;
        if (written && !(descend(names->builder) &&
                         (node->bodies[i] = build_graph(&inner, written, &(tu_words){0}))))
            return false;
        names->builder->depth -= written != NULL;
    }
    return node->bodies;
}

static tu_graph_node *new_node(naming *names, const tu_onnx_node *written, const char *name,
                               size_t output_count)
{
    tu_graph_node *node = name ? tu_alloc(1, sizeof *node) : NULL;
    if (!node || !tu_array_scoped(&node->inputs) || !tu_array_push(&names->graph->nodes, node))
        return NULL;
    node->graph = names->graph;
    node->written = written;
    node->op = names->builder->find(name);
    node->opset = names->opset;
    node->output_count = output_count;
    node->outputs = tu_alloc(output_count, sizeof(int32_t));
    return node->outputs ? node : NULL;
}

static bool add_input(naming *names, const char *name, tu_graph_node *node)
{
    int32_t slot = TU_NO_SLOT;
    node->own_input_count++;
    return resolve(names, name, &slot) && tu_array_push(&node->inputs, slot);
}

static bool add_operator(naming *names, const tu_onnx_node *written,
                         const tu_onnx_attributes *attributes)
{
    tu_graph_node *node =
        new_node(names, written, tu_operator_name(written), written->outputs.count);
    if (!node)
        return false;
    node->attributes = *attributes;
    for (size_t i = 0; i < written->inputs.count; i++) {
        if (!add_input(names, written->inputs.items[i], node))
            return false;
    }
    for (size_t i = 0; i < node->output_count; i++) {
        if (!resolve(names, written->outputs.items[i], &node->outputs[i]))
            return false;
    }
    return add_bodies(names, node);
}

static bool pass_arguments(naming *caller, const tu_onnx_node *call, naming *inner)
{
    const tu_onnx_function *function = inner->function;
    if (call->inputs.count > function->inputs.count ||
        call->outputs.count > function->outputs.count)
        return tu_fail("it has more inputs or outputs than its function");
    for (size_t i = 0; i < function->inputs.count; i++) {
        int32_t slot = TU_NO_SLOT;
        if ((i < call->inputs.count && !resolve(caller, call->inputs.items[i], &slot)) ||
            !name_slot(inner, function->inputs.items[i], slot))
            return false;
    }
    return true;
}

static bool pass_results(naming *caller, const tu_onnx_node *call, naming *inner)
{
    for (size_t i = 0; i < call->outputs.count; i++) {
        tu_graph_node *copy = new_node(caller, call, "Identity", 1);
        if (!copy || !add_input(inner, inner->function->outputs.items[i], copy) ||
            !resolve(caller, call->outputs.items[i], copy->outputs))
            return false;
    }
    return true;
}

static bool expand(naming *caller, const tu_onnx_node *call, const tu_onnx_function *function,
                   const tu_onnx_attributes *arguments)
{
    builder *b = caller->builder;
    naming inner = {b,
                    caller->graph,
                    tu_dict_new(),
                    function->opset ? function->opset : b->file->opset,
                    .function = function,
                    .arguments = arguments};
    if (!inner.slots || !descend(b) || !pass_arguments(caller, call, &inner) ||
        !add_nodes(&inner, &function->nodes))
        return false;
    b->depth--;
    return pass_results(caller, call, &inner);
}

static const char *function_key(const char *domain, const char *name, const char *overload)
{
    return tu_sprintf("%s\n%s\n%s", domain, name, overload);
}

static bool add_node(naming *names, const tu_onnx_node *written)
{
    enum { MOST_ATTRIBUTES = 256 };
    builder *b = names->builder;
    const char *key = b->file->functions.count > 0
                          ? function_key(written->domain, written->type, written->overload)
                          : "";
    tu_onnx_attributes attributes;
    if (written->attributes.count > MOST_ATTRIBUTES)
        return tu_fail("it has more than %d attributes", MOST_ATTRIBUTES);
    if (!key || !spend(b, 1 + parts_in(key) + written->inputs.count + written->attributes.count) ||
        !fill_attributes(names, written, &attributes))
        return false;
    const int64_t *function = tu_dict_find(b->functions, key, strlen(key));
    return function ? expand(names, written, &b->file->functions.items[*function], &attributes)
                    : add_operator(names, written, &attributes);
}

static bool define_outputs(naming *names, const tu_onnx_node *written)
{
    for (size_t i = 0; i < written->outputs.count; i++) {
        const char *name = written->outputs.items[i];
        if (!(*name ? define(names, name) : spend(names->builder, 1)))
            return false;
    }
    return true;
}

/* Only the innermost node is named, so that the cause still fits in the line. */
static bool blame(builder *b, const tu_onnx_node *written)
{
    const bool is_first = !b->has_blamed;
    b->has_blamed = true;
    return is_first && tu_onnx_blame(written);
}

/* All names are defined first, since a node may stand before those that it reads. */
static bool add_nodes(naming *names, const tu_onnx_nodes *nodes)
{
    if (names->opset > TU_NEWEST_OPSET)
        return tu_fail("the model has opset %" PRId64 "; the newest that is known is %d",
                       names->opset, TU_NEWEST_OPSET);
    for (size_t i = 0; i < nodes->count; i++) {
        if (!define_outputs(names, &nodes->items[i]))
            return blame(names->builder, &nodes->items[i]);
    }
    for (size_t i = 0; i < nodes->count; i++) {
        if (!add_node(names, &nodes->items[i]))
            return blame(names->builder, &nodes->items[i]);
    }
    return true;
}

/* A weight that has an input's name is that input's default. */
static bool add_sources(naming *names, const tu_onnx_graph *written)
{
    for (size_t i = 0; i < written->inputs.count; i++) {
        const tu_onnx_port *port = &written->inputs.items[i];
        if (!add_source(names, (tu_graph_source){port->name, .port = port}))
            return false;
    }
    for (size_t i = 0; i < written->weights.count; i++) {
        tu_onnx_tensor *weight = &written->weights.items[i];
        const int64_t *slot = tu_dict_find(names->slots, weight->name, strlen(weight->name));
        tu_graph_source *input = slot ? &names->graph->sources.items[*slot] : NULL;
        if (input && !input->weight)
            input->weight = weight;
        else if (!add_source(names, (tu_graph_source){weight->name, .weight = weight}))
            return false;
    }
    return true;
}

static bool add_output(naming *names, const char *name)
{
    int32_t slot = TU_NO_SLOT;
    return spend(names->builder, 1) && resolve(names, name, &slot) &&
           (slot != TU_NO_SLOT || tu_fail("an output of the graph has no value")) &&
           tu_array_push(&names->graph->outputs, slot);
}

static tu_graph *build_graph(naming *names, const tu_onnx_graph *written, const tu_words *outputs)
{
    tu_graph *graph = tu_alloc(1, sizeof *graph);
    names->graph = graph;
    names->slots = tu_dict_new();
    if (!graph || !names->slots || !tu_array_scoped(&graph->sources) ||
        !tu_array_scoped(&graph->nodes) || !tu_array_scoped(&graph->slots) ||
        !tu_array_scoped(&graph->outputs) || !add_sources(names, written) ||
        !add_nodes(names, &written->nodes))
        return NULL;
    graph->written = written;
    for (size_t i = 0; i < (outputs->count ? outputs->count : written->outputs.count); i++) {
        if (!add_output(names, outputs->count ? outputs->items[i] : written->outputs.items[i].name))
            return outputs->count ? tu_fail_in_null("--output (--info -v lists the tensors)")
                                  : NULL;
    }
    return graph;
}

tu_graph *tu_graph_build(const tu_onnx_file *file, const tu_words *outputs,
                         tu_operator_finder *find)
{
    builder b = {file, find, tu_dict_new()};
    for (size_t i = 0; b.functions && i < file->functions.count; i++) {
        const tu_onnx_function *function = &file->functions.items[i];
        const char *key = function_key(function->domain, function->name, function->overload);
        if (!key || !tu_dict_put(b.functions, key, strlen(key), (int64_t)i))
            return NULL;
    }
    return b.functions ? build_graph(&(naming){&b, .opset = file->opset}, &file->graph, outputs)
                       : NULL;
}
