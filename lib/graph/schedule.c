/* Which nodes run, in what order, and how long each wire lives. */
#include "graph/graph.h"

typedef enum { UNNEEDED, NEEDED, WAITING, PLACED } progress;

typedef struct {
    int32_t node;
    size_t next_input;
} frame;

/* A chain of nodes may be longer than the stack is deep, so the search keeps its own. */
typedef struct {
    tu_graph *graph;
    progress *states;
    frame *stack;
    tu_graph_node **order;
    size_t placed;
} sorter;

static int32_t maker_of(const tu_graph *graph, int32_t slot)
{
    return slot == TU_NO_SLOT ? -1 : graph->slots.items[slot].maker;
}

static void note_makers(tu_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const tu_graph_node *node = graph->nodes.items[i];
        for (size_t k = 0; k < node->output_count; k++) {
            if (node->outputs[k] != TU_NO_SLOT)
                graph->slots.items[node->outputs[k]].maker = (int32_t)i;
        }
    }
}

static void need(sorter *s, int32_t slot, size_t *depth)
{
    const int32_t maker = maker_of(s->graph, slot);
    if (maker >= 0 && s->states[maker] == UNNEEDED) {
        s->states[maker] = NEEDED;
        s->stack[(*depth)++].node = maker;
    }
}

static void mark_needed(sorter *s)
{
    size_t depth = 0;
    for (size_t i = 0; i < s->graph->outputs.count; i++)
        need(s, s->graph->outputs.items[i], &depth);
    while (depth > 0) {
        const tu_graph_node *node = s->graph->nodes.items[s->stack[--depth].node];
        for (size_t i = 0; i < node->inputs.count; i++)
            need(s, node->inputs.items[i], &depth);
    }
}

/* Places a node after all that it reads. */
static bool place(sorter *s, int32_t first)
{
    s->stack[0] = (frame){first, 0};
    for (size_t depth = 1; depth > 0;) {
        frame *top = &s->stack[depth - 1];
        tu_graph_node *node = s->graph->nodes.items[top->node];
        s->states[top->node] = WAITING;
        if (top->next_input == node->inputs.count) {
            s->states[top->node] = PLACED;
            s->order[s->placed++] = node;
            depth--;
            continue;
        }
        const int32_t maker = maker_of(s->graph, node->inputs.items[top->next_input++]);
        if (maker >= 0 && s->states[maker] == WAITING)
            return tu_fail("it depends on its own output") || tu_onnx_blame(node->written);
        if (maker >= 0 && s->states[maker] == NEEDED)
            s->stack[depth++] = (frame){maker, 0};
    }
    return true;
}

/* The file's order stays, where it will do. */
static bool sort(tu_graph *graph)
{
    TU_SCOPE;
    const size_t count = graph->nodes.count;
    sorter s = {graph, tu_alloc(count, sizeof(progress)), tu_alloc(count, sizeof(frame)),
                tu_alloc(count, sizeof(tu_graph_node *))};
    if (!s.states || !s.stack || !s.order)
        return false;
    note_makers(graph);
    mark_needed(&s);
    for (size_t i = 0; i < count; i++) {
        if (s.states[i] == NEEDED && !place(&s, (int32_t)i))
            return false;
    }
    for (size_t i = 0; i < s.placed; i++)
        graph->nodes.items[i] = s.order[i];
    graph->nodes.count = s.placed;
    note_makers(graph);
    return true;
}

static void add_reader(tu_graph *graph, int32_t slot, size_t reader)
{
    if (slot != TU_NO_SLOT) {
        graph->slots.items[slot].readers++;
        graph->slots.items[slot].last_reader = (int32_t)reader;
    }
}

/* An output that nothing reads loses its slot. */
static void count_readers(tu_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const tu_graph_node *node = graph->nodes.items[i];
        for (size_t k = 0; k < node->inputs.count; k++)
            add_reader(graph, node->inputs.items[k], i);
        if (tu_node_has(node, TU_PACKS_WEIGHTS) && node->own_input_count > 1 &&
            node->inputs.items[1] != TU_NO_SLOT)
            graph->slots.items[node->inputs.items[1]].packers++;
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        add_reader(graph, graph->outputs.items[i], graph->nodes.count);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        tu_graph_node *node = graph->nodes.items[i];
        for (size_t k = 0; k < node->output_count; k++) {
            if (node->outputs[k] != TU_NO_SLOT && graph->slots.items[node->outputs[k]].readers == 0)
                node->outputs[k] = TU_NO_SLOT;
        }
    }
}

static bool schedule(tu_graph *graph, const tu_graph *outer, const tu_graph_node *owner);

