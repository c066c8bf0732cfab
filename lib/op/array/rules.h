/* What each elementwise operation takes and gives, and its gradient. */
#ifndef TU_OP_ARRAY_RULES_H
#define TU_OP_ARRAY_RULES_H

#include "op/array/term.h"

typedef enum { TU_GIVES_SAME, TU_GIVES_BOOL, TU_GIVES_REAL, TU_GIVES_COMPLEX } tu_outcome;

typedef struct {
    const char *name;
    int arity;
    tu_promotion promotion;

    /* For each operand, a formula for tu_notation of the operands a, b and c, the result y and its
     * gradient g. NULL means zero. A real operand takes the formula's real part. */
    const char *gradients[TU_MOST_OPERANDS];
    tu_outcome outcome;
} tu_rule;

extern const tu_rule tu_rules[TU_EW_COUNT];

/* The type that a term's kernel takes this operand in. */
static inline tu_dtype tu_operand_dtype(tu_elementwise op, tu_dtype work, int operand)
{
    return op == TU_EW_WHERE && operand == 0 ? TU_BOOL : work;
}

/* The type of an operation's result, from its operands'. */
tu_dtype tu_outcome_dtype(tu_elementwise op, tu_dtype operands);

#endif
