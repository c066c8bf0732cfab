#include "op/dist/bulk.h"

#include <math.h>

#include "core/tape.h"
#include "op/array/notation.h"

static tu_term *wide(tu_tensor *tensor)
{
    return tu_term_cast(tu_term_of(tu_tape_detach(tensor)), TU_F64);
}

static tu_term *standardised(const tu_dist_call *call, tu_tensor *x)
{
    return TU_NOTATION("(a - b) / c", wide(x), wide(call->parameters[TU_DIST_LOC]),
                       wide(call->parameters[TU_DIST_SCALE]));
}

/* log(1 + t^2 / df). Only from values and parameters that are f64 can the quotient overflow. */
static tu_term *log_spread(tu_term *t, tu_term *df, tu_dtype dtype)
{
    return TU_NOTATION(dtype == TU_F32 ? "log1p(c)"
                                       : "where(isinf(c), 2 * log(abs(a)) - log(b), log1p(c))",
                       t, df, TU_NOTATION("square(a) / b", t, df));
}

tu_tensor *tu_bulk_student_log_prob(const tu_dist_call *call, tu_tensor *x, tu_tensor *peak)
{
    tu_term *t = standardised(call, x);
    if (!call->parameters[TU_DIST_DF])
        return tu_term_value_as(TU_NOTATION("b - square(a) * (1 / 2)", t, wide(peak)), call->dtype);
    tu_term *df = wide(call->parameters[TU_DIST_DF]);
    return tu_term_value_as(
        TU_NOTATION("b - (c + 1) / 2 * a", log_spread(t, df, call->dtype), wide(peak), df),
        call->dtype);
}

tu_tensor *tu_bulk_normal_cdf(const tu_dist_call *call, tu_tensor *x)
{
    return tu_term_value_as(TU_APPLY(TU_EW_NDTR, standardised(call, x)), call->dtype);
}

/* The logarithm of no chance, unless x is NaN. */
static tu_term *impossible(tu_term *x)
{
    return TU_APPLY(TU_EW_MINIMUM, x, tu_term_real(-INFINITY));
}

tu_tensor *tu_bulk_uniform(const tu_dist_call *call, tu_tensor *x, tu_tensor *low, tu_tensor *high)
{
    tu_term *value = wide(x);
    const char *formula =
        call->verb == TU_DIST_CDF
            ? "clip((a - b) / (c - b), 0, 1)"
            : "where(bitwise_and(less_equal(b, a), less_equal(a, c)), 0 - log(c - b), y)";
    return tu_term_value_as(TU_NOTATION(formula, value, wide(low), wide(high), impossible(value)),
                            call->dtype);
}

tu_tensor *tu_bulk_bernoulli_log_prob(const tu_dist_call *call, tu_tensor *x)
{
    tu_tensor *logits = call->parameters[TU_DIST_LOGITS];
    tu_term *parameter = wide(logits ? logits : call->parameters[TU_DIST_PROBS]);
    tu_term *shared = logits ? TU_NOTATION("log1p(exp(-abs(a)))", parameter) : NULL;
    tu_term *of_yes = TU_NOTATION(logits ? "minimum(a, 0) - b" : "log(a)", parameter, shared);
    tu_term *of_no = TU_NOTATION(logits ? "minimum(-a, 0) - b" : "log1p(0 - a)", parameter, shared);
    tu_term *value = wide(x);
    return tu_term_value_as(TU_NOTATION("where(equal(a, 1), b, where(equal(a, 0), c, y))", value,
                                        of_yes, of_no, impossible(value)),
                            call->dtype);
}
