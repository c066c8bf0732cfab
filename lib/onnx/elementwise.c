/* Arithmetic, comparison and logic. On floats they give terms, so that a run of them takes one
 * pass over memory. */
#include "onnx/elementwise.h"

#include <math.h>

#include "graph/graph.h"
#include "onnx/cast.h"
#include "onnx/registry.h"
#include "op/array/join.h"
#include "op/array/take.h"
#include "op/array/text.h"
#include "op/array/wrapping.h"
#include "op/cast_value.h"
#include "op/layout.h"

static bool check_kind(tu_dtype dtype, tu_operand_kinds kinds)
{
    return (kinds & TU_ON_FLOATS && tu_is_float(dtype)) ||
           (kinds & TU_ON_INTEGERS && tu_is_integer(dtype)) ||
           (kinds & TU_ON_BOOL && dtype == TU_BOOL) ||
           tu_fail("it does not take %s", tu_dtype_name(dtype));
}

static bool check_alike(const tu_wire *wires, size_t count)
{
    const tu_dtype first = tu_wire_dtype(wires);
    for (size_t i = 1; i < count; i++) {
        if (tu_wire_is_tensor(&wires[i]) && tu_wire_dtype(&wires[i]) != first)
            return tu_fail("its inputs are %s and %s, but must have one type", tu_dtype_name(first),
                           tu_dtype_name(tu_wire_dtype(&wires[i])));
    }
    return true;
}

static bool align(const tu_node_call *call, tu_operands *operands)
{
    *operands = (tu_operands){0};
    return tu_wires_align(call->inputs, call->input_count, operands->terms, &operands->result);
}

bool tu_operands_of(const tu_node_call *call, tu_operand_kinds kinds, tu_operands *operands)
{
    return check_kind(tu_wire_dtype(call->inputs), kinds) &&
           check_alike(call->inputs, call->input_count) && align(call, operands);
}

static bool give_as_it_is(tu_node_call *call, const tu_operands *operands, tu_term *term)
{
    tu_wire result = operands->result;
    result.term = term;
    return tu_give_wire(call, 0, result);
}

bool tu_give_term(tu_node_call *call, const tu_operands *operands, tu_term *term)
{
    return give_as_it_is(call, operands, tu_onnx_cast(term, operands->terms[0]->dtype));
}

static tu_term *by_formula(const char *formula, const tu_operands *in)
{
    return TU_NOTATION(formula, in->terms[0], in->terms[1], in->terms[2]);
}

static bool apply(tu_node_call *call)
{
    tu_operands in;
    return tu_operands_of(call, (tu_operand_kinds)call->variant, &in) &&
           tu_give_term(call, &in, by_formula(call->node->op->formula, &in));
}

static tu_term *wrapping(tu_wrapping_op op, const tu_operands *in)
{
    tu_tensor *a = tu_term_value(in->terms[0]);
    return tu_term_of(tu_wrapping(op, a, in->terms[1] ? tu_term_value(in->terms[1]) : a));
}

/* The formula is for floats. Without one, it takes only integers. */
static bool calculate(tu_node_call *call, const char *formula, tu_wrapping_op op)
{
    tu_operands in;
    return tu_operands_of(call, formula ? TU_ON_NUMBERS : TU_ON_INTEGERS, &in) &&
           tu_give_term(call, &in,
                        tu_is_float(in.terms[0]->dtype) ? by_formula(formula, &in)
                                                        : wrapping(op, &in));
}

static bool arithmetic(tu_node_call *call)
{
    return calculate(call, call->node->op->formula, (tu_wrapping_op)call->variant);
}

static bool modulo(tu_node_call *call)
{
    if (tu_int_attribute(call, "fmod", 0) == 0)
        return calculate(call, "mod(a, b)", TU_WRAP_MOD);
    return calculate(call, "where(less(a, 0), -mod(-a, abs(b)), mod(a, abs(b)))",
                     TU_WRAP_REMAINDER);
}

static bool shift(tu_node_call *call)
{
    int is_right = 0;
    if (!*tu_text_attribute(call, "direction", ""))
        return tu_fail("it lacks its direction");
    return tu_choice_attribute(call, "direction", "LEFT|RIGHT", &is_right) &&
           calculate(call, NULL, is_right ? TU_WRAP_SHIFT_RIGHT : TU_WRAP_SHIFT_LEFT);
}

/* The exponent may have another type. */
static bool power(tu_node_call *call)
{
    tu_operands in;
    if (!align(call, &in) || !check_kind(in.terms[0]->dtype, TU_ON_NUMBERS) ||
        !check_kind(in.terms[1]->dtype, TU_ON_NUMBERS))
        return false;
    if (tu_is_float(in.terms[0]->dtype))
        return tu_give_term(call, &in, by_formula("power(a, b)", &in));
    return tu_give_term(
        call, &in,
        tu_is_integer(in.terms[1]->dtype)
            ? wrapping(TU_WRAP_POWER, &in)
            : TU_APPLY(TU_EW_POWER, tu_term_cast(in.terms[0], TU_F64), in.terms[1]));
}

