#include "op/array/rules.h"

#define ARITHMETIC TU_AS_ARITHMETIC
#define FLOATING TU_AS_FLOATING
#define CHOICE TU_AS_CHOICE
#define COMPARISON(name) name, 2, TU_AS_COMPARISON, {0}, TU_GIVES_BOOL

/* The gradient through a holomorphic function is g times the conjugate of its derivative. */
const tu_rule tu_rules[TU_EW_COUNT] = {
    [TU_EW_CAST] = {"cast", 1, CHOICE, {"g"}},
    [TU_EW_NEGATIVE] = {"negative", 1, ARITHMETIC, {"-g"}},
    [TU_EW_ABS] = {"abs", 1, ARITHMETIC, {"g * sign(a)"}, TU_GIVES_REAL},
    [TU_EW_SIGN] = {"sign",
                    1,
                    ARITHMETIC,
                    {"where(equal(a, 0), 0, complex(0, imag(g * conj(y)) / abs(a)) * y)"}},
    [TU_EW_SQRT] = {"sqrt", 1, FLOATING, {"g / conj(2 * y)"}},
    [TU_EW_SQUARE] = {"square", 1, ARITHMETIC, {"g * conj(a + a)"}},
    [TU_EW_EXP] = {"exp", 1, FLOATING, {"g * conj(y)"}},
    [TU_EW_EXPM1] = {"expm1", 1, FLOATING, {"g * conj(exp(a))"}},
    [TU_EW_LOG] = {"log", 1, FLOATING, {"g / conj(a)"}},
    [TU_EW_LOG1P] = {"log1p", 1, FLOATING, {"g / conj(1 + a)"}},
    [TU_EW_LOG2] = {"log2", 1, FLOATING, {"g / conj(a * log(2))"}},
    [TU_EW_LOG10] = {"log10", 1, FLOATING, {"g / conj(a * log(10))"}},
    [TU_EW_SIN] = {"sin", 1, FLOATING, {"g * conj(cos(a))"}},
    [TU_EW_COS] = {"cos", 1, FLOATING, {"-g * conj(sin(a))"}},
    [TU_EW_TAN] = {"tan", 1, FLOATING, {"g * conj(1 + y * y)"}},
    [TU_EW_TANH] = {"tanh", 1, FLOATING, {"g * conj(1 - y * y)"}},
    [TU_EW_FLOOR] = {"floor", 1, ARITHMETIC},
    [TU_EW_CEIL] = {"ceil", 1, ARITHMETIC},
    [TU_EW_ROUND] = {"round", 1, ARITHMETIC},
    [TU_EW_ISNAN] = {"isnan", 1, FLOATING, {0}, TU_GIVES_BOOL},
    [TU_EW_ISINF] = {"isinf", 1, FLOATING, {0}, TU_GIVES_BOOL},
    [TU_EW_ISFINITE] = {"isfinite", 1, FLOATING, {0}, TU_GIVES_BOOL},
    [TU_EW_REAL] = {"real", 1, CHOICE, {"g"}, TU_GIVES_REAL},
    [TU_EW_IMAG] = {"imag", 1, ARITHMETIC, {"complex(0, g)"}, TU_GIVES_REAL},
    [TU_EW_CONJ] = {"conj", 1, CHOICE, {"conj(g)"}},
    [TU_EW_ANGLE] = {"angle",
                     1,
                     FLOATING,
                     {"where(equal(a, 0), 0, complex(0, g / abs(a)) * sign(a))"},
                     TU_GIVES_REAL},
    [TU_EW_RELU] = {"relu", 1, ARITHMETIC, {"gate(y, g)"}},
    [TU_EW_GELU] = {"gelu", 1, FLOATING, {"g * (ndtr(a) + a * density(a))"}},
    [TU_EW_HARDSWISH] = {"hardswish",
                         1,
                         FLOATING,
                         {"where(greater_equal(a, 3), g, gate(a + 3, g * (a / 3 + 1 / 2)))"}},
    [TU_EW_SILU] = {"silu", 1, FLOATING, {"g * (sigmoid(a) + y * sigmoid(-a))"}},
    [TU_EW_SIGMOID] = {"sigmoid", 1, FLOATING, {"g * y * (1 - y)"}},
    [TU_EW_SOFTPLUS] = {"softplus", 1, FLOATING, {"g * sigmoid(a)"}},
    [TU_EW_ERF] = {"erf", 1, FLOATING, {"2 / sqrt(pi) * g * exp(-a * a)"}},
    [TU_EW_ERFC] = {"erfc", 1, FLOATING, {"-2 / sqrt(pi) * g * exp(-a * a)"}},
    [TU_EW_NDTR] = {"ndtr", 1, FLOATING, {"g * density(a)"}},
    [TU_EW_LGAMMA] = {"lgamma", 1, FLOATING, {"g * digamma(a)"}},
    [TU_EW_DIGAMMA] = {"digamma", 1, FLOATING, {"g * trigamma(a)"}},
    [TU_EW_ADD] = {"add", 2, ARITHMETIC, {"g", "g"}},
    [TU_EW_SUBTRACT] = {"subtract", 2, ARITHMETIC, {"g", "-g"}},
    [TU_EW_MULTIPLY] = {"multiply", 2, ARITHMETIC, {"g * conj(b)", "g * conj(a)"}},
    [TU_EW_DIVIDE] = {"divide", 2, FLOATING, {"g / conj(b)", "-g * conj(y / b)"}},
    [TU_EW_FLOOR_DIVIDE] = {"floor_divide", 2, ARITHMETIC},
    [TU_EW_MOD] = {"mod", 2, ARITHMETIC, {"g", "-g * floor_divide(a, b)"}},
    [TU_EW_POWER] = {"power",
                     2,
                     ARITHMETIC,
                     {"where(equal(b, 0), 0, g * conj(b * power(a, b - 1)))",
                      "where(equal(a, 0), 0, g * conj(y * log(a)))"}},
    [TU_EW_ARCTAN2] = {"arctan2",
                       2,
                       FLOATING,
                       {"where(equal(complex(b, a), 0), 0, g * real(1 / complex(b, a)))",
                        "where(equal(complex(b, a), 0), 0, g * imag(1 / complex(b, a)))"}},
    [TU_EW_MINIMUM] = {"minimum",
                       2,
                       CHOICE,
                       {"where(greater(a, b), 0, where(equal(a, b), g / 2, g))",
                        "where(less(a, b), 0, where(equal(a, b), g / 2, g))"}},
    [TU_EW_MAXIMUM] = {"maximum",
                       2,
                       CHOICE,
                       {"where(less(a, b), 0, where(equal(a, b), g / 2, g))",
                        "where(greater(a, b), 0, where(equal(a, b), g / 2, g))"}},
    [TU_EW_LESS] = {COMPARISON("less")},
    [TU_EW_LESS_EQUAL] = {COMPARISON("less_equal")},
    [TU_EW_GREATER] = {COMPARISON("greater")},
    [TU_EW_GREATER_EQUAL] = {COMPARISON("greater_equal")},
    [TU_EW_EQUAL] = {COMPARISON("equal")},
    [TU_EW_NOT_EQUAL] = {COMPARISON("not_equal")},
    [TU_EW_AND] = {"bitwise_and", 2, CHOICE},
    [TU_EW_OR] = {"bitwise_or", 2, CHOICE},
    [TU_EW_XOR] = {"bitwise_xor", 2, CHOICE},
    [TU_EW_COMPLEX] = {"complex", 2, FLOATING, {"real(g)", "imag(g)"}, TU_GIVES_COMPLEX},
    [TU_EW_LEAKY_RELU] = {"leaky_relu",
                          2,
                          FLOATING,
                          {"where(greater(a, 0), g, g * b)", "gate(-a, g * a)"}},
    [TU_EW_WHERE] = {"where", 3, CHOICE, {NULL, "where(a, g, 0)", "where(a, 0, g)"}},
    [TU_EW_CLIP] = {"clip",
                    3,
                    CHOICE,
                    {"where(bitwise_and(less_equal(b, a), less_equal(a, c)), g, 0)",
                     "where(bitwise_and(less(a, b), less_equal(b, c)), g, 0)",
                     "where(less(c, maximum(a, b)), g, 0)"}},

    /* These serve only in gradients. */
    [TU_EW_DENSITY] = {"density", 1, FLOATING},
    [TU_EW_TRIGAMMA] = {"trigamma", 1, FLOATING},
    [TU_EW_GATE] = {"gate", 2, FLOATING},
};

tu_dtype tu_outcome_dtype(tu_elementwise op, tu_dtype operands)
{
    switch (tu_rules[op].outcome) {
    case TU_GIVES_BOOL:
        return TU_BOOL;
    case TU_GIVES_REAL:
        return tu_real_dtype(operands);
    case TU_GIVES_COMPLEX:
        return operands == TU_F64 ? TU_C128 : TU_C64;
    default:
        return operands;
    }
}
