/* Operators that choose or repeat a body by a condition. */
#include "core/element.h"
#include "onnx/registry.h"
#include "onnx/rounds.h"

static bool read_condition(const tu_wire *wire, bool *holds)
{
    if (!wire->tensor || wire->tensor->dtype != TU_BOOL || wire->tensor->count != 1)
        return tu_fail("its condition must be one bool");
    *holds = tu_real_at(wire->tensor, 0) != 0;
    return true;
}

static bool prepare_if(tu_node_call *call)
{
    return tu_body_fits(call, "then_branch", 0, call->output_count) &&
           tu_body_fits(call, "else_branch", 0, call->output_count);
}

static bool run_if(tu_node_call *call)
{
    bool holds = false;
    if (!read_condition(call->inputs, &holds))
        return false;
    const tu_graph *body = tu_body(call, holds ? "then_branch" : "else_branch");
    const tu_wire *inputs = tu_alloc(tu_body_as_written(body)->inputs.count, sizeof *inputs);
    return inputs && tu_run_body(call, body, 0, inputs, call->outputs);
}

static size_t carried_by_loop(const tu_node_call *call)
{
    return call->input_count > 2 ? call->input_count - 2 : 0;
}

static bool prepare_loop(tu_node_call *call)
{
    const size_t carried = carried_by_loop(call);
    return tu_has_outputs_for(call, carried) &&
           tu_body_fits(call, "body", 2 + carried, 1 + call->output_count);
}

static bool loop_once(tu_rounds *r)
{
    TU_SCOPE;
    r->inputs[0] = tu_wire_of(tu_tensor_from(TU_I64, TU_SCALAR, &r->count));
    return r->inputs[0].tensor && tu_run_round(r);
}

/* If a loop has a count but no condition, ONNX's text ignores its body's, and ONNX Runtime obeys
 * it. Which was meant cannot be known, so it is refused where that matters. */
static bool loop(tu_node_call *call)
{
    const bool has_condition = tu_wire_is_present(&call->inputs[1]);
    int64_t most = INT64_MAX;
    tu_rounds *r = tu_rounds_new(call, 1, 1 + carried_by_loop(call));
    const tu_wire always = tu_wire_of(tu_tensor_from(TU_BOOL, TU_SCALAR, &(bool){true}));
    if (!r || !always.tensor || !tu_int_input(call, 0, &most))
        return false;
    for (size_t i = 0; i < r->state_count; i++)
        r->state[i] = tu_wire_retain(i == 0 && !has_condition ? &always : &call->inputs[1 + i]);
    for (bool goes_on = true;;) {
        if (!read_condition(r->state, &goes_on))
            return false;
        if (!goes_on && r->count < most && !has_condition && call->inputs[0].tensor)
            return tu_fail("its body asks to stop early, but it has no input for a condition");
        if (!goes_on || r->count >= most)
            return tu_rounds_finish(r, call->outputs);
        if (!loop_once(r))
            return false;
    }
}

#define PASSES_ALL (TU_TAKES_ANYTHING | TU_TAKES_NARROW)

const tu_operator tu_control_operators[] = {
    {"If", run_if, 1, 1, "then_branch|else_branch", PASSES_ALL, .prepare = prepare_if},
    {"Loop", loop, 0, TU_ANY_COUNT, "body", PASSES_ALL | TU_IS_RAGGED, .prepare = prepare_loop},
    {0},
};
