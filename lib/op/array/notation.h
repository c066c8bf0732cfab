/* Terms written as text, where nested calls would hide the mathematics. */
#ifndef TU_OP_ARRAY_NOTATION_H
#define TU_OP_ARRAY_NOTATION_H

#include "op/array/term.h"

typedef struct {
    tu_term *a;
    tu_term *b;
    tu_term *c;
    tu_term *y;
    tu_term *g;
} tu_symbols;

/* The term for a formula in the library's own source, which may have the symbols, whole numbers,
 * pi, + - * /, parentheses, and the operations by name. */
tu_term *tu_notation(const char *formula, const tu_symbols *symbols);
#define TU_NOTATION(formula, ...) tu_notation(formula, &(tu_symbols){__VA_ARGS__})

/* Whether the formula, which may be NULL, has this symbol. */
bool tu_notation_has(const char *formula, char symbol);

#endif
