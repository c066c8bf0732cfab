/* Finds what is wrong with a graph before it runs. */
#include <string.h>

#include "format/onnx/tensor.h"
#include "graph/kept.h"

typedef struct {
    tu_dict *seen;
    tu_text *names;
    size_t count;
} missing;

static bool note_missing(void *context, tu_graph_node *node)
{
    missing *found = context;
    const char *name = node->op ? "" : tu_operator_name(node->written);
    if (!name || node->op || tu_dict_find(found->seen, name, strlen(name)))
        return name;
    tu_text_printf(found->names, "%s%.80s", found->count++ ? ", " : "", name);
    return tu_dict_put(found->seen, name, strlen(name), 0);
}

static bool check_operators(const tu_graph *graph)
{
    TU_SCOPE;
    missing found = {tu_dict_new(), tu_text_new()};
    if (!found.seen || !found.names || !tu_graph_visit(graph, note_missing, &found) ||
        !tu_text_string(found.names))
        return false;
    return found.count == 0 ||
           tu_fail("%s not supported: %s",
                   found.count == 1 ? "an operator is" : "these operators are", found.names->data);
}

static bool check_inputs(const tu_graph_node *node)
{
    for (int i = 0; i < node->op->least_inputs; i++) {
        if ((size_t)i >= node->own_input_count || node->inputs.items[i] == TU_NO_SLOT)
            return tu_fail("it lacks its input %d", i);
    }
    return node->own_input_count <= (size_t)node->op->most_inputs ||
           tu_fail("it has %zu inputs, but takes at most %d", node->own_input_count,
                   node->op->most_inputs);
}

static bool prepare_attribute(const tu_graph_node *node, size_t index)
{
    const tu_onnx_attribute *attribute = &node->attributes.items[index];
    if (!node->op->attributes || tu_choice_index(node->op->attributes, attribute->name) < 0)
        return tu_fail("its attribute %.80s is not supported", attribute->name);
    return !attribute->tensor || tu_onnx_load(attribute->tensor);
}

static bool prepare_node(const tu_graph *graph, tu_graph_node *node)
{
    if (node->opset < 1 && !*node->written->domain)
        return tu_fail("the model names no opset for it");
    for (size_t i = 0; i < node->attributes.count; i++) {
        if (!prepare_attribute(node, i))
            return false;
    }
    tu_node_call call = tu_call_of_node(node);
    if (!check_inputs(node) || (node->op->prepare && !node->op->prepare(&call)))
        return false;
    node->state = call.state;
    return !tu_node_is_steady(graph, node) || (node->kept = tu_kept_new(node));
}

bool tu_source_load(const tu_graph *graph, const tu_graph_source *source)
{
    const tu_slot *slot = &graph->slots.items[source->slot];
    return (slot->packers == slot->readers ? tu_onnx_load_in_place : tu_onnx_load)(source->weight);
}

/* The weights of the model itself are left to its caller, who may have others. */
static bool prepare_graph(tu_graph *graph, bool is_body)
{
    for (size_t i = 0; is_body && i < graph->sources.count; i++) {
        const tu_graph_source *source = &graph->sources.items[i];
        if (source->weight && tu_source_is_read(graph, source) && !tu_onnx_load(source->weight))
            return false;
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        tu_graph_node *node = graph->nodes.items[i];
        if (!prepare_node(graph, node))
            return tu_onnx_blame(node->written);
        for (size_t k = 0; k < node->attributes.count; k++) {
            if (node->bodies[k] && !prepare_graph(node->bodies[k], true))
                return false;
        }
    }
    return true;
}

bool tu_graph_prepare(tu_graph *graph)
{
    return check_operators(graph) && prepare_graph(graph, false);
}