static bool schedule_bodies(tu_graph *graph, const tu_graph_node *node, tu_slot *made)
{
    for (size_t i = 0; i < node->attributes.count; i++) {
        if (!node->bodies[i])
            continue;
        if (!schedule(node->bodies[i], graph, node))
            return false;
        graph->draws |= node->bodies[i]->draws;
        made->is_steady = false;
        for (size_t k = 0; k < node->bodies[i]->outputs.count; k++)
            made->is_ragged |=
                node->bodies[i]->slots.items[node->bodies[i]->outputs.items[k]].is_ragged;
    }
    return true;
}

/* Outputs are as steady as all the inputs, and as ragged as any. */
static bool classify(tu_graph *graph, const tu_graph_node *node)
{
    tu_slot made = {.is_steady = true};
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (node->inputs.items[i] != TU_NO_SLOT) {
            made.is_steady &= graph->slots.items[node->inputs.items[i]].is_steady;
            made.is_ragged |= graph->slots.items[node->inputs.items[i]].is_ragged;
        }
    }
    made.is_ragged |= !made.is_steady && tu_node_has(node, TU_IS_RAGGED);
    made.is_steady = tu_node_has(node, TU_READS_SHAPE) ||
                     (made.is_steady && !tu_node_has(node, TU_DRAWS_NUMBERS));
    graph->draws |= tu_node_has(node, TU_DRAWS_NUMBERS);
    if (!schedule_bodies(graph, node, &made))
        return false;
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i] != TU_NO_SLOT) {
            graph->slots.items[node->outputs[i]].is_steady = made.is_steady;
            graph->slots.items[node->outputs[i]].is_ragged = made.is_ragged;
        }
    }
    return true;
}

bool tu_node_is_steady(const tu_graph *graph, const tu_graph_node *node)
{
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i] != TU_NO_SLOT)
            return graph->slots.items[node->outputs[i]].is_steady;
    }
    return false;
}

static bool passes_term_on(const tu_graph *graph, const tu_graph_node *node)
{
    return tu_node_has(node, TU_GIVES_TERM) && !tu_node_is_steady(graph, node) &&
           node->outputs[0] != TU_NO_SLOT;
}

/* A wire stays a term if all that read it lead to one node, so that nothing is computed twice. It
 * holds on to its operands, so no heavy node may run while it waits. */
static void find_terms(tu_graph *graph)
{
    tu_slot *slots = graph->slots.items;
    size_t barrier = graph->nodes.count;
    for (size_t i = graph->nodes.count; i-- > 0;) {
        const tu_graph_node *node = graph->nodes.items[i];
        const bool is_steady = tu_node_is_steady(graph, node);
        int32_t end = is_steady || !tu_node_has(node, TU_TAKES_TERMS) ? -1 : (int32_t)i;
        if (passes_term_on(graph, node)) {
            tu_slot *own = &slots[node->outputs[0]];
            own->may_be_term = own->computed_by >= 0 && (size_t)own->last_reader < barrier;
            end = own->may_be_term && end >= 0 ? own->computed_by : end;
        }
        barrier = is_steady || end >= 0 ? barrier : i;
        for (size_t k = 0; k < node->inputs.count; k++) {
            if (node->inputs.items[k] == TU_NO_SLOT)
                continue;
            tu_slot *read = &slots[node->inputs.items[k]];
            read->computed_by =
                (size_t)read->last_reader == i || read->computed_by == end ? end : -1;
        }
    }
}

static bool schedule(tu_graph *graph, const tu_graph *outer, const tu_graph_node *owner)
{
    if (!sort(graph))
        return false;
    count_readers(graph);
    for (size_t i = 0; i < graph->sources.count; i++) {
        const tu_graph_source *source = &graph->sources.items[i];
        tu_slot *slot = &graph->slots.items[source->slot];
        slot->is_steady = source->weight;
        if (owner && !source->weight && !source->port) {
            slot->is_steady = outer->slots.items[owner->inputs.items[source->captured]].is_steady;
            slot->is_ragged = outer->slots.items[owner->inputs.items[source->captured]].is_ragged;
        }
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (!classify(graph, graph->nodes.items[i]))
            return false;
    }
    find_terms(graph);
    return true;
}

bool tu_graph_schedule(tu_graph *graph)
{
    return schedule(graph, NULL, NULL);
}

bool tu_graph_visit(const tu_graph *graph, tu_node_visitor *visit, void *context)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        tu_graph_node *node = graph->nodes.items[i];
        if (!visit(context, node))
            return false;
        for (size_t k = 0; k < node->attributes.count; k++) {
            if (node->bodies[k] && !tu_graph_visit(node->bodies[k], visit, context))
                return false;
        }
    }
    return true;
}
