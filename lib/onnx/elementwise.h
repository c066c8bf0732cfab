/* What the operators share that treat each element by itself. */
#ifndef TU_ONNX_ELEMENTWISE_H
#define TU_ONNX_ELEMENTWISE_H

#include "graph/operator.h"
#include "op/array/notation.h"

/* The types that an operator takes. */
typedef enum {
    TU_ON_FLOATS = 1,
    TU_ON_INTEGERS = 2,
    TU_ON_NUMBERS = 3,
    TU_ON_BOOL = 4
} tu_operand_kinds;

/* A node's inputs, which all lie as the result will. */
typedef struct {
    tu_term *terms[TU_MOST_OPERANDS];
    tu_wire result;
} tu_operands;

/* Fails unless all have one type, of these kinds. */
bool tu_operands_of(const tu_node_call *call, tu_operand_kinds kinds, tu_operands *operands);

/* Sets the output to a term that is made of them, in the first one's type. */
bool tu_give_term(tu_node_call *call, const tu_operands *operands, tu_term *term);

#endif
