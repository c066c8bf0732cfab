#include "onnx/rounds.h"

#include "format/onnx/tensor.h"

static void release_state(void *data)
{
    const tu_rounds *r = data;
    for (size_t i = 0; i < r->state_count; i++)
        tu_wire_release(&r->state[i]);
}

tu_rounds *tu_rounds_new(const tu_node_call *call, size_t lead, size_t state_count)
{
    tu_rounds *r = tu_alloc(1, sizeof *r);
    const tu_graph *body = tu_body(call, "body");
    tu_wire *inputs = tu_alloc(tu_body_as_written(body)->inputs.count, sizeof *inputs);
    if (!r || !inputs)
        return NULL;
    const size_t count = lead + call->output_count;
    *r = (tu_rounds){call,        body,
                     inputs,      inputs + lead,
                     state_count, tu_alloc(count, sizeof(tu_wire)),
                     count,       tu_alloc(count, sizeof(tu_row_pile *))};
    if (!r->outputs || !r->piles)
        return NULL;
    for (size_t i = state_count; i < count; i++) {
        if (tu_wants(call, i - lead) && !(r->piles[i] = tu_row_pile_new()))
            return NULL;
    }
    return tu_defer(release_state, r) ? r : NULL;
}

bool tu_run_round(tu_rounds *r)
{
    if (!tu_run_body(r->call, r->body, r->count++, r->inputs, r->outputs))
        return false;
    release_state(r);
    for (size_t i = 0; i < r->state_count; i++)
        r->state[i] = tu_wire_retain(&r->outputs[i]);
    for (size_t i = r->state_count; i < r->output_count; i++) {
        const tu_tensor *row = r->outputs[i].tensor;
        if (!r->piles[i])
            continue;
        if (!row)
            return tu_fail("output %zu of its body is no tensor", i);
        if (!tu_take_steps(r->call, (int64_t)tu_tensor_size(row) / TU_STACKED_BYTES_PER_STEP))
            return false;
        if (!tu_pile_row(r->piles[i], tu_wire_plain(&r->outputs[i])))
            return tu_fail_in("output %zu of its body", i);
    }
    return true;
}

/* With no round to tell, the type and shape are as the body declares them. */
static tu_wire empty_stack(const tu_onnx_port *port)
{
    if (!port->type)
        return tu_wire_of(
            tu_fail_null("its body never ran, and declares no type for %.200s", port->name));
    const tu_onnx_type *type = tu_onnx_type_numbered(port->type);
    tu_shape shape = port->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = tu_max(shape.dim[axis], 0);
    if (!type || !tu_shape_insert(&shape, 0, 0))
        return (tu_wire){0};
    return (tu_wire){type->dtype == TU_TEXT ? tu_tensor_new_text(1, &shape)
                                            : tu_tensor_new(type->dtype, &shape),
                     .narrow_type = type->narrow_bits ? port->type : 0};
}

bool tu_rounds_finish(const tu_rounds *r, tu_wire *results)
{
    const size_t first = r->output_count - r->call->output_count;
    for (size_t i = first; i < r->output_count; i++) {
        tu_wire *result = &results[i - first];
        if (i < r->state_count)
            *result = r->state[i];
        else if (r->piles[i] && r->count == 0)
            *result = empty_stack(&tu_body_as_written(r->body)->outputs.items[i]);
        else if (r->piles[i])
            *result =
                (tu_wire){tu_piled_rows(r->piles[i]), .narrow_type = r->outputs[i].narrow_type};
        if (r->piles[i] && !result->tensor)
            return false;
    }
    return true;
}

bool tu_has_outputs_for(const tu_node_call *call, size_t carried)
{
    return call->output_count >= carried ||
           tu_fail("it has fewer outputs than the %zu values that it carries", carried);
}
