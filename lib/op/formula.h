/* Functions of a few numbers, applied to tensors that broadcast, with their gradients. This is for
 * formulas that need double precision or the C library; what must be fast has a kernel. */
#ifndef TU_OP_FORMULA_H
#define TU_OP_FORMULA_H

#include "core/tensor.h"

enum { TU_FORMULA_INPUTS = 6 };

/* Returns the value. Unless `slopes` is NULL, also sets the partial derivatives that are not 0. */
typedef double tu_formula_function(const double *in, double *slopes);

typedef struct {
    tu_formula_function *function;
    tu_tensor *inputs[TU_FORMULA_INPUTS]; /* Each f32 or f64. */
    int input_count;
} tu_formula;

/* A pointer to a formula written in place: TU_FORMULA(function, a, b). */
#define TU_FORMULA(function, ...)                                                                  \
    (&(tu_formula){function,                                                                       \
                   {__VA_ARGS__},                                                                  \
                   (int)(sizeof((tu_tensor *[]){__VA_ARGS__}) / sizeof(tu_tensor *))})

/* The values, rounded to f32 or f64 and recorded on the tape; NULL if an input is. An element whose
 * own gradient is 0 passes none on, even where a slope is not finite. */
tu_tensor *tu_formula_apply(const tu_formula *formula, tu_dtype dtype);

/* The same for values that were computed in a faster way. Accepts NULL. */
tu_tensor *tu_formula_record(const tu_formula *formula, tu_tensor *values);

/* Sums and quotients of f32 or f64 tensors, in the type of the first. */
tu_tensor *tu_formula_add(tu_tensor *a, tu_tensor *b);
tu_tensor *tu_formula_divide(tu_tensor *a, tu_tensor *b);

#endif
