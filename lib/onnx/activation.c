/* Activation functions that have parameters. At a kink, each has the gradient that PyTorch gives.
 */
#include "onnx/elementwise.h"
#include "onnx/registry.h"

/* The variant is the kinds that it takes. */
static bool activate(tu_node_call *call, const char *formula, double b, double c)
{
    tu_operands in;
    return tu_operands_of(call, (tu_operand_kinds)call->variant, &in) &&
           tu_give_term(call, &in,
                        TU_NOTATION(formula, in.terms[0], tu_term_real(b), tu_term_real(c)));
}

static double alpha(const tu_node_call *call, double fallback)
{
    return tu_real_attribute(call, "alpha", fallback);
}

/* The branch that is not taken must stay finite, or its gradient is zero times infinity. */
#define AT_MOST_ZERO "where(greater(a, 0), 0, a)"
#define ELU "where(greater(a, 0), a, b * expm1(" AT_MOST_ZERO "))"

static bool elu(tu_node_call *call)
{
    return activate(call, ELU, alpha(call, 1), 0);
}

static bool selu(tu_node_call *call)
{
    return activate(call, "c * " ELU, alpha(call, 1.67326319217681884765625),
                    tu_real_attribute(call, "gamma", 1.05070102214813232421875));
}

static bool celu(tu_node_call *call)
{
    return activate(call, "where(greater(a, 0), a, b * expm1(" AT_MOST_ZERO " / b))",
                    alpha(call, 1), 0);
}

/* 1 + tanh(t) is 2 * sigmoid(2 * t), which does not cancel. */
static bool gelu(tu_node_call *call)
{
    int is_approximate = 0;
    return tu_choice_attribute(call, "approximate", "none|tanh", &is_approximate) &&
           activate(call,
                    is_approximate ? "a * sigmoid(sqrt(8 / pi) * a * (1 + b * square(a)))"
                                   : "gelu(a)",
                    0.044715, 0);
}

static bool hard_sigmoid(tu_node_call *call)
{
    tu_operands in;
    if (!tu_operands_of(call, TU_ON_FLOATS, &in))
        return false;
    tu_term *line = TU_NOTATION("a * b + c", in.terms[0], tu_term_real(alpha(call, 0.2F)),
                                tu_term_real(tu_real_attribute(call, "beta", 0.5)));
    /* Clip is faster, but has a gradient at its bounds. */
    return tu_give_term(call, &in,
                        TU_NOTATION(in.terms[0]->is_tracked
                                        ? "where(greater_equal(a, 1), 1, relu(a))"
                                        : "clip(a, 0, 1)",
                                    line));
}

static bool hard_swish(tu_node_call *call)
{
    return activate(call, "hardswish(a)", 0, 0);
}

static bool leaky_relu(tu_node_call *call)
{
    return activate(call, "leaky_relu(a, b)", alpha(call, 0.01F), 0);
}

static bool parametric_relu(tu_node_call *call)
{
    tu_operands in;
    const tu_shape slope = tu_wire_shape(&call->inputs[1]);
    if (call->opset < 7 && tu_shape_product(&slope, 0, slope.rank) != 1)
        return tu_fail("a slope for each channel needs opset 7");
    if (!tu_operands_of(call, TU_ON_NUMBERS, &in))
        return false;
    const char *formula =
        tu_is_float(in.terms[0]->dtype) ? "leaky_relu(a, b)" : "a * where(less(a, 0), b, 1)";
    return tu_give_term(call, &in, TU_NOTATION(formula, in.terms[0], in.terms[1]));
}

static bool thresholded_relu(tu_node_call *call)
{
    return activate(call, "where(greater(a, b), a, 0)", alpha(call, 1), 0);
}

static bool shrink(tu_node_call *call)
{
    return activate(call, "where(less(a, -b), a + c, where(greater(a, b), a - c, 0))",
                    tu_real_attribute(call, "lambd", 0.5), tu_real_attribute(call, "bias", 0));
}

static bool swish(tu_node_call *call)
{
    return activate(call, alpha(call, 1) == 1 ? "silu(a)" : "a * sigmoid(b * a)", alpha(call, 1),
                    0);
}

const tu_operator tu_activation_operators[] = {
    {"Celu", celu, 1, 1, "alpha", TU_FUSES, TU_ON_FLOATS},
    {"Elu", elu, 1, 1, "alpha", TU_FUSES, TU_ON_FLOATS},
    {"Gelu", gelu, 1, 1, "approximate", TU_FUSES, TU_ON_FLOATS},
    {"HardSigmoid", hard_sigmoid, 1, 1, "alpha|beta", TU_FUSES},
    {"HardSwish", hard_swish, 1, 1, NULL, TU_FUSES, TU_ON_FLOATS},
    {"LeakyRelu", leaky_relu, 1, 1, "alpha", TU_FUSES, TU_ON_FLOATS},
    {"PRelu", parametric_relu, 2, 2, NULL, TU_FUSES},
    {"Selu", selu, 1, 1, "alpha|gamma", TU_FUSES, TU_ON_FLOATS},
    {"Shrink", shrink, 1, 1, "bias|lambd", TU_FUSES, TU_ON_NUMBERS},
    {"Swish", swish, 1, 1, "alpha", TU_FUSES, TU_ON_FLOATS},
    {"ThresholdedRelu", thresholded_relu, 1, 1, "alpha", TU_FUSES, TU_ON_FLOATS},
    {0},
};
