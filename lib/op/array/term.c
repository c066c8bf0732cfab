#include "op/array/term.h"

#include "core/element.h"
#include "core/tape.h"
#include "op/array/blocks.h"
#include "op/array/notation.h"
#include "op/array/rules.h"
#include "op/array/term_tape.h"
#include "op/cast.h"

tu_term *tu_term_of(tu_tensor *tensor)
{
    tu_term *term = tensor ? tu_alloc(1, sizeof *term) : NULL;
    if (term)
        *term = (tu_term){.dtype = tensor->dtype,
                          .shape = tensor->shape,
                          .count = tensor->count,
                          .is_tracked = tu_is_tracked(tensor),
                          .tensor = tensor,
                          .size = 1};
    return term;
}

tu_term *tu_term_produced(const tu_producer *producer, tu_dtype dtype, const tu_shape *shape)
{
    tu_term *term = tu_alloc(1, sizeof *term);
    if (term)
        *term = (tu_term){dtype, *shape, tu_shape_product(shape, 0, shape->rank),
                          .producer = producer, .size = 1};
    return term;
}

tu_term *tu_term_weak(tu_tensor *tensor)
{
    tu_term *term = tu_term_of(tensor);
    if (term)
        term->is_weak = true;
    return term;
}

tu_term *tu_term_real(double value)
{
    return tu_term_weak(tu_tensor_from(TU_F64, TU_SCALAR, &value));
}

tu_term *tu_term_integer(int64_t value)
{
    return tu_term_weak(tu_tensor_from(TU_I64, TU_SCALAR, &value));
}

/* The tape keeps the tensors that a term is made of. */
static bool run_producers(tu_term *term)
{
    if (term->tensor || term->producer)
        return tu_term_value(term);
    for (int i = 0; i < tu_rules[term->op].arity; i++) {
        if (!run_producers(term->operands[i]))
            return false;
    }
    return true;
}

tu_tensor *tu_term_value(tu_term *term)
{
    if (!term || term->tensor)
        return term ? term->tensor : NULL;
    if (term->is_tracked && !run_producers(term))
        return NULL;
    TU_SCOPE;
    tu_tensor *value = tu_tensor_new(term->dtype, &term->shape);
    if (!value || !tu_term_store(term, value))
        return NULL;
    term->tensor = tu_escape(term->is_tracked ? tu_term_record(term, value) : value);
    term->size = 1;
    return term->tensor;
}

tu_tensor *tu_term_value_as(tu_term *term, tu_dtype dtype)
{
    return tu_term_value(tu_term_cast(term, dtype));
}

/* An operand that is broadcast is computed first, so that none of its work is repeated. */
static bool settle_operands(tu_term *term, int arity)
{
    term->size = 1;
    for (int i = 0; i < arity; i++) {
        tu_term *operand = term->operands[i];
        const bool is_too_long = term->size + operand->size + arity - i > TU_MOST_TERMS;
        if ((operand->count != term->count || is_too_long) && !tu_term_value(operand))
            return false;
        term->size += operand->size;
        /* A tracked integer marks a stage without a gradient, and must hand the mark on. */
        term->is_tracked |=
            operand->is_tracked && (tu_is_inexact(term->dtype) || !tu_is_inexact(operand->dtype));
    }
    return true;
}

static tu_term *new_term(tu_elementwise op, tu_term *const *operands, tu_dtype dtype)
{
    tu_term *term = tu_alloc(1, sizeof *term);
    if (!term)
        return NULL;
    *term = (tu_term){.dtype = tu_outcome_dtype(op, dtype), .op = op, .work = tu_work_dtype(dtype)};
    term->is_weak = op != TU_EW_CAST;
    const int arity = tu_rules[op].arity;
    for (int i = 0; i < arity; i++) {
        term->operands[i] = operands[i];
        term->is_weak &= operands[i]->is_weak || (op == TU_EW_WHERE && i == 0);
        if (!tu_shape_broadcast(&term->shape, &operands[i]->shape, &term->shape))
            return NULL;
    }
    return tu_shape_bytes(&term->shape, 1, &term->count) && settle_operands(term, arity) ? term
                                                                                         : NULL;
}

