/* Runs a graph's nodes one after another, and lets go of each tensor at its last use. */
#include <string.h>
#include <time.h>

#include "format/onnx/tensor.h"
#include "graph/kept.h"

typedef struct {
    const tu_graph *graph;
    const tu_graph_options *options;
    tu_wire *slots; /* They hold references. */
    int waiting_terms;
    int64_t *steps_left;
} runner;

tu_wire tu_wire_of_weight(const tu_onnx_tensor *weight)
{
    return (tu_wire){weight->loaded, .narrow_type = tu_onnx_type_numbered(weight->type)->narrow_bits
                                                        ? weight->type
                                                        : 0};
}

static bool check_input(const tu_node_call *call, size_t index)
{
    const tu_wire *wire = &call->inputs[index];
    const bool is_needed =
        index < (size_t)call->node->op->least_inputs || call->node->op->most_inputs == TU_ANY_COUNT;
    if (wire->narrow_type && !tu_node_has(call->node, TU_TAKES_NARROW))
        return tu_fail("it does not take %s", tu_onnx_type_numbered(wire->narrow_type)->name);
    return tu_node_has(call->node, TU_TAKES_ANYTHING) || tu_wire_is_tensor(wire) ||
           (!wire->sequence && !is_needed) || tu_fail("its input %zu is no tensor", index);
}

static bool run_operator(tu_node_call *call)
{
    const bool takes_wires = tu_node_has(call->node, TU_TAKES_WIRES);
    call->in =
        takes_wires ? NULL : tu_alloc(call->input_count + TU_USUAL_WIRES, sizeof(tu_tensor *));
    if (!takes_wires && !call->in)
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        const tu_wire *wire = &call->inputs[i];
        if (!check_input(call, i) ||
            (call->in && wire->tensor && !(call->in[i] = tu_wire_plain(wire))))
            return false;
    }
    return call->node->op->run(call);
}

/* An operator may look at inputs that the node lacks, so what its bodies take comes after room for
 * those. */
static size_t place_of_input(const tu_graph_node *node, size_t index)
{
    return index < node->own_input_count ? index : index + TU_USUAL_WIRES;
}

static bool start_call(const runner *r, size_t index, tu_node_call *call)
{
    const tu_graph_node *node = r->graph->nodes.items[index];
    const size_t room = node->inputs.count + TU_USUAL_WIRES;
    tu_wire *wires = tu_alloc(room + node->output_count + TU_USUAL_WIRES, sizeof *wires);
    if (!wires)
        return false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (node->inputs.items[i] != TU_NO_SLOT)
            wires[place_of_input(node, i)] = r->slots[node->inputs.items[i]];
    }
    *call = tu_call_of_node(node);
    call->input_count = node->own_input_count;
    call->inputs = wires;
    call->is_validating = r->options->is_validating;
    call->outputs = wires + room;
    call->steps_left = r->steps_left;
    if (r->graph->draws)
        call->random = tu_random_fork(&r->options->random, index);
    return true;
}

/* A loop that makes something longer in each round would else take hours to reach its limit. */
static int64_t steps_to_copy(const tu_node_call *call, const tu_wire *output)
{
    const tu_wire *input = call->inputs;
    if (call->node->kept)
        return 0;
    if (output->sequence && output->sequence != input->sequence)
        return (int64_t)output->sequence->tensors.count / TU_ITEMS_PER_STEP;
    if (!output->tensor || (input->tensor && output->tensor->buffer == input->tensor->buffer))
        return 0;
    return (int64_t)tu_tensor_size(output->tensor) / TU_BYTES_PER_STEP;
}

static bool store_output(runner *r, const tu_node_call *call, size_t index)
{
    const int32_t slot = call->node->outputs[index];
    tu_wire wire = call->outputs[index];
    if (!tu_wire_is_present(&wire) && !tu_node_has(call->node, TU_TAKES_ANYTHING))
        return tu_fail("it has no output %zu", index);
    if (wire.term && !r->graph->slots.items[slot].may_be_term) {
        wire.tensor = tu_wire_stored(&wire);
        wire.term = NULL;
        if (!wire.tensor)
            return false;
    }
    if (r->options->steps_left)
        *r->steps_left -= steps_to_copy(call, &wire);
    r->waiting_terms += wire.term != NULL;
    r->slots[slot] = tu_wire_retain(&wire);
    return true;
}