/* The formula joins two of any number of inputs. */
static bool fold(tu_node_call *call)
{
    tu_wire pair[2] = {call->inputs[0]};
    if (!check_kind(tu_wire_dtype(pair), (tu_operand_kinds)call->variant) ||
        !check_alike(call->inputs, call->input_count))
        return false;
    for (size_t i = 1; i < call->input_count; i++) {
        tu_operands in = {0};
        pair[1] = call->inputs[i];
        if (!tu_wires_align(pair, 2, in.terms, &in.result) ||
            !tu_give_term(call, &in, by_formula(call->node->op->formula, &in)))
            return false;
        pair[0] = call->outputs[0];
    }
    return tu_give_wire(call, 0, pair[0]);
}

static bool mean(tu_node_call *call)
{
    tu_operands sum = {0};
    return fold(call) && tu_wires_align(call->outputs, 1, sum.terms, &sum.result) &&
           tu_give_term(
               call, &sum,
               TU_NOTATION("a / b", sum.terms[0], tu_term_real((double)call->input_count)));
}

/* `side` is -1 for the lower bound and 1 for the upper. */
static tu_term *bound(const tu_node_call *call, const tu_operands *in, int side)
{
    tu_term *given = in->terms[side < 0 ? 1 : 2];
    const tu_dtype dtype = in->terms[0]->dtype;
    if (given)
        return given;
    if (tu_is_float(dtype))
        return tu_term_real(tu_real_attribute(call, side < 0 ? "min" : "max", side * HUGE_VAL));
    return tu_term_integer(
        (int64_t)(side < 0 ? tu_dtype_least(dtype) : fminl(tu_dtype_greatest(dtype), INT64_MAX)));
}

static bool clip(tu_node_call *call)
{
    tu_operands in;
    return tu_operands_of(call, call->attributes->count > 0 ? TU_ON_FLOATS : TU_ON_NUMBERS, &in) &&
           tu_give_term(
               call, &in,
               TU_APPLY(TU_EW_CLIP, in.terms[0], bound(call, &in, -1), bound(call, &in, 1)));
}

static tu_term *places_from(int64_t first, const tu_term *x)
{
    tu_tensor *places = tu_reshape(tu_positions_along(1, 0, x->count), &x->shape);
    return TU_APPLY(TU_EW_ADD, tu_term_of(places), tu_term_integer(first));
}

/* For what terms cannot hold. */
static tu_term *chosen_by_place(tu_term *condition, tu_term *a, tu_term *b)
{
    tu_tensor *const parts[] = {tu_reshape(tu_term_value(a), TU_SHAPE(a->count)),
                                tu_reshape(tu_term_value(b), TU_SHAPE(b->count))};
    tu_term *places = TU_APPLY(TU_EW_WHERE, condition, places_from(0, a), places_from(a->count, b));
    if (!parts[0] || !parts[1])
        return NULL;
    return tu_term_of(tu_take(tu_concatenate(parts, 2, 0), tu_term_value(places), 0, 1));
}

static bool where(tu_node_call *call)
{
    tu_operands in;
    if (tu_wire_dtype(call->inputs) != TU_BOOL)
        return tu_fail("its condition must be bool, not %s",
                       tu_dtype_name(tu_wire_dtype(call->inputs)));
    if (!check_alike(call->inputs + 1, 2) || !align(call, &in))
        return false;
    const tu_dtype dtype = in.terms[1]->dtype;
    return give_as_it_is(call, &in,
                         dtype == TU_TEXT || dtype == TU_U64
                             ? chosen_by_place(in.terms[0], in.terms[1], in.terms[2])
                             : tu_term_apply(TU_EW_WHERE, in.terms));
}

static bool give_truth(tu_node_call *call, const char *formula)
{
    tu_operands in;
    return tu_operands_of(call, (tu_operand_kinds)call->variant, &in) &&
           give_as_it_is(call, &in, by_formula(formula, &in));
}

static bool test(tu_node_call *call)
{
    return give_truth(call, call->node->op->formula);
}

static bool equal(tu_node_call *call)
{
    tu_operands in;
    if (tu_wire_dtype(call->inputs) != TU_TEXT)
        return give_truth(call, "equal(a, b)");
    if (!check_alike(call->inputs, 2) || !align(call, &in))
        return false;
    tu_tensor *signs = tu_compare_text(tu_term_value(in.terms[0]), tu_term_value(in.terms[1]));
    return give_as_it_is(call, &in, TU_NOTATION("equal(a, 0)", tu_term_of(signs)));
}

static bool is_infinite(tu_node_call *call)
{
    static const char *const formulas[2][2] = {{"less(a, a)", "equal(a, 1 / 0)"},
                                               {"equal(a, -1 / 0)", "isinf(a)"}};
    return give_truth(call, formulas[tu_int_attribute(call, "detect_negative", 1) != 0]
                                    [tu_int_attribute(call, "detect_positive", 1) != 0]);
}

#define ROW(run, inputs, variant, text)                                                            \
    run, inputs, inputs, NULL, TU_FUSES, variant, .formula = text
