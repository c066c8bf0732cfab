/* Operators that multiply each element by a gate: a random one, or a function of another input. */
#include "onnx/registry.h"
#include "op/array/notation.h"
#include "op/layer/dropout.h"
#include "op/layout.h"

/* Before opset 10, the mask has the data's type. */
static bool give_mask(tu_node_call *call, tu_term *kept, const tu_term *x)
{
    if (!tu_wants(call, 1))
        return true;
    tu_tensor *mask = tu_term_value_as(kept, call->opset < 10 ? x->dtype : TU_BOOL);
    return tu_give_wire(call, 1, tu_wire_like(call->inputs, tu_broadcast_to(mask, &x->shape)));
}

/* The node's seed only chooses among the stage's draws: one mask for all records could not train.
 */
static bool dropout(tu_node_call *call)
{
    double ratio = tu_real_attribute(call, "ratio", 0.5);
    int64_t is_training = 0;
    tu_term *x = NULL;
    tu_wire y;
    if (!tu_need_floats(call, 0) || !tu_real_input(call, 1, &ratio) ||
        !tu_int_input(call, 2, &is_training) || !tu_wires_align(call->inputs, 1, &x, &y))
        return false;
    const tu_random random =
        tu_random_fork(&call->random, (uint64_t)tu_int_attribute(call, "seed", 0));
    tu_term *kept = tu_term_integer(1);
    y.term = is_training && !call->is_validating ? tu_dropout(x, ratio, &random, &kept) : x;
    return tu_give_wire(call, 0, y) && give_mask(call, kept, x);
}

/* The formula has the gate as a, the value as b, and the number as c. */
static bool give_gated(tu_node_call *call, const char *formula, double number)
{
    const tu_shape gate = tu_wire_shape(&call->inputs[0]);
    const tu_shape value = tu_wire_shape(&call->inputs[1]);
    tu_term *in[2];
    tu_wire y;
    if (!tu_shape_equal(&gate, &value))
        return tu_fail("its inputs must have one shape, not %s and %s", TU_SHAPE_TEXT(&gate),
                       TU_SHAPE_TEXT(&value));
    if (!tu_need_floats(call, 0) || !tu_need_floats(call, 1) ||
        !tu_wires_align(call->inputs, TU_COUNT(in), in, &y))
        return false;
    y.term = tu_term_cast(TU_NOTATION(formula, in[0], in[1], tu_term_real(number)), in[0]->dtype);
    return tu_give_wire(call, 0, y);
}

static bool swiglu(tu_node_call *call)
{
    const double alpha = tu_real_attribute(call, "alpha", 1);
    return give_gated(call, alpha == 1 ? "silu(a) * b" : "a * sigmoid(c * a) * b", alpha);
}

/* (1 + tanh(u)) / 2 is sigmoid(2 u), which keeps its digits in the tail. */
static bool geglu(tu_node_call *call)
{
    static const char *const formulas[] = {"gelu(a) * b",
                                           "a * sigmoid(sqrt(8 / pi) * a * (1 + c * a * a)) * b"};
    int choice = 0;
    return tu_choice_attribute(call, "approximate", "none|tanh", &choice) &&
           give_gated(call, formulas[choice], 0.044715);
}

const tu_operator tu_gate_operators[] = {
    {"Dropout", dropout, 1, 3, "ratio|seed", TU_FUSES | TU_DRAWS_NUMBERS},
    {"GeGLU", geglu, 2, 2, "approximate", TU_FUSES},
    {"SwiGLU", swiglu, 2, 2, "alpha", TU_FUSES},
    {0},
};
