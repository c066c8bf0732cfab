#include "graph/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"

typedef struct {
    const char *name;
    bool is_missing;
    int64_t nodes;
    int64_t nanoseconds;
} tally;

typedef struct {
    tu_dict *places;
    TU_ARRAY(tally) operators;
} census;

static bool count_node(void *context, tu_graph_node *node)
{
    census *all = context;
    const char *name = node->op ? node->op->name : tu_operator_name(node->written);
    if (!name)
        return false;
    if (!tu_dict_find(all->places, name, strlen(name)) &&
        !(tu_dict_put(all->places, name, strlen(name), (int64_t)all->operators.count) &&
          tu_array_push(&all->operators, (tally){name, !node->op})))
        return false;
    tally *own = &all->operators.items[*tu_dict_find(all->places, name, strlen(name))];
    own->nodes++;
    own->nanoseconds += node->nanoseconds;
    return true;
}

static int most_first(const void *a, const void *b)
{
    const tally *first = a;
    const tally *second = b;
    if (first->nanoseconds != second->nanoseconds)
        return first->nanoseconds < second->nanoseconds ? 1 : -1;
    if (first->nodes != second->nodes)
        return first->nodes < second->nodes ? 1 : -1;
    return strcmp(first->name, second->name);
}

static const census *take_census(const tu_graph *graph)
{
    census *all = tu_alloc(1, sizeof *all);
    if (!all || !(all->places = tu_dict_new()) || !tu_array_scoped(&all->operators) ||
        !tu_graph_visit(graph, count_node, all))
        return NULL;
    if (all->operators.count > 1)
        qsort(all->operators.items, all->operators.count, sizeof(tally), most_first);
    return all;
}

/* A model's own text must not break the line. */
static void end_line(tu_text *text, size_t start)
{
    if (!text->failed)
        tu_hide_controls(text->data + start, text->length - start, "");
    tu_text_add(text, "\n", 1);
}

static void add_line(tu_text *text, const char *label, const char *first, const char *second)
{
    const size_t start = text->length;
    tu_text_printf(text, "%-9s %s%s%s", label, first ? first : "", second && *second ? " " : "",
                   second ? second : "");
    end_line(text, start);
}

static void add_ports(tu_text *text, const tu_network *network)
{
    const tu_graph *graph = network->graph;
    for (size_t i = 0; i < graph->sources.count; i++) {
        const tu_graph_source *source = &graph->sources.items[i];
        if (!source->weight)
            add_line(text, "input", source->name, tu_port_text(source->port));
    }
    for (size_t i = 0; i < graph->written->outputs.count; i++) {
        const tu_onnx_port *port = &graph->written->outputs.items[i];
        add_line(text, "output", port->name, tu_port_text(port));
    }
}

static void add_weights(tu_text *text, const tu_onnx_graph *graph, const bool *are_constant,
                        bool of_constants, bool lists_each)
{
    double numbers = 0;
    size_t count = 0;
    for (size_t i = 0; i < graph->weights.count; i++) {
        const tu_onnx_tensor *weight = &graph->weights.items[i];
        const tu_onnx_port port = {.type = weight->type, .has_shape = true, .shape = weight->shape};
        if (are_constant[i] != of_constants)
            continue;
        count++;
        numbers += (double)tu_shape_product(&weight->shape, 0, weight->shape.rank);
        if (lists_each)
            add_line(text, of_constants ? "constant" : "weight", weight->name, tu_port_text(&port));
    }
    add_line(text, of_constants ? "constants" : "weights",
             tu_sprintf("%.0f in %zu tensor%s", numbers, count, count == 1 ? "" : "s"), NULL);
}

static void add_names(tu_text *text, const char *before, const tu_words *names)
{
    tu_text_printf(text, "%s", before);
    for (size_t i = 0; i < names->count; i++)
        tu_text_printf(text, "%s%s", i > 0 ? ", " : "", names->items[i]);
}

static bool add_node(void *context, tu_graph_node *node)
{
    tu_text *text = context;
    const size_t start = text->length;
    tu_text_printf(text, "%-9s %s:", "node", node->written->name);
    add_names(text, " ", &node->written->outputs);
    tu_text_printf(text, " = %s", node->written->type);
    add_names(text, "(", &node->written->inputs);
    tu_text_printf(text, ")");
    end_line(text, start);
    return true;
}

tu_text *tu_network_summary(const tu_network *network, const bool *are_constant, bool lists_nodes)
{
    const tu_onnx_file *file = network->file;
    const census *all = take_census(network->graph);
    tu_text *text = all ? tu_text_new() : NULL;
    if (!text)
        return NULL;
    add_ports(text, network);
    add_line(text, "opset", tu_sprintf("%" PRId64, file->opset), NULL);
    if (*file->producer)
        add_line(text, "producer", file->producer, file->producer_version);
    for (size_t i = 0; i < file->metadata.count; i++)
        add_line(text, "metadata", file->metadata.items[i].key, file->metadata.items[i].value);
    for (size_t i = 0; i < all->operators.count; i++) {
        const tally *op = &all->operators.items[i];
        add_line(text, "operator", op->name,
                 tu_sprintf("%" PRId64 "%s", op->nodes, op->is_missing ? " (not supported)" : ""));
    }
    if (lists_nodes)
        tu_graph_visit(network->graph, add_node, text);
    add_weights(text, &file->graph, are_constant, false, lists_nodes);
    add_weights(text, &file->graph, are_constant, true, lists_nodes);
    return text;
}

static void log_time(int64_t nanoseconds, int64_t total, const char *what, const char *name)
{
    tu_log(TU_LOG_ERROR, "%10.2f ms %5.1f%%  %s%s", (double)nanoseconds / 1e6,
           100 * (double)nanoseconds / (double)tu_max(total, 1), what ? what : "", name);
}

static int slowest_first(const void *a, const void *b)
{
    const int64_t first = (*(tu_graph_node *const *)a)->nanoseconds;
    const int64_t second = (*(tu_graph_node *const *)b)->nanoseconds;
    return (first < second) - (first > second);
}

bool tu_log_profile(const tu_network *network, bool lists_all)
{
    enum { LISTED_NODES = 10 };
    const tu_graph *graph = network->graph;
    const census *all = take_census(graph);
    tu_graph_node **nodes = all ? tu_alloc(graph->nodes.count, sizeof(tu_graph_node *)) : NULL;
    if (!nodes)
        return false;
    int64_t total = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        nodes[i] = graph->nodes.items[i];
        total += nodes[i]->nanoseconds;
    }
    qsort(nodes, graph->nodes.count, sizeof(tu_graph_node *), slowest_first);
    log_time(total, total, "all nodes", "");
    for (size_t i = 0; i < all->operators.count && all->operators.items[i].nanoseconds > 0; i++) {
        const tally *op = &all->operators.items[i];
        log_time(op->nanoseconds, total, tu_sprintf("%" PRId64 " of ", op->nodes), op->name);
    }
    for (size_t i = 0; i < graph->nodes.count && (lists_all || i < LISTED_NODES); i++)
        log_time(nodes[i]->nanoseconds, total, tu_sprintf("%s node ", nodes[i]->op->name),
                 nodes[i]->written->name);
    return true;
}