#define FOLD(run, kinds, text) run, 1, TU_ANY_COUNT, NULL, TU_FUSES, kinds, .formula = text
#define FUNCTION(text) ROW(apply, 1, TU_ON_FLOATS, text)

const tu_operator tu_elementwise_operators[] = {
    {"Abs", ROW(arithmetic, 1, TU_WRAP_ABS, "abs(a)")},
    {"Acos", FUNCTION("arccos(a)")},
    {"Acosh", FUNCTION("arccosh(a)")},
    {"Add", ROW(arithmetic, 2, TU_WRAP_ADD, "a + b")},
    {"And", ROW(test, 2, TU_ON_BOOL, "bitwise_and(a, b)")},
    {"Asin", FUNCTION("arcsin(a)")},
    {"Asinh", FUNCTION("arcsinh(a)")},
    {"Atan", FUNCTION("arctan(a)")},
    {"Atanh", FUNCTION("arctanh(a)")},
    {"BitShift", shift, 2, 2, "direction", TU_FUSES},
    {"BitwiseAnd", ROW(arithmetic, 2, TU_WRAP_AND, NULL)},
    {"BitwiseNot", ROW(arithmetic, 1, TU_WRAP_NOT, NULL)},
    {"BitwiseOr", ROW(arithmetic, 2, TU_WRAP_OR, NULL)},
    {"BitwiseXor", ROW(arithmetic, 2, TU_WRAP_XOR, NULL)},
    {"Ceil", FUNCTION("ceil(a)")},
    {"Clip", clip, 1, 3, "min|max", TU_FUSES},
    {"Cos", FUNCTION("cos(a)")},
    {"Cosh", FUNCTION("cosh(a)")},
    {"Div", ROW(arithmetic, 2, TU_WRAP_DIVIDE, "a / b")},
    {"Equal", equal, 2, 2, NULL, TU_FUSES, TU_ON_NUMBERS | TU_ON_BOOL},
    {"Erf", ROW(apply, 1, TU_ON_NUMBERS, "erf(a)")},
    {"Exp", FUNCTION("exp(a)")},
    {"Expm1", FUNCTION("expm1(a)")},
    {"Floor", FUNCTION("floor(a)")},
    {"Greater", ROW(test, 2, TU_ON_NUMBERS, "greater(a, b)")},
    {"GreaterOrEqual", ROW(test, 2, TU_ON_NUMBERS, "greater_equal(a, b)")},
    {"IsInf", is_infinite, 1, 1, "detect_negative|detect_positive", TU_FUSES | TU_TAKES_NARROW,
     TU_ON_FLOATS},
    {"IsNaN", test, 1, 1, NULL, TU_FUSES | TU_TAKES_NARROW, TU_ON_FLOATS, .formula = "isnan(a)"},
    {"Less", ROW(test, 2, TU_ON_NUMBERS, "less(a, b)")},
    {"LessOrEqual", ROW(test, 2, TU_ON_NUMBERS, "less_equal(a, b)")},
    {"Log", FUNCTION("log(a)")},
    {"Log1p", FUNCTION("log1p(a)")},
    {"Max", FOLD(fold, TU_ON_NUMBERS, "maximum(a, b)")},
    {"Mean", FOLD(mean, TU_ON_FLOATS, "a + b")},
    {"Min", FOLD(fold, TU_ON_NUMBERS, "minimum(a, b)")},
    {"Mish", FUNCTION("a * tanh(softplus(a))")},
    {"Mod", modulo, 2, 2, "fmod", TU_FUSES},
    {"Mul", ROW(arithmetic, 2, TU_WRAP_MULTIPLY, "a * b")},
    {"Neg", ROW(arithmetic, 1, TU_WRAP_NEGATIVE, "-a")},
    {"Not", ROW(test, 1, TU_ON_BOOL, "bitwise_xor(a, equal(0, 0))")},
    {"Or", ROW(test, 2, TU_ON_BOOL, "bitwise_or(a, b)")},
    {"Pow", power, 2, 2, NULL, TU_FUSES},
    {"Reciprocal", FUNCTION("1 / a")},
    {"Relu", ROW(apply, 1, TU_ON_NUMBERS, "relu(a)")},
    {"Round", FUNCTION("round(a)")},
    {"Sigmoid", FUNCTION("sigmoid(a)")},
    {"Sign", ROW(apply, 1, TU_ON_NUMBERS, "sign(a)")},
    {"Sin", FUNCTION("sin(a)")},
    {"Sinh", FUNCTION("sinh(a)")},
    {"Softplus", FUNCTION("softplus(a)")},
    {"Softsign", FUNCTION("a / (1 + abs(a))")},
    {"Sqrt", FUNCTION("sqrt(a)")},
    {"Sub", ROW(arithmetic, 2, TU_WRAP_SUBTRACT, "a - b")},
    {"Sum", FOLD(fold, TU_ON_FLOATS, "a + b")},
    {"Tan", FUNCTION("tan(a)")},
    {"Tanh", FUNCTION("tanh(a)")},
    {"Where", where, 3, 3, NULL, TU_FUSES},
    {"Xor", ROW(test, 2, TU_ON_BOOL, "bitwise_xor(a, b)")},
    {0},
};
