/* What a family of distributions provides, and what the families share. */
#ifndef TU_OP_DIST_FAMILY_H
#define TU_OP_DIST_FAMILY_H

#include "op/dist/dist.h"
#include "op/formula.h"

/* The call's parameters are f64 and valid, and its dtype and x are f32 or f64. The result is in one
 * of those two types, or in `result_dtype`. A verb that the family lacks is NULL. */
typedef tu_tensor *tu_dist_function(const tu_dist_call *call, tu_tensor *x);

extern tu_dist_function *const tu_student_verbs[TU_DIST_VERBS]; /* Normal, without a df. */
extern tu_dist_function *const tu_uniform_verbs[TU_DIST_VERBS];
extern tu_dist_function *const tu_bernoulli_verbs[TU_DIST_VERBS];
extern tu_dist_function *const tu_categorical_verbs[TU_DIST_VERBS];
extern tu_dist_function *const tu_multinomial_verbs[TU_DIST_VERBS];
extern tu_dist_function *const tu_dirichlet_verbs[TU_DIST_VERBS];

/* A formula of tensors, in double precision. */
#define TU_WIDE(function, ...) tu_formula_apply(TU_FORMULA(function, __VA_ARGS__), TU_F64)

static inline tu_tensor *tu_dist_number(double value)
{
    return tu_tensor_from(TU_F64, TU_SCALAR, &value);
}

/* Tensors with categories on their last axis. NULL gives NULL. */

static inline int64_t tu_last_size(const tu_tensor *tensor)
{
    return tensor->shape.dim[tensor->shape.rank - 1];
}

tu_tensor *tu_with_last_axis(tu_tensor *tensor);
tu_tensor *tu_without_last_axis(tu_tensor *tensor);

/* Sums in f64, keeping the axis. */
tu_tensor *tu_row_sums(tu_tensor *tensor);

/* Fails unless x has as many categories as a parameter. */
bool tu_check_categories(const tu_tensor *x, const tu_tensor *parameter);

/* The probabilities of the call's --probs or --logits, made to sum to 1, or their logarithms. */
tu_tensor *tu_category_probabilities(const tu_dist_call *call);
tu_tensor *tu_category_logarithms(const tu_dist_call *call);

/* Drawing */

enum { TU_DRAW_PARAMETERS = 3 };

/* One draw, of which each parameter has `width` values. */
typedef struct {
    tu_random random;
    const double *parameters[TU_DRAW_PARAMETERS];
    int64_t width;
    tu_dtype dtype; /* What it will be rounded to. */
    double *out;
} tu_draw;

/* Draws that are each made of one uniform or normal number, which `values` holds at first. */
typedef struct {
    double *values;
    int64_t count;
    const double *parameters[TU_DRAW_PARAMETERS];
    int64_t step;   /* From one draw's parameters to the next's: 0 or 1. */
    tu_dtype dtype; /* What they will be rounded to. */
} tu_simple_draws;

typedef struct {
    void (*draw)(tu_draw *draw);
    tu_tensor *parameters[TU_DRAW_PARAMETERS]; /* They broadcast. */
    int parameter_count;
    bool takes_rows; /* A draw has a row of each parameter, rather than a value, */
    bool gives_rows; /* and is as many values itself. */
    void (*transform)(tu_simple_draws draws); /* In place of `draw`. */
    bool transforms_normals;
} tu_sampler;

/* Draws in the call's `result_dtype`, each from a generator of its own. */
tu_tensor *tu_dist_sample(const tu_dist_call *call, const tu_sampler *sampler);

#endif
