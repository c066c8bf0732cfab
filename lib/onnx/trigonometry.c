/* Inverse and hyperbolic functions. They go through the C library, since formulas of terms would
 * cancel near zero or overflow too soon. */
#include <math.h>

#include "onnx/registry.h"
#include "op/cast.h"
#include "op/formula.h"

/* Each with its derivative at x. */
#define FUNCTIONS(X)                                                                               \
    X(Acos, acos, -1 / sqrt((1 - x) * (1 + x)))                                                    \
    X(Acosh, acosh, 1 / sqrt(x - 1) / sqrt(x + 1))                                                 \
    X(Asin, asin, 1 / sqrt((1 - x) * (1 + x)))                                                     \
    X(Asinh, asinh, 1 / hypot(x, 1))                                                               \
    X(Atan, atan, 1 / (1 + x * x))                                                                 \
    X(Atanh, atanh, 1 / ((1 - x) * (1 + x)))                                                       \
    X(Cosh, cosh, sinh(x))                                                                         \
    X(Sinh, sinh, cosh(x))

static bool apply(tu_node_call *call, tu_formula_function *function)
{
    tu_tensor *x = tu_wire_stored(call->inputs);
    if (!tu_need_floats(call, 0))
        return false;
    const tu_dtype work = tu_compute_dtype(x->dtype);
    tu_tensor *y = tu_formula_apply(TU_FORMULA(function, tu_convert(x, work)), work);
    return tu_give_wire(call, 0, tu_wire_like(call->inputs, tu_convert(y, x->dtype)));
}

#define DEFINE(name, function, slope)                                                              \
    static double sloped_##function(const double *in, double *slopes)                              \
    {                                                                                              \
        const double x = *in;                                                                      \
        if (slopes)                                                                                \
            *slopes = (slope);                                                                     \
        return function(x);                                                                        \
    }                                                                                              \
    static bool run_##function(tu_node_call *call)                                                 \
    {                                                                                              \
        return apply(call, sloped_##function);                                                     \
    }
FUNCTIONS(DEFINE)

#define ROW(name, function, slope) {#name, run_##function, 1, 1, NULL, TU_TAKES_WIRES},

const tu_operator tu_trigonometry_operators[] = {FUNCTIONS(ROW){0}};