/* The scope gets them, since a waiting term may still read them. */
static bool drop_inputs(runner *r, size_t index)
{
    const tu_graph_node *node = r->graph->nodes.items[index];
    for (size_t i = 0; i < node->inputs.count; i++) {
        const int32_t slot = node->inputs.items[i];
        if (slot == TU_NO_SLOT || (size_t)r->graph->slots.items[slot].last_reader != index)
            continue;
        const tu_wire spent = r->slots[slot];
        r->slots[slot] = (tu_wire){0};
        r->waiting_terms -= spent.term != NULL;
        if (!tu_wire_adopt(&spent))
            return false;
    }
    return true;
}

static bool run_node(runner *r, size_t index)
{
    const tu_graph_node *node = r->graph->nodes.items[index];
    tu_node_call call;
    if (!start_call(r, index, &call) ||
        !(node->kept ? tu_kept_run(node->kept, &call, run_operator) : run_operator(&call)))
        return false;
    for (size_t i = 0; i < node->output_count; i++) {
        if (tu_wants(&call, i) && !store_output(r, &call, i))
            return false;
    }
    return drop_inputs(r, index);
}

static int64_t now(const runner *r)
{
    struct timespec time = {0};
    if (r->options->is_timed)
        clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* What a node says of its operands is about the model or the record, never about the call. */
static bool blame(const tu_graph_node *node)
{
    tu_error *error = tu_last_error();
    if (error->kind == TU_ERROR_USAGE)
        error->kind = TU_ERROR_DATA;
    return strncmp(error->message, "node ", strlen("node ")) != 0 && tu_onnx_blame(node->written);
}

/* Nodes share a scope for as long as a term passes between them. */
static bool run_fused(runner *r, size_t *next)
{
    TU_SCOPE;
    tu_graph_node *first = r->graph->nodes.items[*next];
    const int64_t start = now(r);
    do {
        const tu_graph_node *node = r->graph->nodes.items[*next];
        if (!run_node(r, (*next)++))
            return blame(node);
    } while (r->waiting_terms > 0);
    if (r->options->is_timed)
        first->nanoseconds += now(r) - start;
    return true;
}

static bool run_nodes(runner *r, tu_wire *outputs)
{
    for (size_t next = 0; next < r->graph->nodes.count;) {
        if (!run_fused(r, &next))
            return false;
    }
    for (size_t i = 0; i < r->graph->outputs.count; i++) {
        outputs[i] = tu_wire_retain(&r->slots[r->graph->outputs.items[i]]);
        if (!tu_wire_adopt(&outputs[i]))
            return false;
    }
    return true;
}

bool tu_graph_run(const tu_graph *graph, const tu_wire *sources, const tu_graph_options *options,
                  tu_wire *outputs)
{
    int64_t steps = TU_MOST_STEPS;
    runner r = {graph, options, tu_alloc(graph->slots.count, sizeof(tu_wire)),
                .steps_left = options->steps_left ? options->steps_left : &steps};
    if (!r.slots)
        return false;
    for (size_t i = 0; i < graph->sources.count; i++)
        r.slots[graph->sources.items[i].slot] = tu_wire_retain(&sources[i]);
    const bool ok = run_nodes(&r, outputs);
    for (size_t i = 0; i < graph->slots.count; i++)
        tu_wire_release(&r.slots[i]);
    return ok;
}

bool tu_run_body(const tu_node_call *call, const tu_graph *body, int64_t round,
                 const tu_wire *inputs, tu_wire *outputs)
{
    if (!tu_take_steps(call, 1 + (int64_t)body->nodes.count))
        return false;
    tu_wire *sources = tu_alloc(body->sources.count, sizeof *sources);
    for (size_t i = 0; sources && i < body->sources.count; i++) {
        const tu_graph_source *source = &body->sources.items[i];
        if (source->port && (!source->weight || tu_wire_is_present(&inputs[i])))
            sources[i] = inputs[i];
        else if (!source->weight)
            sources[i] = call->inputs[place_of_input(call->node, source->captured)];
        else if (source->weight->loaded)
            sources[i] = tu_wire_of_weight(source->weight);
    }
    const tu_graph_options options = {tu_random_fork(&call->random, (uint64_t)round),
                                      .is_validating = call->is_validating,
                                      .steps_left = call->steps_left};
    return sources && tu_graph_run(body, sources, &options, outputs);
}