tu_term *tu_term_cast(tu_term *term, tu_dtype dtype)
{
    if (!term || (term->dtype == dtype && !term->is_weak))
        return term;
    if (dtype == TU_BOOL && term->dtype != TU_BOOL && term->dtype != TU_TEXT)
        return tu_term_cast(tu_term_truth(term), dtype);
    /* Only a conversion that cannot fail, into a type that kernels hold, can wait. */
    const bool can_wait = term->dtype != dtype && term->dtype != TU_TEXT && tu_is_inexact(dtype) &&
                          dtype == tu_work_dtype(dtype) &&
                          (tu_is_complex(dtype) || !tu_is_complex(term->dtype));
    if (can_wait)
        return new_term(TU_EW_CAST, &term, dtype);
    return tu_term_of(tu_convert(tu_term_value(term), dtype));
}

tu_term *tu_term_truth(tu_term *term)
{
    if (!term || term->dtype == TU_BOOL)
        return term;
    if (term->dtype == TU_TEXT)
        return tu_fail_null("text is neither true nor false; compare it with ==");
    return TU_APPLY(TU_EW_NOT_EQUAL, term, tu_term_integer(0));
}

static bool changes_nothing(tu_elementwise op, tu_dtype dtype)
{
    if (op == TU_EW_FLOOR || op == TU_EW_CEIL || op == TU_EW_ROUND)
        return !tu_is_inexact(dtype);
    return (op == TU_EW_REAL || op == TU_EW_CONJ) && !tu_is_complex(dtype);
}

/* The formula for a power whose exponent is a constant that needs no logarithm, else NULL. */
static const char *simple_power(tu_term *exponent)
{
    static const struct {
        double exponent;
        const char *formula;
    } powers[] = {{1, "a * 1"},     {2, "square(a)"},      {3, "square(a) * a"},
                  {-1, "1 / a"},    {-2, "square(1 / a)"}, {4, "square(square(a))"},
                  {0.5, "sqrt(a)"}, {-0.5, "1 / sqrt(a)"}};
    if (exponent->shape.rank > 0 || exponent->is_tracked || !tu_term_value(exponent) ||
        tu_imaginary_at(exponent->tensor, 0) != 0)
        return NULL;
    for (size_t i = 0; i < TU_COUNT(powers); i++) {
        if (tu_real_at(exponent->tensor, 0) == powers[i].exponent)
            return powers[i].formula;
    }
    return NULL;
}

tu_term *tu_term_apply(tu_elementwise op, tu_term *const *operands)
{
    const tu_rule *rule = &tu_rules[op];
    tu_term *given[TU_MOST_OPERANDS] = {0};
    const int conditions = op == TU_EW_WHERE;
    for (int i = 0; i < rule->arity; i++) {
        given[i] = i < conditions ? tu_term_truth(operands[i]) : operands[i];
        if (!given[i])
            return NULL;
        if (given[i]->dtype == TU_TEXT)
            return tu_fail_null("%s takes numbers, not text", rule->name);
    }
    const tu_dtype dtype =
        tu_promote(rule->promotion, given + conditions, (size_t)(rule->arity - conditions));
    if (changes_nothing(op, dtype))
        return operands[0];
    if (!tu_map_kernel_for(op, tu_work_dtype(dtype)))
        return tu_fail_null("%s does not take %s", rule->name, tu_dtype_name(dtype));
    const char *formula = op == TU_EW_POWER && tu_is_inexact(dtype) && !operands[0]->is_weak
                              ? simple_power(operands[1])
                              : NULL;
    if (formula)
        return TU_NOTATION(formula, .a = tu_term_cast(given[0], dtype));
    /* A test of a 16-bit float is about the value that would be stored, and that must equal the
     * number that it was rounded from. */
    const bool rounds = rule->outcome == TU_GIVES_BOOL && dtype != tu_work_dtype(dtype);
    for (int i = 0; rounds && i < rule->arity; i++) {
        given[i] = tu_term_of(tu_term_value_as(given[i], dtype));
        if (!given[i])
            return NULL;
    }
    return new_term(op, given, dtype);
}
