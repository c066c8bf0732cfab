/* Integer arithmetic as a processor does it: results keep their type, and wrap around. */
#ifndef TU_OP_ARRAY_WRAPPING_H
#define TU_OP_ARRAY_WRAPPING_H

#include "core/tensor.h"

typedef enum {
    TU_WRAP_NEGATIVE, /* These three read only a. */
    TU_WRAP_ABS,
    TU_WRAP_NOT,
    TU_WRAP_ADD,
    TU_WRAP_SUBTRACT,
    TU_WRAP_MULTIPLY,
    TU_WRAP_DIVIDE,    /* Toward zero. */
    TU_WRAP_REMAINDER, /* With a's sign, */
    TU_WRAP_MOD,       /* and with b's. */
    TU_WRAP_POWER,     /* Toward zero. */
    TU_WRAP_AND,
    TU_WRAP_OR,
    TU_WRAP_XOR,
    TU_WRAP_SHIFT_LEFT, /* A negative count shifts out all bits. */
    TU_WRAP_SHIFT_RIGHT,
} tu_wrapping_op;

/* Of integers that broadcast, in a's type. Fails for a division by zero; gives NULL for NULL. */
tu_tensor *tu_wrapping(tu_wrapping_op op, tu_tensor *a, tu_tensor *b);

#endif
