#include "graph/kept.h"

#include <string.h>

#include "core/tape.h"

static void forget(tu_kept *kept)
{
    for (size_t i = 0; i < kept->count; i++) {
        tu_wire_release(&kept->wires[i]);
        kept->wires[i] = (tu_wire){0};
    }
    kept->is_filled = false;
}

static void destroy(void *data)
{
    tu_kept *kept = data;
    forget(kept);
    pthread_mutex_destroy(&kept->lock);
}

tu_kept *tu_kept_new(const tu_graph_node *node)
{
    tu_kept *kept = tu_alloc(1, sizeof *kept);
    if (!kept)
        return NULL;
    kept->count = node->output_count + node->own_input_count;
    kept->wires = tu_alloc(kept->count, sizeof(tu_wire));
    pthread_mutex_init(&kept->lock, NULL);
    return kept->wires && tu_defer(destroy, kept) ? kept : NULL;
}

static bool is_tracked(const tu_wire *wire)
{
    for (size_t i = 0; wire->sequence && i < wire->sequence->tensors.count; i++) {
        if (tu_is_tracked(wire->sequence->tensors.items[i]))
            return true;
    }
    return tu_is_tracked(wire->tensor);
}

static bool reads_shape(const tu_node_call *call)
{
    return tu_node_has(call->node, TU_READS_SHAPE);
}

/* Holding an input keeps its address from being used again, and it from being overwritten. */
static bool has_inputs(const tu_kept *kept, const tu_node_call *call)
{
    if (reads_shape(call)) {
        const tu_shape shape = tu_wire_shape(call->inputs);
        return tu_wire_is_tensor(call->inputs) && tu_shape_equal(&shape, &kept->shape);
    }
    for (size_t i = 0; i < call->input_count; i++) {
        const tu_wire *old = &kept->wires[call->output_count + i];
        const tu_wire *given = &call->inputs[i];
        if (old->tensor != given->tensor || old->sequence != given->sequence ||
            memcmp(old->shift, given->shift, sizeof old->shift) != 0)
            return false;
    }
    return true;
}

/* What is kept lies in the model's order, or each of its readers would put it so every time. */
static bool fill(tu_kept *kept, tu_node_call *call, bool (*run)(tu_node_call *call))
{
    forget(kept);
    if (!run(call))
        return false;
    for (size_t i = 0; i < call->output_count; i++) {
        tu_wire wire = call->outputs[i];
        if (tu_wire_is_tensor(&wire))
            wire = (tu_wire){tu_wire_plain(&wire), .narrow_type = wire.narrow_type};
        if (tu_wire_is_tensor(&call->outputs[i]) && !wire.tensor)
            return false;
        kept->wires[i] = tu_wire_retain(&wire);
    }
    if (reads_shape(call))
        kept->shape = tu_wire_shape(call->inputs);
    for (size_t i = 0; !reads_shape(call) && i < call->input_count; i++)
        kept->wires[call->output_count + i] = tu_wire_retain(&call->inputs[i]);
    kept->is_filled = true;
    return true;
}

bool tu_kept_run(tu_kept *kept, tu_node_call *call, bool (*run)(tu_node_call *call))
{
    for (size_t i = 0; !reads_shape(call) && i < call->input_count; i++) {
        if (is_tracked(&call->inputs[i]))
            return run(call);
    }
    pthread_mutex_lock(&kept->lock);
    bool ok = (kept->is_filled && has_inputs(kept, call)) || fill(kept, call, run);
    for (size_t i = 0; ok && i < call->output_count; i++) {
        call->outputs[i] = tu_wire_retain(&kept->wires[i]);
        ok = tu_wire_adopt(&call->outputs[i]);
    }
    pthread_mutex_unlock(&kept->lock);
    return ok;
}

tu_tensor *tu_kept_tensor(tu_kept *kept, const tu_node_call *call, const tu_wire *inputs,
                          size_t count, bool (*run)(tu_node_call *call))
{
    tu_wire result = {0};
    tu_node_call part = *call;
    part.inputs = inputs;
    part.input_count = count;
    part.in = NULL;
    part.outputs = &result;
    part.output_count = 1;
    return tu_kept_run(kept, &part, run) ? result.tensor : NULL;
}
